//! An outcome that belongs to the subject: each subject is one observation, with its samples' mean abundances.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::Response;
use crate::{
    cohort::FEWEST_DF,
    error::{Result, invalid},
    model::{
        NullModel, Space, SplitDesign, Subjects, Weighting,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
    },
    numeric::{dot, project_off},
};

pub(super) fn fit(
    response: &dyn Response,
    subjects: &Subjects,
    of_samples: &DMatrix<f64>,
    safeguards: bool,
) -> Result<NullModel> {
    let refusal = |reason: String| {
        invalid!(
            "the outcome is constant within each subject, so the {} subjects are the observations, {reason}",
            subjects.count()
        )
    };
    let SplitDesign { between, within } = SplitDesign::new(of_samples, subjects);
    let design = Arc::new(Space::unweighted(between));
    let terms = design.basis.ncols();
    if subjects.count() < terms + FEWEST_DF {
        let reason = format!("and with {terms} model terms they leave under {FEWEST_DF} residual degrees of freedom");
        return Err(refusal(reason));
    }
    let NullModel { space, mut residuals, response: values, family, .. } =
        response.fit_subjects(subjects, &design, safeguards).map_err(refusal)?;
    let unexplained = project_off(&design.basis, &values);
    let spread = project_off(&design.basis.columns(0, 1).into(), &values);
    if dot(&unexplained, &unexplained) < 1e-14 * dot(&spread, &spread) || dot(&residuals, &residuals) < 1e-6 {
        return Err(refusal("and their mean covariates determine it; drop a covariate".into()));
    }
    let weights = space.weighting.apply(&vec![1.0; subjects.count()]);
    let space = if within.is_empty() {
        Space { weighting: Weighting::SubjectMeans { subjects: subjects.clone(), weights }, basis: space.basis.clone() }
    } else {
        let weights =
            subjects.of_each_sample().map(|subject| weights[subject] / subjects.samples_of(subject).len() as f64);
        Space::weighted(Weighting::subject_sums(subjects, weights.collect(), &within), of_samples)
    };
    residuals.resize(space.weighting.rows(), 0.0);
    Ok(NullModel {
        space: Arc::new(space),
        residuals,
        response: subjects.of_each_sample().map(|subject| values[subject]).collect(),
        family: Box::new(SubjectMeans { subjects: subjects.clone(), of_subjects: family }),
        second_opinion: None,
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
        self.of_subjects.cumulants(&weights[..self.subjects.count()], tilt)
    }
}

impl Family for SubjectMeans {
    fn description(&self) -> String {
        format!("{} on the subjects' means", self.of_subjects.description())
    }

    fn least_dispersion(&self, residual_df: usize, safeguards: bool) -> f64 {
        self.of_subjects.least_dispersion(residual_df, safeguards)
    }

    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a> {
        let of_subjects = self.of_subjects.shuffle(&residuals[..self.subjects.count()]);
        Box::new(move |random| {
            let mut shuffled = of_subjects(random);
            shuffled.resize(residuals.len(), 0.0);
            shuffled
        })
    }

    fn estimator(&self, model: &NullModel, design: &DMatrix<f64>) -> Estimator {
        Estimator::Clustered { subjects: self.subjects.clone(), contrast: model.contrast(design) }
    }
}
