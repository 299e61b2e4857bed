//! Safeguard: the tail guard.
//!
//! A score is far from normal where the feature is rare and the outcome skewed or unbalanced, or n is tiny. So each
//! score is capped where its Beta tail would be thinner than its real one.

use std::f64::consts::TAU;

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use super::Projection;
use crate::{
    data::{ByFeature, Feature},
    numeric::{dot, simd::math},
};

/// Standardised scores up to this size are left alone.
pub(crate) const GUARD_FROM: f64 = 2.0;
/// No permutation is as unlikely as e^-30.
const UNREACHED_DEVIANCE: f64 = 60.0;

/// A deviance may pass a second model's by this share, and by at most that much. Without it, the lesser of two noisy
/// values would be too small on average.
const SLACK: f64 = 0.5;
const MOST_SLACK: f64 = 2.0;

/// A cumulant generating function's value, and its first and second derivatives.
pub(super) type Cumulants = [f64; 3];

/// How the standardised residuals ε vary under the null.
pub(super) trait Law: Sync {
    /// The cumulant generating function of `weights`'ε at `tilt`.
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants;
}

/// u_l² from the `products` f_l'ε.
pub(super) fn capped_squares(
    projection: &Projection,
    law: &dyn Law,
    products: &[f64],
    dispersion: f64,
) -> ByFeature<f64> {
    let df = projection.residual_df();
    let capped = |unit: &mut Vec<f64>, (feature, &product): (usize, &f64)| {
        let feature = Feature::new(feature);
        let (square, square_norm) = (product * product / dispersion, projection.square_norms[feature]);
        if product * product <= GUARD_FROM.powi(2) * square_norm {
            return square;
        }
        let length = square_norm.sqrt().copysign(product);
        projection.write_dense(feature, unit);
        unit.iter_mut().for_each(|entry| *entry *= length.recip());
        let is_harmless = |deviance: f64| square <= square_norm * largest_share(deviance, df);
        let Saddle { deviance, .. } = search(law, unit, product / length, product / length, 1e-9, is_harmless);
        square.min(square_norm * largest_share(deviance, df))
    };
    products.par_iter().enumerate().map_init(|| vec![0.0; projection.rows()], capped).collect::<Vec<_>>().into()
}

/// The most that evidence may count as, where a second model gives it this `deviance`.
pub(crate) fn with_slack(deviance: f64) -> f64 {
    deviance + (SLACK * deviance).min(MOST_SLACK)
}

/// Lowers each of the `squares` until its Beta tail is hardly thinner than that of the `other` model's.
pub(super) fn cap_at_other(
    squares: &mut ByFeature<f64>,
    projection: &Projection,
    other: &ByFeature<f64>,
    other_projection: &Projection,
) {
    let [df, other_df] = [projection, other_projection].map(|projection| projection.residual_df() as f64 - 1.5);
    for feature in other.positions() {
        let other_share = other[feature] / other_projection.square_norms[feature].max(f64::MIN_POSITIVE);
        let deviance = -(-other_share.min(1.0)).ln_1p() * other_df;
        let share = -(-with_slack(deviance) / df).exp_m1();
        squares[feature] = squares[feature].min(share * projection.square_norms[feature]);
    }
}

/// The normal deviate with the same tail as a standardised `score` has under the `law`, by Barndorff-Nielsen's
/// saddlepoint formula. `dense` gives the score's f.
pub(super) fn deviate(law: &dyn Law, score: f64, dense: impl FnOnce() -> Vec<f64>) -> f64 {
    if score.abs() <= GUARD_FROM {
        return score;
    }
    let mut unit = dense();
    let length = dot(&unit, &unit).sqrt().copysign(score);
    unit.iter_mut().for_each(|entry| *entry *= length.recip());
    let Saddle { deviance, tilt, curvature } = search(law, &unit, score.abs(), score.abs(), 1e-5, |_| false);
    let root = deviance.sqrt().max(GUARD_FROM);
    // Towards the largest possible score the formula fails. With this floor it gives Chernoff's bound, which is exact there.
    let scaled_tilt = (tilt * curvature.max(0.0).sqrt()).max(TAU.sqrt().recip());
    (root + (scaled_tilt / root).ln().min(0.0) / root).max(GUARD_FROM).copysign(score)
}

/// The value of u² / |f|² whose Beta tail matches a normal deviate of √`deviance`.
fn largest_share(deviance: f64, df: usize) -> f64 {
    -(-deviance.max(GUARD_FROM.powi(2)) / (df as f64 - 1.5)).exp_m1()
}

