//! The features that pass the filters, in the samples that are kept.

use serde::Serialize;

use super::{Census, LogAbundances, Transform, transform::is_prevalent};
use crate::{
    data::{ByFeature, BySample, Feature},
    error::{Error, Result},
    numeric::SparseRows,
};

/// The features of a table that were tested, and why the others were not.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FeatureAccount {
    /// Features in the table.
    pub in_table: usize,
    /// Dropped because no kept sample has them.
    pub absent: usize,
    /// Dropped because depth matching left them no read.
    pub lost_in_thinning: usize,
    /// Dropped by the prevalence filter.
    pub below_prevalence: usize,
    /// In how many samples a feature must be, where the smallest group has lowered that.
    pub lowered_prevalence: Option<usize>,
    /// Dropped by the abundance filter.
    pub below_abundance: usize,
    /// Features that passed the filters. Each has a row in the results.
    pub kept: usize,
    /// Of those, the ones that the tree or distance matrix lacks, which are tested alone.
    pub not_in_tree: usize,
    /// The share of all the reads that those have.
    pub share_not_in_tree: f64,
    /// Of those kept, the ones that the covariates explain, which get no p-value.
    pub no_variation: usize,
}

/// What a feature needs to be tested.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Filters {
    pub min_prevalence: f64,
    pub min_abundance: f64,
    /// So many samples are enough, though they are a smaller share.
    pub enough_samples: Option<usize>,
}

impl Filters {
    /// Lets a feature of the `smallest` group alone pass, by edgeR's rule. That looks at no feature's association.
    pub fn following(self, smallest: usize, samples: usize) -> Self {
        let enough = smallest.min(10) + (0.7 * smallest.saturating_sub(10) as f64).ceil() as usize;
        Self { enough_samples: Some(enough).filter(|&enough| !self.is_prevalent(enough, samples)), ..self }
    }

    pub fn is_prevalent(self, present: usize, samples: usize) -> bool {
        is_prevalent(present, samples, self.min_prevalence)
            || self.enough_samples.is_some_and(|enough| present >= enough)
    }
}

/// The part of a table that is tested. Its sparse matrices have a row for each [`Feature`].
#[derive(Debug)]
pub(crate) struct Study {
    pub feature_ids: ByFeature<String>,
    pub census_rows: ByFeature<usize>,
    pub sample_ids: BySample<String>,
    /// The table's own values.
    pub values: SparseRows<f64>,
    /// Each sample's total before the feature filter.
    pub depths: Vec<f64>,
    pub abundances: LogAbundances,
    pub filters: Filters,
    pub account: FeatureAccount,
}

impl Study {
    pub fn new(census: &Census, filters: Filters, transform: Transform) -> Result<Self> {
        let (absent, depths) = (census.absent, census.depths.clone());
        let mut account = FeatureAccount { in_table: absent + census.feature_ids.len(), absent, ..Default::default() };
        account.lowered_prevalence = filters.enough_samples;
        let (mut feature_ids, mut values, mut census_rows) = (Vec::new(), SparseRows::default(), Vec::new());
        for (index, (id, row)) in census.feature_ids.iter().zip(census.values.rows()).enumerate() {
            if !filters.is_prevalent(row.len(), depths.len()) {
                account.below_prevalence += 1;
            } else if filters.min_abundance > 0.0 && mean_share(row.iter(), &depths) < filters.min_abundance {
                account.below_abundance += 1;
            } else {
                feature_ids.push(id.clone());
                values.push_row(row.iter());
                census_rows.push(index);
            }
        }
        account.kept = feature_ids.len();
        if account.kept < 2 {
            return Err(Error::Invalid(format!(
                "{} of the table's {} features pass the filters, and log ratios need at least 2; \
                 lower Options::min_prevalence (now {}) or Options::min_abundance (now {})",
                account.kept, account.in_table, filters.min_prevalence, filters.min_abundance
            )));
        }

        let (abundances, sample_ids) = (transform.apply(&values, &depths, census.kind), census.sample_ids.clone());
        let (feature_ids, census_rows) = (feature_ids.into(), census_rows.into());
        Ok(Self { feature_ids, census_rows, sample_ids, values, depths, abundances, filters, account })
    }

    pub fn feature_named(&self, id: &str) -> Option<Feature> {
        self.feature_ids.iter().position(|own| own == id).map(Feature::new)
    }

    /// The share of the samples that have the feature.
    pub fn prevalence(&self, feature: Feature) -> f64 {
        self.values.row(feature).len() as f64 / self.depths.len() as f64
    }

    /// The feature's mean share of a sample's total.
    pub fn mean_abundance(&self, feature: Feature) -> f64 {
        mean_share(self.values.row(feature).iter(), &self.depths)
    }
}

fn mean_share(entries: impl Iterator<Item = (usize, f64)>, depths: &[f64]) -> f64 {
    entries.map(|(sample, value)| value / depths[sample]).sum::<f64>() / depths.len() as f64
}
