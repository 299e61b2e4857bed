//! What the tests of one outcome found.

use std::fmt;

use rayon::prelude::*;

use super::{
    Contribution, MOST_DRIVERS, Permutation,
    screen::{Findings, first_best},
};
use crate::{
    data::{ByFeature, Feature},
    model::Effect,
    neighbours::{ByPlace, Kind, Place},
    numeric::{PValue, Tails, cauchy_combination},
};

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
        formatter.pad(self.name())
    }
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::NotInTree => "not_in_tree",
            Self::NoVariation => "no_variation",
        }
    }
}

/// One outcome's tests.
#[derive(Debug)]
pub(crate) struct Evidence {
    pub features: ByFeature<FeatureEvidence>,
    /// For each feature, its tails at each c.
    pub(super) by_c: Vec<Tails>,
    /// The mean number of other features with a notable weight.
    pub mean_neighbours: ByPlace<f64>,
    /// For each of the outcome's null models, every feature's u².
    pub(super) square_scores: Vec<ByFeature<f32>>,
    /// Empty if no permutations were run.
    pub(super) permutations: ByFeature<Option<Permutation>>,
}

/// One feature's result. Without variation, only the status has a meaning.
#[derive(Clone, Debug)]
pub(crate) struct FeatureEvidence {
    pub status: Status,
    pub combined: Tails,
    pub best: Place,
    /// Which of the outcome's null models the fields below, and `best`, describe.
    pub part: u16,
    pub effect: Effect,
    pub own_share: f32,
    pub drivers: [Contribution; MOST_DRIVERS],
}

impl Evidence {
    /// Each feature's test at c = 0, which also stands for every c at which it does not borrow.
    pub(super) fn alone(
        single: &ByFeature<Tails>,
        square_scores: &[f64],
        places: usize,
        status: impl Fn(Feature) -> Status,
    ) -> Self {
        let alone = |(feature, &tails): (Feature, &Tails)| FeatureEvidence {
            status: status(feature),
            combined: tails,
            best: Place::ALONE,
            part: 0,
            effect: Effect::default(),
            own_share: 1.0,
            drivers: Contribution::alone(feature),
        };
        Self {
            features: single.enumerate().map(alone).collect(),
            by_c: single.iter().flat_map(|&tails| std::iter::repeat_n(tails, places)).collect(),
            mean_neighbours: ByPlace::filled(0.0, places),
            square_scores: vec![square_scores.iter().map(|&score| score as f32).collect()],
            permutations: ByFeature::default(),
        }
    }

    /// Adds the tests with one `kind` of neighbour. `outcome` is this one's position in the `findings`.
    pub(super) fn add_findings(&mut self, kind: &Kind<'_>, findings: &[Findings], outcome: usize) {
        for found in findings {
            let (target, finding) = (found.target, &found.by_outcome[outcome]);
            for ((&place, tails), &count) in kind.places.iter().zip(found.tails_of(outcome)).zip(&found.notable) {
                self.by_c_mut(target)[place.index()] = tails;
                self.mean_neighbours[place] += f64::from(count) / findings.len() as f64;
            }
            let (so_far, best) = (self.features[target].best, finding.best.map_or(Place::ALONE, |at| kind.places[at]));
            let is_better = first_best([so_far, best].map(|place| self.tails(target, place)).iter()) == 1;
            if is_better || so_far == Place::ALONE {
                let feature = &mut self.features[target];
                (feature.best, feature.own_share, feature.drivers) = (best, finding.own_share, finding.drivers);
            }
        }
    }

    /// Sets each feature's p-value from those at each c.
    pub(super) fn combine(&mut self, capped: bool) {
        let places = self.places();
        if places > 1 {
            self.features.par_iter_mut().zip(self.by_c.par_chunks(places)).for_each(|(feature, tails)| {
                feature.combined = cauchy_combination(tails.iter().copied(), capped);
            });
        }
    }

    /// Gives some features other tests at c = 0.
    pub(super) fn replace_single(&mut self, single: &ByFeature<Option<Tails>>, capped: bool) {
        for (feature, tails) in single.enumerate().filter_map(|(feature, tails)| Some((feature, (*tails)?))) {
            self.by_c_mut(feature)[Place::ALONE.index()] = tails;
            self.features[feature].combined = tails;
        }
        self.combine(capped);
    }

    pub(super) fn places(&self) -> usize {
        self.mean_neighbours.len()
    }

    /// A feature's tails at each place of the grid.
    pub fn by_c(&self, feature: Feature) -> &[Tails] {
        &self.by_c[feature.index() * self.places()..][..self.places()]
    }

    pub(super) fn by_c_mut(&mut self, feature: Feature) -> &mut [Tails] {
        let places = self.places();
        &mut self.by_c[feature.index() * places..][..places]
    }

    pub fn tails(&self, feature: Feature, place: Place) -> Tails {
        self.by_c(feature)[place.index()]
    }

    pub fn is_tested(&self, feature: Feature) -> bool {
        self.features[feature].status != Status::NoVariation
    }

    /// The features that have a p-value.
    pub fn tested(&self) -> impl Iterator<Item = Feature> + Clone {
        self.features.positions().filter(|&feature| self.is_tested(feature))
    }

    /// The p-value that `of` gives each feature that has one.
    pub fn p_values(&self, of: impl Fn(Feature) -> Tails) -> ByFeature<Option<PValue>> {
        self.features.positions().map(|feature| self.is_tested(feature).then(|| of(feature).p_value())).collect()
    }

    pub fn combined_p_values(&self) -> ByFeature<Option<PValue>> {
        self.p_values(|feature| self.features[feature].combined)
    }

    /// Empty if no permutations were run.
    pub fn permutation_p_values(&self) -> ByFeature<Option<PValue>> {
        self.permutations.iter().map(|test| test.map(|test| test.p_value)).collect()
    }

    pub fn permutation(&self, feature: Feature) -> Option<Permutation> {
        *self.permutations.get(feature.index())?
    }

    /// Every feature's u² in the statistic that `target`'s shares describe.
    pub fn square_scores(&self, target: Feature) -> &ByFeature<f32> {
        &self.square_scores[usize::from(self.features[target].part)]
    }
}
