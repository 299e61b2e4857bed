//! Every feature that a run was given, so that a report can say what became of any.

use crate::data::{FeatureTable, Taxonomy};

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    /// The rows of the table that is tested, each with its lineage.
    pub features: Vec<(String, Option<String>)>,
    /// Each feature that was pooled, with its taxon's row.
    pub pooled: Vec<(String, usize)>,
}

impl Catalogue {
    pub fn new(table: &FeatureTable, taxonomy: Option<&Taxonomy>, pooled: Vec<(String, usize)>) -> Self {
        let entry = |id: &String| (id.clone(), taxonomy.and_then(|taxonomy| taxonomy.lineage(id)).map(str::to_owned));
        Self { features: table.feature_ids().iter().map(entry).collect(), pooled }
    }
}
