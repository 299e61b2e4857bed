//! Checks of the test on a user's own table, tree and model: under null outcomes, and with planted effects.

mod accuracy;
mod calibration;
mod errors;
mod lists;
mod nulls;
mod power;
mod replicates;
mod resample;
mod sizes;
mod tally;

pub use accuracy::{Accuracy, AccuracyTally};
pub use calibration::Calibration;
pub use errors::NullCheck;
pub use lists::ListAccuracy;
pub use nulls::Nulls;
pub use power::{Planting, PowerCheck, PowerCurves, PowerPoint, ScenarioLists};
pub use sizes::{SizeCheck, SizeCurves, SizePoint};
pub use tally::{NullErrors, Rate, TypeOneError};
