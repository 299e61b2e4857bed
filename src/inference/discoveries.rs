//! POST's hits.

use super::{Adjusted, Rule};
use crate::{data::Feature, evidence::Evidence, neighbours::Place};

/// One outcome's q-values and hits.
#[derive(Debug)]
pub(crate) struct Discoveries {
    /// The features by POST's p-value, and those without one last.
    pub order: Vec<Feature>,
    pub post: Adjusted,
    /// The tests at c = 0.
    pub single: Adjusted,
    pub permuted: Adjusted,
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
        Self { order, post, single, permuted }
    }
}
