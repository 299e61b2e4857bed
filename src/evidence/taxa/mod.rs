//! Each feature's and each clade's own test: whether it is more often present, or more abundant where it is.
//!
//! [`Taxa`] holds the rows, which no outcome changes. A `geometry` holds their lengths and angles under a null model.
//! A [`Channel`] has their scores for one trait and one null model, and `estimates` turns those into fold changes.

mod channel;
mod contrast;
mod difference;
mod estimates;
mod geometry;
mod majority;
mod pools;
mod rows;
mod scale;
mod scores;
mod tester;

pub(crate) use channel::{Channel, Ring};
pub use difference::{Difference, Trait};
pub(crate) use rows::{ByTaxon, Taxa, Taxon};
pub(crate) use tester::{Geometries, Own, TaxonEvidence, TaxonTester};
