//! Three or more levels, each of which is tested against all the others.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::{
    Binary, Lottery, Outcome, OutcomeCoding, Wording,
    checks::{check_sizes, check_undetermined},
    coding::level_sizes,
};
use crate::{
    cohort::{Design, Factor},
    data::limits,
    error::Result,
    model::{Covariates, NullModel},
};

#[derive(Debug)]
pub(super) struct Groups {
    codes: Vec<f64>,
    levels: Vec<String>,
}

impl Groups {
    pub fn new(Factor { levels, codes }: Factor, design: &Design) -> Result<Self> {
        let groups = Self { codes: codes.into_iter().map(f64::from).collect(), levels };
        check_sizes(&groups.sizes())?;
        limits::DESIGN_COLUMNS.check(groups.levels.len())?;
        let indicators: Vec<DVector<f64>> = groups.regressors().column_iter().map(Into::into).collect();
        check_undetermined(&indicators, design).map(|()| groups)
    }

    fn sizes(&self) -> Vec<(String, usize)> {
        level_sizes(&self.levels, &self.codes)
    }
}

impl Outcome for Groups {
    fn values(&self) -> &[f64] {
        &self.codes
    }

    fn levels(&self) -> &[String] {
        &self.levels
    }

    fn parts(&self) -> &[String] {
        &self.levels
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        let mut models = Vec::new();
        for (code, level) in self.levels.iter().enumerate() {
            let levels = ["the other groups".to_owned(), level.clone()];
            models.extend(
                Binary::of_level(&self.codes, code, levels, covariates.design())?
                    .null_models(covariates, safeguards)?,
            );
        }
        Ok(models)
    }

    fn coding(&self) -> OutcomeCoding {
        OutcomeCoding::Groups { levels: self.sizes() }
    }

    fn wording(&self, _: &str) -> Wording {
        Wording {
            contrast: "in its most distinct group".to_owned(),
            around_part: Some(["in ".to_owned(), String::new()]),
            against: " than in the other groups".to_owned(),
            per: String::new(),
            effect: "log₂ fold change, most distinct group against the rest".to_owned(),
            description: format!(
                "one of {} groups, each tested against the rest, with their p-values joined by the Cauchy combination",
                self.levels.len()
            ),
        }
    }

    fn lottery(&self, values: Vec<f64>, _: &DMatrix<f64>) -> Lottery {
        Lottery::shuffling(values)
    }

    fn redrawn(&self, codes: Vec<f64>, _: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self { codes, levels: self.levels.clone() }))
    }
}
