//! A spectrum's tails, tabulated once for many outcomes, to about a hundredth in the log odds.

use crate::stats::{Spectrum, Tails};

/// The table reaches these log odds, and goes on in a straight line.
const LARGEST_ODDS: f64 = 6.0;
const SMALLEST_ODDS: f64 = -18.0;
const MOST_KNOTS_A_SIDE: usize = 24;

/// The log odds of p against the logit of q over the largest eigenvalue, in which both ends become straight.
pub(super) struct Curve {
    largest: f64,
    knots: Vec<[f32; 2]>,
}

impl Curve {
    /// `mean` is the mean eigenvalue. Knots are set outwards from it, at steps that grow with the log odds.
    pub fn new(spectrum: &Spectrum, mean: f64) -> Self {
        let mut curve = Self { largest: spectrum.range()[2], knots: Vec::new() };
        let knot = |place: f64| [place, spectrum.tail(spectrum.range()[2] / (1.0 + (-place).exp())).tails.ln_odds()];
        let centre = knot(curve.place(mean));
        let side = |mut step: f64| {
            let mut knots = vec![centre];
            let mut last = centre;
            while knots.len() < 3 || knots.len() < MOST_KNOTS_A_SIDE && (SMALLEST_ODDS..LARGEST_ODDS).contains(&last[1])
            {
                let next = knot(last[0] + step);
                let wanted = 0.8 + 0.3 * next[1].abs();
                step = (step * (wanted / (next[1] - last[1]).abs()).clamp(0.3, 3.0)).clamp(-4.0, 4.0);
                knots.push(next);
                last = next;
            }
            knots
        };
        let knots = side(-0.15).into_iter().skip(1).rev().chain(side(0.15));
        curve.knots = knots.map(|knot| knot.map(|value| value as f32)).collect();
        curve
    }

    fn place(&self, statistic: f64) -> f64 {
        let share = (statistic / self.largest).clamp(1e-15, 1.0 - 1e-15);
        (share / (1.0 - share)).ln()
    }

    pub fn tails(&self, statistic: f64) -> Tails {
        let (knots, place) = (self.knots.as_slice(), self.place(statistic) as f32);
        let after = knots.iter().filter(|knot| knot[0] <= place).count();
        let slope = |left: [f32; 2], right: [f32; 2]| (right[1] - left[1]) / (right[0] - left[0]);
        let ln_odds = if after == 0 || after == knots.len() {
            let ends = &knots[after.saturating_sub(2)..];
            ends[0][1] + slope(ends[0], ends[1]) * (place - ends[0][0])
        } else {
            // Newton's cubic through the four nearest knots.
            let near = &knots[after.saturating_sub(2).min(knots.len() - 4)..][..4];
            let first = [slope(near[0], near[1]), slope(near[1], near[2]), slope(near[2], near[3])];
            let second = [0, 1].map(|at| (first[at + 1] - first[at]) / (near[at + 2][0] - near[at][0]));
            let third = (second[1] - second[0]) / (near[3][0] - near[0][0]);
            let [a, b, c] = [0, 1, 2].map(|at| place - near[at][0]);
            (near[0][1] + a * (first[0] + b * (second[0] + c * third))).max(knots[after][1]).min(knots[after - 1][1])
        };
        Tails::from_ln_odds(ln_odds.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_tails_of_steep_and_flat_spectra() {
        for (df, rank, decay) in [(5, 1, 1.0_f64), (9, 6, 0.5), (600, 1, 1.0), (600, 30, 0.7), (5_000, 300, 0.99)] {
            let values: Vec<f64> = (0..rank).map(|index| decay.powi(index)).collect();
            let mean = values.iter().sum::<f64>() / df as f64;
            let spectrum = Spectrum::complete(values, df);
            let curve = Curve::new(&spectrum, mean);
            for statistic in (-500..400).map(|step| mean * 1.01_f64.powi(step)) {
                let exact = spectrum.tail(statistic).tails;
                if (-16.0..4.0).contains(&exact.ln_odds()) && statistic < 1.0 {
                    let error = curve.tails(statistic).ln_upper - exact.ln_upper;
                    assert!(error.abs() < 0.01 * exact.ln_upper.abs().max(1.0), "df {df}, rank {rank}: {error}");
                }
            }
        }
    }
}
