//! When a p-value from a partial spectrum is accurate enough.

use std::f64::consts::PI;

use super::known::{Estimate, Known, to_log_odds};
use crate::{
    engine::Remainder,
    numeric::{Spectrum, Tail, Tails, cauchy_combination, influence},
};

/// The estimated error that is accepted in the end, as a share of max(1, |ln p|). The estimate is a likely bound,
/// several times the usual error.
const ALLOWED_ERROR: f64 = 1e-3;
/// The tails are found again once the last ones would be within this share of the tolerance.
const HOPEFUL_SHARE: f64 = 0.9;
/// A reduction is judged by so many outcomes, the most demanding.
const MOST_WATCHED: usize = 3;
/// The combination's ln p moves by at most this share of max(1, |ln p|) for a unit of its mean cotangent.
const STEEPEST_COMBINATION: f64 = 0.75;

/// What a reduction has to achieve for one test.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// As a share of max(1, |ln p|), for the test's own p-value and for the combined one.
    pub tolerance: f64,
    /// The share that it aims at of the error that a check would just allow.
    pub retry_margin: f64,
    /// The weight in the combination of all c above zero, whose p-values move together.
    pub share: f64,
    pub capped: bool,
}

/// One kernel's p-values.
#[derive(Default)]
pub(super) struct Test {
    /// q over the trace, for each outcome.
    pub statistics: Vec<f64>,
    /// One for each outcome, once there are any.
    pub estimates: Vec<Estimate>,
    /// What they last came from.
    pub known: Option<Known>,
    /// Whether they are yet to be checked together with those at the other values of c.
    is_unchecked: bool,
    /// The outcomes that a reduction is judged by. A check that reopens the test names them.
    watched: Vec<Watched>,
    /// The most demanding tail when last observed. It mostly changes little from one spectrum to the next.
    hardest: Option<Demand>,
}

#[derive(Clone, Copy)]
struct Watched {
    outcome: usize,
    /// The error that a check would just allow, if one has been made.
    wanted_error: f64,
    /// How far its error is from being allowed, for ranking.
    excess: f64,
}

/// How a tail turns an error in the remainder into an error in the results.
#[derive(Clone, Copy)]
struct Demand {
    tail: Tail,
    amplification: f64,
}

impl Goal {
    /// The error in the results for a unit of error in the log odds of these `tails`.
    fn amplification(self, tails: Tails, single: Tails) -> f64 {
        let own = tails.ln_lower.exp() / tails.ln_upper.abs().max(1.0);
        own.max(influence(tails, self.share, single, self.capped))
    }
}

impl Demand {
    fn error(self, remainder: &Remainder) -> f64 {
        // An error in the logarithm of a tiny 1 - p may be large, and then counts for more than its size.
        let error = remainder.error(self.tail.leverage);
        self.amplification * if self.tail.tails.ln_odds() > 0.0 { error.min(700.0).exp_m1() } else { error }
    }
}

impl Test {
    /// A kernel that is `known` from earlier outcomes needs no reduction, unless a check asks for one.
    pub fn new(known: Option<Known>) -> Self {
        Self { known, ..Self::default() }
    }

    pub fn set_statistics(&mut self, statistics: Vec<f64>) {
        self.statistics = statistics;
        if let Some(known) = self.known.take() {
            self.conclude(known);
        }
    }

    pub fn is_open(&self) -> bool {
        self.known.is_none() || !self.watched.is_empty()
    }

    /// Whether it is worth finding the tails again.
    pub fn may_settle(&self, remainder: &Remainder, tolerance: f64) -> bool {
        self.hardest.is_none_or(|demand| demand.error(remainder) < HOPEFUL_SHARE * tolerance)
    }

    /// Concludes if the `remainder` leaves the tails within the goal. `single` gives an outcome's tails at c = 0.
    pub fn observe(&mut self, spectrum: Spectrum, remainder: &Remainder, single: impl Fn(usize) -> Tails, goal: Goal) {
        if self.watched.is_empty() {
            self.watched = self.first_watched(&spectrum, remainder, &single, goal);
        }
        let demand = |&Watched { outcome, wanted_error, .. }: &Watched| {
            let tail = spectrum.tail(self.statistics[outcome]);
            let amplification = goal
                .amplification(tail.tails, single(outcome))
                .max(goal.tolerance / (goal.retry_margin * wanted_error));
            Demand { tail, amplification: amplification * to_log_odds(tail.tails) }
        };
        let demands = self.watched.iter().map(demand);
        self.hardest = demands.max_by(|left, right| left.error(remainder).total_cmp(&right.error(remainder)));
        let Some(hardest) = self.hardest.filter(|demand| demand.error(remainder) < goal.tolerance) else { return };
        let known = Known::new(spectrum, Some(*remainder));
        match self.statistics.len() {
            1 => self.set(vec![Estimate::new(hardest.tail, Some(remainder))], known),
            outcomes => self.conclude(known.for_outcomes(outcomes)),
        }
    }

