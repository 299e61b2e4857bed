//! POST, the phylogeny-guided association test for microbiome features.

mod cohort;
mod data;
mod error;
mod io;

pub use cohort::{DroppedSamples, Model, OutcomeCoding, SampleAccount};
pub use data::{DistanceMatrix, FeatureTable, Metadata, Taxonomy, Tree};
pub use error::{Error, Result};
pub use io::{Contents, FileKind, TableOptions, inspect};
