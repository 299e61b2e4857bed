//! A chart of a few lines.

use super::{Axis, CHART_SIZE, Frame, Key, Paint, Path, Point, Svg, legend, series_mark};

/// Lines through points. The y axis includes 0.
pub(crate) struct LineChart<'a> {
    /// For screen readers.
    pub title: &'a str,
    pub x_label: &'a str,
    pub y_label: &'a str,
    /// Each line's name and its points from left to right.
    pub series: &'a [(&'a str, Vec<Point>)],
    /// A value of y to mark with a dashed line, such as the level of a test.
    pub level: Option<f64>,
}

impl LineChart<'_> {
    pub fn svg(&self) -> String {
        let mut svg = Svg::default();
        let keys = self.series.iter().enumerate().map(|(index, &(name, _))| (Key::Mark(series_mark(index, 3.0)), name));
        let top = legend(&mut svg, (48.0, 4.0), CHART_SIZE.0 - 56.0, keys);
        let points = || self.series.iter().flat_map(|(_, points)| points);
        let x = Axis::linear(self.x_label, points().map(|point| point.0));
        let y = Axis::linear(self.y_label, points().map(|point| point.1).chain(self.level).chain([0.0]));
        let frame = Frame::within((0.0, top), CHART_SIZE, x, y);
        frame.draw_axes(&mut svg);
        self.level.inspect(|&level| frame.level(&mut svg, level));
        for (index, (_, points)) in self.series.iter().enumerate() {
            let mark = series_mark(index, 3.0);
            let points = points.iter().filter(|(x, y)| (x + y).is_finite()).map(|&point| frame.at(point));
            svg.path(&Path::through(points.clone()), Paint::Line(mark.colour, 1.5));
            svg.marks(mark, points);
        }
        svg.finish(CHART_SIZE, self.title)
    }
}
