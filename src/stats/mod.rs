//! From eigenvalues to p-values: tails, their combination, and the adjustment for many tests.

mod adjust;
mod cauchy;
mod contour;
mod curve;
mod probability;
mod tail;

pub use adjust::Adjustment;
pub(crate) use cauchy::{LARGEST_COMBINED_P, cauchy_combination, influence};
pub(crate) use curve::{Curve, Curves};
pub use probability::PValue;
pub(crate) use probability::Tails;
pub(crate) use tail::{Repeated, Spectrum, Tail};

/// The middle value, or the mean of the middle two; NaN if there is none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    use statrs::statistics::{Data, OrderStatistics};
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The standard deviation of `count` values, from their sum and their sum of squares.
pub(crate) fn sample_sd(sum: f64, squares: f64, count: f64) -> f64 {
    ((squares - sum * sum / count).max(0.0) / (count - 1.0)).sqrt()
}
