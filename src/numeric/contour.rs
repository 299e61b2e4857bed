//! P(Σ w_j χ²(ν_j) > 0), by inverting the moment generating function along a hyperbola through its saddle point.
//!
//! The integral is of the order of 1 there, so the result has relative accuracy however small it is.

use std::f64::consts::PI;

use fearless_simd::{f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::simd::math;

/// The asymptotes' angle from the vertical: midway between 0, where a long tail stops damping the integrand, and
/// π/4, where a normal core does.
const LEAN: f64 = PI / 8.0;
/// The hyperbola's size in widths of the saddle. The nearest singularity is at least 0.7 widths away.
const SIZE: f64 = 1.8;
const FIRST_STEP: f64 = 0.16;
/// Halving the step squares the trapezoid rule's error, so this agreement with every second node leaves about 1e-7.
const COARSE_AGREEMENT: f64 = 1e-3;
const NEGLIGIBLE_TERM: f64 = 3e-8;
/// So many factors can be multiplied without overflow.
const FACTORS_PER_LOGARITHM: usize = 32;

/// The weights w_j and counts ν_j, in blocks of eight that are padded with zeros.
pub(super) struct Mixture<'a> {
    /// The largest is 1.
    pub weights: &'a mut [[f64; 8]],
    pub counts: &'a [[f64; 8]],
    /// So many leading terms have a count of 1.
    pub singles: usize,
    /// The weight at which the leverage is taken.
    pub probe: f64,
}

pub(super) struct Inversion {
    pub ln_tail: f64,
    /// t.
    pub saddle: f64,
    /// The cube root of the size of the mean of y³ under the integrand, where y = 2z / (1 - 2z · probe).
    pub leverage: f64,
}

/// The upper tail, or `None` if no contour can be summed.
#[simd]
pub(super) fn ln_upper_tail<S: Simd>(simd: S, mixture: Mixture<'_>) -> Option<Inversion> {
    let odds = saddle_odds(simd, &mixture);
    let saddle = 0.5 * odds / (1.0 + odds);

    let [mut ln_mgf, mut variance, mut skew] = [f64x8::splat(simd, 0.0); 3];
    for (weights, counts) in mixture.weights.iter_mut().zip(mixture.counts) {
        let (weight, count) = (f64x8::load_array(simd, *weights), f64x8::load_array(simd, *counts));
        let gap = (-weight + 1.0).mul_add(odds, 1.0) * (1.0 / (1.0 + odds));
        let tilted = (weight + weight) / gap;
        ln_mgf = math::ln(gap).mul_add(count * -0.5, ln_mgf);
        variance = (tilted * tilted).mul_add(count * 0.5, variance);
        skew = (tilted * tilted * tilted).mul_add(count, skew);
        tilted.store_array(weights);
    }
    let size = SIZE / (variance.reduce_sum() + saddle.powi(-2)).sqrt();

    // The path of steepest descent bends to the side of the tilted distribution's long tail.
    let lean = LEAN.copysign(skew.reduce_sum());
    let mut step = FIRST_STEP;
    for _ in 0..8 {
        for lean in [lean, -lean, 0.0] {
            if let Some((integral, leverage)) = integrate(simd, &mixture, Hyperbola { saddle, size, lean, step }) {
                return Some(Inversion { ln_tail: ln_mgf.reduce_sum() + integral.ln(), saddle, leverage });
            }
        }
        step /= 2.0;
    }
    None
}

/// Solves Σ ν w / (1 - 2 t w) = 1 / t for the odds v = 2t / (1 - 2t).
///
/// In v the difference is concave and increasing, so Newton's method is safe. Any contour gives the same integral,
/// so a rough root will do.
#[inline(always)]
fn saddle_odds<S: Simd>(simd: S, mixture: &Mixture<'_>) -> f64 {
    let [mut mean, mut square, mut positive] = [f64x8::splat(simd, 0.0); 3];
    for (weights, counts) in mixture.weights.iter().zip(mixture.counts) {
        let (weight, count) = (f64x8::load_array(simd, *weights), f64x8::load_array(simd, *counts));
        mean = weight.mul_add(count, mean);
        square = (weight * weight).mul_add(count, square);
        positive = weight.max(0.0).mul_add(count, positive);
    }
    let (mean, square) = (mean.reduce_sum(), square.reduce_sum());
    let if_normal = (((mean * mean + 8.0 * square).sqrt() - mean) / (2.0 * square)).min(0.75);
    let lowest = 2.0 / positive.reduce_sum();
    let mut odds = (if_normal / (1.0 - if_normal)).max(lowest);
    for _ in 0..200 {
        let [mut value, mut slope] = [f64x8::splat(simd, 0.0); 2];
        for (weights, counts) in mixture.weights.iter().zip(mixture.counts) {
            let (weight, count) = (f64x8::load_array(simd, *weights), f64x8::load_array(simd, *counts));
            let ratio = weight / (-weight + 1.0).mul_add(odds, 1.0);
            value = ratio.mul_add(count, value);
            slope = (ratio * ratio).mul_add(count, slope);
        }
        let value = (1.0 + odds) * (value.reduce_sum() - 2.0 / odds);
        let slope = slope.reduce_sum() + 2.0 / (odds * odds);
        // The squared distance from the root, in widths of the saddle.
        let is_near = value * value < 0.1 * slope * (1.0 + odds) * (1.0 + odds);
        odds = (odds - value / slope).max(lowest).max(0.25 * odds);
        if is_near {
            break;
        }
    }
    odds
}

