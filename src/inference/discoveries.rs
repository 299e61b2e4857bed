//! All that one outcome's evidence lets a user claim.

use super::{Adjusted, Rule, grouping::Grouping};
use crate::{data::Feature, evidence::Evidence, neighbours::Place};

/// One outcome's q-values, hits and clades.
#[derive(Debug)]
pub(crate) struct Discoveries {
    /// The features by POST's p-value, and those without one last.
    pub order: Vec<Feature>,
    pub post: Adjusted,
    /// The tests at c = 0.
    pub single: Adjusted,
    pub permuted: Adjusted,
    pub grouping: Grouping,
}

impl Discoveries {
    pub fn new(evidence: &Evidence, rule: Rule) -> Self {
        let (mut order, untested): (Vec<Feature>, Vec<Feature>) =
            evidence.features.positions().partition(|&feature| evidence.is_tested(feature));
        let ln_p = |feature: Feature| evidence.features[feature].combined.ln_upper;
        order.sort_by(|&left, &right| ln_p(left).total_cmp(&ln_p(right)));
        order.extend(untested);

        let post = rule.apply(&evidence.combined_p_values());
        let single = rule.apply(&evidence.p_values(|feature| evidence.tails(feature, Place::ALONE)));
        let permuted = rule.apply(&evidence.permutation_p_values());
        let hits: Vec<Feature> = order.iter().copied().filter(|&feature| post.is_hit(feature)).collect();
        let grouping = Grouping::new(hits.iter().map(|&hit| (hit, &evidence.features[hit].drivers)));
        Self { order, post, single, permuted, grouping }
    }
}
