//! log₁₀ of a percentage, with a row for the zeros below the rest.

use crate::{numeric::Significant, report::plot::Axis, study::Census};

pub(super) struct LogScale {
    low: f64,
}

/// 100%.
const HIGH: f64 = 2.0;
/// Smaller shares than 1e-7% are drawn there.
const LOWEST: f64 = -7.0;

impl LogScale {
    /// From the smallest share in the study.
    pub fn new(census: &Census) -> Self {
        let shares =
            census.values.rows().flat_map(|row| row.iter()).map(|(sample, value)| value / census.depths[sample]);
        Self { low: (100.0 * shares.fold(0.1, f64::min)).log10().floor().max(LOWEST) }
    }

    fn gap(&self) -> f64 {
        (HIGH - self.low) / 7.0
    }

    pub fn at(&self, percent: f64) -> f64 {
        if percent > 0.0 { percent.log10().max(self.low) } else { self.low - self.gap() }
    }

    /// Zeros are scattered over their row, to show how many there are.
    pub fn scattered_zero(&self, sample: usize) -> f64 {
        self.at(0.0) + 0.3 * self.gap() * jitter(sample, 0.754_877_666)
    }

    pub fn axis(&self) -> Axis {
        let powers =
            (self.low as i32..=HIGH as i32).map(|power| (power.into(), Significant(10_f64.powi(power)).to_string()));
        let ticks = [(self.at(0.0), "0".to_owned())].into_iter().chain(powers).collect();
        Axis::with_ticks("Relative abundance (%)", self.low - 1.6 * self.gap(), HIGH, ticks)
    }
}

/// From −1 to 1, evenly spread over the samples by an irrational `stride`.
pub(super) fn jitter(sample: usize, stride: f64) -> f64 {
    2.0 * (sample as f64 * stride + 0.5).fract() - 1.0
}
