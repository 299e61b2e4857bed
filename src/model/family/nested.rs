//! An outcome that varies within subjects, whose samples could trade places.
//!
//! A random-intercept model only weighs the comparisons within subjects against those between them. The null variance
//! comes from the residuals themselves: from each subject's own spread, and from the spread of the subjects' means.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::seq::SliceRandom;

use crate::{
    model::{
        NullModel, Space, Subjects, Weighting,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
        pool::Pool,
    },
    numeric::{dot, orthonormal_basis, project_off},
};

/// Comparisons between subjects keep the weight that they have where subjects explain half of the variance. An outcome
/// that changes in only a few subjects would otherwise be tested on those few alone.
const LARGEST_VARIANCE_RATIO: f64 = 1.0;

/// `marginal` is the fit that takes the samples to be independent.
pub(super) fn fit(marginal: NullModel, subjects: &Subjects, design: &DMatrix<f64>) -> NullModel {
    let ones = vec![1.0; marginal.residuals.len()];
    let nested = |weights: &[f64], between: Vec<f64>, within: Vec<f64>| Weighting::Nested {
        subjects: subjects.clone(),
        weights: weights.to_vec(),
        between,
        within,
    };
    let unit = vec![1.0; subjects.count()];

    // Generalised least squares, with the variance ratio taken afresh from each round's residuals.
    let (mut residuals, mut whitened) = (marginal.residuals.clone(), Vec::new());
    let (mut mean_weights, mut basis) = (Vec::new(), DMatrix::zeros(0, 0));
    for _ in 0..5 {
        let ratio = variance_ratio(subjects, &residuals);
        mean_weights =
            subjects.groups().iter().map(|samples| (1.0 + ratio * samples.len() as f64).sqrt().recip()).collect();
        let whitening = nested(&ones, mean_weights.clone(), unit.clone());
        basis = orthonormal_basis(&whitening.apply_to_columns(&marginal.space.basis));
        whitened = project_off(&basis, &whitening.apply(&residuals));
        residuals =
            nested(&ones, mean_weights.iter().map(|weight| weight.recip()).collect(), unit.clone()).apply(&whitened);
    }

    let (between_sd, within_sds) = spreads(subjects, &whitened, &basis);
    let inverse = |sd: &f64| if *sd > 0.0 { sd.recip() } else { 0.0 };
    let residuals =
        nested(&ones, vec![inverse(&between_sd); subjects.count()], within_sds.iter().map(inverse).collect())
            .apply(&whitened);
    let between = mean_weights.iter().map(|weight| weight * between_sd).collect();
    let weighting = nested(&marginal.space.weighting.apply(&ones), between, within_sds);
    let space = Arc::new(Space::weighted(weighting, design));
    let (between, within) = subjects.split(&residuals);
    let (between, within) = (Pool::new(between), within.into_iter().map(Pool::new).collect());
    let family = Box::new(Nested { subjects: subjects.clone(), between, within, marginal: marginal.description() });
    NullModel { space, residuals, response: marginal.response, family, second_opinion: None }
}

/// Each subject's sums of squares: of its mean, and about its mean.
fn sums_of_squares(subjects: &Subjects, values: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let sums = |(samples, mean): (&Vec<usize>, f64)| {
        (samples.len() as f64 * mean * mean, samples.iter().map(|&sample| (values[sample] - mean).powi(2)).sum::<f64>())
    };
    subjects.groups().iter().zip(subjects.means(values)).map(sums).unzip()
}

/// The variance between subjects over the variance within them, by the method of moments.
fn variance_ratio(subjects: &Subjects, residuals: &[f64]) -> f64 {
    let (between, within) = sums_of_squares(subjects, residuals);
    let (samples, count) = (residuals.len() as f64, subjects.count() as f64);
    let within_variance = (within.iter().sum::<f64>() / (samples - count)).max(f64::MIN_POSITIVE);
    ((between.iter().sum::<f64>() / within_variance - count) / samples).clamp(0.0, LARGEST_VARIANCE_RATIO)
}

/// The SD of the `whitened` residuals between subjects, and within each, allowing for the fitted `basis`.
fn spreads(subjects: &Subjects, whitened: &[f64], basis: &DMatrix<f64>) -> (f64, Vec<f64>) {
    let fitted_between: f64 =
        basis.column_iter().flat_map(|column| sums_of_squares(subjects, column.as_slice()).0).sum();
    let within_df = (whitened.len() - subjects.count()) as f64;
    let within_share = 1.0 - (basis.ncols() as f64 - fitted_between) / within_df;
    let rounding = 1e-18 * dot(whitened, whitened);
    let sd = |squares: f64, df: f64| if squares > rounding && df > 1e-6 { (squares / df).sqrt() } else { 0.0 };

    let (between, within) = sums_of_squares(subjects, whitened);
    let within_sd = |(squares, samples): (f64, &Vec<usize>)| sd(squares, (samples.len() - 1) as f64 * within_share);
    let between_sd = sd(between.iter().sum(), subjects.count() as f64 - fitted_between);
    (between_sd, within.into_iter().zip(subjects.groups().iter()).map(within_sd).collect())
}

/// A subject's mean is a draw from all the subjects' means, and each departure from it a draw from its own.
#[derive(Debug)]
struct Nested {
    subjects: Subjects,
    between: Pool,
    within: Vec<Pool>,
    marginal: String,
}

impl Law for Nested {
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        let (between, within) = self.subjects.split(weights);
        let parts = self.within.iter().zip(within).map(|(pool, weights)| pool.of_weighted_sum(&weights, tilt));
        parts.fold(self.between.of_weighted_sum(&between, tilt), |sum, part| {
            std::array::from_fn(|order| sum[order] + part[order])
        })
    }
}

impl Family for Nested {
    fn description(&self) -> String {
        format!("{} with a random intercept", self.marginal)
    }

    /// Some rows may be empty by design, and still count in df.
    fn least_dispersion(&self, residual_df: usize, _: bool) -> f64 {
        residual_df as f64
    }

    /// The subjects trade their standardised means, and each shuffles its own departures from its mean.
    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a> {
        Box::new(|random| {
            let (mut between, within) = self.subjects.split(residuals);
            between.shuffle(random);
            let mut shuffled = vec![0.0; residuals.len()];
            for ((samples, between), mut within) in self.subjects.groups().iter().zip(between).zip(within) {
                within.shuffle(random);
                let mean = between / (samples.len() as f64).sqrt();
                samples.iter().zip(within).for_each(|(&sample, departure)| shuffled[sample] = mean + departure);
            }
            shuffled
        })
    }

    fn estimator(&self, model: &NullModel, design: &DMatrix<f64>) -> Estimator {
        Estimator::Clustered { subjects: self.subjects.clone(), contrast: model.contrast(design) }
    }
}
