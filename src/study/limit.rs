//! Depth matching for shares that show no reads: every sample gets the detection limit of the shallower ones.

use super::depths;
use crate::{
    data::{FeatureTable, Indexed, TableColumn},
    error::Result,
    numeric::{SparseRow, SparseRows, quantile},
};

/// The limit is so many times that of the shallower samples, near which they miss many features.
const MARGIN: f64 = 3.0;
const HIGHEST_LIMIT: f64 = 0.01;
const ROUNDS: usize = 6;
/// A feature's smallest value is near its limit if it is in at least so many samples, and at most that share of them.
const FEWEST_CARRIERS: usize = 10;
const LARGEST_PREVALENCE: f64 = 0.8;
/// No feature's limit is raised further than those of this share of them.
const BELIEVED_SHARE: f64 = 0.9;
/// In a table without zeros, at least this share of the values tie at their sample's smallest if those stand for zeros.
const LEAST_SHARE_AT_A_FLOOR: f64 = 0.2;

/// Each sample's smallest value.
pub(super) fn smallest_values(table: &FeatureTable) -> Indexed<TableColumn, f64> {
    let mut smallest = Indexed::filled(f64::INFINITY, table.sample_ids().len());
    for (_, column, value) in table.entries() {
        let own = &mut smallest[TableColumn::new(column)];
        *own = value.min(*own);
    }
    smallest
}

/// Each sample's smallest value, if those have been put in place of zeros.
pub(super) fn floors(table: &FeatureTable) -> Option<Indexed<TableColumn, f64>> {
    let (samples, cells) = (table.sample_ids().len(), table.values().entry_count());
    if cells < samples * table.feature_ids().len() {
        return None;
    }
    let smallest = smallest_values(table);
    let at_floor = table.entries().filter(|&(_, column, value)| value == smallest[TableColumn::new(column)]).count();
    let ties = at_floor.saturating_sub(samples);
    (ties as f64 >= LEAST_SHARE_AT_A_FLOOR * cells as f64).then_some(smallest)
}

/// The `table` without the values that a sample whose smallest share is `shallow_limit` might have missed.
pub(super) fn censored(table: &FeatureTable, shallow_limit: f64) -> Result<FeatureTable> {
    let limit = |coarseness: f64| (MARGIN * shallow_limit * coarseness).min(HIGHEST_LIMIT);
    let limits: Vec<f64> = coarseness(table).into_iter().map(limit).collect();
    // A shallow sample's total lacks its small values too, so a limit is a share of what passes.
    let (mut values, mut totals) = (SparseRows::default(), depths(table).to_vec());
    for _ in 0..ROUNDS {
        let totals_before = std::mem::replace(&mut totals, vec![0.0; table.sample_ids().len()]);
        values = SparseRows::default();
        for (row, limit) in table.values().rows().zip(&limits) {
            values.push_row(row.iter().filter(|&(column, value)| value >= limit * totals_before[column]));
        }
        values.rows().flat_map(|row| row.iter()).for_each(|(column, value)| totals[column] += value);
    }
    FeatureTable::from_rows(table.feature_ids().to_vec(), table.sample_ids().to_vec(), values)
}

/// How many times a sample's smallest value each feature needs to be seen. In TPM one read of a short one is worth more.
pub(super) fn coarseness(table: &FeatureTable) -> Vec<f64> {
    let smallest = smallest_values(table);
    let least = |row: SparseRow<'_, f64>| {
        row.iter().map(|(column, value)| value / smallest[TableColumn::new(column)]).fold(f64::INFINITY, f64::min)
    };
    let carriers = FEWEST_CARRIERS..=(LARGEST_PREVALENCE * smallest.len() as f64) as usize;
    let near_their_limits = table.values().rows().filter(|row| carriers.contains(&row.len()));
    // Without any the quantile is NaN, which `max` passes over.
    let most = quantile(near_their_limits.map(least), BELIEVED_SHARE).max(1.0);
    table.values().rows().map(|row| least(row).min(most)).collect()
}
