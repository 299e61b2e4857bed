//! The CPU engine: each thread takes a tile, and each vector lane one of its targets.

mod explicit;
mod factored;
mod forms;
mod gram;
mod lanczos;
mod low_rank;
mod members;
mod shared_abundance;
mod sketch;
mod sparse;
mod sums;

use std::cell::RefCell;

use explicit::ExplicitKernels;
use factored::{InFeatureSpace, InSampleSpace, ThroughPanels};
use fearless_simd::{Level, Simd, dispatch};
use lanczos::{Operator, reduce};
use members::Members;
use rayon::prelude::*;
pub(crate) use sums::statistics;

use super::{
    Building, Combining, Deferred, Engine, Job, Load, Matrices, Permutations, Reducing, Reduction, Route, SquareScores,
    Verdict, route::TYPICAL_STEPS,
};
use crate::{
    data::Feature,
    error::Result,
    model::{Factors, Projection},
    neighbours::{Kind, Metric, Tile},
    numeric::simd::{LANES, Lanes},
};

/// The Gram matrix of more neighbours than this is not kept: it would take over 16 MB a thread.
const LARGEST_KEPT_GRAM: usize = 2048;

/// A round's permutations times (features + samples) stay under this, since every feature gets its scores.
const MOST_SCORES: usize = 24_000_000;
/// So many tiles take their turns at each block of those scores.
const MOST_COMBINED_TOGETHER: usize = 4;

thread_local! {
    /// Each thread's Lanczos vectors. Fresh memory for each group would cost more than many groups' arithmetic.
    static BASIS: RefCell<Vec<Lanes>> = const { RefCell::new(Vec::new()) };
}

/// Hears of a group's reduction at each checkpoint.
type Judge<'a> = dyn FnMut(usize, &Reduction) -> Verdict + 'a;

#[derive(Clone, Copy)]
pub(crate) struct CpuEngine<'a> {
    pub factors: &'a Factors,
    pub route: Route,
}

/// The size of a study's work on the CPU. Its cycles are rough, and serve to scale speeds that have been measured.
pub(crate) struct Estimate {
    /// The cycles of all the reductions.
    reductions: f64,
    /// The members of all the groups.
    members: f64,
    groups: f64,
}

impl Estimate {
    /// The reductions, and the statistics of so many `outcomes`.
    pub fn spectra(&self, outcomes: usize) -> Load {
        Load { job: Job::Spectra, cycles: self.reductions + self.members * outcomes as f64, groups: self.groups }
    }

    /// The cycles for so many `draws` of every test, each of which also reads its tail off a curve.
    pub fn permutations(&self, draws: f64) -> f64 {
        self.reductions + draws * (self.members + 300.0 * self.groups)
    }
}

/// The forms of the factored route.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Gram,
    FeatureSpace,
    SampleSpace,
}

