//! Null models for samples that share subjects, cages, households or pairs.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Law, NullFit, Response, Space, Weighting, orthonormal_basis, project_off};
use crate::{Error, Result, cohort::logistic_fit, stats::dot};

/// Comparisons between subjects keep the weight that they have where subjects explain half of the variance. An outcome
/// that changes in only a few subjects would otherwise be tested on those few alone.
const LARGEST_VARIANCE_RATIO: f64 = 1.0;

/// Which samples belong together.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subjects {
    of_sample: Arc<[u32]>,
    samples: Arc<[Vec<usize>]>,
}

impl Subjects {
    /// From each sample's subject. `None` where no two samples share one.
    pub fn new(codes: &[u32]) -> Option<Self> {
        let mut order: Vec<usize> = (0..codes.len()).collect();
        order.sort_by_key(|&sample| codes[sample]);
        let samples: Arc<[Vec<usize>]> = order.chunk_by(|&a, &b| codes[a] == codes[b]).map(<[usize]>::to_vec).collect();
        let mut of_sample = vec![0; codes.len()];
        for (subject, samples) in (0..).zip(samples.iter()) {
            samples.iter().for_each(|&sample| of_sample[sample] = subject);
        }
        (samples.len() < codes.len()).then(|| Self { of_sample: of_sample.into(), samples })
    }

    pub fn count(&self) -> usize {
        self.samples.len()
    }

    pub fn samples_of(&self, subject: usize) -> &[usize] {
        &self.samples[subject]
    }

    pub fn of_sample(&self, sample: usize) -> usize {
        self.of_sample[sample] as usize
    }

