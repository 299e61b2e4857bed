//! The tree as a fan, ringed by the taxa, the clades and features that differ, and POST's hits.

use std::{
    collections::{BTreeMap, BTreeSet},
    f64::consts::TAU,
    ops::Range,
};

use super::{
    plot::{Colour, Font, INK, Key, MUTED, PALE, Paint, Path, Point, Svg, legend, round_step},
    view::{CLADES_NAMED, Entry, Kind, View, WIDE, colour_of},
};
use crate::{
    inference::Direction,
    neighbours::{Neighbours, Node},
    numeric::Significant,
};

const CENTRE: Point = (WIDE / 2.0, 345.0);
// Radii, from the inside out.
const ROOT: f64 = 12.0;
const TIPS: f64 = 212.0;
const TAXA: f64 = 223.0;
const CLADES: f64 = 246.0;
const FEATURES: f64 = 270.0;
const HITS: f64 = 290.0;
const LABELS: f64 = 320.0;
/// The width of a ring.
const RING: f64 = 14.0;
/// The opening at the top, in radians.
const GAP: f64 = 0.26;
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
    /// Each clade's positions, unless none of its members is a tip here.
    spans: Vec<Option<Range<usize>>>,
}

pub(super) fn svg(view: &View<'_>, nodes: &[Node]) -> String {
    let tips = nodes.iter().filter(|node| node.feature.is_some()).count();
    let mut spans: Vec<Option<Range<usize>>> = vec![None; view.clades.len()];
    for (position, &feature) in view.layout[..tips].iter().enumerate() {
        if let Some(number) = view.results.answers.clade_of[feature] {
            spans[number as usize - 1].get_or_insert(position..position).end = position + 1;
        }
    }
    let (fan, mut svg) = (Fan { view, tips, step: (TAU - GAP) / tips as f64, spans }, Svg::default());
    fan.draw_branches(&mut svg, nodes);
    for (run, colour) in view.bands.runs(tips, TAU * TAXA) {
        svg.path(&arc(TAXA, fan.angle(run.start as f64), fan.angle(run.end as f64)), Paint::Line(colour, 10.0));
    }
    fan.draw_labels(&mut svg);
    fan.draw_rings(&mut svg);

    let (contrast, is_mixed) =
        (&view.wording().contrast, view.clades.iter().any(|clade| clade.direction == Direction::Mixed));
    let directions = [(Direction::Higher, format!("Higher {contrast}")), (Direction::Lower, "Lower".to_owned())];
    let directions = directions.into_iter().chain(is_mixed.then(|| (Direction::Mixed, "Mixed".to_owned())));
    let keys = directions.map(|(direction, text)| (Key::Patch(colour_of(direction)), text));
    let keys = keys.chain([(Key::Patch(Kind::Borrowing.colour()), "Neighbourhood hit".to_owned())]);
    let bottom = legend(&mut svg, (70.0, CENTRE.1 + LABELS + 20.0), WIDE - 100.0, keys);
    let bottom = legend(&mut svg, (70.0, bottom + 4.0), WIDE - 100.0, view.bands.keys());
    svg.finish((WIDE, bottom + 8.0), "The tree of the tested features, with the clades that differ around it")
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

    /// A clade about a pixel wide is one line. Branches within a clade that differs have its colour.
    fn draw_branches(&self, svg: &mut Svg, nodes: &[Node]) {
        // How many tips come before each node.
        let mut before = vec![0];
        nodes.iter().for_each(|node| before.push(before[before.len() - 1] + usize::from(node.feature.is_some())));
        let angle = |index: usize| self.angle((before[index] + before[nodes[index].end as usize]) as f64 / 2.0);

        // A few very long branches, at the tips or below an outgroup, must not shrink all the others.
        let holds_most = |&index: &usize| 50 * (before[nodes[index].end as usize] - before[index]) > 49 * self.tips;
        let origin = nodes[(0..nodes.len()).rfind(holds_most).unwrap_or(0)].depth;
        let mut depths: Vec<f64> = nodes.iter().filter(|node| node.feature.is_some()).map(|node| node.depth).collect();
        depths.sort_unstable_by(f64::total_cmp);
        let reach = (depths[self.tips - 1 - self.tips / 100] - origin).max(1e-100);
        let radius = |depth: f64| ROOT + (TIPS - ROOT) * ((depth - origin) / reach).clamp(0.0, 1.0);

        let clade_at = |position: usize| self.view.results.answers.clade_of[self.view.layout[position]];
        let (mut paths, mut index) = (BTreeMap::<Option<Colour>, Path>::new(), 1);
        while let Some(node) = nodes.get(index) {
            let (parent, end) = (node.parent as usize, node.end as usize);
            let tips = before[end] - before[index];
            let clade = clade_at(before[index]).filter(|&number| clade_at(before[end] - 1) == Some(number));
            let colour = clade.map(|number| colour_of(self.view.clades[number as usize - 1].direction));
            let is_one_line = tips == 1 || tips as f64 * self.step * TIPS < 1.2;
            let depth = match is_one_line {
                true => nodes[index..end].iter().map(|below| below.depth).fold(node.depth, f64::max),
                false => node.depth,
            };
            let (inner, from, to) = (radius(nodes[parent].depth), angle(parent), angle(index));
            let path = paths.entry(colour).or_default().move_to(polar(inner, from));
            if (to - from).abs() * inner > 0.5 {
                path.arc_to(polar(inner, to), inner, to - from);
            }
            path.line_to(polar(radius(depth), to));
            index = if is_one_line { end } else { index + 1 };
        }
        let width = (0.25 * self.step * TIPS).clamp(0.45, 1.1);
        for (colour, path) in paths {
            svg.path(&path, colour.map_or(Paint::Line("#9aa2aa", width), |colour| Paint::Line(colour, 1.3 * width)));
        }

        if self.view.run.options.neighbours == Neighbours::Taxonomy {
            return;
        }
        let (length, corner) = (round_step(reach / 5.0), (71.0, CENTRE.1 + LABELS + 4.0));
        let end = corner.0 + (TIPS - ROOT) * length / reach;
        svg.line(corner, (end, corner.1), Paint::Line(INK, 1.2));
        svg.text((end + 6.0, corner.1), &format!("Branch length {}", Significant(length)), Font::SMALL);
    }

    fn draw_rings(&self, svg: &mut Svg) {
        let font = Font::SMALL.centred().coloured(MUTED);
        for (radius, name) in [(CLADES, "clades"), (FEATURES, "features"), (HITS, "POST")] {
            svg.path(&arc(radius, GAP / 2.0, TAU - GAP / 2.0), Paint::Line(PALE, 1.0));
            svg.text(polar(radius, 0.0), name, font);
        }
        if !self.view.bands.is_empty() {
            svg.text(polar(TAXA, 0.0), "taxa", font);
        }
        for (clade, span) in self.view.clades.iter().zip(&self.spans) {
            let Some(span) = span else { continue };
            // A little room parts a clade from the next, and the smallest still shows.
            let (middle, half) =
                (self.middle(span), (0.5 * self.step * span.len() as f64 - 0.5 / CLADES).max(1.0 / CLADES));
            let paint = Paint::Line(colour_of(clade.direction), RING + 4.0);
            svg.of_clade(clade.number, |svg| svg.path(&arc(CLADES, middle - half, middle + half), paint));
        }
        for kind in [true, false].map(|is_higher| Kind::Own { is_higher }) {
            self.draw_ticks(svg, FEATURES, kind.colour(), |entry| entry.kind == kind);
        }
        self.draw_ticks(svg, HITS, Kind::Borrowing.colour(), |entry| {
            self.view.results.discoveries.post.is_hit(entry.feature)
        });
    }

    /// At most one for each pixel of a ring.
    fn draw_ticks(&self, svg: &mut Svg, radius: f64, colour: Colour, is_marked: impl Fn(&Entry<'_>) -> bool) {
        let angles = self.view.entries.iter().filter(|entry| is_marked(entry)).filter_map(|entry| self.angle_of(entry));
        let (mut ticks, mut taken) = (Path::default(), BTreeSet::new());
        for angle in angles.filter(|angle| taken.insert((angle * radius) as u32)) {
            ticks.move_to(polar(radius - RING / 2.0, angle)).line_to(polar(radius + RING / 2.0, angle));
        }
        svg.path(&ticks, Paint::Line(colour, ((0.8 * self.step * radius).clamp(1.2, 9.0) * 10.0).round() / 10.0));
    }

    fn middle(&self, span: &Range<usize>) -> f64 {
        self.angle((span.start + span.end) as f64 / 2.0)
    }

    /// The top clades' names stand level beside the circle, each side's pushed apart until none overlap.
    fn draw_labels(&self, svg: &mut Svg) {
        let label = |(clade, span): (_, &Option<Range<usize>>)| {
            let name = self.view.clade_name(clade);
            Some((self.middle(span.as_ref()?), Font::SMALL.fit(&name, CENTRE.0 - LABELS - 6.0).into_owned()))
        };
        let mut labels: Vec<(f64, String)> =
            self.view.clades.iter().zip(&self.spans).take(2 * CLADES_NAMED).filter_map(label).collect();
        labels.sort_by(|left, right| right.0.cos().total_cmp(&left.0.cos()));
        for (side, font) in [(1.0, Font::SMALL), (-1.0, Font::SMALL.ending())] {
            let labels: Vec<_> = labels.iter().filter(|(angle, _)| (1.0_f64).copysign(angle.sin()) == side).collect();
            let heights = spread(labels.iter().map(|(angle, _)| -LABELS * angle.cos()), LABELS - 1.0);
            for ((angle, text), height) in labels.into_iter().zip(heights) {
                let elbow = polar(HITS + RING, *angle);
                // A name starts beyond its line's elbow, so that the line cannot cross it.
                let across = (LABELS * LABELS - height * height).sqrt().max((elbow.0 - CENTRE.0).abs() + 6.0);
                let (x, y) = (CENTRE.0 + side * across, CENTRE.1 + height);
                svg.path(&Path::through([polar(CLADES, *angle), elbow, (x, y)]), Paint::Line(MUTED, 0.6));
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
