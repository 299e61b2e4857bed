//! The library's settings as flags. The command, Python and R all go through these.

mod calibration;
mod choices;
mod rows;
mod run;
mod simulation;
mod wording;

pub(crate) use calibration::{CalibrationFlags, Checks};
pub(crate) use rows::RowFlags;
pub(crate) use run::{OptionFlags, TableFlags};
pub(super) use simulation::{CommunityFlags, SimulationFlags};
pub(crate) use wording::with_flags;
