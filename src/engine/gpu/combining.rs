//! The workload of permutations: scores, their weighted sums, and the Cauchy terms.

use rayon::prelude::*;

use super::{
    layout::{ROW, Region, Results},
    members::{self, ROW_BYTES, Reach, Table},
    pipeline::{Plan, Workload},
    program::{Cost, Extent},
    scores::add_square_scores,
    shaders::{COTANGENTS, CotangentsJob, NONE, SLOTS, ScoresJob, WEIGHTED_SUMS},
    study,
};
use crate::{
    engine::{Combining, Permutations, Term},
    error::Result,
    model::{Draw, Factors},
    numeric::simd::{LANES, Lanes},
};

pub(super) struct Combiner<'a, 't> {
    factors: &'a Factors,
    permutations: &'a Permutations<'a>,
    /// A column for each draw: its residuals ε, then -g'ε, then one over its dispersion.
    draws: Vec<f32>,
    task: std::marker::PhantomData<fn() -> Combining<'t>>,
}

pub(super) struct Piece<'t> {
    task: Combining<'t>,
    /// As `cotangents.wgsl` reads them.
    curves: Vec<Lanes>,
}

impl<'a> Combiner<'a, '_> {
    pub fn new(factors: &'a Factors, permutations: &'a Permutations<'a>) -> Self {
        let centre = factors.direction(factors.design_rank);
        let with_ending = |draw: &'a Draw| {
            let along_centre: f32 = draw.residuals.iter().zip(centre).map(|(residual, centre)| residual * centre).sum();
            (&draw.residuals[..], [-along_centre, draw.dispersion.recip()])
        };
        let columns: Vec<_> = permutations.draws.par_iter().map(with_ending).collect();
        let draws = study::by_row(&columns, factors.rows + 2, |(residuals, ending), row| {
            residuals.get(row).copied().unwrap_or_else(|| ending[row - residuals.len()])
        });
        Self { factors, permutations, draws, task: Default::default() }
    }
}

fn curve_rows(Term { curves: [lower, upper], shares }: &Term) -> impl Iterator<Item = Lanes> {
    let joined =
        |halves: ([f64; 8], [f64; 8])| Lanes::from_fn(|lane| <[_; 2]>::from(halves)[lane / 8][lane % 8] as f32);
    [*shares].into_iter().chain(lower.table().zip(upper.table()).map(joined))
}

impl<'t> Workload for Combiner<'_, 't> {
    type Task = Combining<'t>;
    type Piece = Piece<'t>;
    /// Where its sums are.
    type Place = u32;

    fn prepare(&self, task: Combining<'t>) -> Piece<'t> {
        Piece { curves: task.terms.iter().flat_map(curve_rows).collect(), task }
    }

    fn groups_left(task: &mut Combining<'t>) -> usize {
        task.terms.len()
    }

    fn withdraw(&self, piece: Piece<'t>) -> Combining<'t> {
        piece.task
    }

    fn lay_out<'a>(&'a self, pieces: &'a [Piece<'t>], plan: &mut Plan<'a>) -> Vec<u32> {
        let tiles = pieces.iter().flat_map(|piece| &piece.task.tiles);
        let placed = members::place(plan, self.factors, tiles.map(|tile| (tile, tile.all_groups())), Reach::Members);
        let (count, stride) = (placed.features.len(), self.permutations.draws.len().div_ceil(4));
        let squares = Table { start: plan.layout.claim(Region::Quads, count * stride), stride, is_by_feature: false };
        let table = plan.layout.give_quads(&self.draws[..]);
        let scales = table + ((self.factors.rows + 1) * stride) as u32;
        let mut job =
            ScoresJob { table, width: stride as u32, squares: squares.start, scales, caps: NONE, ..Default::default() };
        if let Some(caps) = self.permutations.caps {
            let tables: Vec<[f32; 4]> =
                placed.features.iter().flat_map(|&feature| caps[feature.index()].table()).collect();
            job.tangent_count = (tables.len() / count - 1) as u32;
            job.caps = plan.layout.give_quads(tables);
        }
        add_square_scores(plan, self.factors, &placed, job);

        let (mut groups, draws) = (placed.groups.iter().flatten(), squares.sum_rows());
        let (mut summing, mut combining) = (Vec::new(), Vec::new());
        for Piece { task, curves } in pieces {
            let statistics = plan.layout.claim_rows(Region::Quads, task.terms.len() * draws);
            for (term, group) in groups.by_ref().take(task.terms.len()).enumerate() {
                summing.push(group.sums(squares, 0..stride, statistics + (ROW * term * draws) as u32));
            }
            let job = CotangentsJob {
                statistics,
                draws: draws as u32,
                curves: plan.layout.give_quads(&curves[..]),
                curve_count: task.terms.len() as u32,
                least_complement: (1.0 - self.permutations.largest_p) as f32,
                combined: plan.layout.claim_rows(Region::Results, draws),
            };
            let cost = Cost::new(2 * curves.len() * draws * LANES, 0, (task.terms.len() + 1) * draws * ROW_BYTES);
            combining.push((job, Extent::new(draws.div_ceil(SLOTS), 1, cost)));
        }
        plan.program.run(WEIGHTED_SUMS, &summing);
        plan.program.run(COTANGENTS, &combining);
        combining.iter().map(|(job, _)| job.combined).collect()
    }

    fn receive(&self, piece: &mut Piece<'t>, &mut sums: &mut u32, results: Results<'_>) -> Result<()> {
        piece.task.set_sums(results.rows(sums, self.permutations.draws.len()));
        Ok(())
    }

    fn conclude(&self, _: Piece<'t>) -> Result<Option<Piece<'t>>> {
        Ok(None)
    }
}
