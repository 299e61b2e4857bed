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
    /// A trend over three or more levels.
    Ordered {
        /// Each level with its number of samples, the lowest first.
        levels: Vec<(String, usize)>,
    },
    /// A spline or a polynomial.
    Curve {
        /// The shapes that are tested jointly.
        columns: Vec<String>,
    },
    /// A product of variables, beyond their main effects.
    Interaction {
        /// The products that are tested jointly.
        columns: Vec<String>,
    },
    /// The time to an event.
    Survival {
        /// The status that is the event.
        event: String,
        /// How many samples have it.
        events: usize,
        /// How many do not.
        censored: usize,
    },
}

/// Each of the `levels`, with how many of the `places` are its own.
pub(crate) fn level_sizes(levels: &[String], places: &[f64]) -> Vec<(String, usize)> {
    let mut sizes: Vec<(String, usize)> = levels.iter().map(|level| (level.clone(), 0)).collect();
    places.iter().for_each(|&place| sizes[place as usize].1 += 1);
    sizes
}

/// As `a (3)`, `b (5)`.
pub(crate) fn with_sizes(levels: &[(String, usize)]) -> Vec<String> {
    levels.iter().map(|(level, size)| format!("{level} ({size})")).collect()
}

impl Display for OutcomeCoding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continuous { min, max } => write!(f, "continuous, from {min} to {max}"),
            Self::Binary { case, cases, control, controls } => {
                write!(f, "binary: the case is {case} ({cases} samples), against {control} ({controls})")
            }
            Self::Groups { levels } => {
                write!(f, "{} groups, the reference first: {}", levels.len(), with_sizes(levels).join(", "))
            }
            Self::Ordered { levels } => write!(f, "a trend over {}", with_sizes(levels).join(" < ")),
            Self::Curve { columns } => write!(f, "a curve, tested by its {}", columns.join(", ")),
            Self::Interaction { columns } => {
                write!(f, "an interaction beyond its main effects: {}", columns.join(", "))
            }
            Self::Survival { event, events, censored } => {
                write!(f, "the time until {event} ({events} samples), with {censored} censored")
            }
        }
    }
}
