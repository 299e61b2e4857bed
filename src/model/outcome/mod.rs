//! The kinds of outcome. Each file says how its kind is tested, described and imitated.

mod binary;
mod checks;
mod coding;
mod continuous;
mod groups;

use std::{fmt::Debug, sync::Arc};

use binary::Binary;
pub use coding::OutcomeCoding;
use continuous::Continuous;
use groups::Groups;
use nalgebra::DMatrix;

use super::{Covariates, NullModel};
use crate::{
    cohort::{Design, OutcomeValues},
    error::Result,
};

/// The outcome y of the kept samples.
pub(crate) trait Outcome: Debug + Send + Sync {
    /// For each sample, its number or the place of its level.
    fn values(&self) -> &[f64];

    /// The levels, the reference first. A number has none.
    fn levels(&self) -> &[String] {
        &[]
    }

    /// The levels that each have a null model, where there is more than one.
    fn parts(&self) -> &[String] {
        &[]
    }

    /// One null model, or one for each of the [parts](Self::parts).
    fn null_models(&self, covariates: &Covariates) -> Result<Vec<NullModel>>;

    /// The outcome as regressors from 0 to 1, which no outlier dominates.
    fn regressors(&self) -> DMatrix<f64> {
        let values = self.values();
        let is_at = |sample: usize, level: usize| f64::from(values[sample] as usize == level + 1);
        DMatrix::from_fn(values.len(), self.levels().len().saturating_sub(1), is_at)
    }

    fn coding(&self) -> OutcomeCoding;

    /// `name` is the outcome's column.
    fn wording(&self, name: &str) -> Wording;

    /// How to draw outcomes like this one, which has these `values` in observations with this `design`.
    fn lottery(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Lottery;

    /// An outcome of the same kind, with the `values` that its lottery gave.
    fn redrawn(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Result<Arc<dyn Outcome>>;

    /// How much of a planted effect each sample gets, from 0 to 1: all of it at the first level after the reference.
    fn exposure(&self) -> Vec<f64> {
        self.values().iter().map(|&value| f64::from(value == 1.0)).collect()
    }
}

/// Phrases about an outcome, for reports.
#[derive(Clone, Debug)]
pub(crate) struct Wording {
    /// What follows "higher" or "lower".
    pub contrast: String,
    /// What may follow that: `than in` the reference, with a space before it, or nothing.
    pub against: String,
    /// What follows a fold change: its unit, with a space before it, or nothing.
    pub per: String,
    /// What an effect measures.
    pub effect: String,
    /// What follows "The outcome was".
    pub description: String,
}

impl Wording {
    /// All that follows "higher" or "lower". With several groups, it is said of one `group`.
    pub fn comparison(&self, group: Option<&str>) -> String {
        let contrast = group.map_or_else(|| self.contrast.clone(), |group| format!("in {group}"));
        contrast + &self.against
    }
}

/// How latent normal values, one for each observation, become an outcome.
pub(crate) enum Lottery {
    /// The ascending `values` are dealt out in the latent values' order, and added to the `fitted` ones.
    Dealt { fitted: Vec<f64>, values: Vec<f64> },
    /// An observation is 1 where its latent value passes its threshold, and 0 elsewhere.
    Thresholds(Vec<f64>),
}

impl Lottery {
    fn dealing(fitted: Vec<f64>, mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        Self::Dealt { fitted, values }
    }

    fn shuffling(values: Vec<f64>) -> Self {
        Self::dealing(vec![0.0; values.len()], values)
    }

    pub fn draw(&self, latent: &[f64]) -> Vec<f64> {
        match self {
            Self::Dealt { fitted, values } => {
                let mut order: Vec<usize> = (0..latent.len()).collect();
                order.sort_by(|&left, &right| latent[left].total_cmp(&latent[right]));
                let mut drawn = fitted.clone();
                order.into_iter().zip(values).for_each(|(observation, value)| drawn[observation] += value);
                drawn
            }
            Self::Thresholds(bars) => latent.iter().zip(bars).map(|(latent, bar)| (latent > bar).into()).collect(),
        }
    }
}

/// Chooses the kind of outcome, and refuses one that cannot be tested beside this `design`.
pub(crate) fn code_outcome(values: OutcomeValues, design: &Design) -> Result<Arc<dyn Outcome>> {
    Ok(match values {
        OutcomeValues::Numbers(numbers) => Arc::new(Continuous::new(numbers, design)?),
        OutcomeValues::Levels { factor, case: None } if factor.levels.len() > 2 => {
            Arc::new(Groups::new(factor, design)?)
        }
        OutcomeValues::Levels { factor, case } => Arc::new(Binary::new(factor, case.unwrap_or(1), design)?),
    })
}
