//! One outcome's results.

use std::sync::Arc;

use super::Layout;
use crate::{
    data::{ByFeature, Feature, Taxonomy},
    evidence::Evidence,
    inference::Discoveries,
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
    pub(crate) comparison: Arc<Comparison>,
    pub(crate) shared: Arc<Shared>,
    pub(crate) evidence: Evidence,
    pub(crate) discoveries: Discoveries,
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

    /// The hits, the smallest p-value first.
    pub(crate) fn hit_features(&self) -> Vec<Feature> {
        self.discoveries.order.iter().copied().filter(|&feature| self.discoveries.post.is_hit(feature)).collect()
    }

    pub(crate) fn is_hit_by_itself(&self, feature: Feature) -> bool {
        self.discoveries.post.is_hit(feature)
            && (self.evidence.features[feature].own_share >= 0.5 || self.discoveries.single.is_hit(feature))
    }
}
