//! A product of variables, whose margins are among the covariates.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{
    Continuous, Lottery, Outcome, OutcomeCoding, Scene, Wording,
    checks::check_regressors,
    continuous::{ranks, trimmed},
};
use crate::{
    cohort::{Covariate, Design, Regressor, Shape, products},
    error::{Result, refuse},
    model::{
        Covariates, NullModel,
        family::{self, Numbers},
    },
    numeric::{RANK_TOLERANCE, dot, project_off, standardised},
};

#[derive(Debug)]
pub(super) struct Interaction {
    /// A null outcome draws the first of them afresh.
    variables: Vec<Covariate>,
    columns: Vec<Vec<f64>>,
    labels: Vec<String>,
}

impl Interaction {
    pub fn new(variables: Vec<Covariate>, design: &Design) -> Result<Self> {
        let mut all = centred_products(&variables);
        check_regressors(&all, design)?;
        all.retain(|column| is_free(&column.values, &design.basis));
        if all.is_empty() {
            refuse!("the covariates determine it");
        }
        all.iter().try_for_each(|column| Continuous::check_range(&column.values))?;
        let (labels, columns) = all.into_iter().map(|Regressor { label, values }| (label, values)).unzip();
        Ok(Self { variables, columns, labels })
    }
}

/// Each of three or more levels stands against the others, so that the test does not depend on the reference.
fn centred_products(variables: &[Covariate]) -> Vec<Regressor> {
    let centred = |variable: &Covariate| {
        let mut columns = variable.regressors(variable.width(true) == 1);
        for Regressor { values, .. } in &mut columns {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            values.iter_mut().for_each(|value| *value -= mean);
        }
        columns
    };
    products(variables.iter().map(centred))
}

fn is_free(column: &[f64], design: &DMatrix<f64>) -> bool {
    let rest = standardised(column.to_vec()).map(|scaled| project_off(design, &scaled));
    rest.is_some_and(|rest| dot(&rest, &rest) > RANK_TOLERANCE.powi(2) * rest.len() as f64)
}

impl Outcome for Interaction {
    fn values(&self) -> &[f64] {
        &self.variables[0].values
    }

    fn scene(&self, _: &str) -> Scene {
        Scene::Variables(self.variables.clone())
    }

    fn groups(&self) -> &[String] {
        if let Shape::Levels(levels) = &self.variables[0].shape { levels } else { &[] }
    }

    fn parts(&self) -> &[String] {
        if self.labels.len() > 1 { &self.labels } else { &[] }
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        self.columns.iter().map(|column| family::fit_uneven(&Numbers(column), covariates, safeguards)).collect()
    }

    fn regressors(&self) -> DMatrix<f64> {
        trimmed(&self.columns)
    }

    fn coding(&self) -> OutcomeCoding {
        OutcomeCoding::Interaction { columns: self.labels.clone() }
    }

    fn wording(&self, _: &str) -> Wording {
        let product = if let [only] = &self.labels[..] { only } else { "its most distinct product" };
        Wording {
            contrast: format!("where {product} is larger"),
            around_part: Some(["where ".to_owned(), " is larger".to_owned()]),
            against: " than the main effects predict".to_owned(),
            per: " for each unit".to_owned(),
            effect: format!("log₂ fold change per unit of {product}"),
            description: format!("an interaction ({}), with its main effects adjusted for", self.labels.join(", ")),
        }
    }

    fn lottery(&self, values: Vec<f64>, _: &DMatrix<f64>) -> Lottery {
        Lottery::shuffling(values)
    }

    fn redrawn(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        let mut variables = self.variables.clone();
        variables[0].values = values;
        let drawn = centred_products(&variables).into_iter().filter(|column| self.labels.contains(&column.label));
        let columns: Vec<Vec<f64>> = drawn.map(|column| column.values).collect();
        if !columns.iter().all(|column| is_free(column, design)) {
            refuse!("the covariates determine it");
        }
        Ok(Arc::new(Self { variables, columns, labels: self.labels.clone() }))
    }

    fn exposure(&self) -> Vec<f64> {
        ranks(&self.columns[0])
    }
}
