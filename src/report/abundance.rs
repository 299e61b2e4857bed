//! One feature's share of each sample, against the outcome.

use statrs::statistics::{Data, OrderStatistics};

use super::{
    plot::{Axis, Font, Frame, INK, Mark, Paint, Path, Point, Shape, Svg},
    view::{Entry, View},
};
use crate::numeric::Significant;

/// More groups than this have their names turned upright.
const MOST_LEVEL_NAMES: usize = 3;
const UPRIGHT_ROOM: f64 = 80.0;
/// Half the width of a group's points and box, where groups are 1 apart.
const HALF_WIDTH: f64 = 0.3;

pub(super) fn draw(svg: &mut Svg, view: &View<'_>, entry: &Entry<'_>, from: Point, to: Point) {
    let study = &view.analysis().study;
    let mut percents = vec![0.0; study.depths.len()];
    study
        .values
        .row(entry.feature)
        .iter()
        .for_each(|(sample, value)| percents[sample] = 100.0 * value / study.depths[sample]);
    let (scale, outcome) = (LogScale::new(percents.iter().copied()), &view.results.comparison.outcome);
    let (values, label) = outcome.axis();
    let panel = Panel { percents, scale, outcome: label.unwrap_or(&view.summary.samples.outcome), from, to };
    match outcome.levels() {
        [] => panel.draw_trend(svg, values),
        levels => panel.draw_groups(svg, values, levels),
    }
}

/// log₁₀ of a percentage, with a row for the zeros below the rest.
struct LogScale {
    low: f64,
    high: f64,
}

impl LogScale {
    fn new(percents: impl Iterator<Item = f64> + Clone) -> Self {
        let logs = || percents.clone().filter(|&percent| percent > 0.0).map(f64::log10);
        let low = logs().fold(1.0, f64::min).floor().max(-20.0);
        Self { low, high: logs().fold(low + 1.0, f64::max).ceil() }
    }

    fn gap(&self) -> f64 {
        (self.high - self.low) / 7.0
    }

    fn height(&self, percent: f64) -> f64 {
        percent.log10().max(self.low - self.gap())
    }

    /// Zeros are scattered over their row, to show how many there are.
    fn scattered_height(&self, percent: f64, sample: usize) -> f64 {
        self.height(percent) + if percent > 0.0 { 0.0 } else { 0.3 * self.gap() * jitter(sample, 0.754_877_666) }
    }

    fn axis(&self) -> Axis {
        let powers = (self.low as i32..=self.high as i32)
            .map(|power| (power.into(), Significant(10_f64.powi(power)).to_string()));
        let ticks = [(self.height(0.0), "0".to_owned())].into_iter().chain(powers).collect();
        Axis::with_ticks("Relative abundance (%)", self.low - 1.6 * self.gap(), self.high, ticks)
    }
}

/// From −1 to 1, evenly spread over the samples by an irrational `stride`.
fn jitter(sample: usize, stride: f64) -> f64 {
    2.0 * (sample as f64 * stride + 0.5).fract() - 1.0
}

struct Panel<'a> {
    percents: Vec<f64>,
    scale: LogScale,
    outcome: &'a str,
    from: Point,
    to: Point,
}

impl Panel<'_> {
    fn draw_samples(&self, svg: &mut Svg, frame: &Frame, x: impl Fn(usize) -> f64) {
        frame.draw_axes(svg);
        let point =
            |(sample, &percent): (usize, &f64)| frame.at((x(sample), self.scale.scattered_height(percent, sample)));
        for is_present in [false, true] {
            let samples = self.percents.iter().enumerate().filter(|&(_, &percent)| (percent > 0.0) == is_present);
            let radius = if samples.clone().count() > 150 { 1.5 } else { 2.4 };
            svg.marks(Mark { shape: Shape::Dot, colour: "#8d98a3", radius }, samples.map(point));
        }
    }

    /// The samples, and a line through the means of equal parts of them.
    fn draw_trend(mut self, svg: &mut Svg, values: &[f64]) {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let parts = (values.len() / 12).clamp(2, 8);
        let mut sums = vec![(0.0, 0.0, 0.0); parts];
        for (&value, &percent) in values.iter().zip(&self.percents) {
            let sum = &mut sums[sorted.partition_point(|&other| other < value) * parts / values.len()];
            *sum = (sum.0 + value, sum.1 + percent, sum.2 + 1.0);
        }
        let mean = |&(value, percent, count): &(f64, f64, f64)| (value / count, percent / count);
        let means = sums.iter().filter(|sum| sum.2 > 0.0).map(mean);
        self.scale = LogScale::new(self.percents.iter().copied().chain(means.clone().map(|mean| mean.1)));

        let x = Axis::linear(self.outcome, values.iter().copied());
        let frame = Frame::within(self.from, self.to, x, self.scale.axis());
        self.draw_samples(svg, &frame, |sample| values[sample]);
        let line = means.map(|(value, percent)| frame.at((value, self.scale.height(percent))));
        svg.path(&Path::through(line), Paint::Line(INK, 2.0));
    }

    /// The samples, and each group's median and quartiles.
    fn draw_groups(&self, svg: &mut Svg, codes: &[f64], levels: &[String]) {
        let is_upright = levels.len() > MOST_LEVEL_NAMES;
        let x =
            Axis::with_ticks(if is_upright { "" } else { self.outcome }, -0.5, levels.len() as f64 - 0.5, Vec::new());
        let to = (self.to.0, self.to.1 - if is_upright { UPRIGHT_ROOM - 38.0 } else { 0.0 });
        let frame = Frame::within(self.from, to, x, self.scale.axis());
        self.draw_samples(svg, &frame, |sample| codes[sample] + 0.85 * HALF_WIDTH * jitter(sample, 0.569_840_291));

        let room = (frame.right - frame.left) / levels.len() as f64;
        for (x, level) in (0..).map(f64::from).zip(levels) {
            let own = codes.iter().zip(&self.percents).filter(|(own, _)| **own == x).map(|(_, &percent)| percent);
            let mut own = Data::new(own.collect::<Vec<_>>());
            let at = |side: f64, percent: f64| frame.at((x + side * HALF_WIDTH, self.scale.height(percent)));
            svg.rectangle(at(-1.0, own.lower_quartile()), at(1.0, own.upper_quartile()), Paint::Line(INK, 1.0));
            svg.line(at(-1.0, own.median()), at(1.0, own.median()), Paint::Line(INK, 2.5));
            let centre = frame.at((x, 0.0)).0;
            if is_upright {
                let font = Font { is_upright, size: (0.85 * room).floor().clamp(1.0, 12.0), ..Font::SMALL.ending() };
                svg.text((centre, frame.bottom + 6.0), &font.fit(level, UPRIGHT_ROOM), font);
            } else {
                svg.text((centre, frame.bottom + 14.0), &Font::SMALL.fit(level, room - 4.0), Font::SMALL.centred());
            }
        }
    }
}
