//! The inputs of a study, as plain data in memory.

mod sparse;

pub(crate) use sparse::{SparseRow, SparseRows};
