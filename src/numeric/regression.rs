//! Weighted least squares on a design, in which a leading factor of many levels costs no more than its samples.

use nalgebra::{DMatrix, DVector};

use super::basis::RANK_TOLERANCE;

/// From so many levels on, a factor is taken out by its means.
pub(crate) const MANY_STRATA: usize = 32;

pub(crate) struct Regression {
    /// Each row's stratum. It is empty where the design does not start with many.
    strata: Vec<usize>,
    count: usize,
    /// The design's other columns.
    rest: DMatrix<f64>,
}

impl Regression {
    /// The `design` has full rank, and its first column is constant.
    pub fn new(design: &DMatrix<f64>) -> Self {
        let (mut strata, mut count) = (vec![0; design.nrows()], 1);
        for column in design.column_iter().skip(1) {
            let Some(leaving) = splitting_off(&strata, count, column.as_slice()) else { break };
            leaving.into_iter().for_each(|row| strata[row] = count);
            count += 1;
        }
        if count < MANY_STRATA {
            (strata, count) = (Vec::new(), 0);
        }
        Self { strata, count, rest: design.columns(count, design.ncols() - count).into() }
    }

    /// Xb, for the b that brings each row times its weight nearest to the `response`. No weight is zero.
    pub fn fit(&self, weights: &[f64], response: &DVector<f64>) -> Option<DVector<f64>> {
        // Weights span 13 orders of magnitude under separation, which the normal equations would not survive.
        let (qr, mut rotated) = (self.within_strata(weights).qr(), response.clone());
        self.remove_means(weights, rotated.as_mut_slice());
        qr.q_tr_mul(&mut rotated);
        let mut fitted = &self.rest * qr.r().solve_upper_triangular(&rotated.rows(0, self.rest.ncols()))?;
        let left: Vec<f64> = (0..fitted.len()).map(|row| response[row] - weights[row] * fitted[row]).collect();
        let means = self.means(weights, &left);
        fitted.iter_mut().zip(&self.strata).for_each(|(fitted, &stratum)| *fitted += means[stratum]);
        Some(fitted)
    }

    /// An orthonormal basis of the weighted design. Every direction is kept, however little weight it has.
    pub fn basis(&self, weights: &[f64]) -> DMatrix<f64> {
        let mut basis = self.within_strata(weights).qr().q().insert_columns(0, self.count, 0.0);
        let squares = self.sums(weights, weights);
        for (row, &stratum) in self.strata.iter().enumerate() {
            basis[(row, stratum)] = weights[row] / squares[stratum].sqrt();
        }
        basis
    }

    /// The rank of the rows that are `chosen`.
    pub fn rank_among(&self, chosen: &[bool]) -> usize {
        let weights: Vec<f64> = chosen.iter().map(|&is_chosen| is_chosen.into()).collect();
        let strata = self.sums(&weights, &weights).into_iter().filter(|&size| size > 0.0).count();
        strata + if self.rest.is_empty() { 0 } else { self.within_strata(&weights).rank(RANK_TOLERANCE) }
    }

    fn within_strata(&self, weights: &[f64]) -> DMatrix<f64> {
        let mut weighted = self.rest.clone();
        for mut column in weighted.column_iter_mut() {
            column.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
            self.remove_means(weights, column.as_mut_slice());
        }
        weighted
    }

    fn remove_means(&self, weights: &[f64], values: &mut [f64]) {
        let means = self.means(weights, values);
        self.strata.iter().enumerate().for_each(|(row, &stratum)| values[row] -= weights[row] * means[stratum]);
    }

    /// In each stratum, the slope of the `values` on the `weights`.
    fn means(&self, weights: &[f64], values: &[f64]) -> Vec<f64> {
        let sums = self.sums(weights, values).into_iter().zip(self.sums(weights, weights));
        sums.map(|(sum, squares)| sum / squares.max(f64::MIN_POSITIVE)).collect()
    }

    fn sums(&self, weights: &[f64], values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        self.strata.iter().enumerate().for_each(|(row, &stratum)| sums[stratum] += weights[row] * values[row]);
        sums
    }
}

/// The rows that leave their stratum, if the `column` splits just one of the `count` strata in two.
fn splitting_off(strata: &[usize], count: usize, column: &[f64]) -> Option<Vec<usize>> {
    let mut firsts = vec![None; count];
    let leaving: Vec<usize> =
        (0..column.len()).filter(|&row| *firsts[strata[row]].get_or_insert(column[row]) != column[row]).collect();
    let &first = leaving.first()?;
    leaving.iter().all(|&row| strata[row] == strata[first] && column[row] == column[first]).then_some(leaving)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::basis::{Span, orthonormal_basis};

    #[test]
    fn strata_give_what_their_columns_would() {
        for covariates in [0, 2] {
            let mut span = Span::of_strata(&(0..150).map(|row| f64::from(row * 7 % 40)).collect::<Vec<_>>(), 40);
            let wave = |rate: f64| (0..150).map(|row| 1.5 + (rate * f64::from(row * row)).sin()).collect::<Vec<_>>();
            (0..covariates).for_each(|index| assert!(span.add(&wave(f64::from(index + 1)))));
            let (design, weights, response) = (span.into_basis(), DVector::from(wave(0.3)), DVector::from(wave(0.7)));
            let (regression, whole) =
                (Regression::new(&design), orthonormal_basis(&(DMatrix::from_diagonal(&weights) * &design)));
            assert!(regression.count == 40 && design.tr_mul(&design).is_identity(1e-12));

            let (basis, expected) = (regression.basis(weights.as_slice()), &whole * whole.tr_mul(&response));
            let fitted = regression.fit(weights.as_slice(), &response).unwrap().component_mul(&weights);
            assert!(
                (fitted - &expected).amax() < 1e-10 && (&basis * basis.tr_mul(&response) - expected).amax() < 1e-10
            );
            let chosen: Vec<bool> = (0..150).map(|row| row < 41).collect();
            assert_eq!(regression.rank_among(&chosen), design.rows(0, 41).rank(RANK_TOLERANCE));
        }
    }
}
