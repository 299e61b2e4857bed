//! The inputs of a study, as plain data in memory.

mod distances;
pub(crate) mod ids;
mod index;
pub(crate) mod limits;
pub(crate) mod lineage;
pub(crate) mod matching;
mod metadata;
pub(crate) mod numbers;
mod pooling;
mod rank;
mod strings;
mod table;
mod taxonomy;
mod tree;

pub use distances::DistanceMatrix;
pub(crate) use index::{ByFeature, BySample, Feature, Indexed, Sample, TableColumn, index_type};
pub use metadata::Metadata;
pub(crate) use metadata::{Cells, Column, cleaned, is_missing};
pub(crate) use pooling::Pooling;
pub use rank::Rank;
pub(crate) use strings::Strings;
pub use table::FeatureTable;
pub(crate) use table::check_count;
pub use taxonomy::Taxonomy;
pub use tree::Tree;
