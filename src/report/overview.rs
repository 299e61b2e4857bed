//! The figures of all an outcome's features, with their captions.

use super::{
    fan,
    figure::Figure,
    plot::{Axis, CHART_SIZE, Font, Frame, GREY, Key, MUTED, Paint, Point, Svg, legend, place_labels, qq_plot},
    view::{Entry, Kind, View, WIDE, short_id},
};
use crate::numeric::PValue;

const MANHATTAN_HEIGHT: f64 = 380.0;
/// Of more hits than this, those that do not differ themselves cannot be clicked, which saves much room.
const MOST_CLICKABLE: usize = 3000;
/// Up to so many hits are all named.
const FEW_HITS: usize = 10;

pub(super) fn figures(view: &View<'_>) -> Vec<Figure> {
    let mut figures = Vec::new();
    let mut add = |name: &str, heading, is_wide, svg, caption: &str| {
        let caption = caption.to_owned();
        figures.push(Figure { file_name: view.file_name(name), heading, caption, is_wide, svg });
    };
    if let Some(nodes) = view.tree() {
        let caption = "Each bar is a feature that differs or a POST hit. It points outwards where the feature is more abundant, and its length grows with \
                       the evidence for that feature alone. Dark branches lead only to hits. The few longest are cut \
                       short.";
        let caption = &format!("{caption} Labels name the top clades that differ, at their leads.");
        add("tree.svg", "The hits on the tree", true, fan::svg(view, nodes), caption);
    }
    let caption = "Every tested feature. The dashed line parts the hits from the rest.";
    add("manhattan.svg", "Manhattan plot", true, manhattan(view), caption);
    if view.borrows() {
        let caption = "Points above the grey diagonal gained from their neighbours. The dashed lines part each test's hits \
                       from the rest, so the upper left is what only borrowing found.";
        add("borrowing.svg", "What borrowing found", false, borrowing(view), caption);
    }
    let caption = match view.borrows() {
        true => {
            "The effect is the feature's own, and the p-value its neighbourhood's. A neighbourhood hit may \
                 have no effect at all."
        }
        false => "Each feature's effect, adjusted for the covariates, against its p-value.",
    };
    add("volcano.svg", "Volcano plot", false, volcano(view), caption);
    let caption = "Without any association, points follow the dashed line. The tests are not independent, so \
                   the band is only a guide.";
    add("qq.svg", "Q-Q plot", false, qq(view), caption);
    figures
}

fn evidence(entry: &Entry<'_>) -> f64 {
    -entry.test.p_value.log10()
}

fn evidence_axis(view: &View<'_>) -> Axis {
    // With room above the strongest hit for its label.
    Axis::evidence("−log₁₀ p", view.entries.iter().map(|entry| 1.06 * evidence(entry)))
}

/// A legend of the kinds of points, and the axes below it.
fn framed(svg: &mut Svg, view: &View<'_>, size: Point, x: Axis, y: Axis) -> Frame {
    let keys = view.kinds().into_iter().map(|(kind, text)| (Key::Mark(kind.mark(1.0)), text));
    let top = legend(svg, (48.0, 4.0), size.0 - 56.0, keys);
    Frame::within((0.0, top), size, x, y)
}