impl CpuEngine<'_> {
    /// The cheapest factored form for kernels of these `members`, with its estimated cycles for a whole reduction.
    fn cheapest_form(&self, members: &[Feature]) -> (Form, f64) {
        let (size, rows) = (members.len() as f64, self.factors.rows as f64);
        let (entries, rank) = (self.factors.entry_count(members) as f64, self.factors.rank() as f64);
        let orthogonalising = TYPICAL_STEPS;
        let through_gram = if members.len() <= LARGEST_KEPT_GRAM { 0.6 * size * size } else { f64::INFINITY };
        let costs = [
            (Form::Gram, through_gram + size * orthogonalising),
            (Form::FeatureSpace, 2.6 * entries + size * (10.0 + 2.0 * rank + orthogonalising) + rows.min(entries)),
            (Form::SampleSpace, 2.6 * entries + size * 8.0 + rows * (4.0 * rank + orthogonalising)),
        ];
        let (form, step) = costs.into_iter().fold(costs[0], |best, next| if next.1 < best.1 { next } else { best });
        (form, TYPICAL_STEPS.min(size) * step + 0.3 * size * size + 0.02 * size * entries)
    }

    fn explicit_cost(&self, size: usize) -> f64 {
        let rows = self.factors.rows.next_multiple_of(LANES) as f64;
        0.35 * rows * (rows + LANES as f64) * size as f64 + TYPICAL_STEPS * rows * (2.0 * rows + TYPICAL_STEPS)
    }

    /// The estimated cycles for some of a tile's groups, on the explicit and on the factored route.
    fn costs(&self, tile: &Tile, groups: &[usize]) -> (f64, f64) {
        let sizes = groups.iter().map(|&group| tile.groups[group].size);
        let factored = sizes.clone().map(|size| self.cheapest_form(&tile.neighbours[..size]).1).sum();
        (sizes.map(|size| self.explicit_cost(size)).sum(), factored)
    }

    /// What every feature's tests with this `kind` of neighbour would cost, from a sample of at most 16 tiles.
    pub fn estimate(&self, kind: &Kind<'_>, projection: &Projection) -> Estimate {
        let targets = kind.targets(|feature| projection.varies(feature));
        let tiles = targets.par_chunks(LANES);
        let count = tiles.len();
        let stride = count.div_ceil(16).max(count.min(128) / 8).max(1);
        let of_tile = |targets| {
            let tile = kind.tile(targets, projection);
            let (explicit, factored) = self.costs(&tile, &tile.all_groups());
            [explicit.min(factored), tile.groups.iter().map(|group| group.size as f64).sum()]
        };
        let sampled: Vec<[f64; 2]> = tiles.skip(stride / 2).step_by(stride).map(of_tile).collect();
        let total = |part: usize| {
            sampled.iter().map(|costs| costs[part]).sum::<f64>() * count as f64 / sampled.len().max(1) as f64
        };
        Estimate { reductions: total(0), members: total(1), groups: (count * kind.bandwidths.len()) as f64 }
    }

    /// Reduces the kernels of the ascending `groups` on this thread, until the `judge` has had enough or the steps run out.
    pub fn reduce_groups(&self, tile: &Tile, groups: &[usize], judge: &mut Judge<'_>) {
        let mut basis = BASIS.take();
        dispatch!(Level::new(), simd => self.reduce_tile(simd, tile, groups, &mut basis, judge));
        BASIS.set(basis);
    }

    fn matrices(&self, tile: &Tile, group: usize, wanted: Matrices<'_>) -> Vec<Lanes> {
        let (factors, members, group) = (self.factors, tile.members(), &tile.groups[group]);
        let mut entries = dispatch!(Level::new(), simd => match wanted.metric {
            Metric::Aitchison => {
                let values = explicit::sample_values(factors, &members[..group.size]);
                explicit::local_distances(simd, factors.rows, &values, &group.unit_weights().collect::<Vec<_>>())
            }
            metric => shared_abundance::square_distances(simd, factors, members, group, metric),
        });
        if wanted.is_centred {
            dispatch!(Level::new(), simd => explicit::gower(simd, factors, &mut entries));
        }
        entries
    }

    fn reduce_tile<S: Simd>(
        &self,
        simd: S,
        tile: &Tile,
        groups: &[usize],
        basis: &mut Vec<Lanes>,
        judge: &mut Judge<'_>,
    ) {
        let factors = self.factors;
        let weights: Vec<Vec<Lanes>> =
            groups.iter().map(|&group| tile.groups[group].unit_weights().collect()).collect();
        let members = &tile.neighbours[..weights.last().map_or(0, Vec::len)];
        let mut run = |group: usize, operator: &mut dyn Operator, square_trace: Lanes| {
            reduce(simd, operator, square_trace, basis, &mut |reduction| judge(group, reduction));
        };

        let (explicit_cost, factored_cost) = self.costs(tile, groups);
        if self.route.is_explicit(factors, explicit_cost, factored_cost) {
            let values = explicit::sample_values(factors, members);
            for (&group, weights) in groups.iter().zip(&weights) {
                let mut kernels = ExplicitKernels::new(simd, factors, &values, weights);
                let square_trace = kernels.square_trace();
                run(group, &mut kernels, square_trace);
            }
            return;
        }

        let forms: Vec<Form> = weights.iter().map(|weights| self.cheapest_form(&members[..weights.len()]).0).collect();
        let through_gram = weights.iter().zip(&forms).filter(|(_, form)| **form == Form::Gram);
        let kept = through_gram.map(|(weights, _)| weights.len()).max().unwrap_or(0);
        let (members, mut by_sample) = (Members::new(factors, members), vec![Lanes::ZERO; factors.rows]);
        let (gram, square_traces) = gram::square_traces(simd, &members, &weights, kept, &mut by_sample);
        for (((&group, weights), form), square_trace) in groups.iter().zip(&weights).zip(forms).zip(square_traces) {
            match form {
                Form::Gram => run(group, &mut ThroughPanels::new(simd, &gram, weights), square_trace),
                Form::FeatureSpace => {
                    run(group, &mut InFeatureSpace::new(simd, &members, weights, &mut by_sample), square_trace)
                }
                Form::SampleSpace => run(group, &mut InSampleSpace::new(simd, &members, weights), square_trace),
            }
        }
    }
}

