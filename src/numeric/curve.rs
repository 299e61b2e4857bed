//! A test's tail as a short polynomial, for use on millions of statistics.
//!
//! ln(-ln p) is nearly a straight line in x = ln((q - λ_min) / (λ_max - q)), in both tails.

use std::f64::consts::PI;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::{Spectrum, simd::math};

const TERMS: usize = 24;
/// The polynomial reaches at least from 1 - p = e^-7 to p = e^-25, and a straight line goes on from there.
const LN_TAILS_COVERED: [f64; 2] = [-7.0, -25.0];

/// With `T` a number, one test's curve, and with an array, one in each lane.
#[derive(Clone, Default)]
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

impl Curve {
    pub fn new(spectrum: &Spectrum) -> Self {
        let [smallest, mean, largest] = spectrum.range();
        let tails_at = |x: f64| spectrum.tail(smallest + (largest - smallest) / (1.0 + (-x).exp())).tails;
        let centre = ((mean - smallest) / (largest - mean)).ln();
        let centre = if centre.is_finite() { centre } else { 0.0 };
        let [low, high] = [(-1.0, LN_TAILS_COVERED[0]), (1.0, LN_TAILS_COVERED[1])].map(|(side, ln_tail)| {
            let mut reach = 2.0 * spectrum.relative_sd().clamp(1e-3, 1.0);
            while reach < 12.0 && tails_at(centre + side * reach).ln_smaller() > ln_tail {
                reach *= 1.4;
            }
            centre + side * reach.min(12.0)
        });

        let angle = |node: usize| PI * (node as f64 + 0.5) / TERMS as f64;
        let values: [f64; TERMS] = std::array::from_fn(|node| {
            (-tails_at(low.midpoint(high) + 0.5 * (high - low) * angle(node).cos()).ln_upper).max(1e-300).ln()
        });
        let coefficients = std::array::from_fn(|order| {
            let sum: f64 =
                values.iter().enumerate().map(|(node, value)| value * (order as f64 * angle(node)).cos()).sum();
            sum * if order == 0 { 1.0 } else { 2.0 } / TERMS as f64
        });
        Self { smallest, largest, middle: low.midpoint(high), scale: 2.0 / (high - low), coefficients }
    }
}

impl Curves {
    pub fn new(curves: [&Curve; 8]) -> Self {
        Self {
            smallest: curves.map(|curve| curve.smallest),
            largest: curves.map(|curve| curve.largest),
            middle: curves.map(|curve| curve.middle),
            scale: curves.map(|curve| curve.scale),
            coefficients: std::array::from_fn(|order| curves.map(|curve| curve.coefficients[order])),
        }
    }

    /// For the lower and the upper half of sixteen lanes.
    pub fn pair<'a>(curve: impl Fn(usize) -> &'a Curve) -> [Self; 2] {
        [0, 8].map(|first| Self::new(std::array::from_fn(|lane| curve(first + lane))))
    }

    /// For a shader: the fields in their order.
    pub fn table(&self) -> impl Iterator<Item = [f64; 8]> {
        [self.smallest, self.largest, self.middle, self.scale].into_iter().chain(self.coefficients)
    }

    /// [`Self::ln_p`] for a caller that has no vectors.
    pub fn ln_p_of(&self, statistics: [f64; 8]) -> [f64; 8] {
        dispatch!(Level::new(), simd => self.ln_p(f64x8::load_array(simd, statistics)).to_array())
    }

    /// Each lane's ln p.
    #[inline(always)]
    pub fn ln_p<S: Simd>(&self, statistics: f64x8<S>) -> f64x8<S> {
        let simd = statistics.simd;
        let odds = (statistics - f64x8::load_array(simd, self.smallest)).max(1e-30)
            / (f64x8::load_array(simd, self.largest) - statistics).max(1e-30);
        let position = (math::ln(odds) - f64x8::load_array(simd, self.middle)) * f64x8::load_array(simd, self.scale);
        let within = position.max(-1.0).min(1.0);

        let (mut next, mut after) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for coefficients in self.coefficients[1..].iter().rev() {
            (next, after) = ((within + within).mul_add(next, f64x8::load_array(simd, *coefficients) - after), next);
        }
        let value = within.mul_add(next, f64x8::load_array(simd, self.coefficients[0]) - after);
        let value = (position - within).mul_add(f64x8::load_array(simd, self.coefficients[1]), value);
        -math::exp(value)
    }

    /// Each lane's term of the Cauchy combination, cot(π p), where p counts as no more than `largest_p`.
    #[inline(always)]
    pub fn cotangents<S: Simd>(&self, statistics: f64x8<S>, largest_p: f64) -> f64x8<S> {
        // p stays above e^-80, so that the sum fits a float32.
        let (sin, cos) = math::sin_cos(math::exp(self.ln_p(statistics).max(-80.0)).min(largest_p) * PI);
        cos / sin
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
                    let cotangent =
                        dispatch!(Level::new(), simd => curves.cotangents(f64x8::splat(simd, statistic), 0.99)[0]);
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
