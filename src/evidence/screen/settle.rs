//! When a p-value from a partial spectrum is accurate enough.

use crate::{
    engine::{ROUNDING, Remainder},
    numeric::{Spectrum, Tail, Tails, cauchy_combination, influence},
};

/// The estimated error that is accepted in the end, as a share of max(1, |ln p|). The estimate is a likely bound,
/// several times the usual error.
const ALLOWED_ERROR: f64 = 1e-3;
/// The tails are found again once the last ones would be within this share of the tolerance.
const HOPEFUL_SHARE: f64 = 0.9;
/// A test that is reopened aims at this share of the error that would just do.
const RETRY_MARGIN: f64 = 0.6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub tails: Tails,
    /// The likely largest error in the log odds.
    pub error: f64,
    /// The error that a check has asked for, if one has.
    wanted_error: f64,
}

/// Up to so many outcomes are each watched. More are at first judged by their smallest, mean and largest statistic.
const MOST_WATCHED: usize = 16;

/// What a reduction has to achieve for one test.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// As a share of max(1, |ln p|), for the test's own p-value and for the combined one.
    pub tolerance: f64,
    /// The weight in the combination of all c above zero, whose p-values move together.
    pub share: f64,
    pub capped: bool,
}

/// One kernel's p-values.
#[derive(Clone)]
pub(super) struct Test {
    /// One for each outcome.
    pub estimates: Vec<Estimate>,
    /// The outcomes whose estimates are still to be found, or found again.
    pending: Vec<usize>,
    /// The outcomes whose estimates are new, and yet to be checked together with those at the other values of c.
    unchecked: Vec<usize>,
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
    fn new(tail: Tail, single: Tails, wanted_error: f64, goal: Goal) -> Self {
        let own = tail.tails.ln_lower.exp() / tail.tails.ln_upper.abs().max(1.0);
        let combined = influence(tail.tails, goal.share, single, goal.capped);
        Self { tail, amplification: own.max(combined).max(goal.tolerance / wanted_error) * to_log_odds(tail.tails) }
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
    pub fn new(outcomes: usize) -> Self {
        let unknown = Estimate { tails: Tails::from_ln_odds(0.0), error: f64::INFINITY, wanted_error: f64::INFINITY };
        Self {
            estimates: vec![unknown; outcomes],
            pending: (0..outcomes).collect(),
            unchecked: Vec::new(),
            hardest: None,
        }
    }

    pub fn is_open(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether it is worth finding the tails again.
    pub fn may_settle(&self, remainder: &Remainder, tolerance: f64) -> bool {
        self.hardest.is_none_or(|demand| demand.error(remainder) < HOPEFUL_SHARE * tolerance)
    }

    /// Concludes if the `remainder` leaves the tails within the goal. `statistic` and `single` give an outcome's q, and
    /// its tails at c = 0.
    pub fn observe(
        &mut self,
        spectrum: &Spectrum,
        remainder: &Remainder,
        statistic: impl Fn(usize) -> f64,
        single: impl Fn(usize) -> Tails,
        goal: Goal,
    ) {
        let is_each_watched = self.pending.len() <= MOST_WATCHED || self.estimates[self.pending[0]].error.is_finite();
        let demands: Vec<Demand> = if is_each_watched {
            self.pending
                .iter()
                .map(|&outcome| {
                    Demand::new(
                        spectrum.tail(statistic(outcome)),
                        single(outcome),
                        self.estimates[outcome].wanted_error,
                        goal,
                    )
                })
                .collect()
        } else {
            let add =
                |[low, mean, high]: [f64; 3], q: f64| [low.min(q), mean + q / self.pending.len() as f64, high.max(q)];
            let probes = self.pending.iter().map(|&outcome| statistic(outcome)).fold([f64::INFINITY, 0.0, 0.0], add);
            probes
                .map(|probe| spectrum.tail(probe))
                .map(|tail| Demand::new(tail, tail.tails, f64::INFINITY, goal))
                .into()
        };
        self.hardest =
            demands.iter().copied().max_by(|left, right| left.error(remainder).total_cmp(&right.error(remainder)));
        match self.hardest {
            Some(demand) if demand.error(remainder) < goal.tolerance && is_each_watched => {
                self.set(|place, _| Estimate::new(demands[place].tail, remainder));
            }
            Some(demand) if demand.error(remainder) < goal.tolerance => self.conclude(spectrum, remainder, statistic),
            _ => {}
        }
    }

    /// Takes the pending outcomes' tails from this spectrum.
    pub fn conclude(&mut self, spectrum: &Spectrum, remainder: &Remainder, statistic: impl Fn(usize) -> f64) {
        self.set(|_, outcome| Estimate::new(spectrum.tail(statistic(outcome)), remainder));
    }

    /// The same from a float64 spectrum, which needs no check.
    pub fn conclude_exactly(&mut self, spectrum: &Spectrum, statistic: impl Fn(usize) -> f64) {
        self.set(|_, outcome| Estimate {
            tails: spectrum.tail(statistic(outcome)).tails,
            error: 0.0,
            wanted_error: f64::INFINITY,
        });
    }

    /// `estimate` gets each pending outcome, after its place among them.
    fn set(&mut self, estimate: impl Fn(usize, usize) -> Estimate) {
        self.pending
            .iter()
            .enumerate()
            .for_each(|(place, &outcome)| self.estimates[outcome] = estimate(place, outcome));
        self.unchecked.append(&mut self.pending);
    }
}

impl Estimate {
    fn new(tail: Tail, remainder: &Remainder) -> Self {
        Self {
            tails: tail.tails,
            error: (remainder.error(tail.leverage) + ROUNDING * tail.condition) * to_log_odds(tail.tails),
            wanted_error: f64::INFINITY,
        }
    }

    fn shifted(&self) -> Tails {
        Tails::from_ln_odds(self.tails.ln_odds() - self.error.min(1e9))
    }
}

/// Reopens a target's `tests` for each outcome in which their errors could spoil their own p-value or the combined one.
/// `single` gives an outcome's tails at c = 0. While some test is open, the others wait for their check.
pub(super) fn reopen_inaccurate(tests: &mut [Test], single: impl Fn(usize) -> Tails, capped: bool) {
    if tests.iter().any(Test::is_open) {
        return;
    }
    let mut unchecked: Vec<usize> = tests.iter_mut().flat_map(|test| std::mem::take(&mut test.unchecked)).collect();
    unchecked.sort();
    unchecked.dedup();

    // As a share of what is allowed.
    let change = |tails: Tails, other: Tails| {
        (tails.ln_upper - other.ln_upper).abs() / (ALLOWED_ERROR * tails.ln_upper.abs().max(1.0))
    };
    let (mut found, mut shifted) = (Vec::new(), Vec::new());
    for outcome in unchecked {
        found.clear();
        found.extend([single(outcome)].into_iter().chain(tests.iter().map(|test| test.estimates[outcome].tails)));
        shifted.clear();
        shifted.extend([found[0]].into_iter().chain(tests.iter().map(|test| test.estimates[outcome].shifted())));
        let combined = |parts: &[Tails]| cauchy_combination(parts.iter().copied(), capped);
        let whole = combined(&found);
        let is_combination_off = change(whole, combined(&shifted)) > 1.0;
        for (place, test) in (1..).zip(&mut *tests) {
            let mut excess = change(found[place], shifted[place]);
            if is_combination_off {
                // Each test may have an equal part of the allowance.
                let mut parts = found.clone();
                parts[place] = shifted[place];
                excess = excess.max(change(whole, combined(&parts)) * found.len() as f64);
            }
            let estimate = &mut test.estimates[outcome];
            if estimate.error != 0.0 && (excess > 1.0 || excess.is_nan()) {
                estimate.wanted_error = RETRY_MARGIN * estimate.error.min(1.0) / excess;
                test.pending.push(outcome);
            }
        }
    }
}
