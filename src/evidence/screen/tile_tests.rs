//! One tile's tests, from their statistics to their findings.

use faer::Mat;

use super::{
    Finding, Findings, Known, Screen, drivers, first_best,
    settle::{self, Goal, Test},
};
use crate::{
    data::{ByFeature, Feature},
    engine::{Inquiry, Reduction, Remainder, Verdict, eigenvalues, exact_eigenvalues, whole_spectrum},
    error::Result,
    monitor::Work,
    neighbours::Tile,
    numeric::{
        Spectrum,
        simd::{LANES, Lanes},
    },
};

/// A reduction ends once the likely largest error in ln p is below this share of max(1, |ln p|).
const TOLERANCE: f64 = 6e-4;
/// A test whose error is too large for the combination gets so many reductions in all, and then a full decomposition.
const ATTEMPTS: usize = 3;
/// An error of so many times the tolerance takes more steps to mend than a set of probes costs.
const FAR_FROM_SETTLED: f64 = 3.0;
/// The tolerance shrinks by at most this factor for outcomes that are still to come.
const MOST_FORESIGHT: f64 = 20.0;
/// A test that is reopened aims at this share of the error that would just do, and at half of that if more are to come.
const RETRY_MARGIN: f64 = 0.6;
const MOST_PROBES: usize = 256;
/// Lighter neighbours change no digit of a float64 result.
const LIGHTEST_WEIGHT: f64 = 1e-15;
/// Unless the run is exact, neighbours with less than this share of the trace stay out of a full decomposition.
const FAINTEST_SHARE: f64 = 1e-9;
/// From here on, the tails are found afresh whenever the steps have doubled.
const FIRST_FRESH_LOOK: usize = 32;

/// Where the eigenvalues come from at first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Solver {
    /// An engine's reductions.
    Lanczos,
    /// Full decompositions of an engine's kernels.
    WholeKernels,
    /// Full decompositions in float64.
    Exact,
}

pub(super) struct TileTests<'a> {
    screen: &'a Screen<'a>,
    findings: &'a mut [Findings],
    solver: Solver,
    attempts_left: usize,
    has_statistics: bool,
    /// `[lane][group]`.
    tests: Vec<Vec<Test>>,
}

impl Inquiry for TileTests<'_> {
    /// They come from the scores and not from the kernel, since the guard has changed them.
    fn take_statistics(&mut self, statistics: Vec<Vec<Lanes>>) {
        self.has_statistics = true;
        self.screen.monitor.charge(Work::Tails, || {
            for (lane, tests) in self.tests.iter_mut().enumerate() {
                for (test, statistics) in tests.iter_mut().zip(&statistics) {
                    test.set_statistics(statistics.iter().map(|statistics| statistics.0[lane].into()).collect());
                }
            }
        });
    }

    fn open_groups(&mut self, tile: &Tile) -> Vec<usize> {
        if self.has_statistics && self.attempts_left > 0 && !self.has_open_test() {
            self.reopen_inaccurate(tile);
            self.attempts_left -= 1;
        }
        let is_open = |&group: &usize| self.attempts_left > 0 && self.is_open(group);
        (0..tile.groups.len()).filter(is_open).collect()
    }

    fn judge(&mut self, tile: &Tile, group: usize, reduction: &Reduction) -> Verdict {
        self.screen.monitor.charge(Work::Tails, || {
            let remainders = reduction.remainders(self.screen.projection.residual_df());
            if self.is_worth_a_look(group, reduction, &remainders) {
                self.observe(tile, group, reduction, &remainders);
            }
            match self.is_open(group) {
                false => Verdict::Enough,
                true if self.wants_probes(group, reduction, &remainders) => Verdict::Probes,
                true if reduction.is_last() => {
                    self.conclude(group, reduction, &remainders);
                    Verdict::Enough
                }
                true => Verdict::MoreSteps,
            }
        })
    }

    fn finish(&mut self, tile: &Tile) -> Result<()> {
        // A test that never settled holds up the check of the others, which may then need a decomposition too.
        while self.has_open_test() {
            self.decompose_open_tests(tile)?;
            self.reopen_inaccurate(tile);
        }
        self.screen.monitor.charge(Work::Tails, || self.record(tile));
        self.screen.monitor.advance(tile.targets.len())
    }
}

