//! The table as it is tested: the kept samples, the features that pass the filter, and their log abundances.

mod census;
mod depth;
mod inputs;
mod kept;
mod limit;
mod reads;
mod transform;
mod values;

pub(crate) use census::Census;
pub(crate) use inputs::Inputs;
pub use kept::FeatureAccount;
pub(crate) use kept::{Filters, Study};
pub(crate) use transform::{LogAbundances, Transform, common_rows};
pub use values::Values;
pub(crate) use values::{check_abundances, depths};
