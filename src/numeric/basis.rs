//! Orthonormal bases, and what they leave of a vector.

use nalgebra::{DMatrix, DVector};

/// A column with less than this share of its length outside the others adds nothing to the rank.
pub(crate) const RANK_TOLERANCE: f64 = 1e-7;

/// An orthonormal basis that grows by Gram–Schmidt, so that the caller knows which columns were dependent.
pub(crate) struct Span {
    rows: usize,
    directions: Vec<DVector<f64>>,
}

impl Span {
    pub fn of_intercept(rows: usize) -> Self {
        Self { rows, directions: vec![DVector::from_element(rows, (rows as f64).sqrt().recip())] }
    }

    /// The intercept, then a contrast of each stratum with the first and all later ones. `codes` holds 0 to `count` - 1.
    pub fn of_strata(codes: &[f64], count: usize) -> Self {
        let mut span = Self::of_intercept(codes.len());
        for stratum in (1..count).map(|stratum| stratum as f64) {
            let is_other = |code: f64| code == 0.0 || code > stratum;
            let own = codes.iter().filter(|&&code| code == stratum).count() as f64;
            let others = codes.iter().filter(|&&code| is_other(code)).count() as f64;
            let contrast = |&code: &f64| f64::from(code == stratum) / own - f64::from(is_other(code)) / others;
            span.directions.push(DVector::from_iterator(codes.len(), codes.iter().map(contrast)).normalize());
        }
        span
    }

    /// The direction that was added last.
    pub fn last(&self) -> &[f64] {
        self.directions.last().map_or(&[], DVector::as_slice)
    }

    pub fn rank(&self) -> usize {
        self.directions.len()
    }

    /// Adds a column that is not zero, and says whether it raised the rank.
    pub fn add(&mut self, column: &[f64]) -> bool {
        self.add_if_over(column, RANK_TOLERANCE)
    }

    fn add_if_over(&mut self, column: &[f64], least_share: f64) -> bool {
        let mut rest = DVector::from_column_slice(column).normalize();
        // The second pass removes what rounding left of the first.
        for direction in self.directions.iter().chain(&self.directions) {
            rest.axpy(-direction.dot(&rest), direction, 1.0);
        }
        rest.try_normalize(least_share).map(|direction| self.directions.push(direction)).is_some()
    }

    pub fn into_basis(self) -> DMatrix<f64> {
        DMatrix::from_iterator(self.rows, self.rank(), self.directions.iter().flatten().copied())
    }
}

/// An orthonormal basis of the `columns`, without those that add under [`RANK_TOLERANCE`] of the longest one.
pub(crate) fn orthonormal_basis(columns: &DMatrix<f64>) -> DMatrix<f64> {
    let longest = columns.column_iter().map(|column| column.norm()).fold(0.0, f64::max);
    let mut span = Span { rows: columns.nrows(), directions: Vec::new() };
    for column in columns.column_iter().filter(|column| column.norm() > 0.0) {
        span.add_if_over(column.as_slice(), RANK_TOLERANCE * longest / column.norm());
    }
    span.into_basis()
}

/// `values` less their projection on the orthonormal `basis`.
pub(crate) fn project_off(basis: &DMatrix<f64>, values: &[f64]) -> Vec<f64> {
    let mut rest = DVector::from_column_slice(values);
    // Twice, so that a large mean leaves no rounding error along the basis.
    for _ in 0..2 {
        rest -= basis * basis.tr_mul(&rest);
    }
    rest.data.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_basis_leaves_out_columns_that_are_zero_dependent_or_mere_rounding() {
        let columns = [[1., 1., 0., 0.], [0.; 4], [2., 2., 0., 0.], [0., 0., 1e-9, 0.], [1., 0., 0., 3.]];
        let basis = orthonormal_basis(&DMatrix::from_column_slice(4, 5, columns.as_flattened()));
        assert!(basis.ncols() == 2 && basis.tr_mul(&basis).is_identity(1e-14));
        assert!(project_off(&basis, &columns[4]).iter().all(|rest| rest.abs() < 1e-14));
    }
}
