//! A clade that differs with the outcome.

use serde::Serialize;

use crate::{evidence::Difference, inference::Direction, numeric::PValue};

/// One feature, or all the features under a node of the tree, whose pooled reads differ with the outcome. An outcome's
/// clades do not overlap.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Clade {
    /// As in [`Test::clade`](crate::Test::clade): from 1, in the order of the p-values.
    pub number: usize,
    /// The lowest taxon that has most of its reads.
    pub taxon: Option<String>,
    /// How many features it has, those that fail the filters included.
    pub features: usize,
    /// Which way it differs.
    pub direction: Direction,
    /// In a test of several groups, the level that differs most from the others, which the effect describes.
    pub group: Option<String>,
    /// Its test, with the effect and its interval.
    #[serde(flatten)]
    pub difference: Difference,
    /// The false discovery rate of the list of clades at which it is a discovery.
    #[serde(rename = "log10_q", serialize_with = "PValue::serialize_log10")]
    pub q_value: PValue,
    /// The p-value for its abundance alone, unless that cannot be tested.
    #[serde(skip)]
    pub abundance_p_value: Option<PValue>,
    /// The same for its presence.
    #[serde(skip)]
    pub presence_p_value: Option<PValue>,
    /// The share of the samples that have any of it.
    pub prevalence: f64,
    /// The member with the strongest evidence of its own, in the clade's direction.
    pub lead_id: String,
    /// The lowest name in the lead's lineage.
    pub lead_taxon: Option<String>,
    /// The ids of all its features, the most abundant first.
    #[serde(skip)]
    pub members: Vec<String>,
}

/// A feature that differs with the outcome by its own test.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NamedFeature {
    /// As in the table.
    pub feature_id: String,
    /// The lowest name in its lineage.
    pub taxon: Option<String>,
    /// That lineage in full.
    pub lineage: Option<String>,
    /// As in [`Clade::group`].
    pub group: Option<String>,
    /// Its test, with the effect and its interval.
    #[serde(flatten)]
    pub difference: Difference,
    /// The false discovery rate of the list of features at which it is a discovery.
    #[serde(rename = "log10_q", serialize_with = "PValue::serialize_log10")]
    pub q_value: PValue,
}
