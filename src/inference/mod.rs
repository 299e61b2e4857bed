//! From evidence to discoveries: the clades and the features that differ, and POST's hits.

mod clades;
mod discoveries;
mod features;
mod guide;
mod lists;
mod priors;
mod rule;

pub(crate) use discoveries::Discoveries;
pub use lists::Direction;
pub(crate) use lists::{FoundClade, Lists};
pub(crate) use rule::{Adjusted, Rule};
