//! The rule by which p-values become hits.

use crate::{
    data::{ByFeature, Feature},
    numeric::{Adjustment, PValue},
};

/// An adjustment for many tests, and the level that a hit's q-value is below.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub adjustment: Adjustment,
    pub alpha: f64,
}

/// One family of tests after the adjustment.
#[derive(Debug)]
pub(crate) struct Adjusted {
    q_values: ByFeature<Option<PValue>>,
    /// Ascending.
    hits: Vec<Feature>,
}

impl Rule {
    /// A feature without a p-value does not count as a test.
    pub fn apply(self, p_values: &[Option<PValue>]) -> Adjusted {
        let tested: Vec<PValue> = p_values.iter().flatten().copied().collect();
        let mut adjusted = self.adjustment.apply(&tested, self.alpha).into_iter();
        self.hits_among(p_values.iter().map(|p_value| p_value.and_then(|_| adjusted.next())).collect())
    }

    pub(super) fn hits_among(self, q_values: ByFeature<Option<PValue>>) -> Adjusted {
        let hits = q_values.positions().filter(|&feature| q_values[feature].is_some_and(|q| self.accepts(q))).collect();
        Adjusted { q_values, hits }
    }

    pub fn accepts(self, value: PValue) -> bool {
        value < PValue::new(self.alpha)
    }
}

impl Adjusted {
    pub fn q_value(&self, feature: Feature) -> Option<PValue> {
        *self.q_values.get(feature.index())?
    }

    pub fn hits(&self) -> &[Feature] {
        &self.hits
    }

    pub fn is_hit(&self, feature: Feature) -> bool {
        self.hits.binary_search(&feature).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_without_a_p_value_are_neither_tests_nor_hits() {
        let p_values = [Some(0.5), None, Some(0.02), None].map(|p_value| p_value.map(PValue::new));
        let adjusted = Rule { adjustment: Adjustment::Bonferroni, alpha: 0.05 }.apply(&p_values);
        assert_eq!((adjusted.hits(), adjusted.q_value(Feature::new(1))), (&[Feature::new(2)][..], None));
        assert!((adjusted.q_value(Feature::new(2)).unwrap().value() - 0.04).abs() < 1e-15);
    }
}
