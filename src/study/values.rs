//! What a table's numbers are.

use serde::Serialize;

use crate::data::{FeatureTable, Indexed, TableColumn};

/// What a table's numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Values {
    /// Reads, whole or estimated
    Counts,
    /// Shares of each sample, or percentages
    Proportions,
}

impl Values {
    /// Fractions that sum to at most 100 a sample are proportions or percentages; other fractions are estimated counts.
    pub(crate) fn of(table: &FeatureTable, depths: &[f64]) -> Self {
        let has_fraction = || table.values().rows().flat_map(|row| row.values).any(|value| value.fract() != 0.0);
        if depths.iter().all(|&depth| depth <= 100.5) && has_fraction() { Self::Proportions } else { Self::Counts }
    }

    pub(crate) fn usual_pseudo_count(self) -> f64 {
        if self == Self::Counts { 0.5 } else { 1e-6 }
    }
}

/// Each sample's total.
pub(crate) fn depths(table: &FeatureTable) -> Indexed<TableColumn, f64> {
    let mut depths = vec![0.0; table.sample_ids().len()];
    table.values().rows().flat_map(|row| row.iter()).for_each(|(sample, value)| depths[sample] += value);
    depths.into()
}
