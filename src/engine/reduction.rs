//! What both engines produce, and the constants that keep them alike.

use crate::numeric::simd::Lanes;

/// A kernel that needs more steps than this is decomposed in full.
pub(super) const MOST_STEPS: usize = 384;
/// Each Lanczos vector gets noise of this size, relative to the kernel: no more than rounding adds anyway. Where the
/// method would break down, as it does on repeated eigenvalues, the noise becomes the fresh vector to go on with.
pub(super) const RESTART_NOISE: f32 = 2e-7;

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
    pub(super) probes: Vec<Probe>,
    /// The number of steps at which those were taken.
    pub(super) probed_at: usize,
}

/// The numbers of steps at which a reduction is judged: 10, 12, 14, … and its end.
pub(super) fn checkpoints(dimension: usize) -> impl Iterator<Item = usize> {
    let last = dimension.min(MOST_STEPS);
    (10..last.saturating_sub(2)).step_by(2).chain([last])
}

#[inline(always)]
pub(super) fn hash(index: u32) -> u32 {
    let mut bits = index.wrapping_add(1).wrapping_mul(0x9e37_79b1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    (bits ^ (bits >> 13)).wrapping_mul(0x297a_2d39)
}

/// A fixed sequence of pseudo-random numbers, of size 0.5 to 1, so that no feature is missed at the start.
#[inline(always)]
pub(super) fn noise(index: usize) -> f32 {
    let uniform = hash(index as u32).cast_signed() as f32 / 4_294_967_296.0;
    uniform + 0.5_f32.copysign(uniform)
}

/// One random vector x, which is orthogonal to all but the last of the Lanczos vectors. y is the image of x at length
/// 1, and z that of y at length 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    /// |x|.
    pub(super) length: Lanes,
    /// For y and for z: its component along the vector before, and its length.
    pub(super) images: [[Lanes; 2]; 2],
}
