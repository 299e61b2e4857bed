//! Vector building blocks. The instruction set is chosen at run time, by `fearless_simd::dispatch!`.

pub(crate) mod math;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;

/// How many tests run side by side, one in each lane of a vector.
pub(crate) const LANES: usize = 16;

/// One value for each of [`LANES`] tests, on one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }

    pub fn from_fn(value: impl FnMut(usize) -> f32) -> Self {
        Self(std::array::from_fn(value))
    }
}

impl<S: Simd> From<f32x16<S>> for Lanes {
    #[inline(always)]
    fn from(vector: f32x16<S>) -> Self {
        Self(vector.to_array())
    }
}

/// Up to eight values as a vector, padded with zeros.
#[inline(always)]
pub(crate) fn padded<S: Simd>(simd: S, values: &[f64]) -> f64x8<S> {
    match values.first_chunk() {
        Some(full) => f64x8::load_array_ref(simd, full),
        None => f64x8::from_fn(simd, |index| values.get(index).copied().unwrap_or(0.0)),
    }
}

/// Adds `left' right` to `sums`, so `sums[j] += Σ_i left[i][j] · right[i]`.
///
/// Every dense product of the CPU engine is a series of these.
#[simd]
pub(crate) fn add_product<S: Simd>(simd: S, left: &[Lanes], right: &[Lanes], sums: &mut [Lanes; LANES]) {
    // As many running sums as the registers hold.
    if S::f32s::LEN == LANES {
        add_product_in_strips::<S, 16>(simd, left, right, sums);
    } else {
        add_product_in_strips::<S, 4>(simd, left, right, sums);
    }
}

#[inline(always)]
fn add_product_in_strips<S: Simd, const STRIP: usize>(
    simd: S,
    left: &[Lanes],
    right: &[Lanes],
    sums: &mut [Lanes; LANES],
) {
    for first in (0..LANES).step_by(STRIP) {
        let mut strip = [f32x16::splat(simd, 0.0); STRIP];
        for (left, right) in left.iter().zip(right) {
            let right = right.load(simd);
            for (offset, sum) in strip.iter_mut().enumerate() {
                *sum = right.mul_add(left.0[first + offset], *sum);
            }
        }
        for (total, sum) in sums[first..].iter_mut().zip(strip) {
            total.store(total.load(simd) + sum);
        }
    }
}

/// The vector instructions that this processor's kernels use.
pub(crate) fn instruction_set() -> String {
    let token = fearless_simd::dispatch!(fearless_simd::Level::new(), simd => std::any::type_name_of_val(&simd));
    token.rsplit("::").next().unwrap_or(token).to_uppercase()
}
