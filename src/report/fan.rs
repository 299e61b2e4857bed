//! The tree as a fan, ringed by the taxa and the hits.

use std::{collections::BTreeMap, f64::consts::TAU};

use super::{
    plot::{Axis, Font, GREY, INK, Key, MUTED, PALE, Paint, Path, Point, Svg, legend, round_step},
    view::{Entry, Kind, View, WIDE},
};
use crate::{neighbours::Node, numeric::Significant};

const CENTRE: Point = (WIDE / 2.0, 345.0);
// Radii, from the inside out.
const ROOT: f64 = 12.0;
const TIPS: f64 = 212.0;
const TAXA: f64 = 223.0;
const BASELINE: f64 = 267.0;
const LABELS: f64 = 320.0;
const LONGEST_BAR: f64 = 34.0;
const SHORTEST_BAR: f64 = 3.0;
/// The opening at the top, in radians.
const GAP: f64 = 0.22;
const LABEL_ROW: f64 = 17.0;

/// Angles run clockwise from the top.
fn polar(radius: f64, angle: f64) -> Point {
    (CENTRE.0 + radius * angle.sin(), CENTRE.1 - radius * angle.cos())
}

fn arc(radius: f64, from: f64, to: f64) -> Path {
    let mut path = Path::default();
    path.move_to(polar(radius, from)).arc_to(polar(radius, to), radius, to - from);
    path
}

struct Fan<'a> {
    view: &'a View<'a>,
    tips: usize,
    /// The angle that a tip takes up.
    step: f64,
}

pub(super) fn svg(view: &View<'_>, nodes: &[Node]) -> String {
    let tips = nodes.iter().filter(|node| node.feature.is_some()).count();
    let (fan, mut svg) = (Fan { view, tips, step: (TAU - GAP) / tips as f64 }, Svg::default());
    fan.draw_branches(&mut svg, nodes);
    for (run, colour) in view.bands.runs(tips, TAU * TAXA) {
        svg.path(&arc(TAXA, fan.angle(run.start as f64), fan.angle(run.end as f64)), Paint::Line(colour, 10.0));
    }
    fan.draw_labels(&mut svg);
    fan.draw_hits(&mut svg);

    let kinds = view.kinds().into_iter().filter(|(kind, _)| *kind != Kind::NoHit);
    let keys = kinds.map(|(kind, text)| (Key::Patch(kind.colour()), text));
    let bottom = legend(&mut svg, (70.0, CENTRE.1 + LABELS + 20.0), WIDE - 100.0, keys);
    let bottom = legend(&mut svg, (70.0, bottom + 4.0), WIDE - 100.0, view.bands.keys());
    svg.finish((WIDE, bottom + 8.0), "The tree of the tested features, with the hits around it")
}

