//! Figures as SVG text: shapes, axes, legends and labels, and the charts that several commands share.

mod axis;
mod frame;
mod labels;
mod lines;
mod qq;
mod svg;
mod text;

pub(crate) use axis::{Axis, round_step};
pub(crate) use frame::{Frame, Key, legend};
pub(crate) use labels::place_labels;
pub(crate) use lines::LineChart;
pub(crate) use qq::{qq_plot, quantile_plot};
pub(crate) use svg::{Mark, Paint, Path, Point, Shape, Svg};
pub(crate) use text::Font;

/// A colour as `#rrggbb`.
pub(crate) type Colour = &'static str;

pub(crate) const INK: Colour = "#1f2429";
pub(crate) const MUTED: Colour = "#5f6870";
pub(crate) const GREY: Colour = "#b4bac0";
pub(crate) const PALE: Colour = "#e6e9ec";

/// The size of a chart that fills one column of a journal's page.
pub(crate) const CHART_SIZE: Point = (480.0, 400.0);

/// The mark of a chart's series: Okabe and Ito's colours, which colour-blind readers tell apart, and a changing shape.
pub(crate) fn series_mark(index: usize, radius: f64) -> Mark {
    const COLOURS: [Colour; 7] = [INK, "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
    const SHAPES: [Shape; 4] = [Shape::Dot, Shape::Square, Shape::Up, Shape::Down];
    Mark { shape: SHAPES[index % SHAPES.len()], colour: COLOURS[index % COLOURS.len()], radius }
}
