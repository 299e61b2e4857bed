//! The eigenvalues of the local kernels. This is the only stage that knows about devices, and it never sees the outcome.
//!
//! An [`Engine`] takes tiles of tests and reduces each kernel to a small tridiagonal matrix by Lanczos' method, in
//! float32. Its caller says when it has seen enough steps.

mod cpu;
mod exact;
mod factors;
mod gpu;
mod remainder;
mod ritz;
mod route;

use std::sync::OnceLock;

pub(crate) use cpu::CpuEngine;
pub(crate) use exact::{eigenvalues, exact_eigenvalues};
pub(crate) use factors::Factors;
pub use gpu::{Adapter, AdapterKind, adapters};
pub(crate) use gpu::{Gpu, GpuEngine};
pub(crate) use remainder::{ROUNDING, Remainder};
pub(crate) use ritz::whole_spectrum;
pub use route::Route;

use crate::{Metric, Result, neighbours::Tile, simd::Lanes};

/// A kernel that needs more steps than this is decomposed in full.
const MOST_STEPS: usize = 384;
/// Each Lanczos vector gets noise of this size, relative to the kernel: no more than rounding adds anyway. Where the
/// method would break down, as it does on repeated eigenvalues, the noise becomes the fresh vector to go on with.
const RESTART_NOISE: f32 = 2e-7;

/// The Lanczos steps taken so far on the kernels of one group, each scaled to a trace of 1.
#[derive(Debug, Default)]
pub(crate) struct Reduction {
    pub diagonal: Vec<Lanes>,
    /// Entry j joins steps j and j + 1.
    pub off_diagonal: Vec<Lanes>,
    /// tr K².
    pub square_trace: Lanes,
    /// After so many steps every eigenvalue has been found.
    pub dimension: usize,
}

/// Which of a batch's groups is meant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupId {
    pub tile: usize,
    pub group: usize,
}

impl GroupId {
    pub fn all(tiles: &[Tile]) -> Vec<Self> {
        let of_tile =
            |(tile, Tile { groups, .. }): (usize, &Tile)| (0..groups.len()).map(move |group| Self { tile, group });
        tiles.iter().enumerate().flat_map(of_tile).collect()
    }
}

/// Hears of a group's reduction at each of its [`checkpoints`], and answers whether that is enough.
pub(crate) type Judge<'a> = dyn FnMut(GroupId, &Reduction) -> bool + 'a;

/// Receives a group's results.
pub(crate) type Sink<'a> = dyn FnMut(GroupId, &[Lanes]) -> Result<()> + 'a;

/// Which n × n matrix is wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KernelForm {
    pub metric: Metric,
    /// Gower's kernel, as opposed to the squared distances.
    pub is_centred: bool,
}

impl KernelForm {
    pub const AITCHISON: Self = Self { metric: Metric::Aitchison, is_centred: true };
}

/// Every feature's u², for blocks of sixteen permutations.
pub(crate) struct SquareScores {
    values: Vec<Lanes>,
    features: usize,
    /// The GPU's copy, which every batch reads.
    uploaded: OnceLock<wgpu::Buffer>,
}

impl SquareScores {
    pub fn new(values: Vec<Lanes>, features: usize) -> Self {
        Self { values, features, uploaded: OnceLock::new() }
    }

    pub fn blocks(&self) -> usize {
        self.values.len() / self.features
    }

    pub fn block(&self, block: usize) -> &[Lanes] {
        &self.values[block * self.features..][..self.features]
    }
}

/// A device that holds a study's [`Factors`].
pub(crate) trait Engine: Sync {
    /// How many tiles are worth handing over at once.
    fn tiles_per_batch(&self) -> usize;

    /// Reduces the kernels of the ascending `groups` until `is_enough` says so, or the checkpoints run out.
    fn reduce(&self, tiles: &[Tile], groups: &[GroupId], is_enough: &mut Judge<'_>) -> Result<()>;

    /// Builds the n × n matrices of the ascending `groups`, with weights over their trace.
    fn kernels(&self, tiles: &[Tile], groups: &[GroupId], form: KernelForm, sink: &mut Sink<'_>) -> Result<()>;

    /// Finds q over the trace for the ascending `groups`, in each permutation.
    fn weighted_sums(
        &self,
        tiles: &[Tile],
        groups: &[GroupId],
        scores: &SquareScores,
        sink: &mut Sink<'_>,
    ) -> Result<()>;
}

/// The numbers of steps at which a reduction is judged: 10, 12, 14, … and its end.
fn checkpoints(dimension: usize) -> impl Iterator<Item = usize> {
    let last = dimension.min(MOST_STEPS);
    (10..last.saturating_sub(2)).step_by(2).chain([last])
}

/// A fixed sequence of pseudo-random numbers, of size 0.5 to 1, so that no feature is missed at the start.
#[inline(always)]
fn noise(index: usize) -> f32 {
    let mut bits = (index as u32 + 1).wrapping_mul(0x9e37_79b1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0x297a_2d39);
    let uniform = bits.cast_signed() as f32 / 4_294_967_296.0;
    uniform + 0.5_f32.copysign(uniform)
}
