//! One feature's result.

use super::OutcomeResults;
use crate::{
    data::Feature,
    evidence::{Contribution, Difference, Permutation, Status},
    model::Effect,
    neighbours::{Neighbours, Place},
    numeric::PValue,
};

/// One feature's result for one outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// See [`OutcomeResults::name`].
    pub outcome: &'a str,
    /// As in the table.
    pub feature_id: &'a str,
    /// POST's test, unless the status says why there is none.
    pub test: Option<Test<'a>>,
    /// Whether this very feature differs, unless neither its abundance nor its presence can be tested.
    pub own: Option<OwnTest<'a>>,
    /// The [number](crate::Clade::number) of the clade that holds it, if one was found to differ.
    pub clade: Option<usize>,
    /// The share of the kept samples that have the feature.
    pub prevalence: f64,
    /// Its mean share of a sample's total.
    pub mean_abundance: f64,
    /// Its lineage.
    pub taxonomy: Option<&'a str>,
    /// How it was tested.
    pub status: Status,
}

/// The evidence that a feature's neighbourhood is associated with the outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test<'a> {
    /// POST's p-value, combined over c.
    pub p_value: PValue,
    /// That p-value, adjusted for the number of features.
    pub q_value: PValue,
    /// The p-value of the feature alone, at c = 0.
    pub single_p_value: PValue,
    /// That p-value, adjusted.
    pub single_q_value: PValue,
    /// The p-value at each c of the [grid](OutcomeResults::grid).
    pub p_by_c: Vec<PValue>,
    /// The smallest c whose p-value is as good as the best.
    pub best_c: f64,
    /// The kind of neighbour that `best_c` is for, or `None` at c = 0.
    pub best_neighbours: Option<Neighbours>,
    /// The feature's own change in abundance.
    pub effect: Effect,
    /// The feature's own share of the statistic at `best_c`. Other metrics than Aitchison's have no shares, and NaN here.
    pub own_share: f64,
    /// The three largest contributors to that statistic, the largest first.
    pub drivers: Vec<Driver<'a>>,
    /// The same as [`Row::clade`].
    pub clade: Option<usize>,
    /// In a test of several groups, the level that differs most from the others. The fields from `best_c` on describe it.
    pub group: Option<&'a str>,
    /// The permutation test, if one was run.
    pub permutation: Option<Permutation>,
    /// Its p-value, adjusted for the number of features.
    pub permutation_q_value: Option<PValue>,
}

/// The evidence that a feature itself differs with the outcome.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OwnTest<'a> {
    /// Its p-value, with the effect and its interval.
    pub difference: Difference,
    /// The false discovery rate of the list of features at which it is a discovery.
    pub q_value: PValue,
    /// In a test of several groups, the level that differs most from the others, which the effect describes.
    pub group: Option<&'a str>,
}

/// A feature that contributes to a statistic.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Driver<'a> {
    /// As in the table.
    pub feature_id: &'a str,
    /// r u² / q.
    pub share: f64,
}

impl OutcomeResults {
    /// A row for each feature that passed the filters, the smallest p-value first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.discoveries.order.iter().map(|&feature| self.row_of(feature))
    }

    /// The rows with a q-value below [`Options::alpha`](crate::Options::alpha).
    pub fn hits(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        let hits = self.discoveries.order.iter().copied().filter(|&feature| self.discoveries.post.is_hit(feature));
        hits.collect::<Vec<_>>().into_iter().map(|feature| self.row_of(feature))
    }

    /// The rows with a q-value below `max_q`: POST's, the feature's own, or that of the permutations.
    pub fn rows_below(&self, max_q: impl Into<Option<f64>>) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.features_below(max_q.into()).into_iter().map(|feature| self.row_of(feature))
    }

    pub(super) fn features_below(&self, max_q: Option<f64>) -> Vec<Feature> {
        let Some(limit) = max_q.map(PValue::new) else { return self.discoveries.order.clone() };
        let families = [&self.discoveries.post, &self.answers.features, &self.discoveries.permuted];
        let is_below =
            |&feature: &Feature| families.iter().any(|family| family.q_value(feature).is_some_and(|q| q < limit));
        self.discoveries.order.iter().copied().filter(is_below).collect()
    }

    /// One feature's row.
    pub fn row(&self, feature_id: &str) -> Option<Row<'_>> {
        self.study().feature_named(feature_id).map(|feature| self.row_of(feature))
    }

    pub(crate) fn row_of(&self, feature: Feature) -> Row<'_> {
        Row {
            outcome: self.name(),
            feature_id: &self.study().feature_ids[feature],
            test: self.test_of(feature),
            own: self.own_test_of(feature),
            clade: self.clade_of(feature),
            prevalence: self.study().prevalence(feature),
            mean_abundance: self.shared.mean_abundances[feature],
            taxonomy: self.shared.lineages[feature].as_deref(),
            status: self.evidence.features[feature].status,
        }
    }

    fn clade_of(&self, feature: Feature) -> Option<usize> {
        self.answers.clade_of[feature].map(|number| number as usize)
    }

    fn own_test_of(&self, feature: Feature) -> Option<OwnTest<'_>> {
        let (difference, part) = self.answers.differences[feature]?;
        Some(OwnTest { difference, q_value: self.answers.features.q_value(feature)?, group: self.group(part) })
    }

    fn test_of(&self, feature: Feature) -> Option<Test<'_>> {
        let (found, discoveries, grid) =
            (&self.evidence.features[feature], &self.discoveries, &self.shared.layout.grid);
        let driver = |driver: &Contribution| Driver {
            feature_id: &self.study().feature_ids[driver.feature],
            share: driver.share.into(),
        };
        Some(Test {
            p_value: found.combined.p_value(),
            q_value: discoveries.post.q_value(feature)?,
            single_p_value: self.evidence.tails(feature, Place::ALONE).p_value(),
            single_q_value: discoveries.single.q_value(feature)?,
            p_by_c: self.evidence.by_c(feature).iter().map(|tails| tails.p_value()).collect(),
            best_c: grid.values()[found.best],
            best_neighbours: grid.kind_at(found.best),
            permutation: self.evidence.permutation(feature),
            permutation_q_value: discoveries.permuted.q_value(feature),
            effect: found.effect,
            own_share: found.own_share.into(),
            drivers: found.drivers.iter().filter(|driver| driver.share > 0.0).map(driver).collect(),
            clade: self.clade_of(feature),
            group: self.group(found.part),
        })
    }
}
