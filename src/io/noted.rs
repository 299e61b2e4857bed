//! What the readers of tables return.

use crate::data::FeatureTable;

/// A table, with the choices made in reading it.
pub(super) struct ReadTable {
    pub table: FeatureTable,
    pub notes: Vec<String>,
}
