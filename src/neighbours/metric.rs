//! The local distances between samples.

use serde::Serialize;

/// The distance between two samples within a neighbourhood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Euclidean on log ratios, as in the paper
    #[default]
    Aitchison,
    /// Bray-Curtis on proportions
    BrayCurtis,
    /// Weighted UniFrac on proportions, not normalised
    WeightedUnifrac,
}

impl Metric {
    /// In a whole matrix, a lighter feature is not in the neighbourhood. Bray-Curtis is a ratio, so without a limit the
    /// distance between two samples that lack the near features would be set by the remotest ones.
    pub(crate) fn least_weight(self) -> f64 {
        if self == Self::Aitchison { 1e-12 } else { 1e-6 }
    }
}
