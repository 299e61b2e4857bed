//! One feature's result.

use super::OutcomeResults;
use crate::{
    data::Feature,
    evidence::{Contribution, Permutation, Status},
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
    /// The test, unless the status says why there is none.
    pub test: Option<Test<'a>>,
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
    /// For a hit, the [number](crate::Clade::number) of its clade.
    pub clade: Option<usize>,
    /// Whether it is a hit that is significant alone too, or gives at least half of its statistic. Any other hit is one
    /// through its neighbours, and says little about the feature.
    pub is_hit_by_itself: bool,
    /// In a test of several groups, the level that differs most from the others. The fields from `best_c` on describe it.
    pub group: Option<&'a str>,
    /// The permutation test, if one was run.
    pub permutation: Option<Permutation>,
    /// Its p-value, adjusted for the number of features.
    pub permutation_q_value: Option<PValue>,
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
        self.hit_features().into_iter().map(|feature| self.row_of(feature))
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
            prevalence: self.study().prevalence(feature),
            mean_abundance: self.shared.mean_abundances[feature],
            taxonomy: self.shared.lineages[feature].as_deref(),
            status: self.evidence.features[feature].status,
        }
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
            clade: discoveries.grouping.of_hit.get(&feature).map(|&clade| clade as usize + 1),
            is_hit_by_itself: self.is_hit_by_itself(feature),
            group: self.comparison.outcome.parts().get(usize::from(found.part)).map(String::as_str),
        })
    }
}
