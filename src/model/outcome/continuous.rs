//! A number.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::{Lottery, Outcome, OutcomeCoding, Wording, checks::check_undetermined};
use crate::{
    cohort::Design,
    error::{Result, invalid, refuse},
    model::{
        Covariates, NullModel,
        family::{self, Numbers},
    },
    numeric::{project_off, standardised},
};

/// So much of each end is pulled in for the regressor, or one outlier would set the depth of all samples.
const TRIMMED: f64 = 0.05;

#[derive(Debug)]
pub(super) struct Continuous(pub Vec<f64>);

impl Continuous {
    pub fn new(numbers: Vec<f64>, design: &Design) -> Result<Self> {
        Self::check_range(&numbers)?;
        let Some(scaled) = standardised(numbers.clone()) else { refuse!("it is constant, up to rounding") };
        check_undetermined(&[DVector::from_vec(scaled)], design)?;
        Ok(Self(numbers))
    }

    pub fn check_range(numbers: &[f64]) -> Result<()> {
        let [min, max] = extremes(numbers);
        if min == max {
            refuse!("it is constant");
        }
        if !(1e-100..1e100).contains(&(max - min)) {
            refuse!("its values run from {min:e} to {max:e}; rescale it");
        }
        Ok(())
    }
}

fn sorted(numbers: &[f64]) -> Vec<f64> {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// Each of the `columns` from 0 to 1, with its ends pulled in.
pub(super) fn trimmed<'a>(columns: impl IntoIterator<Item = &'a Vec<f64>>) -> DMatrix<f64> {
    let trim = |numbers: &Vec<f64>| {
        let (sorted, last) = (sorted(numbers), numbers.len() - 1);
        let end = (TRIMMED * numbers.len() as f64) as usize;
        // An outcome that is nearly always one value has nothing but its ends.
        let end = if sorted[end] < sorted[last - end] { end } else { 0 };
        let (low, high) = (sorted[end], sorted[last - end]);
        DVector::from_fn(numbers.len(), |sample, _| (numbers[sample].max(low).min(high) - low) / (high - low))
    };
    DMatrix::from_columns(&columns.into_iter().map(trim).collect::<Vec<_>>())
}

/// From 0 to 1.
pub(super) fn ranks(numbers: &[f64]) -> Vec<f64> {
    let sorted = sorted(numbers);
    let below = |value: &f64| sorted.partition_point(|other| other < value) as f64;
    numbers.iter().map(|value| below(value) / (numbers.len() - 1) as f64).collect()
}

fn extremes(numbers: &[f64]) -> [f64; 2] {
    numbers.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[min, max], &number| [min.min(number), max.max(number)])
}

impl Outcome for Continuous {
    fn values(&self) -> &[f64] {
        &self.0
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        Ok(vec![family::fit(&Numbers(&self.0), covariates, safeguards)?])
    }

    fn regressors(&self) -> DMatrix<f64> {
        trimmed([&self.0])
    }

    fn coding(&self) -> OutcomeCoding {
        let [min, max] = extremes(&self.0);
        OutcomeCoding::Continuous { min, max }
    }

    fn wording(&self, name: &str) -> Wording {
        Wording {
            contrast: format!("as {name} rises"),
            around_part: None,
            against: String::new(),
            per: " for each unit".to_owned(),
            effect: format!("log₂ fold change per unit of {name}"),
            description: "treated as continuous".to_owned(),
        }
    }

    fn lottery(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Lottery {
        let residuals = project_off(design, &values);
        Lottery::dealing(values.iter().zip(&residuals).map(|(value, residual)| value - residual).collect(), residuals)
    }

    fn redrawn(&self, values: Vec<f64>, _: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self(standardised(values).ok_or_else(|| invalid!("it is constant"))?)))
    }

    fn exposure(&self) -> Vec<f64> {
        ranks(&self.0)
    }
}
