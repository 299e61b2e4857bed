//! An outcome that varies within subjects, where each subject may have its own course.
//!
//! A feature's score is summed within each subject, and those sums are the observations, with signs that could flip. That
//! assumes nothing of the dependence within a subject. But it cannot see the rare events that did not happen, so where
//! the outcome is skewed it needs the second opinion of a model that can.

use std::{f64::consts::LN_2, sync::Arc};

use nalgebra::DMatrix;
use rand::RngExt;

use super::LEAST_FREEDOM;
use crate::{
    error::{Result, refuse},
    model::{
        Covariates, NullModel, Space, Subjects, Weighting,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
    },
    numeric::dot,
};

/// With fewer, even signs that all agree have a chance over 0.05.
const FEWEST_SUBJECTS: usize = 6;
/// Where few sums count, their test is cautious by about as much as so many terms take from their variance.
const FREE_TERMS: f64 = 2.0;

/// `exchangeable` is the fit that takes a subject's samples to be alike. The sums keep its comparison of the samples.
pub(super) fn fit(exchangeable: NullModel, subjects: &Subjects, covariates: &Covariates) -> Result<NullModel> {
    if subjects.count() < FEWEST_SUBJECTS {
        refuse!(
            "{} subjects are too few to show what subjects in general do, which takes at least {FEWEST_SUBJECTS}; to ask \
             about these alone, give their column in Model::covariates and leave out Model::subject",
            subjects.count()
        );
    }
    let (design, mut weights) = (covariates.design(), exchangeable.score_weights(covariates));
    let explained = subjects.sums_of_columns(&weights, design);
    let sum_of_squares = |samples: &Vec<usize>| samples.iter().map(|&sample| weights[sample].powi(2)).sum();
    let variances: Vec<f64> = subjects.groups().iter().map(sum_of_squares).collect();
    let tolerated = FREE_TERMS * dot(&variances, &variances) / variances.iter().sum::<f64>().powi(2);
    let mut residuals = Vec::new();
    for ((samples, explained), variance) in subjects.groups().iter().zip(explained.row_iter()).zip(variances) {
        // Fitting the covariates takes this share of a sum's variance. It is put back, and the score stays as it is.
        let leverage = explained.norm_squared() / variance.max(f64::MIN_POSITIVE);
        let residual = (1.0 - leverage + tolerated).clamp(LEAST_FREEDOM, 1.0).sqrt();
        samples.iter().for_each(|&sample| weights[sample] /= residual);
        residuals.push(residual);
    }
    let space = Space::weighted(Weighting::subject_sums(subjects, weights, design), design);
    residuals.resize(space.weighting.rows(), 0.0);
    Ok(NullModel {
        space: Arc::new(space),
        residuals,
        response: exchangeable.response.clone(),
        family: Box::new(SignFlips { subjects: subjects.clone(), exchangeable: exchangeable.description() }),
        second_opinion: Some(Box::new(exchangeable)),
    })
}

/// Each subject's ε is 1 or −1.
#[derive(Debug)]
struct SignFlips {
    subjects: Subjects,
    exchangeable: String,
}

impl Law for SignFlips {
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        let [mut value, mut slope, mut curvature] = [0.0; 3];
        for weight in weights[..self.subjects.count()].iter().map(|weight| weight.abs()) {
            let odds = (-2.0 * tilt * weight).exp();
            let mean = (1.0 - odds) / (1.0 + odds);
            value += tilt * weight + odds.ln_1p() - LN_2;
            slope += weight * mean;
            curvature += weight * weight * (1.0 - mean * mean);
        }
        [value, slope, curvature]
    }
}

impl Family for SignFlips {
    fn description(&self) -> String {
        let has_repeats = self.subjects.groups().iter().any(|samples| samples.len() > 1);
        let allowed = if has_repeats { "each subject its own course" } else { "unequal variances" };
        format!("{}, and errors that allow {allowed}", self.exchangeable)
    }

    fn least_dispersion(&self, residual_df: usize, _: bool) -> f64 {
        residual_df as f64
    }

    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a> {
        Box::new(|random| {
            let mut signs = vec![0.0; residuals.len()];
            signs[..self.subjects.count()].fill_with(|| if random.random() { 1.0 } else { -1.0 });
            signs
        })
    }

    fn estimator(&self, model: &NullModel, design: &DMatrix<f64>) -> Estimator {
        Estimator::Clustered { subjects: self.subjects.clone(), contrast: model.contrast(design) }
    }
}
