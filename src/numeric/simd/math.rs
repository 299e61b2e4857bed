//! Elementary functions on vectors: a range reduction, then a power series.
//!
//! The tails, the guard and the weights spend their time here, and the C library takes one value a call.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2, TAU};

use fearless_simd::{f32x16, f64x8, prelude::*, u64x8};

/// 1 / first!, 1 / (first + stride)!, …
const fn inverse_factorials<const N: usize>(first: usize, stride: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut index, mut order, mut inverse) = (0, 0, 1.0);
    while index < N {
        if order == first + index * stride {
            terms[index] = inverse;
            index += 1;
        }
        order += 1;
        inverse /= order as f64;
    }
    terms
}

/// 1, 1/3, 1/5, …
const fn inverse_odd_numbers<const N: usize>() -> [f64; N] {
    let mut terms = [0.0; N];
    let mut index = 0;
    while index < N {
        terms[index] = 1.0 / (2 * index + 1) as f64;
        index += 1;
    }
    terms
}

/// Σ terms[k] · x^k for an even number of terms, as two chains that run side by side.
#[inline(always)]
fn series<S: Simd, const N: usize>(x: f64x8<S>, terms: [f64; N]) -> f64x8<S> {
    let square = x * x;
    let (mut even, mut odd) = (f64x8::splat(x.simd, terms[N - 2]), f64x8::splat(x.simd, terms[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, terms[2 * pair]);
        odd = odd.mul_add(square, terms[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

/// e^x, with x clamped to ±700.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // Adding 1.5 · 2^52 leaves the nearest integer in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let x = x.max(-700.0).min(700.0);
    let shifted = x.mul_add(1.0 / LN_2, ROUNDER);
    let power_of_two = f64x8::from_bits((shifted.to_bits() + 1023) << 52);
    series((shifted - ROUNDER).mul_add(-LN_2, x), const { inverse_factorials::<14>(0, 1) }) * power_of_two
}

/// e^x for x ≤ 0, and exactly 0 below -50, so that no later product is subnormal and slow.
#[inline(always)]
pub(crate) fn decay<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    const ROUNDER: f32 = (3_u32 << 22) as f32;
    const TERMS: [f64; 8] = inverse_factorials(0, 1);
    let clamped = x.max(-50.0);
    let shifted = clamped.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let power_of_two = f32x16::from_bits((shifted.to_bits() + 127) << 23);
    let reduced = (shifted - ROUNDER).mul_add(-std::f32::consts::LN_2, clamped);
    let zero = f32x16::splat(x.simd, 0.0);
    let mut sum = zero;
    for term in TERMS.into_iter().rev() {
        sum = sum.mul_add(reduced, term as f32);
    }
    x.simd_gt(-50.0).select(sum * power_of_two, zero)
}

/// ln x for positive, normal x.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const INTEGERS: f64 = (1_u64 << 52) as f64;
    let biased_exponent: u64x8<S> = (x * SQRT_2).to_bits() >> 52;
    let mantissa = f64x8::from_bits(x.to_bits() - ((biased_exponent - 1023) << 52));
    let exponent = f64x8::from_bits(biased_exponent | INTEGERS.to_bits()) - (INTEGERS + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.mul_add(LN_2, (ratio + ratio) * series(ratio * ratio, const { inverse_odd_numbers::<10>() }))
}

/// arctan(above / below), in [-π/2, π/2]. Either may be zero, but not both.
#[inline(always)]
pub(crate) fn atan_of_ratio<S: Simd>(above: f64x8<S>, below: f64x8<S>) -> f64x8<S> {
    let (small, large) = (above.abs().min(below.abs()), above.abs().max(below.abs()));
    let past_eighth = small.simd_gt(large * (SQRT_2 - 1.0));
    let ratio = past_eighth.select(small - large, small) / past_eighth.select(small + large, large);
    let angle = ratio * series(-ratio * ratio, const { inverse_odd_numbers::<16>() });
    let angle = past_eighth.select(angle + FRAC_PI_4, angle);
    let angle = above.abs().simd_gt(below.abs()).select(-angle + FRAC_PI_2, angle);
    angle.copysign(f64x8::from_bits(above.to_bits() ^ below.to_bits()))
}

/// (sin x, cos x).
#[inline(always)]
pub(crate) fn sin_cos<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let half = (x * (1.0 / TAU)).round_ties_even().mul_add(-TAU, x) * 0.5;
    let sin = half * series(-half * half, const { inverse_factorials::<10>(1, 2) });
    let cos = series(-half * half, const { inverse_factorials::<10>(0, 2) });
    (sin * cos * 2.0, (cos - sin) * (cos + sin))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn functions_match_the_standard_library() {
        for level in [Level::new(), Level::baseline()] {
            for step in -2000..2000 {
                let x = f64::from(step) * 0.01237;
                dispatch!(level, simd => {
                    let vector = f64x8::splat(simd, x);
                    assert!((exp(vector)[0] / x.exp() - 1.0).abs() < 1e-14);
                    assert!((ln(f64x8::splat(simd, x.exp()))[0] - x).abs() < 1e-14);
                    assert!((atan_of_ratio(vector, f64x8::splat(simd, -3.0))[0] - (x / -3.0).atan()).abs() < 1e-13);
                    assert!((sin_cos(vector).0[0] - x.sin()).abs() < 1e-13);
                    assert!((sin_cos(vector).1[0] - x.cos()).abs() < 1e-13);
                    let negative = -x.abs() as f32;
                    assert!((decay(f32x16::splat(simd, negative))[0] / negative.exp() - 1.0).abs() < 2e-6);
                });
            }
        }
    }
}
