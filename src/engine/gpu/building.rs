//! The workload of whole matrices, or of their quadratic forms.

use super::{
    kernels::{self, Wanted},
    layout::{ROW, Region, Results},
    members::{self, ROW_BYTES, Reach, Table},
    pipeline::{Plan, Workload},
    program::{Cost, Extent},
    shaders::{ADD_PARTS, FormsJob, PartsJob, QUADRATIC_FORMS, THREADS, TILE_THREADS},
    study,
};
use crate::{
    engine::{Building, Matrices},
    error::Result,
    model::Factors,
    numeric::simd::LANES,
};

/// A form is summed in parts of about so many pairs of samples. That keeps its digits, and gives a GPU workgroups enough.
const PAIRS_IN_PART: usize = 8192;
/// Past so many parts they grow instead, since each takes memory.
const MOST_PARTS: usize = 32;

pub(super) struct Builder<'a, 't> {
    factors: &'a Factors,
    wanted: Matrices<'a>,
    /// Any contrasts, by sample.
    contrasts: Vec<f32>,
    task: std::marker::PhantomData<fn() -> Building<'t>>,
}

pub(super) struct Piece<'t> {
    task: Building<'t>,
    /// The most groups for one batch.
    most_groups: usize,
}

impl<'a> Builder<'a, '_> {
    pub fn new(factors: &'a Factors, wanted: Matrices<'a>) -> Self {
        let columns: Vec<&[f32]> =
            wanted.contrasts.iter().flat_map(|all| (0..all.ncols()).map(|column| all.col_as_slice(column))).collect();
        let contrasts = study::by_row(&columns, factors.rows, |column, row| column[row]);
        Self { factors, wanted, contrasts, task: Default::default() }
    }

    /// How many rows a group hands over.
    fn result_rows(&self) -> usize {
        self.wanted.contrasts.map_or(self.factors.rows.pow(2), |contrasts| contrasts.ncols())
    }

    /// Returns where each of the `kernels` has its forms.
    fn add_forms<'p>(&'p self, plan: &mut Plan<'p>, kernels: impl Iterator<Item = u32>) -> Vec<u32> {
        let rows = self.factors.rows;
        let stride = self.contrasts.len() / rows / 4;
        let contrasts = Table { start: plan.layout.give_quads(&self.contrasts[..]), stride, is_by_feature: false };
        let (columns, blocks) = (contrasts.sum_rows(), stride.div_ceil(TILE_THREADS));
        let part_count = (rows * rows / 2).div_ceil(PAIRS_IN_PART).clamp(1, MOST_PARTS);
        // The parts of the triangle have equal areas.
        let first_row = |part: usize| (rows * rows * part / part_count).isqrt();

        let (mut multiplying, mut adding) = (Vec::new(), Vec::new());
        for kernels in kernels {
            // The distances' own tables are of no more use.
            let parts = plan.layout.claim_rows(Region::Steps, part_count * columns);
            for part in 0..part_count {
                let (first_row, end_row) = (first_row(part), first_row(part + 1));
                let job = FormsJob {
                    kernels,
                    first_row: first_row as u32,
                    end_row: end_row as u32,
                    contrasts: contrasts.start,
                    width: stride as u32,
                    sums: parts + (ROW * part * columns) as u32,
                };
                let pairs = (end_row.pow(2) - first_row.pow(2)) / 2;
                let cost =
                    Cost::new(pairs * columns * LANES, pairs * columns * 4, (blocks * pairs + columns) * ROW_BYTES);
                multiplying.push((job, Extent::new(1, blocks, cost)));
            }
            let (length, total) = (ROW * columns, plan.layout.claim_rows(Region::Results, columns));
            let job = PartsJob { parts, part_count: part_count as u32, length: length as u32, total };
            adding.push((
                job,
                Extent::new(length.div_ceil(THREADS), 1, Cost::new(0, 0, (part_count + 1) * columns * ROW_BYTES)),
            ));
        }
        plan.program.run(QUADRATIC_FORMS, &multiplying);
        plan.program.run(ADD_PARTS, &adding);
        adding.iter().map(|(job, _)| job.total).collect()
    }
}

impl Piece<'_> {
    fn groups(&self) -> Vec<usize> {
        (self.task.done..self.task.tile.groups.len()).take(self.most_groups).collect()
    }
}

impl<'t> Workload for Builder<'_, 't> {
    type Task = Building<'t>;
    type Piece = Piece<'t>;
    /// Where each of its groups' results are.
    type Place = Vec<u32>;

    fn prepare(&self, task: Building<'t>) -> Piece<'t> {
        Piece { most_groups: task.groups_left(), task }
    }

    fn groups_left(task: &mut Building<'t>) -> usize {
        task.groups_left()
    }

    fn withdraw(&self, piece: Piece<'t>) -> Building<'t> {
        piece.task
    }

    fn narrow(&self, piece: &mut Piece<'t>) -> bool {
        piece.most_groups = piece.groups().len() / 2;
        piece.most_groups > 0
    }

    fn lay_out<'a>(&'a self, pieces: &'a [Piece<'t>], plan: &mut Plan<'a>) -> Vec<Vec<u32>> {
        let chosen = pieces.iter().map(|piece| (&piece.task.tile, piece.groups()));
        let placed = members::place(plan, self.factors, chosen, Reach::Members);
        let region = if self.wanted.contrasts.is_some() { Region::Quads } else { Region::Results };
        let mut wanted = Vec::new();
        for (Piece { task, .. }, groups) in pieces.iter().zip(&placed.groups) {
            for (group, on_host) in groups.iter().zip(&task.tile.groups[task.done..]) {
                let matrices = plan.layout.claim_rows(region, self.factors.rows.pow(2));
                wanted.push(Wanted { group, branches: &on_host.branches, matrices });
            }
        }
        kernels::add(plan, self.factors, &placed, self.wanted, &wanted);

        let matrices = wanted.iter().map(|wanted| wanted.matrices);
        let results = if self.wanted.contrasts.is_some() { self.add_forms(plan, matrices) } else { matrices.collect() };
        let mut results = results.into_iter();
        placed.groups.iter().map(|groups| results.by_ref().take(groups.len()).collect()).collect()
    }

    fn receive(&self, piece: &mut Piece<'t>, place: &mut Vec<u32>, results: Results<'_>) -> Result<()> {
        place.iter().try_for_each(|&start| piece.task.hand_over(&results.lanes(start, self.result_rows())))
    }

    fn conclude(&self, piece: Piece<'t>) -> Result<Option<Piece<'t>>> {
        Ok(Some(piece).filter(|piece| piece.task.groups_left() > 0))
    }
}
