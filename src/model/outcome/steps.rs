//! Levels with an order, tested for a trend over equal steps.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Continuous, Lottery, Outcome, OutcomeCoding, Wording, coding::level_sizes};
use crate::{
    cohort::{Design, Factor},
    error::Result,
    model::{Covariates, NullModel},
};

#[derive(Debug)]
pub(super) struct Steps {
    places: Continuous,
    levels: Vec<String>,
}

impl Steps {
    pub fn new(Factor { levels, codes }: Factor, design: &Design) -> Result<Self> {
        Ok(Self { places: Continuous::new(codes.into_iter().map(f64::from).collect(), design)?, levels })
    }
}

impl Outcome for Steps {
    fn values(&self) -> &[f64] {
        self.places.values()
    }

    fn levels(&self) -> &[String] {
        &self.levels
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        self.places.null_models(covariates, safeguards)
    }

    fn regressors(&self) -> DMatrix<f64> {
        self.places.regressors()
    }

    fn coding(&self) -> OutcomeCoding {
        OutcomeCoding::Ordered { levels: level_sizes(&self.levels, self.values()) }
    }

    fn wording(&self, name: &str) -> Wording {
        Wording {
            per: " for each step".to_owned(),
            effect: format!("log₂ fold change per step of {name}"),
            description: format!("a trend over equal steps ({})", self.levels.join(" < ")),
            ..self.places.wording(name)
        }
    }

    fn lottery(&self, values: Vec<f64>, _: &DMatrix<f64>) -> Lottery {
        Lottery::shuffling(values)
    }

    fn redrawn(&self, places: Vec<f64>, _: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self { places: Continuous(places), levels: self.levels.clone() }))
    }

    fn exposure(&self) -> Vec<f64> {
        self.places.exposure()
    }
}