/// Draws every feature at its `x` and its evidence, with the `guides` and the hits' threshold, and names up to `named` leads.
fn scatter(
    svg: &mut Svg,
    view: &View<'_>,
    frame: &Frame,
    named: usize,
    mut guides: Vec<([Point; 2], Paint)>,
    x: impl Fn(&Entry<'_>) -> f64,
) {
    frame.draw_axes(svg);
    let at = |entry: &Entry<'_>| frame.at((x(entry), evidence(entry)));
    let scale = (1000.0 / view.entries.len() as f64).powf(0.15).clamp(0.6, 1.0);
    let scale = (scale * 20.0).round() / 20.0;
    let all_open = view.marked().count() <= MOST_CLICKABLE;
    for kind in Kind::ALL {
        let points = view.entries.iter().filter(|entry| entry.kind == kind).map(|entry| (entry.rank, at(entry)));
        match kind {
            Kind::Own { .. } => svg.row_marks(kind.mark(scale), points),
            Kind::Borrowing { .. } if all_open => svg.row_marks(kind.mark(scale), points),
            _ => svg.marks(kind.mark(scale), points.map(|(_, point)| point)),
        }
    }
    if let Some(level) = view.threshold(|test| (test.p_value, test.q_value)) {
        guides.push(([(frame.x.low, level), (frame.x.high, level)], Paint::Dashed(MUTED)));
    }
    let mut obstacles: Vec<Point> = view.entries.iter().map(at).collect();
    for (ends, paint) in guides {
        let [from, to] = ends.map(|end| frame.at(end));
        svg.line(from, to, paint);
        let along = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
        obstacles.extend((0..150).map(|step| along(f64::from(step) / 150.0)));
    }

    let mut labels: Vec<_> = view.named_leads(210.0).take(named).map(|(lead, text)| (at(lead), text)).collect();
    if view.marked().count() <= FEW_HITS {
        let others = view.marked().filter(|hit| view.led_by(hit).is_none());
        labels.extend(others.map(|hit| (at(hit), Font::SMALL.fit(&short_id(hit.id), 100.0).into_owned())));
    }
    place_labels(svg, frame, &labels, &obstacles);
}

fn manhattan(view: &View<'_>) -> String {
    let label = match (view.tree(), view.summary.features.not_in_tree) {
        (Some(_), 0) => "Features in the order of the tree",
        (Some(_), _) => "Features in the order of the tree, then those that it lacks",
        _ if view.bands.is_empty() => "Features in the order of the table",
        _ => "Features in the order of their lineages",
    };
    let (mut svg, count) = (Svg::default(), view.layout.len() as f64);
    let x = Axis::with_ticks(label, -0.008 * count, 1.008 * count, Vec::new());
    let frame = framed(&mut svg, view, (WIDE, MANHATTAN_HEIGHT), x, evidence_axis(view));
    scatter(&mut svg, view, &frame, usize::MAX, Vec::new(), |entry| view.position_of[entry.feature] as f64 + 0.5);
    for (run, colour) in view.bands.runs(view.layout.len(), frame.right - frame.left) {
        let [from, to] = [run.start, run.end].map(|position| (frame.at((position as f64, 0.0)).0, frame.bottom + 11.0));
        svg.line(from, to, Paint::Line(colour, 12.0));
    }
    let bottom = legend(&mut svg, (48.0, MANHATTAN_HEIGHT), WIDE - 56.0, view.bands.keys());
    svg.finish((WIDE, bottom + 4.0), "Manhattan plot")
}

fn volcano(view: &View<'_>) -> String {
    let mut svg = Svg::default();
    let widest = view.entries.iter().map(|entry| entry.test.effect.estimate.abs()).fold(0.0, f64::max);
    let x = Axis::linear(&view.wording().effect, [-widest, widest]);
    let frame = framed(&mut svg, view, CHART_SIZE, x, evidence_axis(view));
    scatter(&mut svg, view, &frame, 6, Vec::new(), |entry| entry.test.effect.estimate);
    svg.finish(CHART_SIZE, "Volcano plot")
}

fn borrowing(view: &View<'_>) -> String {
    let mut svg = Svg::default();
    let single = |entry: &Entry<'_>| -entry.test.single_p_value.log10();
    let axis =
        |label| Axis::evidence(label, view.entries.iter().map(|entry| 1.06 * evidence(entry).max(single(entry))));
    let frame = framed(&mut svg, view, CHART_SIZE, axis("−log₁₀ p, the feature alone"), axis("−log₁₀ p, POST"));
    let mut guides = vec![([(0.0, 0.0), (frame.x.high, frame.y.high)], Paint::Line(GREY, 1.0))];
    if let Some(level) = view.threshold(|test| (test.single_p_value, test.single_q_value)) {
        guides.push(([(level, frame.y.low), (level, frame.y.high)], Paint::Dashed(MUTED)));
    }
    scatter(&mut svg, view, &frame, 6, guides, single);
    svg.finish(CHART_SIZE, "POST against the test of each feature alone")
}

fn qq(view: &View<'_>) -> String {
    let (post, single): (Vec<PValue>, Vec<PValue>) =
        view.entries.iter().map(|entry| (entry.test.p_value, entry.test.single_p_value)).unzip();
    let series = [("POST", &post[..]), ("Each feature alone", &single[..])];
    qq_plot("Q-Q plot", &series[usize::from(!view.borrows())..])
}
