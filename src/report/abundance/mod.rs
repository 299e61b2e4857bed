//! A taxon's share of each sample, against the outcome.
//!
//! All of an outcome's figures have the same axes and the same places across, so a taxon needs only a few heights of a
//! byte each. That is how a page holds a figure for every feature.

mod design;
mod scale;
mod survival;

use design::Design;
use scale::LogScale;
use serde::Serialize;

use super::{
    plot::{Colour, Frame, Key, Mark, PALE, Paint, Path, Point, Shape, Svg, legend},
    view::View,
};

/// The frame's top, in the unit of heights.
const TOP: f64 = 255.0;

/// What all of an outcome's figures share. The page's script paints from this as [`Self::paint`] does.
#[derive(Serialize)]
pub(super) struct Canvas {
    #[serde(skip)]
    design: Design,
    #[serde(skip)]
    scale: LogScale,
    #[serde(skip)]
    frame: Frame,
    #[serde(skip)]
    axes: Svg,
    /// Where a height of 0 lies on the page, and how far up each unit goes.
    bottom: f64,
    unit: f64,
    radius: f64,
    /// Each sample's place across, and its height where it lacks the taxon. Empty where the samples are not shown.
    places: Vec<(f32, u8)>,
    /// The samples of each colour.
    series: Vec<(Colour, Vec<usize>)>,
    /// The samples of each subject in the order of time, which a faint line joins.
    threads: Vec<Vec<usize>>,
    strokes: Vec<Stroke>,
}

/// A line whose heights follow the taxon.
#[derive(Serialize)]
struct Stroke {
    colour: Colour,
    width: f64,
    across: Vec<f32>,
}

/// One taxon on a [`Canvas`].
pub(super) struct Drawing {
    /// Those of all the strokes in turn.
    heights: Vec<u8>,
    /// Each sample that has it, ascending, with its height.
    points: Vec<(usize, u8)>,
}

impl Canvas {
    /// Between two corners of a figure.
    pub fn new(view: &View<'_>, from: Point, to: Point) -> Self {
        let (design, scale, mut axes) = (Design::new(view), LogScale::new(&view.analysis().census), Svg::default());
        let keys = design.keys().into_iter().map(|(colour, name)| (Key::Patch(colour), name));
        let top = legend(&mut axes, (from.0 + 48.0, from.1), to.0 - from.0 - 56.0, keys);
        let frame = design.draw_axes(&mut axes, &scale, (from.0, top), to);
        let across = |x: f64| ((frame.at((x, 0.0)).0 * 10.0).round() / 10.0) as f32;
        let place = |(sample, x): (usize, f64)| (across(x), height(&frame, scale.scattered_zero(sample)));
        let stroke = |(colour, width, xs): (Colour, f64, Vec<f64>)| Stroke {
            colour,
            width,
            across: xs.into_iter().map(across).collect(),
        };
        Self {
            bottom: frame.bottom,
            unit: (frame.bottom - frame.top) / TOP,
            radius: if view.summary.samples.kept > 150 { 1.6 } else { 2.4 },
            places: design.places().into_iter().enumerate().map(place).collect(),
            series: design.series(),
            threads: design.threads(),
            strokes: design.strokes().into_iter().map(stroke).collect(),
            design,
            scale,
            frame,
            axes,
        }
    }

    pub fn caption(&self) -> String {
        self.design.caption()
    }

    /// The axes alone, as a whole figure of this `size`.
    pub fn blank(&self, size: Point, title: &str) -> String {
        self.axes.clone().finish(size, title)
    }

    /// `percents` has the taxon's share of each sample.
    pub fn drawing(&self, percents: &[f64]) -> Drawing {
        let present = percents.iter().take(self.places.len()).enumerate().filter(|(_, percent)| **percent > 0.0);
        Drawing {
            heights: self.design.heights(percents, &self.scale).into_iter().map(|y| height(&self.frame, y)).collect(),
            points: present.map(|(sample, &percent)| (sample, height(&self.frame, self.scale.at(percent)))).collect(),
        }
    }

    pub fn paint(&self, svg: &mut Svg, drawing: &Drawing) {
        svg.append(&self.axes);
        let at = |across: f32, height: u8| (f64::from(across), self.bottom - self.unit * f64::from(height));
        let mut places = self.places.clone();
        drawing.points.iter().for_each(|&(sample, height)| places[sample].1 = height);
        let of_sample = |&sample: &usize| at(places[sample].0, places[sample].1);
        for thread in &self.threads {
            svg.path(&Path::through(thread.iter().map(of_sample)), Paint::Line(PALE, 0.8));
        }
        for (colour, samples) in &self.series {
            svg.marks(Mark { shape: Shape::Dot, colour, radius: self.radius }, samples.iter().map(of_sample));
        }
        let mut heights = drawing.heights.iter();
        for Stroke { colour, width, across } in &self.strokes {
            let points = across.iter().zip(heights.by_ref()).map(|(&across, &height)| at(across, height));
            svg.path(&Path::through(points), Paint::Line(colour, *width));
        }
    }
}

fn height(frame: &Frame, y: f64) -> u8 {
    (frame.y.share(y) * TOP).round() as u8
}

impl Drawing {
    /// The strokes' heights, then for each point the samples since the last one, and its height. A gap of 255 says that
    /// more of the gap follows.
    pub fn into_bytes(self) -> Vec<u8> {
        let (mut bytes, mut next) = (self.heights, 0);
        for (sample, height) in self.points {
            bytes.extend(std::iter::repeat_n(u8::MAX, (sample - next) / 255));
            bytes.extend([((sample - next) % 255) as u8, height]);
            next = sample + 1;
        }
        bytes
    }
}
