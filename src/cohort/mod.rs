//! From a table's samples, their metadata and a model to the samples, design and outcome that are tested.

mod assembly;
mod design;
mod formula;
mod join;
mod model;
mod outcome;
mod selection;
#[cfg(test)]
mod tests;
mod variable;

pub(crate) use assembly::{Cohort, FEWEST_DF, Roster};
pub(crate) use design::Design;
pub(crate) use join::oriented;
pub use model::Model;
pub(crate) use outcome::OutcomeValues;
pub use selection::DroppedSamples;
pub(crate) use variable::Factor;
