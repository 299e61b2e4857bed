//! Lays a batch of groups out in the buffers that `batch.wgsl` describes.

use std::collections::HashMap;

use super::shaders::{Job, PANEL};
use crate::{
    data::SparseRows,
    neighbours::Tile,
    simd::Lanes,
    spectra::{Factors, GroupId},
};

/// The sizes of a batch's buffers, or the most that one more group can add to them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    /// In bytes: `pairs`, `weights`, `work`, `results` and `dense`.
    pub buffers: [u64; 5],
    /// The most iterations of one thread, and the most workgroups along one axis.
    pub longest_loop: usize,
}

/// What all of a batch's jobs have in common.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub factors: &'a Factors,
    pub is_explicit: bool,
    /// The most Lanczos steps that there is room for.
    pub steps: usize,
}

impl Shape<'_> {
    pub fn dimension(self, members: usize) -> usize {
        if self.is_explicit { self.factors.rows } else { members }
    }

    /// How many parts of tr K² a job leaves.
    pub fn square_parts(self, members: usize) -> usize {
        if self.is_explicit { self.factors.rows } else { members.div_ceil(PANEL) }
    }

    /// Rows of `work` for the Lanczos vectors, their components, and the route's own space.
    fn work_rows(self, members: usize, factor_rows: usize) -> [usize; 3] {
        let (rows, dimension) = (self.factors.rows, self.dimension(members));
        let steps = self.steps.min(dimension);
        [
            (steps + 1) * dimension,
            steps,
            if self.is_explicit { rows * (rows + self.factors.design_rank) } else { factor_rows },
        ]
    }

    /// A bound on what the ascending `groups` of one tile need.
    pub fn footprint(self, tile: &Tile, groups: &[GroupId]) -> Footprint {
        let factors = self.factors;
        let sizes = groups.iter().map(|id| tile.groups[id.group].size);
        let members = &tile.neighbours[..sizes.clone().max().unwrap_or(0)];
        let entries = factors.entry_count(members) + members.len() * factors.rank();
        let factor_rows = (factors.rows + factors.rank()).min(entries);
        let (pairs, dense, longest_loop) = if self.is_explicit {
            let pairs = factors.rows * factors.design_rank + members.len() * (factors.rows.div_ceil(2) + 1);
            (pairs, 0, members.len().max(factors.rows) + 64)
        } else {
            let longest_loop = (entries + members.len()) / 16 + factors.rows + members.len() / 8 + 64;
            (
                2 * entries + members.len() + factor_rows,
                factor_rows * members.len().next_multiple_of(PANEL),
                longest_loop,
            )
        };
        let work: usize = sizes.clone().flat_map(|size| self.work_rows(size, factor_rows)).sum();
        let results: usize = sizes.clone().map(|size| 1 + 2 * self.steps + self.square_parts(size)).sum();
        let row = size_of::<Lanes>();
        Footprint {
            buffers: [8 * pairs, row * sizes.sum::<usize>(), row * work, row * results, 4 * dense]
                .map(|bytes| bytes as u64),
            longest_loop,
        }
    }
}

/// A batch as the host holds it.
#[derive(Default)]
pub(super) struct Packed {
    pub jobs: Vec<(GroupId, Job)>,
    pub pairs: Vec<[u32; 2]>,
    pub weights: Vec<Lanes>,
    pub work_rows: usize,
    pub result_rows: usize,
    pub dense_floats: usize,
    /// On the explicit route, where each feature's values are. Neighbouring tiles share most.
    values: HashMap<u32, [u32; 2]>,
}

impl Packed {
    /// `groups` are in ascending order.
    pub fn new(shape: Shape<'_>, tiles: &[Tile], groups: &[GroupId]) -> Self {
        let (mut packed, factors) = (Self::default(), shape.factors);
        if shape.is_explicit {
            for (row, weight) in factors.row_weights.iter().flatten().enumerate() {
                let basis = &factors.directions_of(row)[..factors.design_rank];
                packed.pairs.extend(basis.iter().map(|entry| [entry.to_bits(), weight.to_bits()]));
            }
        }
        for run in groups.chunk_by(|left, right| left.tile == right.tile) {
            let tile = &tiles[run[0].tile];
            let members = &tile.neighbours[..tile.groups[run[run.len() - 1].group].size];
            let shared = if shape.is_explicit {
                packed.add_values(factors, members)
            } else {
                packed.add_factor(factors, members)
            };
            for &id in run {
                packed.add_job(shape, tile, id, shared);
            }
        }
        packed
    }

