//! How the standardised residuals ε vary under the null.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::Subjects;
use crate::{
    simd::{math, padded},
    stats::dot,
};

/// A cumulant generating function's value, and its first and second derivatives.
pub(crate) type Cumulants = [f64; 3];

/// The null distribution of ε.
#[derive(Debug)]
pub(crate) enum Law {
    /// Each ε_i is a draw from all the residuals.
    Exchangeable(Pool),
    /// Each ε_i is the Pearson residual of a Bernoulli variable.
    Bernoulli(Bernoulli),
    /// A subject's mean is a draw from all the subjects' means, and each departure from it a draw from its own.
    Nested(Nested),
}

#[derive(Debug)]
pub(crate) struct Bernoulli {
    linear_predictor: Vec<f64>,
    /// μ.
    pub means: Vec<f64>,
    /// 1 / √(μ(1 - μ)).
    pub inverse_sds: Vec<f64>,
    /// Σ ln(1 + e^η).
    normaliser: f64,
}

#[derive(Debug)]
pub(crate) struct Nested {
    pub subjects: Subjects,
    between: Pool,
    within: Vec<Pool>,
}

impl Law {
    pub(super) fn exchangeable(residuals: &[f64]) -> Self {
        Self::Exchangeable(Pool::new(residuals.to_vec()))
    }

    pub(super) fn bernoulli(linear_predictor: &[f64]) -> Self {
        Self::Bernoulli(Bernoulli {
            linear_predictor: linear_predictor.to_vec(),
            means: linear_predictor.iter().map(|eta| 1.0 / (1.0 + (-eta).exp())).collect(),
            inverse_sds: linear_predictor.iter().map(|eta| 2.0 * (0.5 * eta).cosh()).collect(),
            normaliser: linear_predictor.iter().map(|eta| eta.max(0.0) + (-eta.abs()).exp().ln_1p()).sum(),
        })
    }

    pub(super) fn nested(subjects: &Subjects, residuals: &[f64]) -> Self {
        let (between, within) = subjects.split(residuals);
        Self::Nested(Nested {
            subjects: subjects.clone(),
            between: Pool::new(between),
            within: within.into_iter().map(Pool::new).collect(),
        })
    }

    /// The cumulant generating function of `weights`'ε at `tilt`.
    pub fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        match self {
            Self::Exchangeable(pool) => pool.of_weighted_sum(weights, tilt),
            Self::Bernoulli(law) => dispatch!(Level::new(), simd => bernoulli_cumulants(simd, law, weights, tilt)),
            Self::Nested(law) => {
                let (between, within) = law.subjects.split(weights);
                let parts = law.within.iter().zip(within).map(|(pool, weights)| pool.of_weighted_sum(&weights, tilt));
                parts.fold(law.between.of_weighted_sum(&between, tilt), |sum, part| {
                    std::array::from_fn(|order| sum[order] + part[order])
                })
            }
        }
    }
}

#[simd]
fn bernoulli_cumulants<S: Simd>(simd: S, law: &Bernoulli, weights: &[f64], tilt: f64) -> Cumulants {
    let [mut value, mut slope, mut curvature] = [f64x8::splat(simd, 0.0); 3];
    let (one, mut product) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 1.0));
    let samples = weights.chunks(8).zip(law.linear_predictor.chunks(8)).zip(law.inverse_sds.chunks(8));
    for (block, (((weights, etas), inverse_sds), means)) in samples.zip(law.means.chunks(8)).enumerate() {
        let inverse_sd = padded(simd, inverse_sds);
        let jump = padded(simd, weights) * inverse_sd;
        let tilted = jump.mul_add(tilt, padded(simd, etas));
        let odds = math::exp(-tilted.abs());
        let likelier = (odds + 1.0).recip();
        let mean = jump * padded(simd, means);
        value += tilted.max(0.0) - mean * tilt;
        slope += jump.mul_sub(tilted.simd_gt(0.0).select(likelier, odds * likelier), mean);
        curvature = (jump * likelier * jump * likelier).mul_add(odds, curvature);
        // One logarithm serves many factors, each at most 2.
        product *= inverse_sd.simd_gt(0.0).select(odds + 1.0, one);
        if block % 512 == 511 {
            value += math::ln(std::mem::replace(&mut product, one));
        }
    }
    [(value + math::ln(product)).reduce_sum() - law.normaliser, slope.reduce_sum(), curvature.reduce_sum()]
}

/// Values to draw from, scaled to a mean square of 1.
#[derive(Debug)]
pub(crate) struct Pool {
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
    fn new(mut values: Vec<f64>) -> Self {
        let root_mean_square = (dot(&values, &values) / values.len() as f64).sqrt();
        values
            .iter_mut()
            .for_each(|value| *value = if root_mean_square > 1e-6 { *value / root_mean_square } else { 0.0 });
        Self { values, pieces: OnceLock::new() }
    }

    /// The cumulants of Σ weight · draw, for independent draws.
    fn of_weighted_sum(&self, weights: &[f64], tilt: f64) -> Cumulants {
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
