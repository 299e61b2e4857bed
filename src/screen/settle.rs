//! When a p-value from a partial spectrum is accurate enough.

use crate::{
    spectra::{ROUNDING, Remainder},
    stats::{Spectrum, Tail, Tails, cauchy_combination, influence},
};

/// The estimated error that is accepted in the end, as a share of max(1, |ln p|). The estimate is a likely bound,
/// several times the usual error.
const ALLOWED_ERROR: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub tails: Tails,
    /// The likely largest error in the log odds.
    pub error: f64,
}

/// What a reduction has to achieve for one test.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// As a share of max(1, |ln p|), for the test's own p-value and for the combined one.
    pub tolerance: f64,
    /// The target's tails at c = 0, for the first outcome.
    pub single: Tails,
    /// The weight in the combination of all c above zero, whose p-values move together.
    pub share: f64,
    pub capped: bool,
}

/// One kernel's p-values, an [`Estimate`] for each outcome once they have settled.
#[derive(Clone, Default)]
pub(super) struct Test {
    pub estimates: Vec<Estimate>,
    /// Whether the estimates have been found accurate enough.
    is_checked: bool,
    /// The most demanding tail when last observed. It mostly changes little from one spectrum to the next.
    hardest: Option<Demand>,
}

/// How a tail turns an error in the remainder into an error in the results.
#[derive(Clone, Copy)]
struct Demand {
    tail: Tail,
    amplification: f64,
}

impl Demand {
    fn new(tail: Tail, goal: Goal) -> Self {
        let own = tail.tails.ln_lower.exp() / tail.tails.ln_upper.abs().max(1.0);
        let combined = influence(tail.tails, goal.share, goal.single, goal.capped);
        Self { tail, amplification: own.max(combined) * to_log_odds(tail.tails) }
    }

    fn error(self, remainder: &Remainder) -> f64 {
        // An error in the logarithm of a tiny 1 - p may be large, and then counts for more than its size.
        let error = remainder.error(self.tail.leverage);
        self.amplification * if self.tail.tails.ln_odds() > 0.0 { error.min(700.0).exp_m1() } else { error }
    }
}

/// Turns an error in the smaller tail's logarithm into one in the log odds.
fn to_log_odds(tails: Tails) -> f64 {
    (-tails.ln_upper.max(tails.ln_lower)).exp()
}

impl Test {
    pub fn is_open(&self) -> bool {
        self.estimates.is_empty()
    }

    /// Whether it is worth finding the tails again.
    pub fn may_settle(&self, remainder: &Remainder, tolerance: f64) -> bool {
        self.hardest.is_none_or(|demand| demand.error(remainder) < 0.9 * tolerance)
    }

    /// Concludes if the `remainder` leaves the tails within the goal.
    pub fn observe(
        &mut self,
        spectrum: &Spectrum,
        remainder: &Remainder,
        statistics: impl ExactSizeIterator<Item = f64> + Clone,
        goal: Goal,
    ) {
        // Many outcomes are judged by their smallest, mean and largest statistic.
        let count = statistics.len();
        let add = |[low, mean, high]: [f64; 3], q: f64| [low.min(q), mean + q / count as f64, high.max(q)];
        let probes = statistics.clone().fold([f64::INFINITY, 0.0, 0.0], add);
        let demands =
            probes[..if count == 1 { 1 } else { 3 }].iter().map(|&probe| Demand::new(spectrum.tail(probe), goal));
        self.hardest = demands.max_by(|left, right| left.error(remainder).total_cmp(&right.error(remainder)));
        match self.hardest.filter(|demand| demand.error(remainder) < goal.tolerance) {
            Some(demand) if count == 1 => self.estimates = vec![Estimate::new(demand.tail, remainder)],
            Some(_) => self.conclude(spectrum, remainder, statistics),
            None => {}
        }
    }

    /// Takes every outcome's tails from this spectrum.
    pub fn conclude(&mut self, spectrum: &Spectrum, remainder: &Remainder, statistics: impl Iterator<Item = f64>) {
        self.estimates = statistics.map(|statistic| Estimate::new(spectrum.tail(statistic), remainder)).collect();
    }
}

impl Estimate {
    fn new(tail: Tail, remainder: &Remainder) -> Self {
        Self {
            tails: tail.tails,
            error: (remainder.error(tail.leverage) + ROUNDING * tail.condition) * to_log_odds(tail.tails),
        }
    }

    fn shifted(&self) -> Tails {
        Tails::from_ln_odds(self.tails.ln_odds() - self.error.min(1e9))
    }
}

/// Reopens those of a target's `tests` whose errors could spoil their own p-value or, for some outcome, the combined
/// one. `singles` are each outcome's tails at c = 0. While some test is open, the others wait for their check.
pub(super) fn reopen_inaccurate(tests: &mut [Test], singles: impl Iterator<Item = Tails> + Clone, capped: bool) {
    if tests.iter().all(|test| test.is_checked) || tests.iter().any(Test::is_open) {
        return;
    }
    let is_close = |tails: Tails, other: Tails| {
        (tails.ln_upper - other.ln_upper).abs() <= ALLOWED_ERROR * tails.ln_upper.abs().max(1.0)
    };
    let shifts: Vec<Vec<Tails>> =
        tests.iter().map(|test| test.estimates.iter().map(Estimate::shifted).collect()).collect();
    let is_each_close = |test: &Test, shifts: &[Tails]| {
        test.estimates.iter().zip(shifts).all(|(estimate, &shifted)| is_close(estimate.tails, shifted))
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
    let reopen_all = !singles.enumerate().all(is_combination_close);
    for (test, shifts) in tests.iter_mut().zip(&shifts) {
        let is_exact = test.estimates.iter().all(|estimate| estimate.error == 0.0);
        test.is_checked = is_exact || !reopen_all && is_each_close(test, shifts);
        if !test.is_checked {
            test.estimates.clear();
        }
    }
}
