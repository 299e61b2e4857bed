//! The eigenvalues of the local kernels. This is the only stage that knows about devices, and it never sees the outcome.
//!
//! An [`Engine`] takes tiles of tests and reduces each kernel to a small tridiagonal matrix by Lanczos' method, in
//! float32. Its caller says when it has seen enough steps.

mod cpu;
mod exact;
mod factors;
mod gpu;
mod ritz;
mod route;

pub(crate) use cpu::CpuEngine;
pub(crate) use exact::{eigenvalues, exact_eigenvalues};
pub(crate) use factors::Factors;
pub use gpu::{Adapter, AdapterKind, adapters};
pub(crate) use gpu::{Gpu, GpuEngine};
pub use route::Route;

use crate::{Result, neighbours::Tile, simd::Lanes};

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

/// Receives the n × n entries of a group's kernels, each scaled to a trace of 1.
pub(crate) type KernelSink<'a> = dyn FnMut(GroupId, &[Lanes]) -> Result<()> + 'a;

/// A device that holds a study's [`Factors`].
pub(crate) trait Engine: Sync {
    /// How many tiles are worth handing over at once.
    fn tiles_per_batch(&self) -> usize;

    /// Reduces the kernels of the ascending `groups` until `is_enough` says so, or the checkpoints run out.
    fn reduce(&self, tiles: &[Tile], groups: &[GroupId], is_enough: &mut Judge<'_>) -> Result<()>;
}

/// The numbers of steps at which a reduction is judged: 8, 12, 16, 24, 32, 48, … and its end.
fn checkpoints(dimension: usize) -> impl Iterator<Item = usize> {
    let last = dimension.min(MOST_STEPS);
    let schedule = (3..).flat_map(|power| [1 << power, 3 << (power - 1)]);
    schedule.take_while(move |&steps| steps + 4 < last).chain([last])
}

/// A fixed pseudo-random number in [-1, 1) for each entry of each Lanczos vector.
#[inline(always)]
fn noise(step: usize, row: usize) -> f32 {
    let mut bits = (row as u32).wrapping_mul(0x9e37_79b1) ^ (step as u32 + 1).wrapping_mul(0x7f4a_7c15);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0x297a_2d39);
    bits.cast_signed() as f32 / 2_147_483_648.0
}
