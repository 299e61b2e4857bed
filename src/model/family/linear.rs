//! Least squares, with residuals that could trade places.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::seq::SliceRandom;

use super::Response;
use crate::{
    error::Result,
    model::{
        NullModel, Space, Subjects,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
        pool::Pool,
    },
    numeric::{dot, project_off},
};

/// A continuous response.
pub(in crate::model) struct Numbers<'a>(pub &'a [f64]);

impl Response for Numbers<'_> {
    fn values(&self) -> Vec<f64> {
        self.0.to_vec()
    }

    fn fit_independent(&self, design: &Arc<Space>, _: bool) -> NullModel {
        let mut residuals = project_off(&design.basis, self.0);
        let root_mean_square = (dot(&residuals, &residuals) / residuals.len() as f64).sqrt();
        residuals.iter_mut().for_each(|residual| *residual /= root_mean_square);
        let family =
            Box::new(Linear { pool: Pool::new(residuals.clone()), name: "linear regression", least_dispersion: 0.0 });
        NullModel { space: Arc::clone(design), residuals, response: self.values(), family, second_opinion: None }
    }

    fn fit_subjects(&self, subjects: &Subjects, design: &Arc<Space>, safeguards: bool) -> Result<NullModel, String> {
        Ok(Numbers(&subjects.firsts(self.0)).fit_independent(design, safeguards))
    }
}

/// Each ε_i is a draw from all the residuals.
#[derive(Debug)]
pub(super) struct Linear {
    pub pool: Pool,
    pub name: &'static str,
    pub least_dispersion: f64,
}

impl Law for Linear {
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        self.pool.of_weighted_sum(weights, tilt)
    }
}

impl Family for Linear {
    fn description(&self) -> String {
        self.name.to_owned()
    }

    fn least_dispersion(&self, _: usize, _: bool) -> f64 {
        self.least_dispersion
    }

    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a> {
        Box::new(|random| {
            let mut residuals = residuals.to_vec();
            residuals.shuffle(random);
            residuals
        })
    }

    fn estimator(&self, _: &NullModel, _: &DMatrix<f64>) -> Estimator {
        Estimator::Ordinary
    }
}
