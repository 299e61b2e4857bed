//! What a run found.

mod account;
mod answers;
mod cells;
mod clade;
mod columns;
mod layout;
mod outcome;
mod row;
mod sentence;
mod summary;
mod table;

use std::io;

pub(crate) use answers::Answers;
#[cfg(feature = "python")]
pub(crate) use cells::{Cells, Column};
pub use clade::{Clade, NamedFeature};
pub(crate) use layout::Layout;
pub use outcome::OutcomeResults;
pub(crate) use outcome::Shared;
pub use row::{Driver, OwnTest, Row, Test};
pub use summary::{NeighbourhoodSize, OutcomeSummary, Summary};
pub use table::{TableFormat, TableWriter};

/// The results of a run, by outcome.
#[derive(Debug)]
pub struct Results {
    outcomes: Vec<OutcomeResults>,
    summary: Summary,
}

impl Results {
    pub(crate) fn new(outcomes: Vec<OutcomeResults>, summary: Summary) -> Self {
        Self { outcomes, summary }
    }

    /// The results of each outcome, in the order given. An outcome with three or more groups has its test of any
    /// difference, then each level against the reference.
    pub fn outcomes(&self) -> &[OutcomeResults] {
        &self.outcomes
    }

    /// Every row: outcome by outcome, the smallest p-value first.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.outcomes.iter().flat_map(OutcomeResults::rows)
    }

    /// The rows with a q-value below [`Options::alpha`](crate::Options::alpha).
    pub fn hits(&self) -> impl Iterator<Item = Row<'_>> {
        self.outcomes.iter().flat_map(OutcomeResults::hits)
    }

    /// What went in, what was dropped and why, and where the time went.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Writes a header and every row, as a [`TableWriter`] does.
    pub fn write_table(&self, out: impl io::Write, format: TableFormat) -> io::Result<()> {
        let mut writer = TableWriter::new(out, format);
        self.outcomes.iter().try_for_each(|outcome| writer.write(outcome))
    }

    /// Writes a header and a row for each clade that differs.
    pub fn write_clades(&self, out: impl io::Write, format: TableFormat) -> io::Result<()> {
        let mut writer = TableWriter::new(out, format);
        self.outcomes.iter().try_for_each(|outcome| writer.write_clades(outcome))
    }
}
