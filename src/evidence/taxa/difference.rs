//! How a feature or clade differs with the outcome.

use serde::Serialize;

use crate::numeric::PValue;

/// What is tested about a feature or clade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trait {
    /// Its abundance in the samples that have it.
    Abundance,
    /// The share of the samples that have it.
    Presence,
    /// The two together, in one direction. Their product is its mean abundance.
    Both,
}

impl Trait {
    pub(crate) const ALL: [Self; 3] = [Self::Abundance, Self::Presence, Self::Both];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Abundance => "abundance",
            Self::Presence => "presence",
            Self::Both => "both",
        }
    }
}

/// A feature's or clade's own test, with the size of the difference.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// For a difference in any trait. It is below 0.05 exactly when the interval leaves out zero.
    #[serde(rename = "log10_p", serialize_with = "PValue::serialize_log10")]
    pub p_value: PValue,
    /// The trait with the strongest evidence, which the effect describes.
    pub differs_in: Trait,
    /// The log₂ fold change for a unit of the outcome, or from control to case, less that of the typical feature.
    pub effect: f64,
    /// The lower end of its 95% interval.
    pub effect_low: f64,
    /// The upper end.
    pub effect_high: f64,
}
