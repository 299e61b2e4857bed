//! A test's tail as a short polynomial, for use on millions of statistics.
//!
//! ln(-ln p) is nearly a straight line in x = ln((q - λ_min) / (λ_max - q)), in both tails.

use std::{array::from_fn, f64::consts::PI, sync::LazyLock};

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Spectrum, Tail, Tails, dot,
    simd::{math, padded},
};

pub(crate) const TERMS: usize = 24;
/// So many vectors of statistics are read off together, since each step for one waits for the step before.
pub(crate) const ABREAST: usize = 4;
/// The polynomial reaches at least from 1 - p = e^-7 to p = e^-25, and a straight line goes on from there.
const LN_TAILS_COVERED: [f64; 2] = [-7.0, -25.0];

/// With `T` a number, one test's curve, and with an array, one in each lane.
#[derive(Clone, Debug, Default)]
pub(crate) struct Polynomial<T> {
    smallest: T,
    largest: T,
    /// x at the middle of the polynomial's range, and one over half its width.
    middle: T,
    scale: T,
    /// Of Chebyshev's polynomials.
    coefficients: [T; TERMS],
}

pub(crate) type Curve = Polynomial<f64>;
pub(crate) type Curves = Polynomial<[f64; 8]>;

/// cos(order · θ) at each node's angle θ.
static COSINES: LazyLock<[[f64; TERMS]; TERMS]> =
    LazyLock::new(|| from_fn(|order| from_fn(|node| (order as f64 * PI * (node as f64 + 0.5) / TERMS as f64).cos())));

impl Curve {
    /// For permutations, which reach far into the upper tail.
    pub fn new(spectrum: &Spectrum) -> Self {
        Self::covering(spectrum, LN_TAILS_COVERED).0
    }

    /// The curve that reaches at least these logarithms of the lower and the upper tail. With it come the statistics
    /// that it was fitted at, descending, and their tails.
    pub fn covering(spectrum: &Spectrum, [ln_lower, ln_upper]: [f64; 2]) -> (Self, [(f64, Tail); TERMS]) {
        let [smallest, mean, largest] = spectrum.range();
        let tail_at = |x: f64| {
            let statistic = smallest + (largest - smallest) / (1.0 + (-x).exp());
            (statistic, spectrum.tail(statistic))
        };
        let centre = ((mean - smallest) / (largest - mean)).ln();
        let centre = if centre.is_finite() { centre } else { 0.0 };
        let [low, high] = [(-1.0, ln_lower), (1.0, ln_upper)].map(|(side, ln_tail)| {
            let mut reach = 2.0 * spectrum.relative_sd().clamp(1e-3, 1.0);
            while reach < 12.0 && tail_at(centre + side * reach).1.tails.ln_smaller() > ln_tail {
                reach *= 1.4;
            }
            centre + side * reach.min(12.0)
        });

        let nodes = COSINES[1].map(|cosine| tail_at(low.midpoint(high) + 0.5 * (high - low) * cosine));
        let values = nodes.map(|(_, tail)| (-tail.tails.ln_upper).max(1e-300).ln());
        let mut coefficients = COSINES.map(|cosines| dot(&cosines, &values) * 2.0 / TERMS as f64);
        coefficients[0] /= 2.0;
        (Self { smallest, largest, middle: low.midpoint(high), scale: 2.0 / (high - low), coefficients }, nodes)
    }

    /// About the largest error in ln(-ln p), between the nodes.
    pub fn doubt(&self) -> f64 {
        self.coefficients[TERMS - 3..].iter().map(|coefficient| coefficient.abs()).sum()
    }

    /// The tails at each of the `statistics`.
    pub fn tails(&self, statistics: &[f64]) -> Vec<Tails> {
        dispatch!(Level::new(), simd => read_tails(simd, &Curves::new([self; 8]), statistics))
    }
}

#[simd]
fn read_tails<S: Simd>(simd: S, curves: &Curves, statistics: &[f64]) -> Vec<Tails> {
    let mut tails = Vec::with_capacity(statistics.len().next_multiple_of(8 * ABREAST));
    for statistics in statistics.chunks(8 * ABREAST) {
        let mut vectors = [f64x8::splat(simd, 0.0); ABREAST];
        for (vector, statistics) in vectors.iter_mut().zip(statistics.chunks(8)) {
            *vector = padded(simd, statistics);
        }
        for ln_upper in curves.ln_p(vectors) {
            let ln_lower = math::ln((-math::exp(ln_upper) + 1.0).max(f64::EPSILON));
            let pairs = ln_upper.to_array().into_iter().zip(ln_lower.to_array());
            tails.extend(pairs.map(|(ln_upper, ln_lower)| Tails { ln_upper, ln_lower }));
        }
    }
    tails.truncate(statistics.len());
    tails
}