impl<'a> TileTests<'a> {
    pub fn new(screen: &'a Screen<'a>, findings: &'a mut [Findings], solver: Solver) -> Self {
        let tests_of = |findings: &mut Findings| {
            let mut known = findings.known.drain(..);
            screen.kind.bandwidths.iter().map(|_| Test::new(known.next())).collect()
        };
        let tests = findings.iter_mut().map(tests_of).collect();
        let attempts_left = if solver == Solver::Lanczos { ATTEMPTS } else { 0 };
        Self { screen, findings, solver, attempts_left, has_statistics: false, tests }
    }

    /// What a reduction aims at. The outcomes that are still to come will be more demanding than these, and a second
    /// reduction costs more than a few further steps.
    fn tolerance(&self) -> f64 {
        TOLERANCE / (1.0 + self.blocks_to_come()).min(MOST_FORESIGHT)
    }

    fn blocks_to_come(&self) -> f64 {
        self.screen.outcomes_to_come as f64 / self.screen.single.len() as f64
    }

    fn is_open(&self, group: usize) -> bool {
        self.open_tests(group).next().is_some()
    }

    fn has_open_test(&self) -> bool {
        self.tests.iter().flatten().any(Test::is_open)
    }

    /// A group's open tests, each with its lane.
    fn open_tests(&self, group: usize) -> impl Iterator<Item = (usize, &Test)> + Clone {
        self.tests.iter().map(move |tests| &tests[group]).enumerate().filter(|(_, test)| test.is_open())
    }

    /// The lanes step together, so none is judged before all may settle, but for a fresh look now and then.
    fn is_worth_a_look(&self, group: usize, reduction: &Reduction, remainders: &[Remainder]) -> bool {
        let steps = reduction.diagonal.len();
        let is_due = steps.is_power_of_two() && steps >= FIRST_FRESH_LOOK || !reduction.fresh_probes().is_empty();
        let may_settle = |(lane, test): (usize, &Test)| test.may_settle(&remainders[lane], self.tolerance());
        !reduction.is_complete() && (is_due || self.open_tests(group).all(may_settle))
    }

    fn observe(&mut self, tile: &Tile, group: usize, reduction: &Reduction, remainders: &[Remainder]) {
        let screen = self.screen;
        let spectrum = reduction.spectra(screen.projection.residual_df());
        let share = 1.0 - 1.0 / (screen.kind.bandwidths.len() + 1) as f64;
        let retry_margin = RETRY_MARGIN / (1.0 + self.blocks_to_come().min(1.0));
        let goal = Goal { tolerance: self.tolerance(), retry_margin, share, capped: screen.safeguards };
        for (lane, tests) in self.tests.iter_mut().enumerate().filter(|(_, tests)| tests[group].is_open()) {
            let single = |outcome: usize| screen.single[outcome][tile.targets[lane]];
            tests[group].observe(spectrum(lane), &remainders[lane], single, goal);
        }
    }

    /// Probes pay where they would settle every test and steps are far from it. After the last step they are all that is
    /// left short of a full decomposition.
    fn wants_probes(&self, group: usize, reduction: &Reduction, remainders: &[Remainder; LANES]) -> bool {
        let taken = reduction.fresh_probes().len();
        if !reduction.may_be_probed() || taken >= MOST_PROBES {
            return false;
        }
        let (forecasts, mut open) = (reduction.if_probed(remainders), self.open_tests(group));
        if reduction.is_last() {
            return open.any(|(lane, _)| forecasts[lane].is_some());
        }
        let is_far =
            |(lane, test): (usize, &Test)| !test.may_settle(&remainders[lane], FAR_FROM_SETTLED * self.tolerance());
        let would_settle = |(lane, test): (usize, &Test)| {
            test.may_settle(&forecasts[lane].unwrap_or(remainders[lane]), self.tolerance())
        };
        (taken > 0 || open.clone().any(is_far)) && open.all(would_settle)
    }

    /// Takes the open tests' tails from this reduction, however doubtful they are.
    fn conclude(&mut self, group: usize, reduction: &Reduction, remainders: &[Remainder]) {
        let spectrum = reduction.spectra(self.screen.projection.residual_df());
        for (lane, tests) in self.tests.iter_mut().enumerate().filter(|(_, tests)| tests[group].is_open()) {
            tests[group]
                .conclude(Known::new(spectrum(lane), Some(remainders[lane])).for_outcomes(self.screen.single.len()));
        }
    }

