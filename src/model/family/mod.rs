//! The families of null model. Each file has one family's fit, dispersion, law, resampling and effects.

mod fixed_total;
mod linear;
mod logistic;
mod nested;
mod subject_means;

use std::sync::Arc;

pub(super) use linear::Numbers;
pub(super) use logistic::{Cases, is_separated, logistic_fit};

use super::{Covariates, NullModel, Space, Subjects};
use crate::error::Result;

/// What one kernel test can take as its outcome.
pub(super) trait Response {
    /// y, for each sample.
    fn values(&self) -> Vec<f64>;

    /// The fit that takes the samples to be independent. `design` is their unweighted space.
    fn fit_independent(&self, design: &Arc<Space>) -> NullModel;

    /// The same with the `subjects` as observations, or why they are too few. `design` is that of their means.
    fn fit_subjects(&self, subjects: &Subjects, design: &Arc<Space>) -> Result<NullModel, String>;
}

/// The null model that suits the `response` and the `covariates`.
pub(super) fn fit(response: &dyn Response, covariates: &Covariates) -> Result<NullModel> {
    let Covariates { unweighted, subjects } = covariates;
    match subjects {
        None => Ok(response.fit_independent(unweighted)),
        Some(subjects) if subjects.is_constant_within(&response.values()) => {
            subject_means::fit(response, subjects, &unweighted.basis)
        }
        Some(subjects) => Ok(nested::fit(response.fit_independent(unweighted), subjects, &unweighted.basis)),
    }
}