impl Fan<'_> {
    /// Tip i spans the positions from i to i + 1.
    fn angle(&self, position: f64) -> f64 {
        GAP / 2.0 + position * self.step
    }

    fn angle_of(&self, entry: &Entry<'_>) -> Option<f64> {
        let position = self.view.position_of[entry.feature];
        (position < self.tips).then(|| self.angle(position as f64 + 0.5))
    }

    /// A clade about a pixel wide is one line. Branches that lead only to hits are dark.
    fn draw_branches(&self, svg: &mut Svg, nodes: &[Node]) {
        // How many tips and how many hits come before each node.
        let mut before = vec![(0, 0)];
        for (index, node) in nodes.iter().enumerate() {
            let rank = node.feature.map(|feature| self.view.rank_of[feature]);
            let (tips, hits) = before[index];
            let is_hit =
                rank.and_then(|rank| self.view.entries.get(rank)).is_some_and(|entry| entry.kind != Kind::NoHit);
            before.push((tips + usize::from(rank.is_some()), hits + usize::from(is_hit)));
        }
        let angle = |index: usize| self.angle((before[index].0 + before[nodes[index].end as usize].0) as f64 / 2.0);

        // A few very long branches, at the tips or below an outgroup, must not shrink all the others.
        let holds_most = |&index: &usize| 50 * (before[nodes[index].end as usize].0 - before[index].0) > 49 * self.tips;
        let origin = nodes[(0..nodes.len()).rfind(holds_most).unwrap_or(0)].depth;
        let mut depths: Vec<f64> = nodes.iter().filter(|node| node.feature.is_some()).map(|node| node.depth).collect();
        depths.sort_unstable_by(f64::total_cmp);
        let reach = (depths[self.tips - 1 - self.tips / 100] - origin).max(1e-100);
        let radius = |depth: f64| ROOT + (TIPS - ROOT) * ((depth - origin) / reach).clamp(0.0, 1.0);

        let (mut paths, mut guides, mut index) = ([Path::default(), Path::default()], Path::default(), 1);
        while let Some(node) = nodes.get(index) {
            let (parent, end) = (node.parent as usize, node.end as usize);
            let (tips, hits) = (before[end].0 - before[index].0, before[end].1 - before[index].1);
            let is_one_line = tips == 1 || tips as f64 * self.step * TIPS < 1.2;
            let depth = match is_one_line {
                true => nodes[index..end].iter().map(|below| below.depth).fold(node.depth, f64::max),
                false => node.depth,
            };
            let (inner, from, to) = (radius(nodes[parent].depth), angle(parent), angle(index));
            let path = paths[usize::from(hits == tips)].move_to(polar(inner, from));
            if (to - from).abs() * inner > 0.5 {
                path.arc_to(polar(inner, to), inner, to - from);
            }
            path.line_to(polar(radius(depth), to));
            if tips == 1 && hits == 1 && self.step * TIPS > 2.0 {
                guides.move_to(polar(radius(depth), to)).line_to(polar(BASELINE, to));
            }
            index = if is_one_line { end } else { index + 1 };
        }
        let width = (0.25 * self.step * TIPS).clamp(0.45, 1.1);
        svg.path(&guides, Paint::Line(PALE, 0.8));
        svg.path(&paths[0], Paint::Line("#9aa2aa", width));
        svg.path(&paths[1], Paint::Line(INK, width * 1.15));

        let (length, corner) = (round_step(reach / 5.0), (71.0, CENTRE.1 + LABELS + 4.0));
        let end = corner.0 + (TIPS - ROOT) * length / reach;
        svg.line(corner, (end, corner.1), Paint::Line(INK, 1.2));
        svg.text((end + 6.0, corner.1), &format!("Branch length {}", Significant(length)), Font::SMALL);
    }

    /// A bar for each hit, outwards where it is higher. Its length is the evidence of the feature alone.
    fn draw_hits(&self, svg: &mut Svg) {
        let evidence = |hit: &Entry<'_>| -hit.test.single_p_value.log10();
        let scale = Axis::evidence("", self.view.marked().map(evidence));
        let width = (0.8 * self.step * BASELINE).clamp(1.2, 9.0);
        for kind in Kind::ALL {
            let (Kind::Own { is_higher } | Kind::Borrowing { is_higher }) = kind else { continue };
            let mut longest: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
            for hit in self.view.marked().filter(|hit| hit.kind == kind) {
                let Some(angle) = self.angle_of(hit) else { continue };
                let length = SHORTEST_BAR + (LONGEST_BAR - SHORTEST_BAR) * scale.share(evidence(hit));
                let bar = longest.entry((angle * BASELINE) as u32).or_default();
                *bar = if length > bar.1 { (angle, length) } else { *bar };
            }
            let mut bars = Path::default();
            for (angle, length) in longest.into_values() {
                let tip = if is_higher { BASELINE + length } else { BASELINE - length };
                bars.move_to(polar(BASELINE, angle)).line_to(polar(tip, angle));
            }
            svg.path(&bars, Paint::Line(kind.colour(), (width * 10.0).round() / 10.0));
        }
        svg.path(&arc(BASELINE, GAP / 2.0, TAU - GAP / 2.0), Paint::Line(GREY, 0.8));
        let font = Font::SMALL.centred().coloured(MUTED);
        svg.text(polar(BASELINE + 14.0, 0.0), "higher", font);
        svg.text(polar(BASELINE - 14.0, 0.0), "lower", font);
        if !self.view.bands.is_empty() {
            svg.text(polar(TAXA, 0.0), "taxa", font);
        }
    }

    /// The top clades' names stand level beside the circle, each side's pushed apart until none overlap.
    fn draw_labels(&self, svg: &mut Svg) {
        let named = self.view.named_leads(CENTRE.0 - LABELS - 6.0);
        let mut labels: Vec<(f64, String)> =
            named.filter_map(|(lead, text)| Some((self.angle_of(lead)?, text))).collect();
        labels.sort_by(|left, right| right.0.cos().total_cmp(&left.0.cos()));
        for (side, font) in [(1.0, Font::SMALL), (-1.0, Font::SMALL.ending())] {
            let labels: Vec<_> = labels.iter().filter(|(angle, _)| (1.0_f64).copysign(angle.sin()) == side).collect();
            let heights = spread(labels.iter().map(|(angle, _)| -LABELS * angle.cos()), LABELS - 1.0);
            for ((angle, text), height) in labels.into_iter().zip(heights) {
                let elbow = polar(BASELINE + LONGEST_BAR + 5.0, *angle);
                // A name starts beyond its line's elbow, so that the line cannot cross it.
                let across = (LABELS * LABELS - height * height).sqrt().max((elbow.0 - CENTRE.0).abs() + 6.0);
                let (x, y) = (CENTRE.0 + side * across, CENTRE.1 + height);
                svg.path(&Path::through([polar(BASELINE, *angle), elbow, (x, y)]), Paint::Line(MUTED, 0.6));
                svg.text((x + side * 4.0, y), text, font);
            }
        }
    }
}

/// Moves ascending heights as little as will keep them a row apart and within ±`limit`.
fn spread(wanted: impl Iterator<Item = f64>, limit: f64) -> Vec<f64> {
    // Each block of touching rows is the sum of the heights that its rows want for its first, and their number.
    let mut blocks: Vec<(f64, f64)> = Vec::new();
    let first_row = |(sum, rows): (f64, f64)| (sum / rows).min(limit - (rows - 1.0) * LABEL_ROW).max(-limit);
    for height in wanted {
        let mut block = (height, 1.0);
        while let Some(above) = blocks.pop_if(|above| first_row(*above) + above.1 * LABEL_ROW > first_row(block)) {
            block = (above.0 + block.0 - block.1 * above.1 * LABEL_ROW, above.1 + block.1);
        }
        blocks.push(block);
    }
    let rows = |block: (f64, f64)| (0..block.1 as u32).map(move |row| first_row(block) + f64::from(row) * LABEL_ROW);
    blocks.into_iter().flat_map(rows).collect()
}
