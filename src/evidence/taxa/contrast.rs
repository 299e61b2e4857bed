//! What a null model makes of the samples.

use crate::model::{Covariates, NullModel};

pub(super) struct Contrast {
    /// c, so that a row's score is s'c.
    pub weights: Vec<f64>,
    /// ỹ, what the covariates leave of the outcome.
    pub outcome: Vec<f64>,
}

impl Contrast {
    pub fn new(model: &NullModel, covariates: &Covariates) -> Self {
        Self { weights: model.score_weights(covariates), outcome: model.adjusted_response(covariates) }
    }

    /// The means of c and of ỹ over a row's samples.
    pub fn means(&self, row: impl Iterator<Item = (usize, f64)>) -> [f64; 2] {
        let (mut weight, mut outcome, mut count) = (0.0, 0.0, 0.0);
        for (sample, _) in row {
            (weight, outcome, count) = (weight + self.weights[sample], outcome + self.outcome[sample], count + 1.0);
        }
        [weight / count, outcome / count]
    }

    /// What a log fold change of 1 for each unit of the outcome adds to the score of a row's abundance.
    pub fn abundance_response(&self, row: impl Iterator<Item = (usize, f64)> + Clone) -> f64 {
        let [weight, outcome] = self.means(row.clone());
        row.map(|(sample, _)| (self.weights[sample] - weight) * (self.outcome[sample] - outcome)).sum()
    }
}
