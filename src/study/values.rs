//! What a table's numbers are.

use std::ops::Range;

use serde::Serialize;

use crate::{
    data::{FeatureTable, Indexed, TableColumn},
    error::{Result, refuse},
    numeric::quantile,
};

/// Rounding can lift the sum of many percentages well over 100.
const LARGEST_PERCENT_TOTAL: f64 = 110.0;
/// Totals that agree to within this share were made to.
const ALIKE: f64 = 0.03;
/// Totals within this factor are more even than sequencing leaves them, as those of RPKM or of a part of a CPM table are.
const LEVELLED: f64 = 1.5;
/// The tenth percentile of estimated reads lies between these. Coverages lie below, and cells in a gram above.
const SMALL_ESTIMATES: Range<f64> = 0.25..1e4;
/// No table of counts has all its logarithms above this, in any base from 2.
const LARGEST_LOGARITHM: f64 = 40.0;
/// Abundances are skewed. The 99th percentile of their logarithms is under so many times the median, and values
/// that could be percentages are doubted only under that many.
const LARGEST_SKEW_OF_LOGARITHMS: f64 = 6.0;
const LEAST_SKEW_OF_PERCENTAGES: f64 = 2.0;

/// What a table's numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Values {
    /// Reads, whole or estimated
    Counts,
    /// Shares of each sample in any unit, such as percentages, CPM or TPM
    Proportions,
}

impl Values {
    /// What the totals show: fractions that sum to 100 or less, or anything that sums to a million, are shares.
    pub(crate) fn of(table: &FeatureTable, depths: &[f64]) -> Self {
        let [low, high] = usual_range(depths.iter().copied());
        let is_per_million = low > (1.0 - ALIKE) * 1e6 && high < (1.0 + ALIKE) * 1e6;
        if is_per_million || high <= LARGEST_PERCENT_TOTAL && has_fraction(table) {
            Self::Proportions
        } else {
            Self::Counts
        }
    }

    pub(crate) fn usual_pseudo_count(self) -> f64 {
        if self == Self::Counts { 0.5 } else { 1e-6 }
    }
}

fn non_zero(table: &FeatureTable) -> impl Iterator<Item = f64> {
    table.values().rows().flat_map(|row| row.values).copied()
}

pub(super) fn has_fraction(table: &FeatureTable) -> bool {
    non_zero(table).any(|value| value.fract() != 0.0)
}

/// The 10th and 90th percentiles of those of the samples' `values` that are positive.
fn usual_range(values: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    [0.1, 0.9].map(|share| quantile(values.clone().filter(|&value| value > 0.0), share))
}

/// Whether nearly all of the samples have the same of these `values`.
pub(super) fn are_alike(values: &[f64]) -> bool {
    let [low, high] = usual_range(values.iter().copied());
    high <= (1.0 + ALIKE) * low
}

/// Whether fractional values may be estimates of reads, so that the samples' `totals` are their depths.
pub(super) fn may_be_reads(table: &FeatureTable, totals: &[f64]) -> bool {
    let [low, high] = usual_range(totals.iter().copied());
    high > LEVELLED * low && SMALL_ESTIMATES.contains(&quantile(non_zero(table), 0.1))
}

/// Refuses a table that holds neither counts nor shares, unless its values are `declared`.
pub(crate) fn check_abundances(table: &FeatureTable, declared: Option<Values>) -> Result<()> {
    const REMEDY: &str =
        "give the counts or proportions that it came from, or if these are right, say so with Options::values";
    let largest =
        non_zero(table).try_fold(0.0, |largest, value| (value < LARGEST_LOGARITHM).then(|| value.max(largest)));
    let Some(largest) = largest.filter(|_| declared.is_none()) else { return Ok(()) };
    let depths = &depths(table);
    if largest == 1.0 && !has_fraction(table) {
        refuse!("the table holds only 0 and 1, so it shows presence and absence, not counts; {REMEDY}");
    }
    let could_be_percentages = Values::of(table, depths) == Values::Proportions;
    let skew = if could_be_percentages { LEAST_SKEW_OF_PERCENTAGES } else { LARGEST_SKEW_OF_LOGARITHMS };
    let is_even = || quantile(non_zero(table), 0.99) < skew * quantile(non_zero(table), 0.5);
    if largest > 1.0 && has_fraction(table) && !are_alike(depths) && is_even() {
        refuse!(
            "the table's values look like logarithms, since they are fractions of one size, up to {largest:.1}; {REMEDY}"
        );
    }
    Ok(())
}

/// Each sample's total.
pub(crate) fn depths(table: &FeatureTable) -> Indexed<TableColumn, f64> {
    let mut depths = vec![0.0; table.sample_ids().len()];
    table.values().rows().flat_map(|row| row.iter()).for_each(|(sample, value)| depths[sample] += value);
    depths.into()
}