    fn add_job(&mut self, shape: Shape<'_>, tile: &Tile, id: GroupId, shared: Job) {
        let group = &tile.groups[id.group];
        let [basis, components, scratch] =
            shape.work_rows(group.size, shared.rows as usize).map(|rows| claim(&mut self.work_rows, rows));
        let job = Job {
            dimension: shape.dimension(group.size) as u32,
            members: group.size as u32,
            weights: self.weights.len() as u32,
            basis,
            components,
            scratch,
            tridiagonal: claim(&mut self.result_rows, 1 + 2 * shape.steps),
            squares: claim(&mut self.result_rows, shape.square_parts(group.size)),
            ..shared
        };
        self.weights.extend(group.unit_weights());
        self.jobs.push((id, job));
    }

    fn add_values(&mut self, factors: &Factors, members: &[u32]) -> Job {
        let mut values = vec![0.0; factors.rows.next_multiple_of(2)];
        let mut span_of = |&feature: &u32| {
            *self.values.entry(feature).or_insert_with(|| {
                factors.write_sample_values(feature, &mut values[..factors.rows]);
                append(&mut self.pairs, bytemuck::cast_slice(&values).iter().copied())
            })
        };
        let spans: Vec<[u32; 2]> = members.iter().map(&mut span_of).collect();
        Job { member_spans: append(&mut self.pairs, spans)[0], ..Job::default() }
    }

    /// Adds the members' factor by member and by row, without its empty rows. The loadings are its first rows, and
    /// the copy by member holds their negated partners, so that the product of the two copies is F'F.
    fn add_factor(&mut self, factors: &Factors, members: &[u32]) -> Job {
        let mut local_rows = vec![None; factors.rows];
        let mut rows = factors.rank();
        let mut factor = SparseRows::default();
        for &feature in members {
            let mut local = |row: usize| *local_rows[row].get_or_insert_with(|| claim(&mut rows, 1) as usize);
            let loadings =
                factors.loadings_of(feature).iter().copied().enumerate().filter(|&(_, loading)| loading != 0.0);
            factor.push_row(
                loadings.chain(factors.sparse.row(feature as usize).iter().map(|(row, value)| (local(row), value))),
            );
        }
        let partnered = |(row, value): (usize, f32)| {
            if row < factors.rank() { (factors.partner(row), -value) } else { (row, value) }
        };
        let dense_stride = members.len().next_multiple_of(PANEL);
        Job {
            member_spans: self.add_sparse(&factor, partnered),
            row_spans: self.add_sparse(&factor.transposed(rows), |entry| entry),
            rows: rows as u32,
            dense: claim(&mut self.dense_floats, rows * dense_stride),
            dense_stride: dense_stride as u32,
            ..Job::default()
        }
    }

    /// Returns where the rows' spans are.
    fn add_sparse(&mut self, matrix: &SparseRows<f32>, map: impl Fn((usize, f32)) -> (usize, f32)) -> u32 {
        let pair = |(index, value): (usize, f32)| [index as u32, value.to_bits()];
        let spans: Vec<[u32; 2]> =
            matrix.rows().map(|row| append(&mut self.pairs, row.iter().map(&map).map(pair))).collect();
        append(&mut self.pairs, spans)[0]
    }
}

/// Takes `count` more units of a buffer, and returns where they start.
fn claim(used: &mut usize, count: usize) -> u32 {
    *used += count;
    (*used - count) as u32
}

/// Returns where the new pairs start and end.
fn append(pairs: &mut Vec<[u32; 2]>, more: impl IntoIterator<Item = [u32; 2]>) -> [u32; 2] {
    let start = pairs.len() as u32;
    pairs.extend(more);
    [start, pairs.len() as u32]
}
