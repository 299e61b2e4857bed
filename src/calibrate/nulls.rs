//! Outcomes like the real one, but unrelated to the features.
//!
//! Each observation gets a latent normal value, and the outcome follows those values' order. That one device gives
//! permutations, draws from a logistic model, subject effects and planted signals.

use std::sync::Arc;

use nalgebra::DMatrix;
use serde::Serialize;

use crate::{
    error::Result,
    model::{Covariates, Lottery, Outcome, SplitDesign, Subjects},
    numeric::{Random, dot, normal, project_off},
    run::require,
};

/// How null outcomes are drawn. They keep the real outcome's distribution and its link to the covariates.
#[derive(Clone, Debug, Serialize)]
pub struct Nulls {
    /// Thin the cases' reads to this share, as if they had been sequenced less deeply
    pub case_depth: Option<f64>,

    /// How alike a subject's null outcomes are, where the real one varies within subjects
    pub subject_correlation: f64,

    /// Draw outcomes with subject effects, but test the samples as if they were independent
    pub ignore_subjects: bool,
}

impl Default for Nulls {
    fn default() -> Self {
        Self { case_depth: None, subject_correlation: 0.5, ignore_subjects: false }
    }
}

impl Nulls {
    /// Checks each value without looking at any data. A calibration does this too.
    pub fn check(&self) -> Result<()> {
        require("Nulls::case_depth", self.case_depth, 0.001..=1.0)?;
        require("Nulls::subject_correlation", Some(self.subject_correlation), 0.0..=0.99)
    }
}

/// Draws null outcomes for one cohort.
pub(super) struct NullOutcomes {
    real: Arc<dyn Outcome>,
    lottery: Lottery,
    structure: Structure,
}

enum Structure {
    Independent,
    /// The subjects are the observations.
    ConstantWithin(Subjects),
    /// This `share` of the latent variance is the subject's: a level, and a multiple of the real outcome's `course`.
    VaryingWithin {
        subjects: Subjects,
        share: f64,
        course: Vec<f64>,
    },
}

impl NullOutcomes {
    pub fn new(real: &Arc<dyn Outcome>, covariates: &Covariates, correlation: f64) -> Self {
        let (mut values, mut design) = (real.values().to_vec(), covariates.design().clone());
        let structure = match covariates.subjects.clone() {
            None => Structure::Independent,
            Some(subjects) if subjects.is_constant_within(&values) => {
                (values, design) = (subjects.firsts(&values), SplitDesign::new(&design, &subjects).between);
                Structure::ConstantWithin(subjects)
            }
            Some(subjects) => Structure::VaryingWithin {
                course: course(&project_off(&design, &values), &subjects),
                subjects,
                share: correlation,
            },
        };
        Self { real: Arc::clone(real), lottery: real.lottery(values, &design), structure }
    }

    /// A `signal`, one value for each sample with a mean of 0, is added to the latent values.
    pub fn draw(&self, signal: Option<&[f64]>, design: &DMatrix<f64>, random: &mut Random) -> Result<Arc<dyn Outcome>> {
        let mut normals = |count: usize| (0..count).map(|_| normal(random)).collect::<Vec<f64>>();
        let mut latent = match &self.structure {
            Structure::Independent => normals(design.nrows()),
            Structure::ConstantWithin(subjects) => normals(subjects.count()),
            Structure::VaryingWithin { subjects, share, course } => {
                let [levels, slopes] = [subjects.count(); 2].map(&mut normals);
                let mix = |((subject, own), &course): ((usize, f64), &f64)| {
                    let shared = (levels[subject] + slopes[subject] * course) / course.hypot(1.0);
                    share.sqrt() * shared + (1.0 - share).sqrt() * own
                };
                subjects.of_each_sample().zip(normals(design.nrows())).zip(course).map(mix).collect()
            }
        };
        if let Some(signal) = signal {
            let signal = match &self.structure {
                Structure::ConstantWithin(subjects) => subjects.means(signal),
                _ => signal.to_vec(),
            };
            let sd = (1.0 + dot(&signal, &signal) / signal.len() as f64).sqrt();
            latent.iter_mut().zip(signal).for_each(|(latent, signal)| *latent = (*latent + signal) / sd);
        }

        let mut values = self.lottery.draw(&latent);
        if let Structure::ConstantWithin(subjects) = &self.structure {
            values = subjects.of_each_sample().map(|subject| values[subject]).collect();
        }
        self.real.redrawn(values, design)
    }
}

/// How each sample's residual departs from its subject's mean, with a mean square of 1.
fn course(residuals: &[f64], subjects: &Subjects) -> Vec<f64> {
    let means = subjects.means(residuals);
    let departures: Vec<f64> =
        subjects.of_each_sample().zip(residuals).map(|(subject, own)| own - means[subject]).collect();
    let size = (dot(&departures, &departures) / departures.len() as f64).sqrt().max(f64::MIN_POSITIVE);
    departures.into_iter().map(|departure| departure / size).collect()
}
