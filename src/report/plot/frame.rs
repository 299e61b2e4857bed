//! The part of a figure that data are drawn in, with its axes and legend.

use super::{Axis, Colour, Font, INK, MUTED, Mark, Paint, Path, Point, Svg};

const TICK: f64 = 4.0;
const LEGEND_ROW: f64 = 18.0;

/// Two axes around a rectangle of the page.
pub(crate) struct Frame {
    pub x: Axis,
    pub y: Axis,
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Frame {
    /// The largest frame whose ticks and labels fit between two corners.
    pub fn within(from: Point, to: Point, x: Axis, y: Axis) -> Self {
        let widest_tick = y.ticks.iter().map(|(_, text)| Font::SMALL.width(text)).fold(14.0, f64::max);
        Self { x, y, left: from.0 + 34.0 + widest_tick, top: from.1 + 10.0, right: to.0 - 16.0, bottom: to.1 - 46.0 }
    }

    /// Where on the page a point of the data lies.
    pub fn at(&self, (x, y): Point) -> Point {
        let across = self.left + self.x.share(x) * (self.right - self.left);
        (across, self.bottom - self.y.share(y) * (self.bottom - self.top))
    }

    /// A dashed line across the frame at this value of y.
    pub fn level(&self, svg: &mut Svg, y: f64) {
        svg.line(self.at((self.x.low, y)), self.at((self.x.high, y)), Paint::Dashed(MUTED));
    }

    pub fn draw_axes(&self, svg: &mut Svg) {
        let Self { left, top, right, bottom, .. } = *self;
        let mut lines = Path::through([(left, top), (left, bottom), (right, bottom)]);
        let mut free_from = f64::MIN;
        for (value, text) in &self.x.ticks {
            let (x, half) = (self.at((*value, 0.0)).0, Font::SMALL.width(text) / 2.0);
            lines.move_to((x, bottom)).line_to((x, bottom + TICK));
            if x - half > free_from && x + half < right + 16.0 {
                svg.text((x, bottom + TICK + 10.0), text, Font::SMALL.centred());
                free_from = x + half + 2.0;
            }
        }
        let (mut widest_tick, mut free_above) = (14.0, f64::MAX);
        for (value, text) in &self.y.ticks {
            let y = self.at((0.0, *value)).1;
            lines.move_to((left, y)).line_to((left - TICK, y));
            if y < free_above {
                svg.text((left - TICK - 3.0, y), text, Font::SMALL.ending());
                (widest_tick, free_above) = (Font::SMALL.width(text).max(widest_tick), y - 15.0);
            }
        }
        svg.path(&lines, Paint::Line(INK, 1.0));
        let font = Font::NORMAL.centred();
        svg.text(((left + right) / 2.0, bottom + 34.0), &font.fit(&self.x.label, right - left + 24.0), font);
        let beside = (left - widest_tick - 22.0, (top + bottom) / 2.0);
        svg.text(beside, &font.fit(&self.y.label, bottom - top + 16.0), Font { is_upright: true, ..font });
    }
}

/// What stands before a legend's text.
#[derive(Clone, Copy)]
pub(crate) enum Key {
    Mark(Mark),
    Patch(Colour),
}

/// Sets the entries in rows from `corner`, and returns the y at which they end.
pub(crate) fn legend<T: AsRef<str>>(
    svg: &mut Svg,
    corner: Point,
    width: f64,
    entries: impl IntoIterator<Item = (Key, T)>,
) -> f64 {
    let (mut x, mut bottom) = (f64::INFINITY, corner.1);
    for (key, text) in entries {
        let text = Font::SMALL.fit(text.as_ref(), width - 20.0);
        let needed = 18.0 + Font::SMALL.width(&text);
        if x + needed > corner.0 + width {
            (x, bottom) = (corner.0, bottom + LEGEND_ROW);
        }
        let y = bottom - LEGEND_ROW / 2.0;
        match key {
            Key::Mark(mark) => svg.marks(Mark { radius: mark.radius.max(3.0), ..mark }, [(x + 7.0, y)]),
            Key::Patch(colour) => svg.rectangle((x + 1.0, y - 5.0), (x + 13.0, y + 5.0), Paint::Fill(colour)),
        }
        svg.text((x + 18.0, y), &text, Font::SMALL);
        x += needed + 10.0;
    }
    bottom
}
