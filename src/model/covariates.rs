//! All that a null model knows of the samples, but for the outcome.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Space, Subjects};

/// The design and the subjects of some samples.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Covariates {
    /// The design's own space, which the null models that weigh all samples alike share.
    pub unweighted: Arc<Space>,
    pub subjects: Option<Subjects>,
}

impl Covariates {
    /// `design` is orthonormal, and its first column is constant.
    pub fn new(design: DMatrix<f64>, subjects: Option<Subjects>) -> Self {
        Self { unweighted: Arc::new(Space::unweighted(design)), subjects }
    }

    pub fn design(&self) -> &DMatrix<f64> {
        &self.unweighted.basis
    }
}
