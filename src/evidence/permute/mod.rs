//! Permutation tests. `rounds` counts the matches, and the other two give it each metric's statistics.

mod kernel_forms;
mod rounds;
mod weighted_scores;

pub(super) use kernel_forms::KernelForms;
pub use rounds::Permutation;
pub(crate) use rounds::Schedule;
pub(super) use rounds::{Series, run_rounds};
pub(super) use weighted_scores::WeightedScores;
