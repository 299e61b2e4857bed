//! The covariates of an outcome that belongs to the subject.

use nalgebra::DMatrix;

use super::Subjects;
use crate::numeric::orthonormal_basis;

/// The subjects' mean covariates may take this share of their degrees of freedom.
const AFFORDABLE_SHARE: f64 = 0.25;

/// Where they would take more, as a factor of visits does, the samples tell the effects of those that vary mostly within
/// subjects.
pub(crate) struct SplitDesign {
    /// A row for each subject. It is orthonormal, and its first column is constant.
    pub between: DMatrix<f64>,
    /// A row for each sample, and orthonormal.
    pub within: DMatrix<f64>,
}

impl SplitDesign {
    /// `design` is orthonormal, and its first column is constant.
    pub fn new(design: &DMatrix<f64>, subjects: &Subjects) -> Self {
        let mean_design = |design: &DMatrix<f64>| {
            let means = design.column_iter().flat_map(|column| subjects.means(column.as_slice()));
            orthonormal_basis(&DMatrix::from_iterator(subjects.count(), design.ncols(), means))
        };
        let between = mean_design(design);
        if between.ncols() == 1 || between.ncols() as f64 <= AFFORDABLE_SHARE * subjects.count() as f64 {
            return Self { between, within: DMatrix::zeros(design.nrows(), 0) };
        }

        let covariates = design.columns(1, design.ncols() - 1).into_owned();
        let weights: Vec<f64> = subjects
            .of_each_sample()
            .map(|subject| (subjects.samples_of(subject).len() as f64).sqrt().recip())
            .collect();
        let sums = subjects.sums_of_columns(&weights, &covariates);
        // Each eigenvalue is the share of its direction's variance that lies between subjects.
        let shares = sums.tr_mul(&sums).symmetric_eigen();
        let (between, within): (Vec<usize>, Vec<usize>) =
            (0..covariates.ncols()).partition(|&direction| shares.eigenvalues[direction] > 0.5);
        let [between, within] =
            [between, within].map(|chosen| &covariates * shares.eigenvectors.select_columns(&chosen));
        Self { between: mean_design(&between.insert_column(0, design[(0, 0)])), within }
    }
}
