//! The short list as a forest plot.

use super::{
    plot::{Axis, CHART_SIZE, Colour, Font, Frame, MUTED, Mark, Paint, Shape, Svg},
    view::{Kind, View, colour_of, strongest_first},
};
use crate::evidence::Difference;

/// So many of the strongest are drawn.
pub(super) const MOST_DRAWN: usize = 25;
const ROW: f64 = 19.0;
const NAMES_WIDTH: f64 = 190.0;
const GROUP_WIDTH: f64 = 70.0;

struct Line {
    name: String,
    /// The one that differs from the others, where the outcome has several.
    group: Option<String>,
    clade: Option<usize>,
    colour: Colour,
    difference: Difference,
}

impl Line {
    fn label(&self) -> String {
        let group = self.group.as_deref().map(|group| format!(" ({})", Font::SMALL.fit(group, GROUP_WIDTH)));
        let room = NAMES_WIDTH - group.as_deref().map_or(0.0, |group| Font::SMALL.width(group));
        format!("{}{}", Font::SMALL.fit(&self.name, room), group.unwrap_or_default())
    }
}

/// The clades, or without any the features that differ. `None` if there are neither.
pub(super) fn svg(view: &View<'_>) -> Option<String> {
    let lines = lines(view);
    let ends = lines.iter().flat_map(|line| [line.difference.effect_low, line.difference.effect_high]);
    let label = format!("log₂ fold change{}", view.wording().per);
    let (x, y) = (Axis::linear(&label, ends.chain([0.0])), Axis::with_ticks("", lines.len() as f64, 0.0, Vec::new()));
    let bottom = 6.0 + ROW * lines.len() as f64;
    let (frame, mut svg) =
        (Frame { x, y, left: NAMES_WIDTH + 10.0, top: 6.0, right: CHART_SIZE.0 - 16.0, bottom }, Svg::default());
    frame.draw_axes(&mut svg);
    svg.line(frame.at((0.0, 0.0)), (frame.at((0.0, 0.0)).0, bottom), Paint::Dashed(MUTED));
    for (place, line) in (0..).map(f64::from).zip(&lines) {
        let draw = |svg: &mut Svg| {
            let (at, Difference { effect, effect_low, effect_high, .. }) =
                (|x: f64| frame.at((x, place + 0.5)), line.difference);
            svg.text((2.0, at(0.0).1), &line.label(), Font::SMALL);
            svg.line(at(effect_low), at(effect_high), Paint::Line(line.colour, 1.6));
            svg.marks(Mark { shape: Shape::Square, colour: line.colour, radius: 4.0 }, [at(effect)]);
        };
        match line.clade {
            Some(number) => svg.of_clade(number, draw),
            None => draw(&mut svg),
        }
    }
    (!lines.is_empty()).then(|| svg.finish((CHART_SIZE.0, bottom + 46.0), "Effects with their 95% intervals"))
}

fn lines(view: &View<'_>) -> Vec<Line> {
    let clades = view.clades.iter().take(MOST_DRAWN).map(|clade| Line {
        name: view.clade_name(clade),
        group: clade.group.clone(),
        clade: Some(clade.number),
        colour: colour_of(clade.direction),
        difference: clade.difference,
    });
    if !view.clades.is_empty() {
        return clades.collect();
    }
    let differing = strongest_first(&view.entries).into_iter().filter(|entry| matches!(entry.kind, Kind::Own { .. }));
    let features = differing.take(MOST_DRAWN).filter_map(|entry| {
        Some(Line {
            name: view.feature_name(entry.feature),
            group: entry.own?.group.map(str::to_owned),
            clade: None,
            colour: entry.kind.colour(),
            difference: entry.own?.difference,
        })
    });
    features.collect()
}
