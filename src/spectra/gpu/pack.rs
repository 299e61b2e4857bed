//! Lays a batch of groups out in the buffers that `batch.wgsl` describes.

use std::collections::HashMap;

use super::shaders::{Job, PANEL};
use crate::{
    data::SparseRows,
    neighbours::{Group, Tile},
    simd::{LANES, Lanes},
    spectra::{Factors, GroupId, KernelForm, SquareScores},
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
    pub task: Task<'a>,
    /// The most Lanczos steps that there is room for.
    pub steps: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    Explicit(KernelForm),
    Factored,
    Sums(&'a SquareScores),
}

impl Shape<'_> {
    fn dimension(self, members: usize) -> usize {
        match self.task {
            Task::Explicit(_) => self.factors.rows,
            Task::Factored => members,
            Task::Sums(scores) => scores.blocks(),
        }
    }

    /// How many parts of tr K² a job leaves, or how many sums.
    pub fn parts(self, members: usize) -> usize {
        match self.task {
            Task::Explicit(_) => self.factors.rows,
            Task::Factored => members.div_ceil(PANEL),
            Task::Sums(scores) => scores.blocks() * LANES,
        }
    }

    /// Rows of `work` for the Lanczos vectors, their components, and the route's own space.
    fn work_rows(self, group: &Group, factor_rows: usize) -> [usize; 3] {
        let (rows, dimension) = (self.factors.rows, self.dimension(group.size));
        let scratch = match self.task {
            Task::Explicit(_) => rows * (rows + self.factors.design_rank + group.branches.len()),
            Task::Factored => factor_rows,
            Task::Sums(_) => 0,
        };
        let steps = self.steps.min(dimension);
        [(steps + 1) * dimension, steps, scratch]
    }

    /// A bound on what the ascending `groups` of one tile need.
    pub fn footprint(self, tile: &Tile, groups: &[GroupId]) -> Footprint {
        let (factors, groups) = (self.factors, groups.iter().map(|id| &tile.groups[id.group]));
        let size = groups.clone().map(|group| group.size).max().unwrap_or(0);
        let entries = factors.entry_count(&tile.neighbours[..size]) + size * factors.rank();
        let factor_rows = (factors.rows + factors.rank()).min(entries);
        let branches: usize = groups.clone().map(|group| group.branches.len()).sum();
        let (pairs, dense, longest_loop) = match self.task {
            Task::Explicit(_) => {
                let pairs = factors.rows * factors.design_rank + size * (factors.rows.div_ceil(2) + 1) + 2 * branches;
                (pairs, 0, (2 * size).max(4 * branches).max(factors.rows))
            }
            Task::Factored => {
                let longest_loop = (entries + size) / 16 + factors.rows + size / 8;
                (2 * entries + size + factor_rows, factor_rows * size.next_multiple_of(PANEL), longest_loop)
            }
            Task::Sums(_) => (size, 0, size),
        };
        let weights: usize = groups.clone().map(|group| group.size).sum();
        let work: usize = groups.clone().flat_map(|group| self.work_rows(group, factor_rows)).sum();
        let results: usize = groups.map(|group| 1 + 2 * self.steps + self.parts(group.size)).sum();
        let row = size_of::<Lanes>();
        let buffers = [8 * pairs, row * weights, row * work, row * results, 4 * dense];
        Footprint { buffers: buffers.map(|bytes| bytes as u64), longest_loop: longest_loop + 64 }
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
    pub fn bare_jobs(&self) -> Vec<Job> {
        self.jobs.iter().map(|&(_, job)| job).collect()
    }

    /// `groups` are in ascending order.
    pub fn new(shape: Shape<'_>, tiles: &[Tile], groups: &[GroupId]) -> Self {
        let (mut packed, factors) = (Self::default(), shape.factors);
        if let Task::Explicit(_) = shape.task {
            for (row, weight) in factors.row_weights.iter().flatten().enumerate() {
                let basis = &factors.directions_of(row)[..factors.design_rank];
                packed.pairs.extend(basis.iter().map(|entry| [entry.to_bits(), weight.to_bits()]));
            }
        }
        for run in groups.chunk_by(|left, right| left.tile == right.tile) {
            let tile = &tiles[run[0].tile];
            let members = &tile.neighbours[..tile.groups[run[run.len() - 1].group].size];
            let shared = match shape.task {
                Task::Explicit(_) => packed.add_values(factors, members),
                Task::Factored => packed.add_factor(factors, members),
                Task::Sums(scores) => {
                    let member_spans = append(&mut packed.pairs, members.iter().map(|&feature| [feature, 0]))[0];
                    Job { member_spans, dense_stride: scores.features as u32, ..Job::default() }
                }
            };
            for &id in run {
                packed.add_job(shape, tile, id, shared);
            }
        }
        packed
    }

    fn add_job(&mut self, shape: Shape<'_>, tile: &Tile, id: GroupId, mut shared: Job) {
        let group = &tile.groups[id.group];
        if !group.branches.is_empty() {
            let or_none = |index: Option<u32>| index.unwrap_or(u32::MAX);
            let pairs = group
                .branches
                .iter()
                .flat_map(|branch| [[or_none(branch.parent), branch.length.to_bits()], [or_none(branch.member), 0]]);
            (shared.row_spans, shared.rows) = (append(&mut self.pairs, pairs)[0], group.branches.len() as u32);
        }
        let [basis, components, scratch] =
            shape.work_rows(group, shared.rows as usize).map(|rows| claim(&mut self.work_rows, rows));
        let job = Job {
            dimension: shape.dimension(group.size) as u32,
            members: group.size as u32,
            weights: self.weights.len() as u32,
            basis,
            components,
            scratch,
            tridiagonal: claim(&mut self.result_rows, 1 + 2 * shape.steps),
            squares: claim(&mut self.result_rows, shape.parts(group.size)),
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
