//! From a table's samples, their metadata and a model to the samples, design and outcome that are tested.

mod assembly;
mod coding;
mod condition;
mod covariate;
mod curve;
mod design;
mod formula;
mod grouping;
mod join;
mod model;
mod order;
mod outcome;
mod question;
mod selection;
#[cfg(test)]
mod tests;
mod variable;
mod words;

pub(crate) use assembly::{Cohort, FEWEST_DF, Roster};
pub use condition::Relation;
pub(crate) use covariate::{Covariate, Regressor, Shape, products};
pub(crate) use design::Design;
pub(crate) use grouping::named_like_subjects;
pub(crate) use join::{joined, keyed_for};
pub use model::Model;
pub(crate) use outcome::OutcomeValues;
pub use selection::DroppedSamples;
pub(crate) use variable::Factor;
#[cfg(feature = "cli")]
pub(crate) use words::find_outside_brackets;
