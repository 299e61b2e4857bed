//! P-values against those that chance would give.

use super::{Axis, CHART_SIZE, Frame, Key, PALE, Paint, Path, Point, Svg, legend, series_mark};
use crate::numeric::PValue;

const BAND_STEPS: u32 = 40;
/// 95% of a normal law lies within this many SDs.
const BAND_WIDTH: f64 = 1.96;

/// A Q-Q plot of each named series, in any order. The band is that of the longest series.
pub(crate) fn qq_plot(title: &str, series: &[(&str, &[PValue])]) -> String {
    let points = |p_values: &[PValue]| {
        let mut sorted = p_values.to_vec();
        sorted.sort_unstable_by(PValue::total_cmp);
        let point = |(rank, p): (usize, &PValue)| (expected(rank as f64 + 1.0, sorted.len() as f64), -p.log10());
        sorted.iter().enumerate().map(point).collect()
    };
    let longest = series.iter().map(|(_, p_values)| p_values.len()).max().unwrap_or(0);
    let series: Vec<_> = series.iter().map(|&(name, p_values)| (name, points(p_values))).collect();
    quantile_plot(title, longest as u64, &series)
}

/// The same from expected and observed −log₁₀ p, where the `tests` are too many to hold.
pub(crate) fn quantile_plot(title: &str, tests: u64, series: &[(&str, Vec<Point>)]) -> String {
    let mut svg = Svg::default();
    let keys = series.iter().enumerate().map(|(index, &(name, _))| (Key::Mark(series_mark(index, 2.0)), name));
    let keys = keys.chain([(Key::Patch(PALE), "95% band of independent null tests")]);
    let top = legend(&mut svg, (48.0, 4.0), CHART_SIZE.0 - 56.0, keys);

    let longest = tests.max(1) as f64;
    let observed = series.iter().flat_map(|(_, points)| points.iter().map(|point| point.1));
    let x = Axis::linear("Expected −log₁₀ p", [0.0, expected(1.0, longest)]);
    let y = Axis::evidence("Observed −log₁₀ p", observed.chain([bound(1.0, longest, 1.0)]));
    let frame = Frame::within((0.0, top), CHART_SIZE, x, y);

    let ranks = (0..=BAND_STEPS).map(|step| longest.powf(f64::from(step) / f64::from(BAND_STEPS)).round());
    let edge = |rank: f64, side: f64| frame.at((expected(rank, longest), bound(rank, longest, side)));
    let outline = ranks.clone().map(|rank| edge(rank, 1.0)).chain(ranks.clone().rev().map(|rank| edge(rank, -1.0)));
    svg.path(&Path::through(outline), Paint::Fill(PALE));
    let chance = ranks.map(|rank| frame.at((expected(rank, longest), expected(rank, longest))));
    svg.path(&Path::through(chance), Paint::Dashed(super::MUTED));
    frame.draw_axes(&mut svg);

    for (index, (_, points)) in series.iter().enumerate().rev() {
        svg.marks(series_mark(index, 2.0), points.iter().map(|&point| frame.at(point)));
    }
    svg.finish(CHART_SIZE, title)
}

/// −log₁₀ of about the median of the `rank`th smallest of `count` uniform values.
fn expected(rank: f64, count: f64) -> f64 {
    -((rank - 0.3) / (count + 0.4)).log10()
}

/// −log₁₀ of that value's 2.5% quantile where `side` is 1, or its 97.5% quantile where it is −1. It follows a Beta
/// law: exactly for the smallest, and otherwise by Abramowitz and Stegun's 26.5.22.
fn bound(rank: f64, count: f64, side: f64) -> f64 {
    if rank == 1.0 {
        return -(1.0 - (0.5 + 0.475 * side).powf(1.0 / count)).log10();
    }
    let (a, b, z) = (rank, count + 1.0 - rank, side * BAND_WIDTH);
    let (over_a, over_b, lambda) = (1.0 / (2.0 * a - 1.0), 1.0 / (2.0 * b - 1.0), (z * z - 3.0) / 6.0);
    let h = 2.0 / (over_a + over_b);
    let w = z * (h + lambda).sqrt() / h - (over_b - over_a) * (lambda + 5.0 / 6.0 - 2.0 / (3.0 * h));
    (1.0 + b / a * (2.0 * w).exp()).log10()
}

#[cfg(test)]
mod tests {
    use statrs::function::beta::beta_reg;

    use super::*;

    #[test]
    fn the_band_holds_95_percent() {
        for (rank, count) in [(1.0, 1.0), (1.0, 25e3), (2.0, 189.0), (10.0, 189.0), (100.0, 189.0), (50.0, 25e3)] {
            let below = |side: f64| beta_reg(rank, count + 1.0 - rank, 10_f64.powf(-bound(rank, count, side)));
            assert!((below(1.0) - 0.025).abs() < 0.005 && (below(-1.0) - 0.975).abs() < 0.005, "{rank} of {count}");
        }
    }

    #[test]
    fn many_p_values_make_a_small_figure() {
        let p_values: Vec<PValue> = (1..=200_000).map(|rank| PValue::new(f64::from(rank) / 2e5)).collect();
        let svg = qq_plot("<title>", &[("a & b", &p_values), ("none", &[])]);
        assert!(svg.len() < 20_000 && !svg.contains("<title>") && !svg.contains("a & b") && !svg.contains("NaN"));
    }
}
