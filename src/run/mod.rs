//! A whole run. [`Post`] checks the `settings`, makes a `plan` from the `setup`, and lets the `results` flow into a `sink`.

mod catalogue;
mod kernel;
mod options;
mod plan;
mod post;
mod relatives;
mod results;
mod samples;
mod settings;
mod setup;
mod sink;
mod stream;
mod topic;

pub(crate) use catalogue::Catalogue;
pub use kernel::{MatrixKind, SampleMatrix};
pub use options::Options;
pub use post::Post;
#[cfg(feature = "python")]
pub(crate) use results::{Cells, Column};
pub use results::{
    Clade, Driver, NamedFeature, NeighbourhoodSize, OutcomeResults, OutcomeSummary, OwnTest, Results, Row, Summary,
    TableFormat, TableWriter, Test,
};
pub use samples::SampleAccount;
pub(crate) use settings::{Settings, require};
pub(crate) use setup::{Analysis, Comparison, Setup, WorkKey};
pub use sink::Sink;
pub(crate) use topic::Topic;
