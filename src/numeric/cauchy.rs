//! The Cauchy combination of dependent p-values.

use std::f64::consts::PI;

use super::Tails;

/// Safeguard: no p-value counts as more than this, or one of 0.9999 would cancel five of 0.001.
pub(crate) const LARGEST_COMBINED_P: f64 = 0.99;

/// arccot(T) / π, where T is the mean of cot(π p). With `capped`, see [`LARGEST_COMBINED_P`].
pub(crate) fn cauchy_combination(parts: impl ExactSizeIterator<Item = Tails> + Clone, capped: bool) -> Tails {
    let count = parts.len() as f64;
    let cap = Tails { ln_upper: LARGEST_COMBINED_P.ln(), ln_lower: (1.0 - LARGEST_COMBINED_P).ln() };
    let parts = parts.map(|part| if capped && part.ln_lower < cap.ln_lower { cap } else { part });

    // T is held as `mean` · e^`ln_scale`, since a term may overflow.
    let ln_scale = parts.clone().map(|part| -part.ln_smaller() - 300.0).fold(0.0, f64::max);
    let term = |part: Tails| {
        let size = match part.ln_smaller() {
            ln_tail if ln_tail < -20.0 => (-ln_tail - ln_scale).exp() / PI,
            ln_tail => (-ln_scale).exp() / (PI * ln_tail.exp()).tan(),
        };
        size.copysign(-part.ln_odds())
    };
    let mean = parts.map(term).sum::<f64>() / count;
    let ln_smaller = if ln_scale > 0.0 && mean != 0.0 {
        -(PI * mean.abs()).ln() - ln_scale
    } else {
        (1_f64.atan2(mean.abs()) / PI).ln()
    };
    let combined = Tails::from_upper(ln_smaller);
    if mean >= 0.0 { combined } else { combined.swapped() }
}

/// How far ln p of a combination moves, as a share of max(1, |ln p|), for each unit of `part`'s log odds, where
/// `part` has this `share` of the weight and `other` the rest. It exceeds 1 where the two nearly cancel.
pub(crate) fn influence(part: Tails, share: f64, other: Tails, capped: bool) -> f64 {
    let largest = if capped { LARGEST_COMBINED_P } else { 1.0 - 1e-12 };
    let [p, other_p] = [part, other].map(|tails| tails.ln_upper.exp().clamp(1e-12, largest));
    if p == 1e-12 || part.ln_lower < (1.0 - largest).ln() - 0.1 {
        return 0.0;
    }
    let cotangent = (PI * p).tan().recip();
    let mean = share * cotangent + (1.0 - share) / (PI * other_p).tan();
    let combined = 1_f64.atan2(mean) / PI;
    share * (1.0 + cotangent * cotangent) * p * (1.0 - p)
        / (combined * (1.0 + mean * mean) * combined.ln().abs().max(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combine(p_values: &[f64], capped: bool) -> f64 {
        cauchy_combination(p_values.iter().map(|p| Tails::from_upper(p.ln())), capped).ln_upper.exp()
    }

    #[test]
    fn equal_parts_combine_to_themselves_at_both_extremes() {
        for ln_tail in [-0.7, -5.0, -27.0, -4000.0] {
            for part in [Tails::from_upper(ln_tail), Tails::from_upper(ln_tail).swapped()] {
                let combined = cauchy_combination([part; 6].into_iter(), false);
                assert!((combined.ln_odds() - part.ln_odds()).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn the_cap_keeps_one_large_p_value_from_cancelling_five_small_ones() {
        let p_values = [0.9999, 0.001, 0.001, 0.001, 0.001, 0.001];
        assert!(combine(&p_values, false) > 0.99);
        assert!(combine(&p_values, true) < 0.0013);
    }
}
