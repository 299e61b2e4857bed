//! One tile's tests, from their statistics to their findings.

use faer::Mat;

use super::{
    Finding, Findings, Screen, best_place, drivers,
    settle::{self, Goal, Test},
};
use crate::{
    Result,
    monitor::Work,
    neighbours::Tile,
    simd::Lanes,
    spectra::{Inquiry, Reduction, eigenvalues, exact_eigenvalues, whole_spectrum},
    stats::Spectrum,
};

/// A reduction ends once the likely largest error in ln p is below this share of max(1, |ln p|).
const TOLERANCE: f64 = 6e-4;
/// A test whose error is too large for the combination gets so many reductions in all, and then a full decomposition.
const ATTEMPTS: usize = 3;
/// Lighter neighbours change no digit of a float64 result.
const LIGHTEST_WEIGHT: f64 = 1e-15;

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
    /// `[group][outcome]`: q over the trace. It comes from the scores and not from the kernel, since the guard has
    /// changed them.
    statistics: Vec<Vec<Lanes>>,
    /// `[lane][group]`.
    tests: Vec<Vec<Test>>,
}

impl Inquiry for TileTests<'_> {
    fn take_statistics(&mut self, statistics: Vec<Vec<Lanes>>) {
        self.statistics = statistics;
    }

    fn open_groups(&mut self, tile: &Tile) -> Vec<usize> {
        if self.attempts_left > 0 && !self.has_open_test() {
            self.reopen_inaccurate(tile);
            self.attempts_left -= 1;
        }
        let is_open = |&group: &usize| self.attempts_left > 0 && self.is_open(group);
        (0..tile.groups.len()).filter(is_open).collect()
    }

    fn is_enough(&mut self, tile: &Tile, group: usize, reduction: &Reduction) -> bool {
        self.screen.monitor.charge(Work::Tails, || self.observe(tile, group, reduction));
        !self.is_open(group)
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
        let tests = vec![vec![Test::new(screen.single.len()); screen.kind.bandwidths.len()]; findings.len()];
        let attempts_left = if solver == Solver::Lanczos { ATTEMPTS } else { 0 };
        Self { screen, findings, solver, attempts_left, statistics: Vec::new(), tests }
    }

    fn is_open(&self, group: usize) -> bool {
        self.tests.iter().any(|tests| tests[group].is_open())
    }

    fn has_open_test(&self) -> bool {
        self.tests.iter().flatten().any(Test::is_open)
    }

    fn observe(&mut self, tile: &Tile, group: usize, reduction: &Reduction) {
        let (screen, remainders, steps) = (self.screen, reduction.remainders(), reduction.diagonal.len());
        let tests = self.tests.iter_mut().map(|tests| &mut tests[group]);
        let open: Vec<(usize, &mut Test)> = tests.enumerate().filter(|(_, test)| test.is_open()).collect();
        // The lanes step together, so none is judged before all may settle, but for a fresh look now and then.
        let is_due = reduction.is_last() || steps.is_power_of_two() && steps > 16;
        if !is_due && !open.iter().all(|(lane, test)| test.may_settle(&remainders[*lane], TOLERANCE)) {
            return;
        }
        let spectrum = reduction.spectra(screen.projection.residual_df());
        let share = 1.0 - 1.0 / (screen.kind.bandwidths.len() + 1) as f64;
        let goal = Goal { tolerance: TOLERANCE, share, capped: screen.safeguards };
        for (lane, test) in open {
            let statistics = lane_of(&self.statistics[group], lane);
            if reduction.is_last() {
                test.conclude(&spectrum(lane), &remainders[lane], statistics);
            } else {
                let single = |outcome: usize| screen.single[outcome][tile.targets[lane] as usize];
                test.observe(&spectrum(lane), &remainders[lane], statistics, single, goal);
            }
        }
    }

    /// Reopens the tests that may miss the stated accuracy.
    fn reopen_inaccurate(&mut self, tile: &Tile) {
        let Screen { single, safeguards, monitor, .. } = *self.screen;
        monitor.charge(Work::Tails, || {
            for (&target, tests) in tile.targets.iter().zip(&mut self.tests) {
                settle::reopen_inaccurate(tests, |outcome| single[outcome][target as usize], safeguards);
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
            tests[group].conclude(&spectrum, &remainder, lane_of(&self.statistics[group], lane));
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
        // Neighbours with less than this share of the trace stay out of a full decomposition.
        let least_share = if self.solver == Solver::Exact { LIGHTEST_WEIGHT } else { 1e-9 };
        for (&target, tests) in tile.targets.iter().zip(&mut self.tests) {
            for (bandwidth, test) in kind.bandwidths.iter().zip(tests).filter(|(_, test)| test.is_open()) {
                let weights = bandwidth.weights_around(kind.proximity, target, LIGHTEST_WEIGHT);
                let mass = |&(feature, weight): &(usize, f64)| weight * projection.square_norms[feature];
                let least_mass = least_share * weights.iter().map(mass).sum::<f64>();
                let members: Vec<(usize, f64)> =
                    weights.iter().copied().filter(|neighbour| mass(neighbour) > least_mass).collect();
                let spectrum = Spectrum::complete(exact_eigenvalues(projection, &members)?, projection.residual_df());
                let statistic = |outcome: usize| {
                    weights.iter().map(|&(feature, weight)| weight * square_scores[outcome][feature]).sum()
                };
                test.conclude_exactly(&spectrum, statistic);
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
                best_place([&single[findings.target as usize]].into_iter().chain(tails))
            };
            let best: Vec<usize> = self.findings.iter_mut().zip(&self.tests).map(add_tails).collect();
            let statistic =
                |group: usize, lane: usize| self.statistics[group][outcome].0[lane] * tile.groups[group].trace.0[lane];
            let shares = drivers::shares(tile, &best, scores, statistic);
            for ((findings, best), (own_share, drivers)) in self.findings.iter_mut().zip(best).zip(shares) {
                findings.by_outcome.push(Finding { best, own_share, drivers });
            }
        }
    }
}

fn lane_of(values: &[Lanes], lane: usize) -> impl Fn(usize) -> f64 {
    move |outcome| values[outcome].0[lane].into()
}