    /// Reopens the tests that may miss the stated accuracy.
    fn reopen_inaccurate(&mut self, tile: &Tile) {
        let Screen { single, safeguards, monitor, .. } = *self.screen;
        monitor.charge(Work::Tails, || {
            for (&target, tests) in tile.targets.iter().zip(&mut self.tests) {
                settle::reopen_inaccurate(tests, |outcome| single[outcome][target], safeguards);
            }
        });
    }

    /// Concludes a group from its whole `kernels`, and the tile after its last group.
    pub fn decompose_kernels(&mut self, tile: &Tile, group: usize, kernels: &[Lanes]) -> Result<()> {
        let Screen { projection, monitor, .. } = *self.screen;
        let rows = projection.rows();
        for (lane, tests) in self.tests.iter_mut().enumerate() {
            let kernel = Mat::from_fn(rows, rows, |row, column| kernels[column * rows + row].0[lane].into());
            let (spectrum, remainder) = whole_spectrum(eigenvalues(kernel.as_ref())?, projection.residual_df());
            tests[group].conclude(Known::new(spectrum, Some(remainder)));
            monitor.advance(0)?;
        }
        if group + 1 < tile.groups.len() {
            return Ok(());
        }
        self.reopen_inaccurate(tile);
        self.finish(tile)
    }

    fn decompose_open_tests(&mut self, tile: &Tile) -> Result<()> {
        let Screen { projection, kind, square_scores, monitor, .. } = *self.screen;
        let least_share = if self.solver == Solver::Exact { LIGHTEST_WEIGHT } else { FAINTEST_SHARE };
        for (&target, tests) in tile.targets.iter().zip(&mut self.tests) {
            for (bandwidth, test) in kind.bandwidths.iter().zip(tests).filter(|(_, test)| test.is_open()) {
                let mut weights = bandwidth.weights_around(kind.proximity, target, LIGHTEST_WEIGHT);
                let mass = |&(feature, weight): &(Feature, f64)| weight * projection.square_norms[feature];
                let trace: f64 = weights.iter().map(mass).sum();
                weights.iter_mut().for_each(|(_, weight)| *weight /= trace);
                let members: Vec<(Feature, f64)> =
                    weights.iter().copied().filter(|neighbour| mass(neighbour) > least_share).collect();
                let spectrum = Spectrum::complete(exact_eigenvalues(projection, &members)?, projection.residual_df());
                let statistic =
                    |scores: &ByFeature<f64>| weights.iter().map(|&(feature, weight)| weight * scores[feature]).sum();
                test.statistics = square_scores.iter().map(statistic).collect();
                test.conclude(Known::new(spectrum, None));
                monitor.advance(0)?;
            }
        }
        Ok(())
    }

    fn record(&mut self, tile: &Tile) {
        for (lane, findings) in self.findings.iter_mut().enumerate() {
            findings.notable.extend(tile.groups.iter().map(|group| group.notable.0[lane]));
        }
        for (outcome, (single, scores)) in self.screen.single.iter().zip(self.screen.square_scores).enumerate() {
            let add_tails = |(findings, tests): (&mut Findings, &Vec<Test>)| {
                let tails = tests.iter().map(|test| &test.estimates[outcome].tails);
                findings.ln_odds.extend(tails.clone().map(|tails| tails.ln_odds()));
                first_best([&single[findings.target]].into_iter().chain(tails)).checked_sub(1)
            };
            let best: Vec<Option<usize>> = self.findings.iter_mut().zip(&self.tests).map(add_tails).collect();
            let statistic = |group: usize, lane: usize| {
                self.tests[lane][group].statistics[outcome] as f32 * tile.groups[group].trace.0[lane]
            };
            let shares = drivers::shares(tile, &best, scores, statistic);
            for ((findings, best), (own_share, drivers)) in self.findings.iter_mut().zip(best).zip(shares) {
                findings.by_outcome.push(Finding { best, own_share, drivers });
            }
        }
        if self.screen.outcomes_to_come > 0 && self.solver == Solver::Lanczos {
            for (findings, tests) in self.findings.iter_mut().zip(&mut self.tests) {
                let known = tests.iter_mut().filter_map(|test| test.known.take());
                findings.known.extend(known.map(|known| known.for_later(self.screen.outcomes_to_come)));
            }
        }
    }
}
