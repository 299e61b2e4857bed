//! The kinds of outcome. Each file says how its kind is tested, described and imitated.

mod binary;
mod checks;
mod coding;
mod continuous;
mod curved;
mod groups;
mod interaction;
mod lottery;
mod steps;
mod survival;

use std::{fmt::Debug, sync::Arc};

use binary::Binary;
pub use coding::OutcomeCoding;
pub(crate) use coding::{level_sizes, with_sizes};
use continuous::Continuous;
use curved::Curved;
use groups::Groups;
use interaction::Interaction;
pub(crate) use lottery::Lottery;
use nalgebra::DMatrix;
use steps::Steps;
use survival::Survival;

use super::{Covariates, NullModel};
use crate::{
    cohort::{Covariate, Design, OutcomeValues, Shape},
    error::Result,
};

/// The outcome y of the kept samples.
pub(crate) trait Outcome: Debug + Send + Sync {
    /// For each sample, its number or the place of its level.
    fn values(&self) -> &[f64];

    /// What a figure sets the samples out by. `name` is the outcome's column.
    fn scene(&self, name: &str) -> Scene {
        let shape = if self.levels().is_empty() { Shape::Number } else { Shape::Levels(self.levels().to_vec()) };
        Scene::Variables(vec![Covariate { name: name.to_owned(), values: self.values().to_vec(), shape }])
    }

    /// The levels, the reference first. A number has none.
    fn levels(&self) -> &[String] {
        &[]
    }

    /// The groups in which subjects are counted, where the [values](Self::values) are their places.
    fn groups(&self) -> &[String] {
        self.levels()
    }

    /// The levels or columns that each have a null model, where there is more than one.
    fn parts(&self) -> &[String] {
        &[]
    }

    /// One null model, or one for each of the [parts](Self::parts).
    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>>;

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

/// An outcome as its user thinks of it, for figures.
pub(crate) enum Scene {
    /// One, or those of an interaction.
    Variables(Vec<Covariate>),
    /// A censored time is negative, also if it is zero.
    Lifetimes { times: Vec<f64>, event: String },
}

/// Phrases about an outcome, for reports.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wording {
    /// What follows "higher" or "lower".
    pub contrast: String,
    /// What stands before and after the name of a part, in place of that.
    pub around_part: Option<[String; 2]>,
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
    /// All that follows "higher" or "lower". Where the outcome has parts, it can be said of one `part`.
    pub fn comparison(&self, part: Option<&str>) -> String {
        let of_part =
            part.zip(self.around_part.as_ref()).map(|(part, [before, after])| format!("{before}{part}{after}"));
        of_part.unwrap_or_else(|| self.contrast.clone()) + &self.against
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
        OutcomeValues::Steps(factor) => Arc::new(Steps::new(factor, design)?),
        OutcomeValues::Curve(covariate) => Arc::new(Curved::new(covariate, design)?),
        OutcomeValues::Interaction(parts) => Arc::new(Interaction::new(parts, design)?),
        OutcomeValues::Survival { times, has_event, event } => {
            Arc::new(Survival::new(&times, &has_event, event, design)?)
        }
    })
}
