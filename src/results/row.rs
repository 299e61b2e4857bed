//! One feature's result.

use std::fmt;

use super::OutcomeResults;
use crate::{Effect, Neighbours, PValue, Permutation, cohort::Outcome};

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

/// How a feature was tested. It prints as in the `status` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// As asked.
    Ok,
    /// Alone, because the tree or distance matrix lacks it.
    NotInTree,
    /// Not at all, because the covariates leave it no variation.
    NoVariation,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Ok => "ok",
            Self::NotInTree => "not_in_tree",
            Self::NoVariation => "no_variation",
        })
    }
}

impl OutcomeResults {
    pub(crate) fn is_hit_by_itself(&self, rank: usize) -> bool {
        let own_share = self.tested.evidence[self.order[rank] as usize].own_share;
        rank < self.grouping.of_hit.len()
            && (own_share >= 0.5 || self.q_values[rank][1] < PValue::new(self.shared.alpha))
    }

    pub(crate) fn row_at(&self, rank: usize) -> Row<'_> {
        let (feature, study) = (self.order[rank] as usize, &self.shared.analysis.study);
        let (evidence, places) = (&self.tested.evidence[feature], self.grid().len());
        let by_c = &self.tested.by_c[feature * places..][..places];
        let drivers = evidence.drivers.iter().filter(|driver| driver.share > 0.0);
        let test = |&[q_value, single_q_value]: &[PValue; 2]| Test {
            p_value: evidence.combined.p_value(),
            q_value,
            single_p_value: by_c[0].p_value(),
            single_q_value,
            p_by_c: by_c.iter().map(|tails| tails.p_value()).collect(),
            best_c: self.grid()[usize::from(evidence.best)],
            best_neighbours: self.shared.analysis.neighbours_at(evidence.best.into()),
            permutation: self.tested.permutations.get(feature).copied().flatten(),
            permutation_q_value: self.permutation_q_values.get(rank).copied(),
            effect: evidence.effect,
            own_share: evidence.own_share.into(),
            drivers: drivers
                .map(|driver| Driver {
                    feature_id: &study.feature_ids[driver.feature as usize],
                    share: driver.share.into(),
                })
                .collect(),
            clade: self.grouping.of_hit.get(rank).map(|&clade| clade as usize + 1),
            is_hit_by_itself: self.is_hit_by_itself(rank),
            group: match &self.cohort.outcome {
                Outcome::Groups { levels, .. } => Some(&levels[self.most_distinct[feature] as usize]),
                _ => None,
            },
        };
        Row {
            outcome: &self.name,
            feature_id: &study.feature_ids[feature],
            test: self.q_values.get(rank).map(test),
            prevalence: study.prevalence(feature),
            mean_abundance: self.shared.mean_abundances[feature],
            taxonomy: self.shared.lineages[feature].as_deref(),
            status: evidence.status,
        }
    }
}
