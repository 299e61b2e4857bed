//! The linear map from samples to rows whose residuals are uncorrelated, with equal variance.

use nalgebra::DMatrix;

use super::{Subjects, packed::Packed};
use crate::numeric::dot;

/// An anchor outweighs the subjects' sums so many times. More would cost the sparse form its digits.
const ANCHOR_WEIGHT: f64 = 16.0;

/// The paper's D, and what takes its place where samples share subjects.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Weighting {
    /// A row for each sample, times its weight.
    Diagonal(Vec<f64>),
    /// A row for each subject: the mean of its samples, times its weight.
    SubjectMeans { subjects: Subjects, weights: Vec<f64> },
    /// A row for each sample. After the samples' `weights`, a subject's mean is scaled by `between` and the
    /// departures from it by `within`.
    Nested { subjects: Subjects, weights: Vec<f64>, between: Vec<f64>, within: Vec<f64> },
    /// A row for each subject: the sum of its samples, each times its weight. Then a heavy row for each of the
    /// `anchors`, which span some covariates. So those are fitted to the samples, and cost the subjects no freedom.
    SubjectSums { subjects: Subjects, weights: Vec<f64>, anchors: Packed },
}

impl Weighting {
    /// The `covariates` that are to be anchored are orthonormal, and there is at least one.
    pub fn subject_sums(subjects: &Subjects, weights: Vec<f64>, covariates: &DMatrix<f64>) -> Self {
        let sums = subjects.sums_of_columns(&weights, covariates);
        let (pulls, one_sample) =
            (sums.tr_mul(&sums).symmetric_eigen(), dot(&weights, &weights) / weights.len() as f64);
        let lengths = pulls.eigenvalues.map(|pull| (ANCHOR_WEIGHT * pull.max(0.0) + one_sample).sqrt());
        let anchors = Packed::new(&(covariates * (pulls.eigenvectors * DMatrix::from_diagonal(&lengths))));
        Self::SubjectSums { subjects: subjects.clone(), weights, anchors }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Diagonal(weights) | Self::SubjectMeans { weights, .. } | Self::Nested { weights, .. } => {
                weights.len()
            }
            Self::SubjectSums { subjects, anchors, .. } => subjects.count() + anchors.count(),
        }
    }

    /// The image of a constant, where no entry of it is zero. Distances between rows are taken after dividing by it.
    pub fn row_weights(&self) -> Option<&[f64]> {
        match self {
            Self::Diagonal(weights) | Self::SubjectMeans { weights, .. } => Some(weights),
            Self::Nested { .. } | Self::SubjectSums { .. } => None,
        }
    }

    /// Maps `(sample, value)` entries to `(row, value)` entries.
    pub fn apply_sparse(&self, entries: impl Iterator<Item = (usize, f64)>) -> Vec<(usize, f64)> {
        match self {
            Self::Diagonal(weights) => entries.map(|(sample, value)| (sample, weights[sample] * value)).collect(),
            Self::SubjectMeans { subjects, weights } => {
                let mut rows = Vec::new();
                subjects
                    .for_each_with_entries(entries, |subject, mean, _| rows.push((subject, weights[subject] * mean)));
                rows
            }
            Self::Nested { subjects, weights, between, within } => {
                let mut rows = Vec::new();
                let weighted = entries.map(|(sample, value)| (sample, weights[sample] * value));
                subjects.for_each_with_entries(weighted, |subject, mean, values| {
                    let scaled = values.iter().map(|value| between[subject] * mean + within[subject] * (value - mean));
                    rows.extend(subjects.samples_of(subject).iter().copied().zip(scaled));
                });
                rows
            }
            Self::SubjectSums { subjects, weights, anchors } => {
                let (entries, mut rows) = (entries.collect::<Vec<_>>(), Vec::new());
                let weighted = entries.iter().map(|&(sample, value)| (sample, weights[sample] * value));
                subjects
                    .for_each_with_entries(weighted, |subject, _, values| rows.push((subject, values.iter().sum())));
                let mut anchored = vec![0.0; anchors.count()];
                anchors.write_loadings(&entries, &mut anchored);
                rows.extend((subjects.count()..).zip(anchored));
                rows
            }
        }
    }

    pub fn apply(&self, values: &[f64]) -> Vec<f64> {
        let mut image = vec![0.0; self.rows()];
        self.apply_sparse(values.iter().copied().enumerate()).into_iter().for_each(|(row, value)| image[row] = value);
        image
    }

    pub fn apply_to_columns(&self, columns: &DMatrix<f64>) -> DMatrix<f64> {
        let images = columns.column_iter().flat_map(|column| self.apply(column.as_slice()));
        DMatrix::from_iterator(self.rows(), columns.ncols(), images)
    }

    /// The transposed map, from rows back to samples.
    pub fn to_samples(&self, rows: &[f64]) -> Vec<f64> {
        match self {
            Self::Diagonal(_) => self.apply(rows),
            Self::SubjectMeans { subjects, weights } => {
                let share =
                    |subject: usize| weights[subject] * rows[subject] / subjects.samples_of(subject).len() as f64;
                subjects.of_each_sample().map(share).collect()
            }
            Self::Nested { subjects, weights, between, within } => {
                let means = subjects.means(rows);
                let scaled = |(sample, subject): (usize, usize)| {
                    weights[sample]
                        * (between[subject] * means[subject] + within[subject] * (rows[sample] - means[subject]))
                };
                subjects.of_each_sample().enumerate().map(scaled).collect()
            }
            Self::SubjectSums { subjects, weights, anchors } => {
                let anchored = |sample: usize| dot(anchors.row(sample), &rows[subjects.count()..]);
                let share = |(sample, subject): (usize, usize)| weights[sample] * rows[subject] + anchored(sample);
                subjects.of_each_sample().enumerate().map(share).collect()
            }
        }
    }
}
