//! A formula's variable over the kept samples, and the columns that it stands for.

use super::{
    coding::{Coding, Variable},
    curve::Curve,
    order::in_order,
    variable::{Factor, Samples, Values},
};
use crate::{
    data::Column,
    error::{Result, refuse},
};

#[derive(Clone, Debug)]
pub(crate) struct Covariate {
    pub name: String,
    /// For each sample, its number or the place of its level.
    pub values: Vec<f64>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Number,
    Curve(Curve),
    /// The reference first.
    Levels(Vec<String>),
}

/// One column of a model matrix.
#[derive(Clone, Debug)]
pub(crate) struct Regressor {
    pub label: String,
    pub values: Vec<f64>,
}

impl Covariate {
    pub(super) fn read(variable: &Variable, column: &Column, samples: Samples<'_>) -> Result<Self> {
        let mut name = variable.column.clone();
        match &variable.coding {
            Coding::AsIs => match samples.values(column)? {
                days @ Values::Numbers(_) if samples.has_dates(column) => Ok(Self::new(name + " in days", days)),
                values => Ok(Self::new(name, values)),
            },
            Coding::Factor { reference } => {
                let mut factor = samples.labels(column)?;
                if let Some(level) = reference {
                    factor.set_reference(factor.code_of(level, &name)?);
                }
                Ok(Self::new(name, Values::Levels(factor)))
            }
            Coding::Ordered { levels } if levels.is_empty() => {
                Ok(Self::new(name, Values::Levels(samples.labels(column)?)))
            }
            Coding::Ordered { levels } => {
                Ok(Self::new(name, Values::Levels(in_order(samples.labels(column)?, column, levels)?)))
            }
            Coding::Numbers { functions, curve } => {
                let mut values = samples.numbers(column)?;
                for function in functions {
                    let results = function.apply(&values);
                    name = function.around(&name);
                    if let Some(index) = results.iter().position(|result| !result.is_finite()) {
                        let (place, number) = (samples.place_of(column, index), values[index]);
                        refuse!(
                            "{place}: {name} is not defined at {number}; correct the value, or use log1p for zeros"
                        );
                    }
                    values = results;
                }
                Ok(Self { name, values, shape: curve.map_or(Shape::Number, Shape::Curve) })
            }
        }
    }

    pub(super) fn new(name: String, values: Values) -> Self {
        match values {
            Values::Numbers(values) => Self { name, values, shape: Shape::Number },
            Values::Levels(Factor { levels, codes }) => {
                Self { name, values: codes.into_iter().map(f64::from).collect(), shape: Shape::Levels(levels) }
            }
        }
    }

    /// As a formula has it.
    pub fn label(&self) -> String {
        if let Shape::Curve(curve) = self.shape { curve.around(&self.name) } else { self.name.clone() }
    }

    pub fn description(&self) -> String {
        match &self.shape {
            Shape::Levels(levels) => format!("{} ({} levels, reference {})", self.name, levels.len(), levels[0]),
            _ => self.label(),
        }
    }

    pub fn width(&self, skips_reference: bool) -> usize {
        match &self.shape {
            Shape::Number => 1,
            Shape::Curve(curve) => curve.width(),
            Shape::Levels(levels) => levels.len() - usize::from(skips_reference),
        }
    }

    pub fn regressors(&self, skips_reference: bool) -> Vec<Regressor> {
        match &self.shape {
            Shape::Number => vec![Regressor { label: self.name.clone(), values: self.values.clone() }],
            Shape::Curve(curve) => {
                let numbered = |(number, values)| Regressor { label: format!("{}{number}", self.label()), values };
                (1_usize..).zip(curve.columns(&self.values)).map(numbered).collect()
            }
            Shape::Levels(levels) => {
                let indicator = |(code, level): (usize, &String)| Regressor {
                    label: format!("{}={level}", self.name),
                    values: self.values.iter().map(|&value| f64::from(value as usize == code)).collect(),
                };
                levels.iter().enumerate().skip(skips_reference.into()).map(indicator).collect()
            }
        }
    }
}

/// The columns of an interaction, from those of its `parts`. The first part changes fastest.
pub(crate) fn products(parts: impl Iterator<Item = Vec<Regressor>>) -> Vec<Regressor> {
    let product = |left: &Regressor, right: &Regressor| Regressor {
        label: format!("{}:{}", left.label, right.label),
        values: left.values.iter().zip(&right.values).map(|(left, right)| left * right).collect(),
    };
    let cross = |so_far: Vec<Regressor>, next: Vec<Regressor>| {
        next.iter().flat_map(|right| so_far.iter().map(move |left| product(left, right))).collect()
    };
    parts.reduce(cross).unwrap_or_default()
}
