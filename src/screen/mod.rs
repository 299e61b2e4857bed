//! Tests every feature with its neighbours: weights, spectra and tails, a tile of targets at a time.

mod drivers;
mod settle;

use std::time::Instant;

pub(crate) use drivers::{Contribution, MOST_DRIVERS};
use faer::Mat;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use settle::{Goal, Test};

use crate::{
    Result,
    monitor::{Monitor, Work},
    neighbours::{Kind, Tile},
    null::Projection,
    simd::{LANES, Lanes, add_product},
    spectra::{Engine, GpuEngine, GroupId, KernelForm, Reduction, eigenvalues, exact_eigenvalues, whole_spectrum},
    stats::{Spectrum, Tails},
};

/// A reduction ends once the likely largest error in ln p is below this share of max(1, |ln p|).
const TOLERANCE: f64 = 6e-4;
/// A test whose error is too large for the combination gets so many reductions in all, and then a full decomposition.
const ATTEMPTS: usize = 3;
/// Lighter neighbours change no digit of a float64 result.
const LIGHTEST_WEIGHT: f64 = 1e-15;

/// How the eigenvalues are found.
#[derive(Clone, Copy)]
pub(crate) enum Solver<'a> {
    /// Ritz values from an engine, and a float64 decomposition wherever they fall short of the stated accuracy.
    Lanczos(&'a dyn Engine),
    /// Full decompositions of an engine's kernels, with the same recourse.
    WholeKernels(&'a GpuEngine<'a>),
    /// Full decompositions in float64.
    Exact,
}

/// One or more outcomes that share their projected features, and so their spectra.
pub(crate) struct Screen<'a> {
    pub projection: &'a Projection,
    pub kind: &'a Kind<'a>,
    /// For each outcome, every feature's u².
    pub square_scores: &'a [Vec<f64>],
    /// For each outcome, every feature's test at c = 0.
    pub single: &'a [Vec<Tails>],
    pub safeguards: bool,
}

/// A target's tests with its neighbours.
pub(crate) struct Findings {
    pub target: u32,
    /// For each c, how many other features have a notable weight.
    pub notable: Vec<f32>,
    /// By outcome, then c.
    ln_odds: Vec<f64>,
    pub by_outcome: Vec<Finding>,
}

/// A target's tests of one outcome.
pub(crate) struct Finding {
    /// The best place in the grid, where 0 is c = 0.
    pub best: usize,
    pub own_share: f32,
    pub drivers: [Contribution; MOST_DRIVERS],
}

/// A tile's tests while they are under way.
struct TileTests {
    /// `[group][outcome]`: q over the trace.
    statistics: Vec<Vec<Lanes>>,
    /// `[lane][group]`.
    tests: Vec<Vec<Test>>,
}