impl Curves {
    pub fn new(curves: [&Curve; 8]) -> Self {
        Self {
            smallest: curves.map(|curve| curve.smallest),
            largest: curves.map(|curve| curve.largest),
            middle: curves.map(|curve| curve.middle),
            scale: curves.map(|curve| curve.scale),
            coefficients: from_fn(|order| curves.map(|curve| curve.coefficients[order])),
        }
    }

    /// For the lower and the upper half of sixteen lanes.
    pub fn pair<'a>(curve: impl Fn(usize) -> &'a Curve) -> [Self; 2] {
        [0, 8].map(|first| Self::new(from_fn(|lane| curve(first + lane))))
    }

    /// For a shader: the fields in their order.
    pub fn table(&self) -> impl Iterator<Item = [f64; 8]> {
        [self.smallest, self.largest, self.middle, self.scale].into_iter().chain(self.coefficients)
    }

    /// Each lane's ln p, for several vectors of `statistics`.
    #[inline(always)]
    fn ln_p<S: Simd>(&self, statistics: [f64x8<S>; ABREAST]) -> [f64x8<S>; ABREAST] {
        let simd = statistics[0].simd;
        let (mut within, mut beyond) = (statistics, statistics);
        for index in 0..ABREAST {
            let odds = (statistics[index] - f64x8::load_array(simd, self.smallest)).max(1e-30)
                / (f64x8::load_array(simd, self.largest) - statistics[index]).max(1e-30);
            let position =
                (math::ln(odds) - f64x8::load_array(simd, self.middle)) * f64x8::load_array(simd, self.scale);
            within[index] = position.max(-1.0).min(1.0);
            beyond[index] = position - within[index];
        }

        let [mut next, mut after] = [[f64x8::splat(simd, 0.0); ABREAST]; 2];
        for coefficients in self.coefficients[1..].iter().rev() {
            for index in 0..ABREAST {
                let rest = f64x8::load_array(simd, *coefficients) - after[index];
                (next[index], after[index]) = ((within[index] + within[index]).mul_add(next[index], rest), next[index]);
            }
        }
        for index in 0..ABREAST {
            let value =
                within[index].mul_add(next[index], f64x8::load_array(simd, self.coefficients[0]) - after[index]);
            next[index] = -math::exp(beyond[index].mul_add(f64x8::load_array(simd, self.coefficients[1]), value));
        }
        next
    }

    /// Each lane's term of the Cauchy combination, cot(π p), where p counts as no more than `largest_p`.
    #[inline(always)]
    pub fn cotangents<S: Simd>(&self, statistics: [f64x8<S>; ABREAST], largest_p: f64) -> [f64x8<S>; ABREAST] {
        let mut values = self.ln_p(statistics);
        for value in &mut values {
            // p stays above e^-80, so that the sum fits a float32.
            *value = math::exp(value.max(-80.0)).min(largest_p) * PI;
        }
        for value in &mut values {
            let (sin, cos) = math::sin_cos(*value);
            *value = cos / sin;
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_tail_wherever_a_permutation_can_reach() {
        let decaying = (0..40).map(|index| 0.8_f64.powi(index)).collect();
        for (values, df) in [(vec![1.0], 5), (vec![1.0], 5000), (decaying, 60), (vec![1.0; 300], 2000)] {
            let spectrum = Spectrum::complete(values, df);
            let curves = Curves::new([&Curve::new(&spectrum); 8]);
            for step in -800..200 {
                let statistic = spectrum.range()[1] * (f64::from(step) / 50.0).exp();
                let tails = spectrum.tail(statistic).tails;
                if tails.ln_upper > -16.0 && tails.ln_lower > -4.5 {
                    let cotangent = dispatch!(Level::new(), simd => curves.cotangents([f64x8::splat(simd, statistic); _], 0.99)[0][0]);
                    let error = (1_f64.atan2(cotangent) / PI).ln() - tails.ln_upper;
                    assert!(
                        error.abs() < 2e-3 * tails.ln_upper.abs().max(1.0),
                        "df {df}, ln p {}: {error}",
                        tails.ln_upper
                    );
                }
            }
        }
    }
}
