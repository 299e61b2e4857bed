//! How much work a stage is.

use serde::{Deserialize, Serialize};

/// The stages whose speeds differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Job {
    #[default]
    Spectra,
    Permutations,
    /// The quadratic forms of Bray-Curtis and UniFrac.
    Metric,
}

/// A stage's work, in rough cycles of the CPU. The part that stays on the host with either device does not count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Load {
    pub job: Job,
    pub cycles: f64,
    /// How many groups of tests it has, where each costs a GPU some time however small it is.
    pub groups: f64,
}
