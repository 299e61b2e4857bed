//! What a null model makes of the samples.

use crate::{
    model::{Covariates, NullModel},
    numeric::{dot, project_off},
};

/// A difference of two sums is rounding if it is under this share of one of them.
const ROUNDING: f64 = 1e-12;

pub(super) struct Contrast {
    /// c, so that a row's score is s'c.
    pub weights: Vec<f64>,
    /// ỹ, what the covariates leave of the outcome.
    pub outcome: Vec<f64>,
    /// A row's product with this is its slope on richness, among samples with like outcomes and covariates.
    richness: Vec<f64>,
}

/// Sums over the samples that have a taxon.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub abundance_score: f64,
    pub presence_score: f64,
    pub slope_on_richness: f64,
    count: f64,
    outcomes: f64,
    /// Of c and ỹ.
    products: f64,
}

impl Contrast {
    pub fn new(model: &NullModel, covariates: &Covariates, richness: &[f64]) -> Self {
        let (weights, outcome) = (model.score_weights(covariates), model.adjusted_response(covariates));
        let mut rest = project_off(covariates.design(), richness);
        let along = dot(&rest, &outcome) / dot(&outcome, &outcome);
        rest.iter_mut().zip(&outcome).for_each(|(rest, outcome)| *rest -= along * outcome);
        let scale = Some(dot(&rest, &rest)).filter(|&squares| squares > 1e-12).map_or(0.0, f64::recip);
        Self { weights, outcome, richness: rest.into_iter().map(|rest| scale * rest).collect() }
    }

    /// All in one pass over a `row` of log abundances, since each addition waits for the one before.
    pub fn totals(&self, row: impl Iterator<Item = (usize, f64)>) -> Totals {
        let mut totals = Totals::default();
        for (sample, log) in row {
            let (weight, outcome) = (self.weights[sample], self.outcome[sample]);
            totals.abundance_score += weight * log;
            totals.presence_score += weight;
            totals.slope_on_richness += self.richness[sample];
            totals.count += 1.0;
            totals.outcomes += outcome;
            totals.products += weight * outcome;
        }
        totals
    }
}

impl Totals {
    pub fn mean_weight(self) -> f64 {
        self.presence_score / self.count
    }

    pub fn mean_outcome(self) -> f64 {
        self.outcomes / self.count
    }

    /// What a log fold change of 1 for each unit of the outcome adds to the score of the abundance.
    pub fn abundance_response(self) -> f64 {
        let response = self.products - self.presence_score * self.mean_outcome();
        if response.abs() > ROUNDING * self.products.abs() { response } else { 0.0 }
    }
}
