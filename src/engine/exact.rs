//! Full eigen-decompositions in float64.

use faer::{
    Accum, Mat, MatRef, Par, Side,
    linalg::matmul::triangular::{BlockStructure, matmul},
};

use crate::{
    data::Feature,
    error::{Error, Result},
    model::Projection,
};

/// The eigenvalues of F diag(r) F', from the smaller of its two Gram matrices. `weights` pairs features with their r.
pub(crate) fn exact_eigenvalues(projection: &Projection, weights: &[(Feature, f64)]) -> Result<Vec<f64>> {
    let mut factor = Mat::<f64>::zeros(projection.rows(), weights.len());
    for (index, &(feature, weight)) in weights.iter().enumerate() {
        let column = factor.col_as_slice_mut(index);
        projection.write_dense(feature, column);
        column.iter_mut().for_each(|value| *value *= weight.sqrt());
    }
    let tall = if factor.nrows() > factor.ncols() { factor.as_ref() } else { factor.transpose() };
    let mut gram = Mat::<f64>::zeros(tall.ncols(), tall.ncols());
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(&mut gram, lower, Accum::Replace, tall.transpose(), whole, tall, whole, 1.0, Par::Seq);
    eigenvalues(gram.as_ref())
}

/// The eigenvalues of a symmetric matrix, of which the lower triangle is read.
pub(crate) fn eigenvalues(matrix: MatRef<'_, f64>) -> Result<Vec<f64>> {
    let failed = |_| Error::Invalid("a kernel's eigen-decomposition did not converge".into());
    matrix.self_adjoint_eigenvalues(Side::Lower).map_err(failed)
}
