//! Lineages by feature id.

use super::ids::{IdMap, check_decoded};
use crate::error::{Result, quoted, refuse};

/// The lineage of each feature, as text for the output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Taxonomy {
    lineages: IdMap<String, String>,
}

impl Taxonomy {
    /// A taxonomy from `(feature id, lineage)` pairs. An id may come again only with the same lineage.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self> {
        let mut taxonomy = Self::default();
        pairs.into_iter().try_for_each(|(id, lineage)| taxonomy.insert(id.into(), lineage.into()))?;
        Ok(taxonomy)
    }

    pub(crate) fn insert(&mut self, id: String, lineage: String) -> Result<()> {
        check_decoded(&id)?;
        check_decoded(&lineage)?;
        if self.lineages.get(&id).is_some_and(|earlier| *earlier != lineage) {
            refuse!("duplicate feature id {} with another lineage; keep one", quoted(&id));
        }
        self.lineages.insert(id, lineage);
        Ok(())
    }

    /// The lineage of a feature, if it has one.
    pub fn lineage(&self, id: &str) -> Option<&str> {
        self.lineages.get(id).map(String::as_str).filter(|lineage| !lineage.is_empty())
    }

    /// How many features are listed.
    pub fn feature_count(&self) -> usize {
        self.lineages.len()
    }
}
