//! An outcome that belongs to the subject: each subject is one observation, with its samples' mean abundances.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::Response;
use crate::{
    cohort::FEWEST_DF,
    error::{Result, invalid},
    model::{
        NullModel, Space, Subjects, Weighting,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
    },
    numeric::{dot, project_off},
};

pub(super) fn fit(response: &dyn Response, subjects: &Subjects, design: &DMatrix<f64>) -> Result<NullModel> {
    let refusal = |reason: String| {
        invalid!(
            "the outcome is constant within each subject, so the {} subjects are the observations, {reason}",
            subjects.count()
        )
    };
    let design = Arc::new(Space::unweighted(subjects.mean_design(design)));
    let terms = design.basis.ncols();
    if subjects.count() < terms + FEWEST_DF {
        let reason = format!("and with {terms} model terms they leave under {FEWEST_DF} residual degrees of freedom");
        return Err(refusal(reason));
    }
    let NullModel { space, residuals, response: values, family } =
        response.fit_subjects(subjects, &design).map_err(refusal)?;
    let unexplained = project_off(&design.basis, &values);
    let spread = project_off(&design.basis.columns(0, 1).into(), &values);
    if dot(&unexplained, &unexplained) < 1e-14 * dot(&spread, &spread) || dot(&residuals, &residuals) < 1e-6 {
        return Err(refusal("and their mean covariates determine it; drop a covariate".into()));
    }
    let weights = space.weighting.apply(&vec![1.0; subjects.count()]);
    let weighting = Weighting::SubjectMeans { subjects: subjects.clone(), weights };
    Ok(NullModel {
        space: Arc::new(Space { weighting, basis: space.basis.clone() }),
        residuals,
        response: response.values(),
        family: Box::new(SubjectMeans { subjects: subjects.clone(), of_subjects: family }),
    })
}

/// A family for independent observations, applied to the subjects.
#[derive(Debug)]
struct SubjectMeans {
    subjects: Subjects,
    of_subjects: Box<dyn Family>,
}

impl Law for SubjectMeans {
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        self.of_subjects.cumulants(weights, tilt)
    }
}

impl Family for SubjectMeans {
    fn least_dispersion(&self, residual_df: usize, safeguards: bool) -> f64 {
        self.of_subjects.least_dispersion(residual_df, safeguards)
    }

    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a> {
        self.of_subjects.shuffle(residuals)
    }

    fn estimator(&self, model: &NullModel, design: &DMatrix<f64>) -> Estimator {
        Estimator::Clustered { subjects: self.subjects.clone(), contrast: model.contrast(design) }
    }
}