impl Screen<'_> {
    /// Tests the `targets`, which vary and follow the proximity's order.
    pub fn run(&self, targets: &[u32], solver: Solver<'_>, monitor: &Monitor<'_>) -> Result<Vec<Findings>> {
        let tiles_per_batch = match solver {
            Solver::Lanczos(engine) => engine.tiles_per_batch(),
            Solver::WholeKernels(_) | Solver::Exact => 1,
        };
        let tile = self.kind.tile_maker(self.projection);
        let batch = |(targets, findings): (&[u32], &mut [Findings])| {
            let prepare = |targets| {
                let mut tile = tile(targets);
                let state = self.start(&tile);
                tile.drop_faint_neighbours();
                (tile, state)
            };
            let (tiles, states): (Vec<Tile>, _) =
                monitor.charge(Work::Weights, || targets.chunks(LANES).map(prepare).unzip());
            let states = self.run_batch(&tiles, states, solver, monitor)?;
            let tiles = tiles.iter().zip(&states).zip(findings.chunks_mut(LANES));
            monitor
                .charge(Work::Tails, || tiles.for_each(|((tile, state), findings)| self.record(tile, state, findings)));
            monitor.advance(targets.len())
        };
        // Made beforehand: small lasting blocks among the tiles' large passing ones would multiply the peak memory.
        let (outcomes, places) = (self.single.len(), self.kind.bandwidths.len());
        let blank = |&target: &u32| Findings {
            target,
            notable: Vec::with_capacity(places),
            ln_odds: Vec::with_capacity(outcomes * places),
            by_outcome: Vec::with_capacity(outcomes),
        };
        let mut findings: Vec<Findings> = targets.iter().map(blank).collect();
        let size = LANES * tiles_per_batch;
        targets.par_chunks(size).zip(findings.par_chunks_mut(size)).with_max_len(1).try_for_each(batch)?;
        Ok(findings)
    }

    fn run_batch(
        &self,
        tiles: &[Tile],
        mut states: Vec<TileTests>,
        solver: Solver<'_>,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<TileTests>> {
        match solver {
            Solver::Lanczos(engine) => {
                for _ in 0..ATTEMPTS {
                    self.reduce(engine, tiles, &mut states, monitor)?;
                    monitor.charge(Work::Tails, || self.reopen_inaccurate(tiles, &mut states));
                }
            }
            Solver::WholeKernels(engine) => monitor.charge(Work::Spectra, || {
                engine.kernels_that_fit(tiles, &GroupId::all(tiles), KernelForm::AITCHISON, &mut |id, kernels| {
                    self.decompose_kernels(&mut states[id.tile], id.group, kernels, monitor)
                })?;
                self.reopen_inaccurate(tiles, &mut states);
                Ok(())
            })?,
            Solver::Exact => {}
        }
        // Neighbours with less than this share of the trace stay out of a full decomposition.
        let least_share = if matches!(solver, Solver::Exact) { LIGHTEST_WEIGHT } else { 1e-9 };
        // A test that never settled holds up the check of the others, which may then need a decomposition too.
        while states.iter().flat_map(|state| state.tests.iter().flatten()).any(Test::is_open) {
            for (tile, state) in tiles.iter().zip(&mut states) {
                monitor.charge(Work::Spectra, || self.decompose_open_tests(tile, state, least_share, monitor))?;
            }
            monitor.charge(Work::Tails, || self.reopen_inaccurate(tiles, &mut states));
        }
        Ok(states)
    }

    /// Takes q = Σ r_l u_l² from the scores and not from the kernel, since the guard has changed them.
    fn start(&self, tile: &Tile) -> TileTests {
        let mut statistics = vec![Vec::with_capacity(self.square_scores.len()); tile.groups.len()];
        let mut scores = vec![Lanes::ZERO; tile.neighbours.len()];
        for outcomes in self.square_scores.chunks(LANES) {
            for (lane, outcome) in outcomes.iter().enumerate() {
                scores
                    .iter_mut()
                    .zip(&tile.neighbours)
                    .for_each(|(scores, &feature)| scores.0[lane] = outcome[feature as usize] as f32);
            }
            for (group, statistics) in tile.groups.iter().zip(&mut statistics) {
                let mut sums = [Lanes::ZERO; LANES];
                dispatch!(Level::new(), simd => add_product(simd, &scores, &group.weights, &mut sums));
                statistics.extend(
                    sums[..outcomes.len()].iter().map(|sum| Lanes::from_fn(|lane| sum.0[lane] / group.trace.0[lane])),
                );
            }
        }
        TileTests {
            statistics,
            tests: vec![vec![Test::new(self.square_scores.len()); tile.groups.len()]; tile.targets.len()],
        }
    }

    fn reduce(
        &self,
        engine: &dyn Engine,
        tiles: &[Tile],
        states: &mut [TileTests],
        monitor: &Monitor<'_>,
    ) -> Result<()> {
        let (start, mut judging) = (Instant::now(), std::time::Duration::ZERO);
        let mut open = GroupId::all(tiles);
        open.retain(|id| states[id.tile].tests.iter().any(|tests| tests[id.group].is_open()));
        engine.reduce(tiles, &open, &mut |id: GroupId, reduction: &Reduction| {
            let start = Instant::now();
            let TileTests { statistics, tests } = &mut states[id.tile];
            let remainders = reduction.remainders();
            let mut open: Vec<(usize, &mut Test)> = tests
                .iter_mut()
                .map(|tests| &mut tests[id.group])
                .enumerate()
                .filter(|(_, test)| test.is_open())
                .collect();
            // The lanes step together, so none is judged before all may settle, but for a fresh look now and then.
            let is_due =
                reduction.is_last() || reduction.diagonal.len().is_power_of_two() && reduction.diagonal.len() > 16;
            if is_due || open.iter().all(|(lane, test)| test.may_settle(&remainders[*lane], TOLERANCE)) {
                let spectrum = reduction.spectra(self.projection.residual_df());
                for (lane, test) in &mut open {
                    let statistics = lane_of(&statistics[id.group], *lane);
                    if reduction.is_last() {
                        test.conclude(&spectrum(*lane), &remainders[*lane], statistics);
                    } else {
                        let single = |outcome: usize| self.single[outcome][tiles[id.tile].targets[*lane] as usize];
                        let share = 1.0 - 1.0 / (self.kind.bandwidths.len() + 1) as f64;
                        test.observe(
                            &spectrum(*lane),
                            &remainders[*lane],
                            statistics,
                            single,
                            Goal { tolerance: TOLERANCE, share, capped: self.safeguards },
                        );
                    }
                }
            }
            judging += start.elapsed();
            tests.iter().all(|tests| !tests[id.group].is_open())
        })?;
        monitor.add(Work::Tails, judging);
        monitor.add(Work::Spectra, start.elapsed().saturating_sub(judging));
        Ok(())
    }

    /// Reopens the tests that may miss the stated accuracy.
    fn reopen_inaccurate(&self, tiles: &[Tile], states: &mut [TileTests]) {
        for (tile, state) in tiles.iter().zip(states) {
            for (&target, tests) in tile.targets.iter().zip(&mut state.tests) {
                settle::reopen_inaccurate(tests, |outcome| self.single[outcome][target as usize], self.safeguards);
            }
        }
    }

    fn decompose_kernels(
        &self,
        state: &mut TileTests,
        group: usize,
        kernels: &[Lanes],
        monitor: &Monitor<'_>,
    ) -> Result<()> {
        let rows = self.projection.rows();
        for (lane, tests) in state.tests.iter_mut().enumerate() {
            let values = eigenvalues(
                Mat::from_fn(rows, rows, |row, column| kernels[column * rows + row].0[lane].into()).as_ref(),
            )?;
            let (spectrum, remainder) = whole_spectrum(values, self.projection.residual_df());
            tests[group].conclude(&spectrum, &remainder, lane_of(&state.statistics[group], lane));
            monitor.advance(0)?;
        }
        Ok(())
    }

    fn decompose_open_tests(
        &self,
        tile: &Tile,
        state: &mut TileTests,
        least_share: f64,
        monitor: &Monitor<'_>,
    ) -> Result<()> {
        for (&target, tests) in tile.targets.iter().zip(&mut state.tests) {
            for (bandwidth, test) in self.kind.bandwidths.iter().zip(tests).filter(|(_, test)| test.is_open()) {
                let weights = bandwidth.weights_around(self.kind.proximity, target, LIGHTEST_WEIGHT);
                let mass = |&(feature, weight): &(usize, f64)| weight * self.projection.square_norms[feature];
                let least_mass = least_share * weights.iter().map(mass).sum::<f64>();
                let members: Vec<(usize, f64)> =
                    weights.iter().copied().filter(|neighbour| mass(neighbour) > least_mass).collect();
                let spectrum =
                    Spectrum::complete(exact_eigenvalues(self.projection, &members)?, self.projection.residual_df());
                let statistic = |outcome: usize| {
                    weights.iter().map(|&(feature, weight)| weight * self.square_scores[outcome][feature]).sum()
                };
                test.conclude_exactly(&spectrum, statistic);
                monitor.advance(0)?;
            }
        }
        Ok(())
    }

    fn record(&self, tile: &Tile, state: &TileTests, findings: &mut [Findings]) {
        for (lane, findings) in findings.iter_mut().enumerate() {
            findings.notable.extend(tile.groups.iter().map(|group| group.notable.0[lane]));
        }
        for (outcome, (single, scores)) in self.single.iter().zip(self.square_scores).enumerate() {
            let add_tails = |(findings, tests): (&mut Findings, &Vec<Test>)| {
                let tails = tests.iter().map(|test| &test.estimates[outcome].tails);
                findings.ln_odds.extend(tails.clone().map(|tails| tails.ln_odds()));
                best_place([&single[findings.target as usize]].into_iter().chain(tails))
            };
            let best: Vec<usize> = findings.iter_mut().zip(&state.tests).map(add_tails).collect();
            let statistic =
                |group: usize, lane: usize| state.statistics[group][outcome].0[lane] * tile.groups[group].trace.0[lane];
            let shares = drivers::shares(tile, &best, scores, statistic);
            for ((findings, best), (own_share, drivers)) in findings.iter_mut().zip(best).zip(shares) {
                findings.by_outcome.push(Finding { best, own_share, drivers });
            }
        }
    }
}

impl Findings {
    /// One for each c above zero.
    pub fn tails_of(&self, outcome: usize) -> impl Iterator<Item = Tails> {
        self.ln_odds[outcome * self.notable.len()..][..self.notable.len()].iter().copied().map(Tails::from_ln_odds)
    }
}

fn lane_of(values: &[Lanes], lane: usize) -> impl Fn(usize) -> f64 {
    move |outcome| values[outcome].0[lane].into()
}

/// The first place whose ln p is within 1e-3 · max(1, |ln p|) of the best.
pub(crate) fn best_place<'a>(mut tails: impl Iterator<Item = &'a Tails> + Clone) -> usize {
    let best = tails.clone().map(|tails| tails.ln_upper).fold(0.0, f64::min);
    tails.position(|tails| tails.ln_upper <= best + 1e-3 * best.abs().max(1.0)).unwrap_or(0)
}
