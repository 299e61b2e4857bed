//! When a p-value from a partial spectrum is accurate enough.

use crate::stats::{LARGEST_COMBINED_P, Spectrum, Tails, cauchy_combination};

/// The relative error of a kernel and its statistic in float32.
const ROUNDING: f64 = 1e-6;
/// Half of the stated accuracy, as a share of max(1, |ln p|).
const ALLOWED_ERROR: f64 = 5e-4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub tails: Tails,
    /// The likely largest error in the log odds.
    pub error: f64,
}

/// One kernel's p-values, an [`Estimate`] for each outcome once they have settled.
#[derive(Clone, Default)]
pub(super) struct Test {
    pub estimates: Vec<Estimate>,
    /// Whether the estimates have been found accurate enough.
    is_checked: bool,
    /// The log odds at the probes when last observed.
    previous: Option<[f64; 3]>,
}

impl Test {
    pub fn is_open(&self) -> bool {
        self.estimates.is_empty()
    }

    /// Concludes if the tails have moved by less than `tolerance` since the last spectrum.
    pub fn observe(
        &mut self,
        spectrum: &Spectrum,
        statistics: impl ExactSizeIterator<Item = f64> + Clone,
        tolerance: f64,
    ) {
        // Many outcomes are judged by their smallest, mean and largest statistic.
        let count = statistics.len();
        let add = |[low, mean, high]: [f64; 3], q: f64| [low.min(q), mean + q / count as f64, high.max(q)];
        let probes = statistics.clone().fold([f64::INFINITY, 0.0, 0.0], add);
        let middle = spectrum.tail(probes[1]);
        let tails = if count == 1 { [middle; 3] } else { [spectrum.tail(probes[0]), middle, spectrum.tail(probes[2])] };

        let Some(previous) = self.previous.replace(tails.map(|tail| tail.tails.ln_odds())) else { return };
        let moved = |index: usize| (tails[index].tails.ln_odds() - previous[index]).abs();
        let probed = if count == 1 { 1..2 } else { 0..3 };
        let movement = probed.map(|index| moved(index) / allowance(tails[index].tails)).fold(0.0, f64::max);
        if movement < tolerance && count == 1 {
            self.estimates = vec![Estimate { tails: middle.tails, error: moved(1) + ROUNDING * middle.condition }];
        } else if movement < tolerance {
            self.conclude(spectrum, statistics, movement);
        }
    }

    /// Takes every outcome's tails from this spectrum, which last moved by `movement`.
    pub fn conclude(&mut self, spectrum: &Spectrum, statistics: impl Iterator<Item = f64>, movement: f64) {
        let estimate = |statistic: f64| {
            let tail = spectrum.tail(statistic);
            Estimate { tails: tail.tails, error: movement * allowance(tail.tails) + ROUNDING * tail.condition }
        };
        self.estimates = statistics.map(estimate).collect();
    }
}

/// The change in the log odds that counts as 1. A p-value near 1 need not be known to many digits of 1 - p.
fn allowance(tails: Tails) -> f64 {
    let past_cap = (1.0 - LARGEST_COMBINED_P).ln() - tails.ln_lower;
    tails.ln_smaller().abs().max(1.0) * if past_cap > 0.0 { past_cap.min(50.0).exp() } else { 1.0 }
}

/// Reopens those of a target's `tests` whose errors could spoil their own p-value or, for some outcome, the combined
/// one. `singles` are each outcome's tails at c = 0.
pub(super) fn reopen_inaccurate(tests: &mut [Test], singles: impl Iterator<Item = Tails> + Clone, capped: bool) {
    if tests.iter().all(|test| test.is_checked) {
        return;
    }
    let is_close = |tails: Tails, other: Tails| {
        (tails.ln_upper - other.ln_upper).abs() <= ALLOWED_ERROR * tails.ln_upper.abs().max(1.0)
    };
    let shifted = |estimate: &Estimate| Tails::from_ln_odds(estimate.tails.ln_odds() + estimate.error.min(1e3));
    let shifts: Vec<Vec<Tails>> = tests.iter().map(|test| test.estimates.iter().map(shifted).collect()).collect();
    let is_each_close = |test: &Test, shifts: &[Tails]| {
        test.estimates
            .iter()
            .zip(shifts)
            .all(|(estimate, &shifted)| estimate.error < 1.0 && is_close(estimate.tails, shifted))
    };
    let is_combination_close = |(outcome, single): (usize, Tails)| {
        let combined = |part: &dyn Fn(usize) -> Tails| {
            cauchy_combination(
                (0..tests.len() + 1).map(|place| if place == 0 { single } else { part(place - 1) }),
                capped,
            )
        };
        is_close(combined(&|group| tests[group].estimates[outcome].tails), combined(&|group| shifts[group][outcome]))
    };
    let reopen_all = tests.iter().any(Test::is_open) || !singles.enumerate().all(is_combination_close);
    for (test, shifts) in tests.iter_mut().zip(&shifts) {
        test.is_checked = true;
        if reopen_all || !is_each_close(test, shifts) {
            *test = Test::default();
        }
    }
}