#[derive(Clone, Copy)]
struct Hyperbola {
    saddle: f64,
    size: f64,
    lean: f64,
    step: f64,
}

/// The trapezoid sum over the upper half of the contour, eight nodes at a time. `mixture` holds the tilted weights.
///
/// The leverage comes with it. `None` where the integrand grows, or every second node gives another answer.
#[inline(always)]
fn integrate<S: Simd>(simd: S, mixture: &Mixture<'_>, hyperbola: Hyperbola) -> Option<(f64, f64)> {
    let Hyperbola { saddle, size, lean, step } = hyperbola;
    let (across, up) = (size * lean.sin(), size * lean.cos());
    let (tilted, counts) = (mixture.weights.as_flattened(), mixture.counts.as_flattened());

    let [mut sum, mut cubes_real, mut cubes_imaginary] = [f64x8::splat(simd, 0.0); 3];
    let mut position = f64x8::from_fn(simd, |node| (node + 1) as f64) * step;
    while position[0] < 100.0 {
        let growth = math::exp(position);
        let (cosh, sinh) = ((growth + growth.recip()) * 0.5, (growth - growth.recip()) * 0.5);
        let (real, imaginary) = ((cosh - 1.0) * across, sinh * up);

        let [mut ln_size, mut angle] = [f64x8::splat(simd, 0.0); 2];
        for factors in tilted[..mixture.singles].chunks(FACTORS_PER_LOGARITHM) {
            let (ln_factor, turn) = ln_product(real, imaginary, factors);
            (ln_size, angle) = (ln_factor.mul_add(-0.5, ln_size), turn.mul_add(-0.5, angle));
        }
        for (&weight, &count) in tilted.iter().zip(counts).skip(mixture.singles) {
            if count > 0.0 {
                let (ln_factor, turn) = ln_product(real, imaginary, &[weight]);
                (ln_size, angle) = (ln_factor.mul_add(-0.5 * count, ln_size), turn.mul_add(-0.5 * count, angle));
            }
        }

        // Im(mgf · dz / z), with z measured from the origin.
        let real = real + saddle;
        let scale = math::exp(ln_size) / real.mul_add(real, imaginary * imaginary);
        let along = (sinh * across).mul_add(real, cosh * up * imaginary) * scale;
        let around = (cosh * up).mul_sub(real, sinh * across * imaginary) * scale;
        let (sin, cos) = math::sin_cos(angle);
        let term = times((cos, sin), (along, around));
        sum += term.1;

        let gap = (real.mul_add(-2.0 * mixture.probe, 1.0), imaginary * (2.0 * mixture.probe));
        let scale = gap.0.mul_add(gap.0, gap.1 * gap.1).recip() * 2.0;
        let lever = times((real * scale, imaginary * scale), gap);
        let cubes = times(times(lever, lever), times(lever, term));
        (cubes_real, cubes_imaginary) = (cubes_real + cubes.0, cubes_imaginary + cubes.1);

        if !ln_size.simd_lt(1.0).all_true() {
            return None;
        }
        let at_saddle = 0.5 * up / saddle;
        if along[7].abs() + around[7].abs() < NEGLIGIBLE_TERM * at_saddle {
            let fine = at_saddle + sum.reduce_sum();
            let coarse = 2.0 * (at_saddle + sum[1] + sum[3] + sum[5] + sum[7]);
            let cube_at_saddle = at_saddle * (2.0 * saddle / (1.0 - 2.0 * saddle * mixture.probe)).powi(3);
            let cubes =
                (cubes_real.reduce_sum().powi(2) + (cubes_imaginary.reduce_sum() + cube_at_saddle).powi(2)).sqrt();
            return ((fine - coarse).abs() < COARSE_AGREEMENT * fine)
                .then(|| (fine * step / PI, (cubes / fine).cbrt()));
        }
        position += 8.0 * step;
    }
    None
}

/// The real and imaginary parts of Σ ln(1 - z · weight) for Im z > 0, with one logarithm for all the weights.
///
/// Each factor turns the product by less than π, in a known direction, so counting crossings of the real axis
/// recovers the whole angle.
#[inline(always)]
fn ln_product<S: Simd>(z_real: f64x8<S>, z_imaginary: f64x8<S>, weights: &[f64]) -> (f64x8<S>, f64x8<S>) {
    let simd = z_real.simd;
    let (mut real, mut imaginary) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 0.0));
    let mut half_turns = f64x8::splat(simd, 0.5);
    let mut is_below = imaginary.simd_lt(0.0);
    for &weight in weights {
        (real, imaginary) = times((real, imaginary), (z_real.mul_add(-weight, 1.0), z_imaginary * -weight));
        let was_below = std::mem::replace(&mut is_below, imaginary.simd_lt(0.0));
        half_turns = (was_below ^ is_below).select(half_turns - 1_f64.copysign(weight), half_turns);
    }
    let ln_size = math::ln(real.mul_add(real, imaginary * imaginary).min(f64::MAX / 2.0)) * 0.5;
    (ln_size, half_turns.mul_sub(PI, math::atan_of_ratio(real, imaginary + 0.0)))
}

/// The product of two complex numbers, each a real and an imaginary part.
#[inline(always)]
fn times<S: Simd>(left: (f64x8<S>, f64x8<S>), right: (f64x8<S>, f64x8<S>)) -> (f64x8<S>, f64x8<S>) {
    (left.0.mul_sub(right.0, left.1 * right.1), left.0.mul_add(right.1, left.1 * right.0))
}
