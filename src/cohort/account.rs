//! What became of the samples and the model, for the user.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::error::some_of;

/// Which samples were used and how the model was coded. Its [`Display`] is a few lines for the reader of a log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SampleAccount {
    /// How many samples the table has.
    pub in_table: usize,
    /// How many samples the metadata has.
    pub in_metadata: usize,
    /// How many samples were tested.
    pub kept: usize,
    /// The samples left out, each under the first reason that applied.
    pub dropped: Vec<DroppedSamples>,
    /// The outcome's column.
    pub outcome: String,
    /// How the outcome was coded.
    pub coding: OutcomeCoding,
    /// The terms adjusted for, with the levels of each factor.
    pub covariates: Vec<String>,
    /// The covariate columns left out, each with the reason.
    pub dropped_covariates: Vec<(String, String)>,
    /// Samples less independent model columns.
    pub residual_df: usize,
    /// How many subjects the samples come from, if the model names them.
    pub subjects: Option<usize>,
    /// Where depth follows the outcome: by what factor the deepest samples were thinned, to match the shallowest.
    pub matched_depth_ratio: Option<f64>,
}

/// Samples left out for one reason.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DroppedSamples {
    /// Why, such as `not in the metadata`.
    pub reason: String,
    /// Which.
    pub ids: Vec<String>,
}

/// How the outcome's column became the numbers that are tested.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutcomeCoding {
    /// Numbers, as they are.
    Continuous {
        /// The smallest value.
        min: f64,
        /// The largest value.
        max: f64,
    },
    /// One level against the rest.
    Binary {
        /// The level coded 1.
        case: String,
        /// How many samples have it.
        cases: usize,
        /// The level or levels coded 0.
        control: String,
        /// How many samples have those.
        controls: usize,
    },
    /// Three or more levels.
    Groups {
        /// Each level with its number of samples, the reference first.
        levels: Vec<(String, usize)>,
    },
}

impl Display for SampleAccount {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Samples: kept {} of the table's {}", self.kept, self.in_table)?;
        if let Some(subjects) = self.subjects {
            write!(f, ", from {subjects} subjects")?;
        }
        for dropped in &self.dropped {
            write!(f, "\n  {dropped}")?;
        }
        write!(f, "\nOutcome: {}, {}", self.outcome, self.coding)?;
        if let Some(ratio) = self.matched_depth_ratio {
            write!(
                f,
                "\n  depth differs {ratio:.1}-fold with it, so the deeper samples were thinned to match (see --keep-all-reads)"
            )?;
        }
        let covariates = if self.covariates.is_empty() { "none".to_owned() } else { self.covariates.join(", ") };
        write!(f, "\nCovariates: {covariates}")?;
        for same in self.dropped_covariates.chunk_by(|a, b| a.1 == b.1) {
            write!(f, "\n  dropped {}: {}", some_of(same.iter().map(|(name, _)| name), 5), same[0].1)?;
        }
        Ok(())
    }
}

impl Display for DroppedSamples {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "dropped {} {}: {}", self.ids.len(), self.reason, some_of(&self.ids, 3))
    }
}

impl Display for OutcomeCoding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continuous { min, max } => write!(f, "continuous, from {min} to {max}"),
            Self::Binary { case, cases, control, controls } => {
                write!(f, "binary: the case is {case} ({cases} samples), against {control} ({controls})")
            }
            Self::Groups { levels } => {
                let sizes: Vec<String> = levels.iter().map(|(level, size)| format!("{level} ({size})")).collect();
                write!(f, "{} groups, the reference first: {}", levels.len(), sizes.join(", "))
            }
        }
    }
}