/// One feature's guard as a table, for many draws from one law. v² is convex in z, so its tangents stay below it, and
/// they are close enough together to miss about 1% of it.
pub(crate) struct Caps {
    /// For positive and negative scores: each tangent's slope in f'ε, and its value at 0.
    tangents: Vec<[[f32; 2]; 2]>,
    square_norm: f32,
    df: f32,
}

impl Caps {
    pub(super) fn new(projection: &Projection, law: &dyn Law, feature: Feature) -> Self {
        let (square_norm, df) = (projection.square_norms[feature], projection.residual_df());
        let mut unit = vec![0.0; projection.rows()];
        projection.write_dense(feature, &mut unit);
        // A standardised score is at most about √n.
        let largest = (1.2 * projection.rows() as f64).sqrt();
        let ratio = (largest / GUARD_FROM).powf(1.0 / 12.0).clamp(1.01, 1.25);
        let scores = std::iter::successors(Some(ratio.sqrt() * GUARD_FROM), |score| Some(ratio * score));
        let scores = scores.take_while(|&score| square_norm > 0.0 && score < largest);
        let mut tangents = vec![[[0.0; 2]; 2]; scores.clone().count()];
        for (side, scale) in [square_norm.sqrt().recip(), -1.0].into_iter().enumerate() {
            unit.iter_mut().for_each(|entry| *entry *= scale);
            let mut tilt = GUARD_FROM;
            for (tangents, score) in tangents.iter_mut().zip(scores.clone()) {
                let deviance;
                Saddle { deviance, tilt, .. } =
                    search(law, &unit, score, 1.1 * tilt, 3e-3, |deviance| deviance > UNREACHED_DEVIANCE);
                tangents[side] =
                    [2.0 * tilt / square_norm.sqrt(), deviance - 2.0 * tilt * score].map(|value| value as f32);
                if deviance > UNREACHED_DEVIANCE {
                    break;
                }
            }
        }
        Self { tangents, square_norm: square_norm as f32, df: df as f32 }
    }

    /// For a shader: |f|², df - 1.5 and the least deviance, then the tangents.
    pub fn table(&self) -> impl Iterator<Item = [f32; 4]> {
        let head = [self.square_norm, self.df - 1.5, GUARD_FROM.powi(2) as f32, 0.0];
        [head].into_iter().chain(self.tangents.iter().copied().map(bytemuck::cast))
    }

    /// Caps the `squares` u² that come from these `products` f'ε.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, products: f32x16<S>, squares: f32x16<S>) -> f32x16<S> {
        let least = GUARD_FROM.powi(2) as f32;
        let is_guarded = (products * products).simd_gt(least * self.square_norm);
        if !is_guarded.any_true() {
            return squares;
        }
        let (above, below) = (products.max(0.0), (-products).max(0.0));
        let mut deviance = f32x16::splat(products.simd, least);
        for [[rise, start], [fall, end]] in &self.tangents {
            deviance = deviance.max(above.mul_add(*rise, *start)).max(below.mul_add(*fall, *end));
        }
        let cap = (-math::decay(deviance * (-1.0 / (self.df - 1.5))) + 1.0) * self.square_norm;
        is_guarded.select(squares.min(cap), squares)
    }
}

/// v², the t that attains it, and C''(t).
#[derive(Clone, Copy, Default)]
struct Saddle {
    deviance: f64,
    tilt: f64,
    curvature: f64,
}

/// v² = 2 sup_t (t z - C(t)) to a relative `precision`, where C is the cumulant generating
/// function of `unit`'ε. Every t gives a lower bound, so the search ends early once a bound `is_enough`.
fn search(
    law: &dyn Law,
    unit: &[f64],
    score: f64,
    start: f64,
    precision: f64,
    is_enough: impl Fn(f64) -> bool,
) -> Saddle {
    // The supremum may lie at infinity, where the score is the largest possible.
    let (mut low, mut high) = ((-6.0_f64).exp(), 8.0_f64.exp());
    let (mut tilt, mut best) = (start.clamp(low, high), Saddle::default());
    for _ in 0..60 {
        let [value, slope, curvature] = law.cumulants(unit, tilt);
        let deviance = 2.0 * (tilt * score - value);
        best = if deviance > best.deviance { Saddle { deviance, tilt, curvature } } else { best };
        let step = (score - slope) / curvature.max(f64::MIN_POSITIVE);
        if is_enough(best.deviance)
            || step * (score - slope) < precision * best.deviance
            || high - low < precision * high
        {
            break;
        }
        (low, high) = if step > 0.0 { (tilt, high) } else { (low, tilt) };
        tilt = if (low..high).contains(&(tilt + step)) { tilt + step } else { (low.max(high / 4.0) * high).sqrt() };
    }
    best
}
