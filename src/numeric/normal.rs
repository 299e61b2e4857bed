//! Normal deviates and their p-values.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::erf::{erfc, erfc_inv};

use super::PValue;

/// Past this the tail is taken from its asymptotic series, since `erfc` soon underflows.
const FAR: f64 = 30.0;

/// The chance of a standard normal at least this far from zero, on either side.
pub(crate) fn two_sided(deviate: f64) -> PValue {
    let size = deviate.abs();
    if size < FAR {
        return PValue::new(erfc(size / SQRT_2));
    }
    PValue::from_ln(-0.5 * size * size - (size * (0.5 * PI).sqrt()).ln() - size.powi(-2))
}

/// The positive deviate that has this two-sided p-value, or about 37 for any that is smaller than 1e-300.
pub(crate) fn deviate_of(p_value: PValue) -> f64 {
    SQRT_2 * erfc_inv(p_value.value().max(1e-300))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_forms_of_the_tail_meet_and_the_inverse_undoes_them() {
        assert!((two_sided(FAR).ln() - two_sided(FAR - 1e-9).ln()).abs() < 1e-5);
        assert!((deviate_of(PValue::new(0.05)) - 1.959_964).abs() < 1e-6);
        assert!((deviate_of(two_sided(-12.0)) - 12.0).abs() < 1e-6);
    }
}
