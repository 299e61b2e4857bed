//! Probabilities held as logarithms.

use std::{cmp::Ordering, f64::consts::LN_10, fmt};

use crate::error::Result;

/// A p-value or q-value. It is held as a logarithm, so `3.1e-2400` is not rounded to zero.
///
/// It prints with six significant digits, or as many as the format asks for.
///
/// ```
/// use phylopost::PValue;
///
/// let tiny = PValue::from_ln(-5525.0);
/// assert_eq!(format!("{tiny:.2}"), "3.3e-2400");
/// assert!(tiny < PValue::new(0.05));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct PValue {
    ln: f64,
}

impl PValue {
    /// The largest p-value.
    pub const ONE: Self = Self { ln: 0.0 };

    /// From a probability; anything over 1 becomes 1.
    pub fn new(probability: f64) -> Self {
        Self::from_ln(probability.ln())
    }

    /// From the natural logarithm of a probability; anything over 0 becomes 0.
    pub fn from_ln(ln: f64) -> Self {
        Self { ln: if ln >= 0.0 { 0.0 } else { ln } }
    }

    /// The probability itself, which is 0 below about 1e-308.
    pub fn value(self) -> f64 {
        self.ln.exp()
    }

    /// The natural logarithm.
    pub fn ln(self) -> f64 {
        self.ln
    }

    /// The logarithm to base 10.
    pub fn log10(self) -> f64 {
        self.ln / LN_10
    }

    pub(crate) fn serialize_log10<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.log10())
    }

    /// The larger of the two.
    pub(crate) fn max(self, other: Self) -> Self {
        Self { ln: self.ln.max(other.ln) }
    }

    /// Multiplied by a `factor`, but at most 1.
    fn times(self, factor: f64) -> Self {
        Self::from_ln(self.ln + factor.ln())
    }

    /// Šidák's p-value for the smallest of so many `tests`. For two-sided normal tests it holds under any correlation.
    pub(crate) fn as_least_of(self, tests: usize) -> Self {
        if self.ln < -30.0 {
            return self.times(tests as f64);
        }
        Self::new(-(tests as f64 * (-self.value()).ln_1p()).exp_m1())
    }

    /// A total order, smallest first, for sorting.
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        self.ln.total_cmp(&other.ln)
    }
}

impl fmt::Display for PValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::decimal::write_from_log10(formatter, self.log10(), formatter.precision().unwrap_or(6))
    }
}

/// ln p and ln (1 - p), each to full relative accuracy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tails {
    pub ln_upper: f64,
    pub ln_lower: f64,
}

impl Tails {
    pub fn from_upper(ln_upper: f64) -> Self {
        Self { ln_upper, ln_lower: (-ln_upper.exp()).ln_1p() }
    }

    pub fn swapped(self) -> Self {
        Self { ln_upper: self.ln_lower, ln_lower: self.ln_upper }
    }

    pub fn p_value(self) -> PValue {
        PValue::from_ln(self.ln_upper)
    }

    pub fn ln_smaller(self) -> f64 {
        self.ln_upper.min(self.ln_lower)
    }

    pub fn ln_odds(self) -> f64 {
        self.ln_upper - self.ln_lower
    }

    pub fn from_ln_odds(ln_odds: f64) -> Self {
        let ln_larger = -(-ln_odds.abs()).exp().ln_1p();
        Self { ln_upper: ln_larger + ln_odds.min(0.0), ln_lower: ln_larger - ln_odds.max(0.0) }
    }
}
