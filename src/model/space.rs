//! The space in which features are compared with residuals.

use nalgebra::DMatrix;

use super::Weighting;
use crate::numeric::{Span, orthonormal_basis};

/// A weighting of the samples, less the covariates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Space {
    pub weighting: Weighting,
    /// Q, an orthonormal basis of the weighted design. P = I - QQ'.
    pub basis: DMatrix<f64>,
}

impl Space {
    /// Removes the mean of so many samples, and nothing else.
    pub fn centring(samples: usize) -> Self {
        Self::unweighted(Span::of_intercept(samples).into_basis())
    }

    pub fn unweighted(design: DMatrix<f64>) -> Self {
        Self { weighting: Weighting::Diagonal(vec![1.0; design.nrows()]), basis: design }
    }

    pub fn weighted(weighting: Weighting, design: &DMatrix<f64>) -> Self {
        Self { basis: orthonormal_basis(&weighting.apply_to_columns(design)), weighting }
    }

    /// Whether it is an `other` space of the same covariates but for rounding, as two shuffles of one outcome's labels give.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = |(own, other): (&f64, &f64)| (own - other).abs() <= 1e-12 * own;
        match (&self.weighting, &other.weighting) {
            (Weighting::Diagonal(own), Weighting::Diagonal(others)) => {
                self.basis.shape() == other.basis.shape() && own.iter().zip(others).all(is_near)
            }
            _ => self == other,
        }
    }

    pub fn residual_df(&self) -> usize {
        self.basis.nrows() - self.basis.ncols()
    }
}
