//! The figures of all an outcome's features, with their captions.

use super::{
    fan,
    figure::Figure,
    forest,
    plot::{Axis, CHART_SIZE, Font, Frame, GREY, Key, MUTED, Paint, Point, Svg, legend, place_labels, qq_plot},
    view::{Entry, Kind, View, WIDE},
};
use crate::numeric::PValue;

const MANHATTAN_HEIGHT: f64 = 380.0;
/// Of more hits than this, those that do not differ themselves cannot be clicked, which saves much room.
const MOST_CLICKABLE: usize = 3000;
/// Up to so many hits are all named.
const FEW_HITS: usize = 10;

/// In the order of the page.
pub(super) struct Overview {
    pub forest: Option<Figure>,
    pub tree: Option<Figure>,
    pub volcano: Figure,
    /// POST's.
    pub neighbourhoods: Vec<Figure>,
}

impl Overview {
    pub fn new(view: &View<'_>) -> Self {
        let figure = |name: &str, heading, is_wide, caption: &str, svg| Figure {
            file_name: view.file_name(name),
            heading,
            caption: caption.to_owned(),
            is_wide,
            svg,
        };
        let listed = if view.clades.is_empty() { "features" } else { "clades" };
        let caption = format!("The strongest {listed}, up to {}, each with its 95% interval.", forest::MOST_DRAWN);
        let forest = forest::svg(view).map(|svg| figure("forest.svg", "The short list", false, &caption, svg));
        let caption = "The tested features. The rings mark the clades that differ, the features that differ, and POST's hits. The \
                       few longest branches are cut short.";
        let tree = view.tree().map(|nodes| figure("tree.svg", "On the tree", true, caption, fan::svg(view, nodes)));
        let caption =
            "Each feature's own effect against its own p-value. One with relatives that agree needs less evidence.";
        let volcano = figure("volcano.svg", "Each feature by itself", false, caption, volcano(view));

        let caption = "POST's p-value for every tested feature. The dashed line parts its hits from the rest.";
        let mut neighbourhoods = vec![figure("manhattan.svg", "Manhattan plot", true, caption, manhattan(view))];
        if view.borrows() {
            let caption = "Points above the grey diagonal gained from their neighbours. The dashed lines part each test's hits \
                           from the rest, so the upper left is what only borrowing found.";
            neighbourhoods.push(figure("borrowing.svg", "What borrowing found", false, caption, borrowing(view)));
        }
        let caption = "Without any association, points follow the dashed line. The tests are not independent, so \
                       the band is only a guide.";
        neighbourhoods.push(figure("qq.svg", "Q-Q plot", false, caption, qq(view)));
        Self { forest, tree, volcano, neighbourhoods }
    }

    pub fn into_figures(self) -> impl Iterator<Item = Figure> {
        self.forest.into_iter().chain(self.tree).chain([self.volcano]).chain(self.neighbourhoods)
    }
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

/// The line that parts POST's hits from the rest.
fn hit_level(view: &View<'_>, frame: &Frame) -> Vec<([Point; 2], Paint)> {
    let level = view.threshold(|test| (test.p_value, test.q_value));
    Vec::from_iter(level.map(|level| ([(frame.x.low, level), (frame.x.high, level)], Paint::Dashed(MUTED))))
}

/// Draws every feature at its `place`, with the `guides`, and names up to `named` leads.
fn scatter(
    svg: &mut Svg,
    view: &View<'_>,
    frame: &Frame,
    named: usize,
    guides: Vec<([Point; 2], Paint)>,
    place: impl Fn(&Entry<'_>) -> Point,
) {
    frame.draw_axes(svg);
    let at = |entry: &Entry<'_>| frame.at(place(entry));
    let scale = (1000.0 / view.entries.len() as f64).powf(0.15).clamp(0.6, 1.0);
    let scale = (scale * 20.0).round() / 20.0;
    let all_open = view.marked().count() <= MOST_CLICKABLE;
    for kind in Kind::ALL {
        let points = view.entries.iter().filter(|entry| entry.kind == kind).map(|entry| (entry.rank, at(entry)));
        match kind {
            Kind::Own { .. } => svg.row_marks(kind.mark(scale), points),
            Kind::Borrowing if all_open => svg.row_marks(kind.mark(scale), points),
            _ => svg.marks(kind.mark(scale), points.map(|(_, point)| point)),
        }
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
        labels.extend(others.map(|hit| (at(hit), Font::SMALL.fit(view.labels.of(hit.id), 100.0).into_owned())));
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
    scatter(&mut svg, view, &frame, usize::MAX, hit_level(view, &frame), |entry| {
        (view.position_of[entry.feature] as f64 + 0.5, evidence(entry))
    });
    for (run, colour) in view.bands.runs(view.layout.len(), frame.right - frame.left) {
        let [from, to] = [run.start, run.end].map(|position| (frame.at((position as f64, 0.0)).0, frame.bottom + 11.0));
        svg.line(from, to, Paint::Line(colour, 12.0));
    }
    let bottom = legend(&mut svg, (48.0, MANHATTAN_HEIGHT), WIDE - 56.0, view.bands.keys());
    svg.finish((WIDE, bottom + 4.0), "Manhattan plot")
}

fn volcano(view: &View<'_>) -> String {
    let mut svg = Svg::default();
    let place = |entry: &Entry<'_>| {
        entry.own.map_or((0.0, 0.0), |own| (own.difference.effect, -own.difference.p_value.log10()))
    };
    let widest = view.entries.iter().map(|entry| place(entry).0.abs()).fold(0.0, f64::max);
    let x = Axis::linear(&format!("log₂ fold change{}", view.wording().per), [-widest, widest]);
    let y = Axis::evidence("−log₁₀ of its own p", view.entries.iter().map(|entry| 1.06 * place(entry).1));
    let frame = framed(&mut svg, view, CHART_SIZE, x, y);
    scatter(&mut svg, view, &frame, 6, Vec::new(), place);
    svg.finish(CHART_SIZE, "Volcano plot")
}

fn borrowing(view: &View<'_>) -> String {
    let mut svg = Svg::default();
    let single = |entry: &Entry<'_>| -entry.test.single_p_value.log10();
    let axis =
        |label| Axis::evidence(label, view.entries.iter().map(|entry| 1.06 * evidence(entry).max(single(entry))));
    let frame = framed(&mut svg, view, CHART_SIZE, axis("−log₁₀ p, the feature alone"), axis("−log₁₀ p, POST"));
    let mut guides = hit_level(view, &frame);
    guides.push(([(0.0, 0.0), (frame.x.high, frame.y.high)], Paint::Line(GREY, 1.0)));
    if let Some(level) = view.threshold(|test| (test.single_p_value, test.single_q_value)) {
        guides.push(([(level, frame.y.low), (level, frame.y.high)], Paint::Dashed(MUTED)));
    }
    scatter(&mut svg, view, &frame, 6, guides, |entry| (single(entry), evidence(entry)));
    svg.finish(CHART_SIZE, "POST against the test of each feature alone")
}

fn qq(view: &View<'_>) -> String {
    let (post, single): (Vec<PValue>, Vec<PValue>) =
        view.entries.iter().map(|entry| (entry.test.p_value, entry.test.single_p_value)).unzip();
    let series = [("POST", &post[..]), ("Each feature alone", &single[..])];
    qq_plot("Q-Q plot", &series[usize::from(!view.borrows())..])
}
