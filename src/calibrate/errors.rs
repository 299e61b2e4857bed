//! How often the test errs under null outcomes.

use serde::Serialize;

use super::{Calibration, NullErrors, calibration::MOST_REPLICATES, replicates::Tested, tally::Tally};
use crate::{error::Result, run::require};

/// The settings of [`Calibration::null_errors`].
#[derive(Clone, Debug, Serialize)]
pub struct NullCheck {
    /// How many null outcomes to test; 0 leaves this check out
    pub replicates: usize,
}

impl Default for NullCheck {
    fn default() -> Self {
        Self { replicates: 1000 }
    }
}

impl Calibration<'_> {
    /// Tests null outcomes exactly as a run would, and counts the errors.
    pub fn null_errors(&self, check: &NullCheck) -> Result<NullErrors> {
        require("NullCheck::replicates", Some(check.replicates as f64), 2.0..=MOST_REPLICATES)?;
        self.setup.settings.on_threads(|| {
            let mut tally = Tally::new(check.replicates, self.setup.settings.rule);
            let draw = |index: usize| {
                let mut random = self.random(index);
                Ok((index, self.sequence(&self.setup, self.draw(None, &mut random)?, None, &mut random)?))
            };
            let receive = |&index: &usize, tested: Tested<'_>| {
                tally.add(index, &tested.evidence.combined_p_values(), &tested.lists);
            };
            self.test_replicates("null outcomes", &self.analysis, check.replicates, draw, receive)?;
            Ok(tally.finish())
        })
    }
}
