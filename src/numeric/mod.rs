//! Arithmetic that knows nothing of microbes: vectors, sparse rows, bases, tails, their combination, and the
//! adjustment for many tests.

mod adjust;
mod basis;
mod cauchy;
mod contour;
mod curve;
mod decimal;
mod normal;
mod probability;
mod random;
mod regression;
pub(crate) mod simd;
mod sparse;
mod sums;
mod tail;

pub use adjust::Adjustment;
pub(crate) use basis::{RANK_TOLERANCE, Span, orthonormal_basis, project_off};
pub(crate) use cauchy::{LARGEST_COMBINED_P, cauchy_combination, influence};
pub(crate) use curve::{ABREAST, Curve, Curves, TERMS};
pub(crate) use decimal::{Significant, write_from_log10};
pub(crate) use normal::{deviate_of, two_sided};
pub use probability::PValue;
pub(crate) use probability::Tails;
pub(crate) use random::{Random, binomial, normal, random};
pub(crate) use regression::{MANY_STRATA, Regression};
pub(crate) use sparse::{SparseRow, SparseRows};
pub(crate) use sums::{dot, median, quantile, sample_sd, standardised};
pub(crate) use tail::{Repeated, Spectrum, Tail};
