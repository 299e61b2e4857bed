//! The families of null model. Each file has one family's fit, dispersion, law, resampling and effects.

mod cox;
mod fixed_total;
mod linear;
mod logistic;
mod nested;
mod subject_means;
mod subject_sums;

use std::sync::Arc;

pub(super) use cox::Lifetimes;
pub(super) use linear::Numbers;
pub(super) use logistic::{Cases, is_separated, logistic_fit};

use super::{Covariates, NullModel, Space, Subjects};
use crate::error::Result;

/// Where the variance that a fit has taken is put back, at least this share counts as left.
const LEAST_FREEDOM: f64 = 0.05;

/// What one kernel test can take as its outcome.
pub(super) trait Response {
    /// y, for each sample.
    fn values(&self) -> Vec<f64>;

    /// The fit that takes the samples to be independent. `design` is their unweighted space.
    fn fit_independent(&self, design: &Arc<Space>, safeguards: bool) -> NullModel;

    /// The same with the `subjects` as observations, or why they are too few. `design` is that of their means.
    fn fit_subjects(&self, subjects: &Subjects, design: &Arc<Space>, safeguards: bool) -> Result<NullModel, String>;
}

/// The null model that suits the `response` and the `covariates`.
pub(super) fn fit(response: &dyn Response, covariates: &Covariates, safeguards: bool) -> Result<NullModel> {
    let model = fit_exchangeable(response, covariates, safeguards)?;
    match &covariates.subjects {
        Some(subjects) if !subjects.is_constant_within(&response.values()) => {
            subject_sums::fit(model, subjects, covariates)
        }
        _ => Ok(model),
    }
}

/// The same for a `response` whose spread follows the covariates, as a product with one of them does.
pub(super) fn fit_uneven(response: &dyn Response, covariates: &Covariates, safeguards: bool) -> Result<NullModel> {
    let units = covariates.subjects.clone().unwrap_or_else(|| Subjects::one_each(covariates.design().nrows()));
    subject_sums::fit(fit_exchangeable(response, covariates, safeguards)?, &units, covariates)
}

/// The fit that takes the residuals of the samples, or of each subject's, to be alike.
fn fit_exchangeable(response: &dyn Response, covariates: &Covariates, safeguards: bool) -> Result<NullModel> {
    let Covariates { unweighted, subjects } = covariates;
    let independent = || response.fit_independent(unweighted, safeguards);
    match subjects {
        None => Ok(independent()),
        Some(subjects) if subjects.is_constant_within(&response.values()) => {
            subject_means::fit(response, subjects, &unweighted.basis, safeguards)
        }
        Some(subjects) => Ok(nested::fit(independent(), subjects, &unweighted.basis)),
    }
}
