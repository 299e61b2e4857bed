//! Outcomes like the real one, but unrelated to the features.
//!
//! Each observation gets a latent normal value, and the outcome follows those values' order. That one device gives
//! permutations, draws from a logistic model, subject effects and planted signals.

use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::{
    Result,
    cohort::{Cohort, Outcome, logistic_fit},
    null::{Subjects, project_off},
    simulate::{Random, normal, standardised},
    stats::dot,
};

/// Draws null outcomes for one cohort.
pub(super) struct NullOutcomes {
    real: Outcome,
    law: Law,
    structure: Structure,
}

/// How the latent values become an outcome. The observations are samples, or subjects.
enum Law {
    /// The ascending `values` are dealt out in the latent values' order, and added to the `fitted` ones.
    Dealt { fitted: Vec<f64>, values: Vec<f64> },
    /// An observation is a case where its latent value passes its threshold.
    Thresholds(Vec<f64>),
}

enum Structure {
    Independent,
    /// The subjects are the observations.
    ConstantWithin(Subjects),
    /// A subject's latent values have this correlation.
    VaryingWithin(Subjects, f64),
}

impl NullOutcomes {
    pub fn new(cohort: &Cohort, subjects: Option<Subjects>, correlation: f64) -> Self {
        let (mut values, mut design) = (numbers(&cohort.outcome), cohort.basis.clone());
        let structure = match subjects {
            None => Structure::Independent,
            Some(subjects) if subjects.is_constant_within(&values) => {
                (values, design) = (subjects.firsts(&values), subjects.mean_design(&design));
                Structure::ConstantWithin(subjects)
            }
            Some(subjects) => Structure::VaryingWithin(subjects, correlation),
        };
        let dealt = |fitted: Vec<f64>, mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            Law::Dealt { fitted, values }
        };
        let law = match cohort.outcome {
            Outcome::Continuous(_) => {
                let residuals = project_off(&design, &values);
                dealt(values.iter().zip(&residuals).map(|(value, residual)| value - residual).collect(), residuals)
            }
            Outcome::Binary { .. } if design.ncols() > 1 => {
                let is_case: Vec<bool> = values.iter().map(|&value| value == 1.0).collect();
                let threshold = |eta: f64| Normal::standard().inverse_cdf(1.0 / (1.0 + eta.exp()));
                Law::Thresholds(logistic_fit(&is_case, &design).into_iter().map(threshold).collect())
            }
            _ => dealt(vec![0.0; values.len()], values),
        };
        Self { real: cohort.outcome.clone(), law, structure }
    }

    /// A `signal`, one value for each sample with a mean of 0, is added to the latent values.
    pub fn draw(&self, signal: Option<&[f64]>, design: &DMatrix<f64>, random: &mut Random) -> Result<Outcome> {
        let mut normals = |count: usize| (0..count).map(|_| normal(random)).collect::<Vec<f64>>();
        let mut latent = match &self.structure {
            Structure::Independent => normals(design.nrows()),
            Structure::ConstantWithin(subjects) => normals(subjects.count()),
            Structure::VaryingWithin(subjects, correlation) => {
                let shared = normals(subjects.count());
                let mix = |(subject, own): (usize, f64)| {
                    correlation.sqrt() * shared[subject] + (1.0 - correlation).sqrt() * own
                };
                subjects.of_each_sample().zip(normals(design.nrows())).map(mix).collect()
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

        let mut values: Vec<f64> = match &self.law {
            Law::Dealt { fitted, values } => {
                ranks(&latent).into_iter().zip(fitted).map(|(rank, fitted)| fitted + values[rank]).collect()
            }
            Law::Thresholds(bars) => latent.iter().zip(bars).map(|(latent, bar)| (latent > bar).into()).collect(),
        };
        if let Structure::ConstantWithin(subjects) = &self.structure {
            values = subjects.of_each_sample().map(|subject| values[subject]).collect();
        }
        match &self.real {
            Outcome::Continuous(_) => Ok(Outcome::Continuous(standardised(values))),
            Outcome::Binary { case, control, .. } => Outcome::binary(
                values.iter().map(|&value| value == 1.0).collect(),
                case.clone(),
                control.clone(),
                design,
            ),
            Outcome::Groups { levels, .. } => {
                Ok(Outcome::Groups { codes: values.iter().map(|&code| code as u32).collect(), levels: levels.clone() })
            }
        }
    }
}

fn numbers(outcome: &Outcome) -> Vec<f64> {
    match outcome {
        Outcome::Continuous(values) => values.clone(),
        Outcome::Binary { is_case, .. } => is_case.iter().map(|&is_case| is_case.into()).collect(),
        Outcome::Groups { codes, .. } => codes.iter().map(|&code| code.into()).collect(),
    }
}

/// How much of a planted effect each sample gets, from 0 to 1: all for a case or for the first group after the
/// reference, and by rank for a continuous outcome.
pub(super) fn exposure(outcome: &Outcome) -> Vec<f64> {
    let Outcome::Continuous(values) = outcome else {
        return numbers(outcome).into_iter().map(|code| (code == 1.0).into()).collect();
    };
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    let below = |value: &f64| sorted.partition_point(|other| other < value) as f64;
    values.iter().map(|value| below(value) / (values.len() - 1) as f64).collect()
}

/// Each value's place in ascending order.
fn ranks(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&left, &right| values[left].total_cmp(&values[right]));
    let mut ranks = vec![0; values.len()];
    order.into_iter().enumerate().for_each(|(rank, index)| ranks[index] = rank);
    ranks
}