    pub fn of_each_sample(&self) -> impl Iterator<Item = usize> {
        self.of_sample.iter().map(|&subject| subject as usize)
    }

    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        let mean =
            |samples: &Vec<usize>| samples.iter().map(|&sample| values[sample]).sum::<f64>() / samples.len() as f64;
        self.samples.iter().map(mean).collect()
    }

    /// An orthogonal split: each subject's mean times √size, and the departures from its mean.
    pub fn split(&self, values: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let parts = |(subject, mean): (usize, f64)| {
            let samples = self.samples_of(subject);
            (mean * (samples.len() as f64).sqrt(), samples.iter().map(|&sample| values[sample] - mean).collect())
        };
        self.means(values).into_iter().enumerate().map(parts).unzip()
    }

    /// Visits each subject that has some of the ascending sparse `entries`, with its mean and all its samples' values.
    pub fn for_each_with_entries(
        &self,
        entries: impl Iterator<Item = (usize, f64)>,
        mut visit: impl FnMut(usize, f64, &[f64]),
    ) {
        let mut entries: Vec<(usize, f64)> = entries.collect();
        entries.sort_by_key(|&(sample, _)| self.of_sample[sample]);
        let mut values = Vec::new();
        for run in entries.chunk_by(|a, b| self.of_sample[a.0] == self.of_sample[b.0]) {
            let subject = self.of_sample(run[0].0);
            let mut present = run.iter().peekable();
            let value = |&sample: &usize| present.next_if(|entry| entry.0 == sample).map_or(0.0, |entry| entry.1);
            values.clear();
            values.extend(self.samples[subject].iter().map(value));
            visit(subject, values.iter().sum::<f64>() / values.len() as f64, &values);
        }
    }

    pub fn is_constant_within(&self, values: &[f64]) -> bool {
        self.samples.iter().all(|samples| samples.iter().all(|&sample| values[sample] == values[samples[0]]))
    }

    /// Each subject's first value.
    pub fn firsts<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.samples.iter().map(|samples| values[samples[0]]).collect()
    }

    /// An orthonormal basis of the subjects' mean covariates.
    pub fn mean_design(&self, design: &DMatrix<f64>) -> DMatrix<f64> {
        let means = Weighting::SubjectMeans { subjects: self.clone(), weights: vec![1.0; self.count()] };
        orthonormal_basis(&means.apply_to_columns(design))
    }

    pub(super) fn fit(&self, response: &Response, design: &DMatrix<f64>) -> Result<NullFit> {
        if self.is_constant_within(&response.values()) {
            self.fit_to_means(response, design)
        } else {
            Ok(self.fit_nested(response, design))
        }
    }

    /// An outcome that belongs to the subject: each subject is one observation, with its samples' mean abundances.
    fn fit_to_means(&self, response: &Response, design: &DMatrix<f64>) -> Result<NullFit> {
        let design = self.mean_design(design);
        let refuse = |reason: String| {
            Err(Error::Invalid(format!(
                "the outcome is constant within each subject, so the {} subjects are the observations, {reason}",
                self.count()
            )))
        };
        if self.count() < design.ncols() + 4 {
            return refuse(format!(
                "and with {} model terms they leave under 4 residual degrees of freedom",
                design.ncols()
            ));
        }
        let response = match response {
            Response::Continuous(values) => Response::Continuous(self.firsts(values)),
            Response::Binary { is_case, .. } => {
                let is_case = self.firsts(is_case);
                let cases = is_case.iter().filter(|&&is_case| is_case).count();
                if cases.min(self.count() - cases) < 2 {
                    return refuse(format!("of which {cases} are cases; each group needs at least 2"));
                }
                Response::Binary { linear_predictor: logistic_fit(&is_case, &design), is_case }
            }
        };
        let mut fit = NullFit::independent(&response, &design);
        let unexplained = project_off(&design, &response.values());
        let spread = project_off(&design.columns(0, 1).into(), &response.values());
        if dot(&unexplained, &unexplained) < 1e-14 * dot(&spread, &spread) || dot(&fit.residuals, &fit.residuals) < 1e-6
        {
            return refuse("and their mean covariates determine it; drop a covariate".into());
        }
        let weights = fit.space.weighting.apply(&vec![1.0; self.count()]);
        fit.space.weighting = Weighting::SubjectMeans { subjects: self.clone(), weights };
        Ok(fit)
    }

    /// An outcome that varies within subjects. A random-intercept model only weighs the comparisons within subjects
    /// against those between them. The null variance comes from the residuals themselves: from each subject's own
    /// spread, and from the spread of the subjects' means. So the test holds where that model is wrong.
    fn fit_nested(&self, response: &Response, design: &DMatrix<f64>) -> NullFit {
        let marginal = NullFit::independent(response, design);
        let ones = vec![1.0; marginal.residuals.len()];
        let nested = |weights: &[f64], between: Vec<f64>, within: Vec<f64>| Weighting::Nested {
            subjects: self.clone(),
            weights: weights.to_vec(),
            between,
            within,
        };
        let unit = vec![1.0; self.count()];

        // Generalised least squares, with the variance ratio taken afresh from each round's residuals.
        let (mut residuals, mut whitened) = (marginal.residuals.clone(), Vec::new());
        let (mut mean_weights, mut basis) = (Vec::new(), DMatrix::zeros(0, 0));
        for _ in 0..5 {
            let ratio = self.variance_ratio(&residuals);
            mean_weights =
                self.samples.iter().map(|samples| (1.0 + ratio * samples.len() as f64).sqrt().recip()).collect();
            let whitening = nested(&ones, mean_weights.clone(), unit.clone());
            basis = orthonormal_basis(&whitening.apply_to_columns(&marginal.space.basis));
            whitened = project_off(&basis, &whitening.apply(&residuals));
            residuals = nested(&ones, mean_weights.iter().map(|weight| weight.recip()).collect(), unit.clone())
                .apply(&whitened);
        }

        let (between_sd, within_sds) = self.spreads(&whitened, &basis);
        let inverse = |sd: &f64| if *sd > 0.0 { sd.recip() } else { 0.0 };
        let residuals =
            nested(&ones, vec![inverse(&between_sd); self.count()], within_sds.iter().map(inverse).collect())
                .apply(&whitened);
        let between = mean_weights.iter().map(|weight| weight * between_sd).collect();
        let weighting = nested(&marginal.space.weighting.apply(&ones), between, within_sds);
        let basis = orthonormal_basis(&weighting.apply_to_columns(design));
        NullFit { space: Space { weighting, basis }, law: Law::nested(self, &residuals), residuals }
    }

    /// Each subject's sums of squares: of its mean, and about its mean.
    fn sums_of_squares(&self, values: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let sums = |(samples, mean): (&Vec<usize>, f64)| {
            (
                samples.len() as f64 * mean * mean,
                samples.iter().map(|&sample| (values[sample] - mean).powi(2)).sum::<f64>(),
            )
        };
        self.samples.iter().zip(self.means(values)).map(sums).unzip()
    }

    /// The variance between subjects over the variance within them, by the method of moments.
    fn variance_ratio(&self, residuals: &[f64]) -> f64 {
        let (between, within) = self.sums_of_squares(residuals);
        let (samples, subjects) = (residuals.len() as f64, self.count() as f64);
        let within_variance = (within.iter().sum::<f64>() / (samples - subjects)).max(f64::MIN_POSITIVE);
        ((between.iter().sum::<f64>() / within_variance - subjects) / samples).clamp(0.0, LARGEST_VARIANCE_RATIO)
    }

    /// The SD of the `whitened` residuals between subjects, and within each, allowing for the fitted `basis`.
    fn spreads(&self, whitened: &[f64], basis: &DMatrix<f64>) -> (f64, Vec<f64>) {
        let fitted_between: f64 =
            basis.column_iter().flat_map(|column| self.sums_of_squares(column.as_slice()).0).sum();
        let within_df = (whitened.len() - self.count()) as f64;
        let within_share = 1.0 - (basis.ncols() as f64 - fitted_between) / within_df;
        let rounding = 1e-18 * dot(whitened, whitened);
        let sd = |squares: f64, df: f64| if squares > rounding && df > 1e-6 { (squares / df).sqrt() } else { 0.0 };

        let (between, within) = self.sums_of_squares(whitened);
        let within_sd = |(squares, samples): (f64, &Vec<usize>)| sd(squares, (samples.len() - 1) as f64 * within_share);
        let between_sd = sd(between.iter().sum(), self.count() as f64 - fitted_between);
        (between_sd, within.into_iter().zip(self.samples.iter()).map(within_sd).collect())
    }
}
