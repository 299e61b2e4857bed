//! POST's p-values for each feature: analytic ones from `screen/`, and those from `permute/`. [`Tester`] leads both.

mod levels;
mod permute;
mod permuted;
mod record;
mod screen;
mod tester;

pub(crate) use levels::any_difference;
pub use permute::Permutation;
pub(crate) use permute::Schedule;
pub(crate) use record::Evidence;
pub use record::Status;
pub(crate) use screen::{Contribution, MOST_DRIVERS};
pub(crate) use tester::{Method, Tester};