impl Engine for CpuEngine<'_> {
    fn reduce(&mut self, scores: &SquareScores, tasks: Vec<Deferred<'_, Reducing<'_>>>) -> Result<()> {
        on_all_threads(tasks, |task| {
            let mut task = task();
            if !task.has_statistics {
                task.set_statistics(statistics(&task.tile, scores));
            }
            let Reducing { tile, mut inquiry, .. } = task;
            loop {
                let open = inquiry.open_groups(&tile);
                if open.is_empty() {
                    return inquiry.finish(&tile);
                }
                self.reduce_groups(&tile, &open, &mut |group, reduction| inquiry.judge(&tile, group, reduction));
            }
        })
    }

    fn combine(&mut self, permutations: &Permutations<'_>, tasks: Vec<Deferred<'_, Combining<'_>>>) -> Result<()> {
        let scores = sums::permuted_scores(self.factors, permutations);
        let together = (tasks.len() / (4 * rayon::current_num_threads())).clamp(1, MOST_COMBINED_TOGETHER);
        on_all_threads(tasks.into_par_iter().chunks(together).collect(), |near: Vec<Deferred<'_, Combining<'_>>>| {
            let mut near: Vec<_> = near.into_iter().map(|task| task()).collect();
            sums::combine(&mut near, &scores, permutations.largest_p);
            Ok(())
        })
    }

    fn build(&mut self, matrices: Matrices<'_>, tasks: Vec<Deferred<'_, Building<'_>>>) -> Result<()> {
        on_all_threads(tasks, |task| {
            let mut task = task();
            while task.groups_left() > 0 {
                let entries = self.matrices(&task.tile, task.done, matrices);
                match matrices.contrasts {
                    Some(contrasts) => {
                        let floors = task.floors.get(task.done).copied().unwrap_or(Lanes([f32::NEG_INFINITY; _]));
                        task.hand_over(&forms::of_kernels(
                            &entries,
                            task.tile.targets.len(),
                            contrasts.as_ref(),
                            floors,
                        ))
                    }
                    None => task.hand_over(&entries),
                }?;
            }
            Ok(())
        })
    }

    fn most_draws(&self) -> usize {
        MOST_SCORES / (self.factors.sparse.row_count() + self.factors.rows)
    }
}

/// In a scattered order: the cost of a tile follows its place in the tree, and the first ones must foretell the rest.
fn on_all_threads<T: Send>(tasks: Vec<T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    let mut tasks: Vec<(u32, T)> = (0..).zip(tasks).collect();
    tasks.sort_unstable_by_key(|(index, _)| index.reverse_bits());
    tasks.into_par_iter().with_max_len(1).try_for_each(|(_, task)| work(task))
}
