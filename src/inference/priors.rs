//! Each feature's odds of an effect, from its relatives and from how often such features have one in this study.
//!
//! The rates are fitted by expectation and maximisation. A feature's own part in them is left out of its odds, so that
//! it cannot raise its own weight.

use std::{array::from_fn, ops::AddAssign};

const ROUNDS: usize = 8;
/// How often a feature goes with its relatives, goes against them, or goes a given way where they have no effect. Each
/// rate starts from so many events in so many trials.
const STARTING_RATES: [Rate; 3] =
    [Rate { events: 1.0, trials: 2.0 }, Rate { events: 0.1, trials: 4.0 }, Rate { events: 0.6, trials: 60.0 }];
/// An effect widens a feature's spread, so the odds may differ among so many classes of it.
const SPREAD_CLASSES: usize = 4;
/// No feature is surer than this to have an effect, before its own data are seen.
const SUREST: f64 = 0.9;

/// One feature in one channel.
pub(super) struct Candidate {
    /// The chances that its relatives have no effect, a rise or a fall.
    pub relatives: [f64; 3],
    /// Its own evidence for a rise and for a fall.
    pub bayes_factors: [f64; 2],
    pub spread: f64,
}

#[derive(Clone, Copy, Default)]
struct Rate {
    events: f64,
    trials: f64,
}

impl AddAssign for Rate {
    fn add_assign(&mut self, other: Self) {
        (self.events, self.trials) = (self.events + other.events, self.trials + other.trials);
    }
}

impl Rate {
    fn without(self, own: Self) -> f64 {
        (self.events - own.events) / (self.trials - own.trials)
    }
}

impl Candidate {
    /// The chances of a rise and of a fall.
    fn prior(&self, [with, against, alone]: [f64; 3]) -> [f64; 2] {
        let [none, rise, fall] = self.relatives;
        [rise * with + fall * against + none * alone, fall * with + rise * against + none * alone]
    }

    /// What it is expected to add to each rate, given its own evidence.
    fn counts(&self, [with, against, alone]: [f64; 3]) -> [Rate; 3] {
        let ([none, rise, fall], [up, down]) = (self.relatives, self.bayes_factors);
        let events =
            [with * (rise * up + fall * down), against * (rise * down + fall * up), alone * none * (up + down)];
        let related = (rise + fall) * (1.0 - with - against).max(0.0) + events[0] + events[1];
        let unrelated = none * (1.0 - 2.0 * alone) + events[2];
        let (trials, total) = ([related, related, 2.0 * unrelated], related + unrelated);
        from_fn(|rate| Rate { events: events[rate] / total, trials: trials[rate] / total })
    }
}

/// Each of the `candidates`' odds of a rise and of a fall.
pub(super) fn odds(candidates: &[Candidate]) -> Vec<[f64; 2]> {
    let (mut totals, mut counts) = (STARTING_RATES, Vec::new());
    for _ in 0..ROUNDS {
        let rates = totals.map(|total| total.without(Rate::default()));
        counts = candidates.iter().map(|candidate| candidate.counts(rates)).collect();
        totals = STARTING_RATES;
        counts.iter().for_each(|counts| totals.iter_mut().zip(counts).for_each(|(total, &count)| *total += count));
    }
    let odds = |(candidate, own): (&Candidate, [Rate; 3])| {
        let prior = candidate.prior(from_fn(|rate| totals[rate].without(own[rate])));
        prior.map(|chance| chance / (1.0 - (prior[0] + prior[1]).min(SUREST)))
    };
    let mut odds: Vec<[f64; 2]> = candidates.iter().zip(counts).map(odds).collect();
    allow_for_spread(candidates, &mut odds);
    odds
}

/// Multiplies the `odds` in each class of spread by how many effects the class has, over how many they foretell.
fn allow_for_spread(candidates: &[Candidate], odds: &mut [[f64; 2]]) {
    let mut spreads: Vec<f64> = candidates.iter().map(|candidate| candidate.spread).collect();
    spreads.sort_unstable_by(f64::total_cmp);
    let class_of =
        |own: &Candidate| spreads.partition_point(|&other| other < own.spread) * SPREAD_CLASSES / spreads.len();
    let classes: Vec<usize> = candidates.iter().map(class_of).collect();

    let mut factors = vec![1.0; candidates.len()];
    for _ in 0..ROUNDS {
        let count = |((candidate, [rise, fall]), factor): ((&Candidate, &[f64; 2]), &f64)| {
            let posterior = factor * (rise * candidate.bayes_factors[0] + fall * candidate.bayes_factors[1]);
            Rate { events: posterior / (1.0 + posterior), trials: (rise + fall) / (1.0 + factor * (rise + fall)) }
        };
        let counts: Vec<Rate> = candidates.iter().zip(&*odds).zip(&factors).map(count).collect();
        let mut totals = [Rate { events: 1.0, trials: 1.0 }; SPREAD_CLASSES];
        classes.iter().zip(&counts).for_each(|(&class, &count)| totals[class] += count);
        factors = classes.iter().zip(counts).map(|(&class, own)| totals[class].without(own)).collect();
    }
    odds.iter_mut().zip(factors).for_each(|(odds, factor)| *odds = odds.map(|odds| odds * factor));
}
