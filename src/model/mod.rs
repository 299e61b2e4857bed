//! The null model: what the covariates leave of the outcome and of each feature.
//!
//! An [`Outcome`] is one of the kinds in `outcome/`. It is tested through one or more [`NullModel`]s, each of a family
//! in `family/`. Nothing outside this folder knows which.

mod covariates;
mod effects;
mod factors;
mod family;
mod guard;
mod null_model;
mod outcome;
mod packed;
mod pool;
mod projection;
mod projector;
mod space;
mod split_design;
mod subjects;
#[cfg(test)]
pub(crate) mod tests;
mod weighting;

pub(crate) use covariates::Covariates;
pub use effects::Effect;
pub(crate) use factors::Factors;
pub(crate) use guard::{Caps, GUARD_FROM, with_slack};
pub(crate) use null_model::{Draw, Judge, NullModel, Resampler};
pub use outcome::OutcomeCoding;
pub(crate) use outcome::{Lottery, Outcome, Scene, Wording, code_outcome, level_sizes, with_sizes};
pub(crate) use projection::Projection;
pub(crate) use projector::{Image, Projector};
pub(crate) use space::Space;
pub(crate) use split_design::SplitDesign;
pub(crate) use subjects::Subjects;
pub(crate) use weighting::Weighting;