    fn first_watched(
        &self,
        spectrum: &Spectrum,
        remainder: &Remainder,
        single: impl Fn(usize) -> Tails,
        goal: Goal,
    ) -> Vec<Watched> {
        let outcomes = self.statistics.len();
        let watched = |outcome, excess| Watched { outcome, wanted_error: f64::INFINITY, excess };
        if outcomes <= MOST_WATCHED {
            return (0..outcomes).map(|outcome| watched(outcome, 0.0)).collect();
        }
        let first_look = Known::new(spectrum.clone(), Some(*remainder)).for_outcomes(outcomes);
        let ranked = first_look.estimates(&self.statistics).into_iter().enumerate().map(|(outcome, estimate)| {
            watched(outcome, estimate.error * goal.amplification(estimate.tails, single(outcome)))
        });
        most_demanding(ranked.collect())
    }

    /// Takes the tails from what is `known`, however doubtful they are.
    pub fn conclude(&mut self, known: Known) {
        self.set(known.estimates(&self.statistics), known);
    }

    /// An outcome keeps an earlier estimate that is better.
    fn set(&mut self, mut estimates: Vec<Estimate>, known: Known) {
        for (new, &old) in estimates.iter_mut().zip(&self.estimates).filter(|(new, old)| old.error < new.error) {
            *new = old;
        }
        (self.estimates, self.known, self.is_unchecked) = (estimates, Some(known), true);
        self.watched.clear();
    }
}

fn most_demanding(mut watched: Vec<Watched>) -> Vec<Watched> {
    if watched.len() > MOST_WATCHED {
        watched.select_nth_unstable_by(MOST_WATCHED, |left, right| right.excess.total_cmp(&left.excess));
        watched = watched[..MOST_WATCHED].to_vec();
    }
    watched
}

/// Reopens a target's `tests` for each outcome in which their errors could spoil their own p-value or the combined one.
/// `single` gives an outcome's tails at c = 0. While some test is open, the others wait for their check.
pub(super) fn reopen_inaccurate(tests: &mut [Test], single: impl Fn(usize) -> Tails, capped: bool) {
    if tests.iter().any(Test::is_open) || !tests.iter().any(|test| test.is_unchecked) {
        return;
    }
    for outcome in 0..tests[0].estimates.len() {
        if !is_plainly_accurate(tests.iter().map(|test| test.estimates[outcome])) {
            check(tests, outcome, single(outcome), capped);
        }
    }
    for test in tests {
        (test.watched, test.is_unchecked) = (most_demanding(std::mem::take(&mut test.watched)), false);
    }
}

/// Whether the errors are too small to matter, however the parts of the combination cancel. That saves most checks.
fn is_plainly_accurate(estimates: impl ExactSizeIterator<Item = Estimate>) -> bool {
    let places = (estimates.len() + 1) as f64;
    let (mut largest, mut cotangents) = (0.0_f64, 0.0);
    for Estimate { tails, error } in estimates {
        largest = largest.max(error);
        cotangents += error * (-tails.ln_upper - tails.ln_lower).exp() / PI;
    }
    largest < ALLOWED_ERROR && STEEPEST_COMBINATION * cotangents / places < ALLOWED_ERROR
}

fn check(tests: &mut [Test], outcome: usize, single: Tails, capped: bool) {
    // As a share of what is allowed.
    let change = |tails: Tails, other: Tails| {
        (tails.ln_upper - other.ln_upper).abs() / (ALLOWED_ERROR * tails.ln_upper.abs().max(1.0))
    };
    let shift = |Estimate { tails, error }: Estimate| Tails::from_ln_odds(tails.ln_odds() - error.min(1e9));
    let estimates = || tests.iter().map(|test| test.estimates[outcome]);
    let found: Vec<Tails> = [single].into_iter().chain(estimates().map(|estimate| estimate.tails)).collect();
    let shifted: Vec<Tails> = [single].into_iter().chain(estimates().map(shift)).collect();
    let combined = |parts: &[Tails]| cauchy_combination(parts.iter().copied(), capped);
    let whole = combined(&found);
    let is_combination_off = change(whole, combined(&shifted)) > 1.0;
    for (place, test) in (1..).zip(tests) {
        let mut excess = change(found[place], shifted[place]);
        if is_combination_off {
            // Each test may have an equal part of the allowance.
            let mut parts = found.clone();
            parts[place] = shifted[place];
            excess = excess.max(change(whole, combined(&parts)) * found.len() as f64);
        }
        let error = test.estimates[outcome].error;
        if error != 0.0 && (excess > 1.0 || excess.is_nan()) {
            test.watched.push(Watched { outcome, wanted_error: error.min(1.0) / excess, excess });
        }
    }
}
