//! Safeguard: the tail guard.
//!
//! A score is far from normal where the feature is rare and the outcome skewed or unbalanced, or n is tiny. So each
//! score is capped where its Beta tail would be thinner than its real one.

use rayon::prelude::*;

use super::{Law, Projection};

/// Standardised scores up to this size are left alone.
pub(super) const GUARD_FROM: f64 = 2.0;

/// u_l² from the `products` f_l'ε.
pub(super) fn capped_squares(projection: &Projection, law: &Law, products: &[f64], dispersion: f64) -> Vec<f64> {
    let df = projection.residual_df();
    let capped = |unit: &mut Vec<f64>, (feature, &product): (usize, &f64)| {
        let (square, square_norm) = (product * product / dispersion, projection.square_norms[feature]);
        if product * product <= GUARD_FROM.powi(2) * square_norm {
            return square;
        }
        let length = square_norm.sqrt().copysign(product);
        projection.write_dense(feature, unit);
        unit.iter_mut().for_each(|entry| *entry /= length);
        let is_harmless = |deviance: f64| square <= square_norm * largest_share(deviance, df);
        square.min(square_norm * largest_share(deviance(law, unit, product / length, is_harmless), df))
    };
    products.par_iter().enumerate().map_init(|| vec![0.0; projection.rows()], capped).collect()
}

/// The value of u² / |f|² whose Beta tail matches a normal deviate of √`deviance`.
pub(super) fn largest_share(deviance: f64, df: usize) -> f64 {
    -(-deviance.max(GUARD_FROM.powi(2)) / (df as f64 - 1.5)).exp_m1()
}

/// v² = 2 sup_t (t z - C(t)), where C is the cumulant generating function of `unit`'ε. Every t gives a lower bound,
/// so the search ends early once a bound `is_enough`.
fn deviance(law: &Law, unit: &[f64], score: f64, is_enough: impl Fn(f64) -> bool) -> f64 {
    // The supremum may lie at infinity, where the score is the largest possible.
    let (mut low, mut high) = ((-6.0_f64).exp(), 8.0_f64.exp());
    let (mut tilt, mut best) = (score.min(high), 0.0_f64);
    for _ in 0..60 {
        let [value, slope, curvature] = law.cumulants(unit, tilt);
        best = best.max(2.0 * (tilt * score - value));
        let step = (score - slope) / curvature.max(f64::MIN_POSITIVE);
        if is_enough(best) || step * (score - slope) < 1e-9 * best || high - low < 1e-9 * high {
            break;
        }
        (low, high) = if step > 0.0 { (tilt, high) } else { (low, tilt) };
        tilt = if (low..high).contains(&(tilt + step)) { tilt + step } else { (low.max(high / 4.0) * high).sqrt() };
    }
    best
}
