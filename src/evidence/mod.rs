//! POST's p-values for each feature: analytic ones from `screen/`, and those from `permute/`. [`Tester`] leads both.
//! `taxa/` tests each feature and clade by itself.

mod joint;
mod levels;
mod permute;
mod permuted;
mod record;
mod screen;
mod taxa;
mod tester;

pub use permute::Permutation;
pub(crate) use permute::Schedule;
pub(crate) use record::Evidence;
pub use record::Status;
pub(crate) use screen::{Contribution, MOST_DRIVERS};
pub(crate) use taxa::{Channel, Geometries, Own, Ring, Taxa, Taxon, TaxonEvidence, TaxonTester};
pub use taxa::{Difference, Trait};
pub(crate) use tester::{Legacy, Method, Tester, outcomes_at_once};
