//! The table as it is tested: the kept samples, the features that pass the filter, and their log abundances.

mod depth;
mod inputs;
mod transform;

pub(crate) use inputs::Inputs;
use serde::Serialize;
pub(crate) use transform::LogAbundances;

use crate::{
    Error, FeatureTable, Result,
    data::SparseRows,
    options::{Options, Values},
    stats::median,
};

/// The features of a table that were tested, and why the others were not.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FeatureAccount {
    /// Features in the table.
    pub in_table: usize,
    /// Dropped because no kept sample has them.
    pub absent: usize,
    /// Dropped by the prevalence filter.
    pub below_prevalence: usize,
    /// Dropped by the abundance filter.
    pub below_abundance: usize,
    /// Features that passed the filters. Each has a row in the results.
    pub kept: usize,
    /// Of those, the ones that the tree or distance matrix lacks, which are tested alone.
    pub not_in_tree: usize,
    /// Of those kept, the ones that the covariates explain, which get no p-value.
    pub no_variation: usize,
}

/// Features are numbered from 0 in the table's order, and samples likewise.
#[derive(Debug)]
pub(crate) struct Study {
    pub feature_ids: Vec<String>,
    pub sample_ids: Vec<String>,
    /// The table's own values.
    pub values: SparseRows<f64>,
    /// Each sample's total before the feature filter.
    pub depths: Vec<f64>,
    pub abundances: LogAbundances,
    pub account: FeatureAccount,
}

impl Study {
    /// `samples` are ascending columns of `table`, and `depths` the totals of all its columns.
    pub fn new(
        table: &FeatureTable,
        depths: &[f64],
        samples: &[usize],
        kind: Values,
        options: &Options,
    ) -> Result<Self> {
        let mut position = vec![None; depths.len()];
        samples.iter().enumerate().for_each(|(kept, &column)| position[column] = Some(kept));
        let depths: Vec<f64> = samples.iter().map(|&column| depths[column]).collect();

        let mut account = FeatureAccount { in_table: table.feature_ids().len(), ..FeatureAccount::default() };
        let (mut feature_ids, mut values) = (Vec::new(), SparseRows::default());
        for (id, row) in table.feature_ids().iter().zip(table.values().rows()) {
            let entries = row.iter().filter_map(|(column, value)| Some((position[column]?, value)));
            let present = entries.clone().count();
            if present == 0 {
                account.absent += 1;
            } else if !is_prevalent(present, samples.len(), options.min_prevalence) {
                account.below_prevalence += 1;
            } else if options.min_abundance > 0.0 && mean_share(entries.clone(), &depths) < options.min_abundance {
                account.below_abundance += 1;
            } else {
                feature_ids.push(id.clone());
                values.push_row(entries);
            }
        }
        account.kept = feature_ids.len();
        if account.kept < 2 {
            return Err(Error::Invalid(format!(
                "{} of the table's {} features pass the filters, and log ratios need at least 2; \
                 lower --min-prevalence (now {}) or --min-abundance (now {})",
                account.kept, account.in_table, options.min_prevalence, options.min_abundance
            )));
        }

        let pseudo_counts = pseudo_counts(&depths, kind, options);
        let transform = if options.as_published { LogAbundances::published } else { LogAbundances::balanced };
        let abundances = transform(&values, &pseudo_counts);
        let sample_ids = samples.iter().map(|&column| table.sample_ids()[column].clone()).collect();
        Ok(Self { feature_ids, sample_ids, values, depths, abundances, account })
    }

    /// The share of the samples that have the feature.
    pub fn prevalence(&self, feature: usize) -> f64 {
        self.values.row(feature).len() as f64 / self.depths.len() as f64
    }

    /// The feature's mean share of a sample's total.
    pub fn mean_abundance(&self, feature: usize) -> f64 {
        mean_share(self.values.row(feature).iter(), &self.depths)
    }
}

/// Each sample's total.
pub(crate) fn depths(table: &FeatureTable) -> Vec<f64> {
    let mut depths = vec![0.0; table.sample_ids().len()];
    table.values().rows().flat_map(|row| row.iter()).for_each(|(sample, value)| depths[sample] += value);
    depths
}

/// Fractions that sum to at most 100 a sample are proportions or percentages; other fractions are estimated counts.
pub(crate) fn kind_of_values(table: &FeatureTable, depths: &[f64]) -> Values {
    let has_fraction = || table.values().rows().flat_map(|row| row.values).any(|value| value.fract() != 0.0);
    if depths.iter().all(|&depth| depth <= 100.5) && has_fraction() { Values::Proportions } else { Values::Counts }
}

/// What is added to each sample's values, in the table's own unit.
fn pseudo_counts(depths: &[f64], kind: Values, options: &Options) -> Vec<f64> {
    let count = options.pseudo_count_for(kind);
    let share = match kind {
        Values::Proportions => count,
        Values::Counts => {
            if options.as_published {
                return vec![count; depths.len()];
            }
            count / median(depths.iter().copied())
        }
    };
    depths.iter().map(|depth| share * depth).collect()
}

fn is_prevalent(present: usize, samples: usize, threshold: f64) -> bool {
    present as f64 >= threshold * samples as f64 - 1e-9
}

fn mean_share(entries: impl Iterator<Item = (usize, f64)>, depths: &[f64]) -> f64 {
    entries.map(|(sample, value)| value / depths[sample]).sum::<f64>() / depths.len() as f64
}
