//! Effect sizes: each feature's z regressed on the outcome and the covariates.

use std::f64::consts::LN_2;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Projection, Subjects};
use crate::{data::Feature, numeric::dot};

/// The change in a feature's log2 abundance for a unit of the outcome, or from control to case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effect {
    /// The outcome's coefficient.
    pub estimate: f64,
    /// Its standard error.
    pub standard_error: f64,
}

/// A way to find effects and their errors.
pub(super) enum Estimator {
    /// Least squares, for independent samples.
    Ordinary,
    /// The coefficient under the test's own `contrast` of the samples, with an error that is robust to any dependence
    /// within a subject.
    Clustered { subjects: Subjects, contrast: Vec<f64> },
}

impl Estimator {
    /// The features and the `outcome` have both been projected off the unweighted design.
    pub fn effects(&self, adjusted: &Projection, outcome: &[f64]) -> Vec<Effect> {
        match self {
            Self::Ordinary => ordinary(adjusted, outcome),
            Self::Clustered { subjects, contrast } => clustered(adjusted, outcome, contrast, subjects),
        }
    }
}

fn ordinary(adjusted: &Projection, outcome: &[f64]) -> Vec<Effect> {
    let (spread, df) = (dot(outcome, outcome), (adjusted.residual_df() - 1) as f64);
    let effect = |(product, square_norm): (f64, &f64)| {
        let slope = product / spread;
        Effect {
            estimate: slope / LN_2,
            standard_error: ((square_norm / spread - slope * slope).max(0.0) / df).sqrt() / LN_2,
        }
    };
    adjusted.products(outcome).into_iter().zip(adjusted.square_norms.iter()).map(effect).collect()
}

fn clustered(adjusted: &Projection, outcome: &[f64], contrast: &[f64], subjects: &Subjects) -> Vec<Effect> {
    // Row s holds subject s's part of the contrast with each of the projection's directions.
    let mut direction_parts = DMatrix::<f64>::zeros(subjects.count(), adjusted.directions.ncols());
    let mut outcome_parts = DVector::<f64>::zeros(subjects.count());
    for (sample, subject) in subjects.of_each_sample().enumerate() {
        direction_parts.row_mut(subject).zip_apply(&adjusted.directions.row(sample), |part: &mut f64, direction| {
            *part += contrast[sample] * direction
        });
        outcome_parts[subject] += contrast[sample] * outcome[sample];
    }
    let (unit, count) = (outcome_parts.sum(), subjects.count() as f64);
    let effect = |feature: Feature| {
        let mut parts =
            -(&direction_parts * DVector::from_column_slice(&adjusted.loadings_of(feature)[..direction_parts.ncols()]));
        adjusted
            .sparse
            .row(feature)
            .iter()
            .for_each(|(sample, value)| parts[subjects.of_sample(sample.into())] += contrast[sample] * value);
        let slope = parts.sum() / unit;
        let variance = (parts - &outcome_parts * slope).norm_squared() * count / (count - 1.0);
        Effect { estimate: slope / LN_2, standard_error: variance.sqrt() / unit.abs() / LN_2 }
    };
    (0..adjusted.square_norms.len()).into_par_iter().map(Feature::new).map(effect).collect()
}
