//! The eigenvalues of the local kernels. This is the only stage that knows about devices.
//!
//! An [`Engine`] takes tiles of tests and reduces each kernel to a small tridiagonal matrix by Lanczos' method, in
//! float32. An [`Inquiry`] says when it has seen enough steps. The engines also take the sums over neighbours that the
//! statistics need, and build whole kernels.

mod cpu;
mod exact;
mod factors;
mod gpu;
mod probes;
mod remainder;
mod ritz;
mod route;
mod tasks;

pub(crate) use cpu::{CpuEngine, statistics};
pub(crate) use exact::{eigenvalues, exact_eigenvalues};
pub(crate) use factors::Factors;
pub use gpu::{Adapter, AdapterKind, DeviceWork, adapters};
pub(crate) use gpu::{Cards, Gpu, GpuEngine};
pub(crate) use remainder::{ROUNDING, Remainder};
pub(crate) use ritz::whole_spectrum;
pub use route::Route;
pub(crate) use tasks::{
    Building, Combining, Deferred, Engine, Inquiry, Matrices, Permutations, Reducing, SquareScores, Term, Verdict,
    defer,
};

use crate::simd::Lanes;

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
    probes: Vec<probes::Probe>,
    /// The number of steps at which those were taken.
    probed_at: usize,
}

/// The numbers of steps at which a reduction is judged: 10, 12, 14, … and its end.
fn checkpoints(dimension: usize) -> impl Iterator<Item = usize> {
    let last = dimension.min(MOST_STEPS);
    (10..last.saturating_sub(2)).step_by(2).chain([last])
}

#[inline(always)]
fn hash(index: u32) -> u32 {
    let mut bits = index.wrapping_add(1).wrapping_mul(0x9e37_79b1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    (bits ^ (bits >> 13)).wrapping_mul(0x297a_2d39)
}

/// A fixed sequence of pseudo-random numbers, of size 0.5 to 1, so that no feature is missed at the start.
#[inline(always)]
fn noise(index: usize) -> f32 {
    let uniform = hash(index as u32).cast_signed() as f32 / 4_294_967_296.0;
    uniform + 0.5_f32.copysign(uniform)
}
