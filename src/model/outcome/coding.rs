//! How an outcome was coded, for the user.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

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
