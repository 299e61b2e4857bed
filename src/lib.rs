//! POST, the phylogeny-guided association test for microbiome features.
//!
//! A run says which [clades](OutcomeResults::clades) and which [features](OutcomeResults::named_features) (OTUs or
//! ASVs) differ with an outcome, each list with a false discovery rate. It also gives POST's test of each feature's
//! neighbourhood in a tree. [`Post`] runs it on data in memory. Each input type also has a `read` function for the
//! files that microbiome pipelines write.
//!
//! ```
//! use phylopost::{FeatureTable, Metadata, Model, Post, Tree};
//!
//! let samples = ["s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10"];
//! let counts = [
//!     [90., 75., 82., 99., 70., 11., 20., 14., 9., 17.],
//!     [30., 41., 25., 38., 33., 20., 31., 12., 16., 26.],
//!     [52., 40., 61., 45., 58., 49., 63., 41., 55., 47.],
//!     [20., 35., 18., 27., 31., 29., 17., 33., 21., 25.],
//!     [71., 64., 80., 59., 77., 66., 82., 60., 74., 69.],
//! ];
//! let table = FeatureTable::from_dense(["a", "b", "c", "d", "e"], samples, counts.as_flattened())?;
//! let tree = Tree::from_newick("((a:0.01,b:0.01):0.3,(c:0.2,(d:0.1,e:0.1):0.1):0.2);")?;
//! let metadata = Metadata::new(samples)?
//!     .with_text("group", ["ill", "ill", "ill", "ill", "ill", "well", "well", "well", "well", "well"])?
//!     .with_numbers("age", [34., 51., 29., 60., 45., 38., 57., 31., 49., 42.])?;
//!
//! let model = Model::new("group").case("ill").covariates("age");
//! let results = Post::new(&table, &metadata, model).tree(&tree).run()?;
//!
//! for clade in results.outcomes()[0].clades() {
//!     println!("{:?}: {:?}, q = {:.2}", clade.members, clade.direction, clade.q_value);
//! }
//! for row in results.rows() {
//!     if let Some(test) = &row.test {
//!         println!("{}: p = {:.2}, log2 fold change {:.2}", row.feature_id, test.p_value, test.effect.estimate);
//!     }
//! }
//!
//! // b says little by itself, and borrows from its close relative a.
//! let b = results.outcomes()[0].row("b").and_then(|row| row.test).expect("b was tested");
//! assert!(b.p_value < b.single_p_value);
//! assert_eq!(b.drivers[0].feature_id, "a");
//! # Ok::<(), phylopost::Error>(())
//! ```

#![cfg_attr(
    not(all(feature = "cli", feature = "gpu")),
    allow(dead_code, unused_imports, reason = "those use the rest")
)]

// The layers, from the bottom up. Each imports only from those before it, as tests/integration/layers.rs checks.
mod error;

mod monitor;

mod numeric;

mod data;

mod io;

mod cohort;

mod study;

mod model;

mod neighbours;

mod engine;

mod evidence;

mod inference;

mod run;

mod report;

mod simulate;

mod calibrate;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "python")]
mod python;

pub use calibrate::{
    Accuracy, AccuracyTally, Calibration, ListAccuracy, NullCheck, NullErrors, Nulls, Planting, PowerCheck,
    PowerCurves, PowerPoint, Rate, ScenarioLists, SizeCheck, SizeCurves, SizePoint, TypeOneError,
};
pub use cohort::{DroppedSamples, Model, Relation};
pub use data::{DistanceMatrix, FeatureTable, Metadata, Rank, Taxonomy, Tree};
pub use engine::{Adapter, AdapterKind, Device, DeviceAccount, DeviceWork, Route, adapters};
pub use error::{Error, Result};
pub use evidence::{Difference, Permutation, Status, Trait};
pub use inference::Direction;
pub use io::{Contents, FileKind, TableOptions, inspect};
pub use model::{Effect, OutcomeCoding};
pub use monitor::{Progress, Seconds};
pub use neighbours::{Metric, Neighbours};
pub use numeric::{Adjustment, PValue};
pub use report::{Report, ReportFile};
pub use run::{
    Clade, Driver, MatrixKind, NamedFeature, NeighbourhoodSize, Options, OutcomeResults, OutcomeSummary, OwnTest, Post,
    Results, Row, SampleAccount, SampleMatrix, Sink, Summary, TableFormat, TableWriter, Test,
};
pub use simulate::{
    Community, Design, EffectSize, Scenario, SimulatedStudy, Simulation, Simulator, SyntheticCommunity,
};
pub use study::{FeatureAccount, Values};
