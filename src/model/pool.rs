//! The cumulants of sums of draws from a set of residuals.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::guard::Cumulants;
use crate::numeric::{
    dot,
    simd::{math, padded},
};

/// Values to draw from, scaled to a mean square of 1.
#[derive(Debug)]
pub(super) struct Pool {
    values: Vec<f64>,
    /// For arguments above and below zero, a quintic between each pair of [`knot`]s.
    pieces: OnceLock<[Vec<[f64; 6]>; 2]>,
}

/// From so many values on, a table is quicker than a sum.
const TABULATED_FROM: usize = 17;
/// Knots lie where x + 1/8 has four bits after its leading one, so a piece is found from the bits of a float.
const KNOT_OFFSET: f64 = 0.125;
const KNOT_SHIFT: u32 = 48;
/// Enough to reach past e^8, the largest tilt.
const PIECES: usize = 15 * 16;

fn knot(index: usize) -> f64 {
    f64::from_bits(KNOT_OFFSET.to_bits() + ((index as u64) << KNOT_SHIFT)) - KNOT_OFFSET
}

impl Pool {
    pub fn new(mut values: Vec<f64>) -> Self {
        let root_mean_square = (dot(&values, &values) / values.len() as f64).sqrt();
        values
            .iter_mut()
            .for_each(|value| *value = if root_mean_square > 1e-6 { *value / root_mean_square } else { 0.0 });
        Self { values, pieces: OnceLock::new() }
    }

    /// The cumulants of Σ weight · draw, for independent draws.
    pub fn of_weighted_sum(&self, weights: &[f64], tilt: f64) -> Cumulants {
        let pieces = (self.values.len() >= TABULATED_FROM)
            .then(|| self.pieces.get_or_init(|| [1.0, -1.0].map(|sign| self.tabulate(sign))));
        let mut sum = [0.0; 3];
        for &weight in weights {
            let [value, slope, curvature] = match pieces {
                Some(pieces) => interpolate(&pieces[usize::from(weight < 0.0)], tilt * weight.abs()),
                None => self.of_one_draw(weight.signum(), tilt * weight.abs()),
            };
            sum = [sum[0] + value, sum[1] + slope * weight.abs(), sum[2] + curvature * weight * weight];
        }
        sum
    }

    /// The cumulants of `sign` times one draw.
    fn of_one_draw(&self, sign: f64, tilt: f64) -> Cumulants {
        dispatch!(Level::new(), simd => draw_cumulants(simd, &self.values, sign, tilt))
    }

    /// Hermite's quintics through the cumulants at each knot.
    fn tabulate(&self, sign: f64) -> Vec<[f64; 6]> {
        let at_knots: Vec<Cumulants> = (0..=PIECES).map(|index| self.of_one_draw(sign, knot(index))).collect();
        let piece = |index: usize| {
            let ([value, slope, curvature], end) = (at_knots[index], at_knots[index + 1]);
            let width = knot(index + 1) - knot(index);
            // What the quadratic from the left knot misses at the right one, in value, slope and curvature.
            let first = (end[0] - value - width * (slope + 0.5 * width * curvature)) / width.powi(3);
            let second = (end[1] - slope - width * curvature) / width.powi(2);
            let third = 0.5 * (end[2] - curvature) / width;
            let cubic = 10.0 * first - 4.0 * second + third;
            let quartic = (-15.0 * first + 7.0 * second - 2.0 * third) / width;
            [value, slope, 0.5 * curvature, cubic, quartic, (6.0 * first - 3.0 * second + third) / width.powi(2)]
        };
        (0..PIECES).map(piece).collect()
    }
}

#[inline]
fn interpolate(pieces: &[[f64; 6]], tilt: f64) -> Cumulants {
    let index =
        (((tilt + KNOT_OFFSET).to_bits() - KNOT_OFFSET.to_bits()) >> KNOT_SHIFT).min(PIECES as u64 - 1) as usize;
    let (piece, offset) = (&pieces[index], tilt - knot(index));
    let [mut value, mut slope, mut half_curvature] = [piece[5], 0.0, 0.0];
    for coefficient in piece[..5].iter().rev() {
        (half_curvature, slope, value) =
            (half_curvature * offset + slope, slope * offset + value, value * offset + coefficient);
    }
    [value, slope, 2.0 * half_curvature]
}

#[simd]
fn draw_cumulants<S: Simd>(simd: S, values: &[f64], sign: f64, tilt: f64) -> Cumulants {
    let largest = values.iter().map(|value| sign * value).fold(f64::NEG_INFINITY, f64::max);
    let zero = f64x8::splat(simd, 0.0);
    let [mut total, mut first, mut second] = [zero; 3];
    for values in values.chunks(8) {
        let gap = padded(simd, values).mul_sub(sign, largest);
        let counts =
            f64x8::from_fn(simd, |index| index as f64).simd_lt(values.len() as f64) & (gap * tilt).simd_gt(-100.0);
        let mass = counts.select(math::exp(gap * tilt), zero);
        (total, first, second) = (total + mass, mass.mul_add(gap, first), (mass * gap).mul_add(gap, second));
    }
    let total = total.reduce_sum();
    let mean = first.reduce_sum() / total;
    [tilt * largest + (total / values.len() as f64).ln(), largest + mean, second.reduce_sum() / total - mean * mean]
}
