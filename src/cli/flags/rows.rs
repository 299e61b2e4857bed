//! The flags that say what the table of features holds.

use crate::{error::Result, run::require};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct RowFlags {
    /// Add a column with log10 p at each c
    #[arg(long, help_heading = "Outputs")]
    pub per_c: bool,

    /// Give a row only to the features with a q-value below this: POST's, their own, or that of the permutations
    #[arg(long, help_heading = "Outputs", value_name = "X")]
    pub max_q: Option<f64>,
}

impl RowFlags {
    pub fn check(self) -> Result<()> {
        require("--max-q", self.max_q, 1e-300..=1.0)
    }
}
