//! One outcome's results.

use std::sync::Arc;

use super::{Answers, Clade, Layout, NamedFeature};
use crate::{
    data::{ByFeature, Feature, Taxonomy, lineage},
    evidence::{Difference, Evidence},
    inference::Discoveries,
    numeric::PValue,
    run::setup::{Analysis, Comparison},
    study::Study,
};

/// What the outcomes on one set of samples have in common.
#[derive(Debug)]
pub(crate) struct Shared {
    pub analysis: Analysis,
    pub lineages: ByFeature<Option<String>>,
    pub mean_abundances: ByFeature<f64>,
    pub layout: Arc<Layout>,
}

impl Shared {
    pub fn new(analysis: Analysis, taxonomy: Option<&Taxonomy>, layout: Arc<Layout>) -> Self {
        let ids = &analysis.study.feature_ids;
        let lineages = ids.iter().map(|id| taxonomy?.lineage(id).map(str::to_owned)).collect();
        let mean_abundances = ids.positions().map(|feature| analysis.study.mean_abundance(feature)).collect();
        Self { analysis, lineages, mean_abundances, layout }
    }
}

/// The results for one outcome. Its q-values count its own tests alone.
#[derive(Debug)]
pub struct OutcomeResults {
    pub(crate) comparison: Comparison,
    pub(crate) shared: Arc<Shared>,
    pub(crate) evidence: Evidence,
    pub(crate) discoveries: Discoveries,
    pub(crate) answers: Answers,
}

impl OutcomeResults {
    /// The outcome's column, or `column: level vs reference`.
    pub fn name(&self) -> &str {
        &self.comparison.name
    }

    /// The values of c that [`Test::p_by_c`](crate::Test::p_by_c) follows: 0, then those for the tree, then those for
    /// co-abundance.
    pub fn grid(&self) -> &[f64] {
        self.shared.layout.grid.values()
    }

    pub(crate) fn study(&self) -> &Study {
        &self.shared.analysis.study
    }

    /// The clades that differ, at a false discovery rate of [`Options::alpha`](crate::Options::alpha). The smallest
    /// p-value comes first.
    pub fn clades(&self) -> impl ExactSizeIterator<Item = Clade> {
        self.answers.clades.iter().cloned()
    }

    /// The features that differ by their own tests, at the same rate and in the same order.
    pub fn named_features(&self) -> impl ExactSizeIterator<Item = NamedFeature> {
        let Answers { differences, features, .. } = &self.answers;
        let found = features.hits().iter().filter_map(|&hit| Some((hit, differences[hit]?, features.q_value(hit)?)));
        let mut found: Vec<(Feature, (Difference, u16), PValue)> = found.collect();
        found.sort_by(|(_, (left, _), _), (_, (right, _), _)| left.p_value.total_cmp(&right.p_value));
        found.into_iter().map(|(feature, (difference, part), q_value)| NamedFeature {
            feature_id: self.study().feature_ids[feature].clone(),
            taxon: self.shared.lineages[feature].as_deref().and_then(lineage::lowest_name),
            lineage: self.shared.lineages[feature].clone(),
            group: self.group(part).map(str::to_owned),
            difference,
            q_value,
        })
    }

    /// The level that one of the outcome's null models is for, where it has several.
    pub(super) fn group(&self, part: u16) -> Option<&str> {
        self.comparison.outcome.parts().get(usize::from(part)).map(String::as_str)
    }
}
