//! A spline or polynomial of a number, as a trend and its bends.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{
    Continuous, Lottery, Outcome, OutcomeCoding, Scene, Wording,
    checks::check_regressors,
    continuous::{ranks, trimmed},
};
use crate::{
    cohort::{Covariate, Design},
    error::{Result, refuse},
    model::{
        Covariates, NullModel,
        family::{self, Numbers},
    },
    numeric::{RANK_TOLERANCE, dot, project_off, standardised},
};

#[derive(Debug)]
pub(super) struct Curved {
    number: Covariate,
    /// What the covariates leave of these is orthogonal.
    shapes: Vec<Vec<f64>>,
    labels: Vec<String>,
}

impl Curved {
    pub fn new(number: Covariate, design: &Design) -> Result<Self> {
        Continuous::check_range(&number.values)?;
        check_regressors(&number.regressors(true), design)?;
        Self::beside(number, &design.basis)
    }

    /// The trend keeps the number's unit. A bend has an SD of 1, and is positive where the number is largest.
    fn beside(number: Covariate, design: &DMatrix<f64>) -> Result<Self> {
        let (values, count) = (&number.values, number.values.len() as f64);
        let top = (0..values.len()).max_by(|&left, &right| values[left].total_cmp(&values[right])).unwrap_or(0);
        let (mut shapes, mut rests, mut labels) = (Vec::<Vec<f64>>::new(), Vec::<Vec<f64>>::new(), Vec::new());
        for (index, column) in number.regressors(true).into_iter().enumerate() {
            let Some(mut shape) = standardised(column.values) else { continue };
            for (earlier, rest) in shapes.iter().zip(&rests) {
                let slope = dot(&shape, rest) / dot(rest, rest);
                shape.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= slope * earlier);
            }
            let rest = project_off(design, &shape);
            let sd = (dot(&rest, &rest) / count).sqrt();
            if sd > RANK_TOLERANCE {
                let scaled =
                    |column: Vec<f64>| column.into_iter().map(|value| value / sd.copysign(rest[top])).collect();
                shapes.push(scaled(shape));
                rests.push(scaled(rest.clone()));
                labels.push(if index == 0 { TREND.to_owned() } else { format!("bend {index}") });
            }
        }
        match labels.first() {
            None => refuse!("the covariates determine it"),
            Some(first) if first == TREND => shapes[0].clone_from(values),
            Some(_) => {}
        }
        Ok(Self { number, shapes, labels })
    }
}

const TREND: &str = "trend";

impl Outcome for Curved {
    fn values(&self) -> &[f64] {
        &self.number.values
    }

    fn scene(&self, _: &str) -> Scene {
        Scene::Variables(vec![self.number.clone()])
    }

    fn parts(&self) -> &[String] {
        &self.labels
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        self.shapes.iter().map(|shape| family::fit(&Numbers(shape), covariates, safeguards)).collect()
    }

    fn regressors(&self) -> DMatrix<f64> {
        trimmed(&self.shapes)
    }

    fn coding(&self) -> OutcomeCoding {
        OutcomeCoding::Curve { columns: self.labels.clone() }
    }

    fn wording(&self, _: &str) -> Wording {
        let name = &self.number.name;
        Wording {
            contrast: format!("along the trend or bend in {name} that fits it best"),
            around_part: Some(["along the curve's ".to_owned(), format!(" in {name}")]),
            against: String::new(),
            per: " for each unit".to_owned(),
            effect: format!("log₂ fold change per unit of {name}, or per SD of a bend"),
            description: format!("a curve, whose {} orthogonal columns were tested jointly", self.labels.len()),
        }
    }

    fn lottery(&self, values: Vec<f64>, _: &DMatrix<f64>) -> Lottery {
        Lottery::shuffling(values)
    }

    /// It has no more parts than the real one, whose trend may be among the covariates.
    fn redrawn(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        let mut drawn = Self::beside(Covariate { values, ..self.number.clone() }, design)?;
        let Some(spare) = drawn.labels.len().checked_sub(self.labels.len()) else { refuse!("it has too few values") };
        drawn.shapes.drain(..spare);
        Ok(Arc::new(Self { labels: self.labels.clone(), ..drawn }))
    }

    fn exposure(&self) -> Vec<f64> {
        ranks(self.values())
    }
}
