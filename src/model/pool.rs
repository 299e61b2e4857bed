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
    table: OnceLock<Table>,
}

/// The cumulant generating function of one draw.
#[derive(Debug)]
struct Table {
    /// For arguments above and below zero, a quintic between each pair of [`knot`]s.
    pieces: [Vec<[f64; 6]>; 2],
    /// Its power series from the first power on, which serves within `reach` of zero. That is where all the samples
    /// lie that lack a rare feature.
    series: [f64; SERIES_TERMS],
    reach: f64,
}

const SERIES_TERMS: usize = 10;
/// Over the range of the values. The series converges out to π.
const SERIES_REACH: f64 = 0.8;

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
        Self { values, table: OnceLock::new() }
    }

    /// The cumulants of Σ weight · draw, for independent draws and a positive `tilt`.
    pub fn of_weighted_sum(&self, weights: &[f64], tilt: f64) -> Cumulants {
        if self.values.len() >= TABULATED_FROM {
            let table = self.table.get_or_init(|| self.table());
            return dispatch!(Level::new(), simd => sum_cumulants(simd, table, weights, tilt));
        }
        let add = |sum, &weight: &f64| plus(sum, weight, self.of_one_draw(weight.signum(), tilt * weight.abs()));
        weights.iter().fold([0.0; 3], add)
    }

    fn table(&self) -> Table {
        // The series of the moment generating function, and from it that of its logarithm.
        let (mut moments, mut series) = ([0.0; SERIES_TERMS], [0.0; SERIES_TERMS]);
        for value in &self.values {
            let mut term = (self.values.len() as f64).recip();
            for (power, moment) in (1..).zip(&mut moments) {
                term *= value / f64::from(power);
                *moment += term;
            }
        }
        for index in 0..SERIES_TERMS {
            let lower: f64 = (0..index).map(|own| (own + 1) as f64 * series[own] * moments[index - own - 1]).sum();
            series[index] = moments[index] - lower / (index + 1) as f64;
        }
        let [low, high] = self.values.iter().fold([0.0; 2], |[low, high], &value| [value.min(low), value.max(high)]);
        let reach = (SERIES_REACH / (high - low)).min(1.0);
        Table { pieces: [1.0, -1.0].map(|sign| self.tabulate(sign)), series, reach }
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

/// Adds the cumulants of one draw times this `weight`.
#[inline]
fn plus(sum: Cumulants, weight: f64, [value, slope, curvature]: Cumulants) -> Cumulants {
    [sum[0] + value, sum[1] + slope * weight.abs(), sum[2] + curvature * weight * weight]
}

#[simd]
fn sum_cumulants<S: Simd>(simd: S, table: &Table, weights: &[f64], tilt: f64) -> Cumulants {
    let zero = f64x8::splat(simd, 0.0);
    let (mut sum, mut power_sums) = ([0.0; 3], [zero; SERIES_TERMS]);
    for weights in weights.chunks(8) {
        let all = padded(simd, weights);
        let is_far = (all * tilt).abs().simd_gt(table.reach);
        let near = is_far.select(zero, all);
        let mut power = near;
        for power_sum in &mut power_sums {
            *power_sum += power;
            power *= near;
        }
        let mut far = is_far.to_bitmask();
        while far != 0 {
            let weight = weights[far.trailing_zeros() as usize];
            far &= far - 1;
            sum = plus(sum, weight, interpolate(&table.pieces[usize::from(weight < 0.0)], tilt * weight.abs()));
        }
    }
    // A power of the tilt and its two derivatives.
    let mut power = [1.0, 0.0, 0.0];
    for (power_sum, coefficient) in power_sums.into_iter().zip(table.series) {
        power = [power[0] * tilt, power[1] * tilt + power[0], power[2] * tilt + 2.0 * power[1]];
        let factor = coefficient * power_sum.reduce_sum();
        sum = std::array::from_fn(|order| sum[order] + factor * power[order]);
    }
    sum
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::{normal, random};

    #[test]
    fn the_table_and_its_series_give_the_cumulants_of_the_draws_themselves() {
        let mut random = random(1, 0);
        for skew in [0.1, 1.0, 2.0] {
            let values: Vec<f64> = (0..300).map(|_| (skew * normal(&mut random)).exp()).collect();
            let mean = values.iter().sum::<f64>() / 300.0;
            let pool = Pool::new(values.iter().map(|value| value - mean).collect());
            let weights: Vec<f64> = (0..101).map(|index| normal(&mut random) * 0.93_f64.powi(index)).collect();
            for tilt in [0.01, 0.3, 2.0, 40.0] {
                let add =
                    |sum, &weight: &f64| plus(sum, weight, pool.of_one_draw(weight.signum(), tilt * weight.abs()));
                let (found, expected) = (pool.of_weighted_sum(&weights, tilt), weights.iter().fold([0.0; 3], add));
                for (order, tolerance) in [1e-6, 1e-5, 1e-4].into_iter().enumerate() {
                    assert!((found[order] / expected[order] - 1.0).abs() < tolerance, "{found:?} for {expected:?}");
                }
            }
        }
    }
}
