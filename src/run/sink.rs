//! Where results go as a run finishes them.

use std::{io, path::PathBuf};

use super::{OutcomeResults, TableWriter};
use crate::error::{Error, Result};

/// Takes a run's outcomes one by one, in their order. See [`Post::run_into`](crate::Post::run_into).
pub trait Sink: Send {
    /// An error ends the run.
    fn take(&mut self, outcome: OutcomeResults) -> Result<()>;
}

impl Sink for Vec<OutcomeResults> {
    fn take(&mut self, outcome: OutcomeResults) -> Result<()> {
        self.push(outcome);
        Ok(())
    }
}

impl<W: io::Write + Send> Sink for TableWriter<W> {
    fn take(&mut self, outcome: OutcomeResults) -> Result<()> {
        self.write(&outcome).map_err(|error| Error::Io { path: PathBuf::from("the table"), error })
    }
}
