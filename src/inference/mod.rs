//! From evidence to discoveries: q-values, the set of hits, and their clades.

mod discoveries;
mod grouping;
mod rule;
pub(crate) mod taxa;

pub(crate) use discoveries::Discoveries;
pub(crate) use rule::{Adjusted, Rule};
