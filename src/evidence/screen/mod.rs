//! Tests every feature with its neighbours: weights, spectra and tails, a tile of targets at a time.

mod drivers;
mod known;
mod settle;
#[cfg(test)]
mod tests;
mod tile_tests;

pub(crate) use drivers::{Contribution, MOST_DRIVERS};
pub(crate) use known::Known;
use tile_tests::{Solver, TileTests};

use crate::{
    data::{ByFeature, Feature},
    engine::{Building, Engine, Inquiry, Matrices, Reducing, SquareScores, defer, statistics},
    error::Result,
    model::Projection,
    monitor::{Monitor, Work},
    neighbours::Kind,
    numeric::{Tails, simd::LANES},
};

/// A p-value is as good as the best within this share of max(1, |ln p|).
const AS_GOOD: f64 = 1e-3;

/// One or more outcomes that share their projected features, and so their spectra.
pub(crate) struct Screen<'a> {
    pub projection: &'a Projection,
    pub kind: &'a Kind<'a>,
    /// For each outcome, every feature's u².
    pub square_scores: &'a [ByFeature<f64>],
    /// For each outcome, every feature's test at c = 0.
    pub single: &'a [ByFeature<Tails>],
    /// So many later ones will want the same spectra.
    pub outcomes_to_come: usize,
    pub safeguards: bool,
    pub monitor: &'a Monitor<'a>,
}

/// A target's tests with its neighbours.
pub(crate) struct Findings {
    pub target: Feature,
    /// For each c, how many other features have a notable weight.
    pub notable: Vec<f32>,
    /// By outcome, then c.
    ln_odds: Vec<f64>,
    pub by_outcome: Vec<Finding>,
    /// For each c, if outcomes are still to come.
    pub known: Vec<Known>,
}

/// A target's tests of one outcome.
pub(crate) struct Finding {
    /// Which of the kind's values of c is best, unless c = 0 is.
    pub best: Option<usize>,
    pub own_share: f32,
    pub drivers: [Contribution; MOST_DRIVERS],
}

impl Screen<'_> {
    /// Tests the `targets`, which vary and follow the proximity's order. `known` is what earlier findings on the same
    /// targets held, or is empty.
    ///
    /// The eigenvalues are the `engine`'s Ritz values, or with `is_exact` come from full decompositions. Wherever they
    /// fall short of the stated accuracy, a decomposition in float64 takes their place.
    pub fn run(
        &self,
        targets: &[Feature],
        known: Vec<Vec<Known>>,
        engine: &mut dyn Engine,
        is_exact: bool,
    ) -> Result<Vec<Findings>> {
        // Made beforehand: small lasting blocks among the tiles' large passing ones would multiply the peak memory.
        let (outcomes, places) = (self.single.len(), self.kind.bandwidths.len());
        let mut known = known.into_iter();
        let blank = |&target: &Feature| Findings {
            target,
            notable: Vec::with_capacity(places),
            ln_odds: Vec::with_capacity(outcomes * places),
            by_outcome: Vec::with_capacity(outcomes),
            known: known.next().unwrap_or_default(),
        };
        let mut findings: Vec<Findings> = targets.iter().map(blank).collect();
        let tiles = targets.chunks(LANES).zip(findings.chunks_mut(LANES));
        let weigh = |targets| self.monitor.charge(Work::Weights, || self.kind.tile(targets, self.projection));
        let scores = &SquareScores::of_outcomes(self.square_scores);

        if is_exact && engine.lends_whole_kernels() {
            let tasks = tiles.map(|(targets, findings)| {
                defer(move || {
                    let (tile, mut tests) = (weigh(targets), TileTests::new(self, findings, Solver::WholeKernels));
                    tests.take_statistics(statistics(&tile, scores));
                    Building::new(tile, move |tile, group, kernels| tests.decompose_kernels(tile, group, kernels))
                })
            });
            engine.build(Matrices::AITCHISON_KERNELS, tasks.collect())?;
        } else {
            let solver = if is_exact { Solver::Exact } else { Solver::Lanczos };
            let tasks = tiles.map(|(targets, findings)| {
                defer(move || Reducing::new(weigh(targets), TileTests::new(self, findings, solver)))
            });
            engine.reduce(scores, tasks.collect())?;
        }
        Ok(findings)
    }
}

impl Findings {
    /// One for each c above zero.
    pub fn tails_of(&self, outcome: usize) -> impl Iterator<Item = Tails> {
        self.ln_odds[outcome * self.notable.len()..][..self.notable.len()].iter().copied().map(Tails::from_ln_odds)
    }
}

/// The position of the first of the `tails` that is as good as the best.
pub(crate) fn first_best<'a>(mut tails: impl Iterator<Item = &'a Tails> + Clone) -> usize {
    let best = tails.clone().map(|tails| tails.ln_upper).fold(0.0, f64::min);
    tails.position(|tails| tails.ln_upper <= best + AS_GOOD * best.abs().max(1.0)).unwrap_or(0)
}
