//! Logistic regression, with Bernoulli residuals.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{DMatrix, DVector};

use super::{LEAST_FREEDOM, Response, fixed_total::FixedTotal};
use crate::{
    cohort::FEWEST_DF,
    error::Result,
    model::{
        NullModel, Space, Subjects, Weighting,
        effects::Estimator,
        guard::{Cumulants, Law},
        null_model::{Family, Shuffle},
    },
    numeric::{
        Regression, dot,
        simd::{math, padded},
    },
};

/// The bound on the linear predictor η, which keeps every weight μ(1 − μ) above zero.
const CLIP: f64 = 30.0;
/// A sample that the covariates predict perfectly gains about 1 in η a step, so this takes its μ past 1e-10.
const MOST_STEPS: usize = 30;
const SETTLED: f64 = 1e-9;
/// Beyond this |η| the fit is so sure of a sample that it tells nothing about any feature.
const CERTAIN: f64 = 15.0;

/// The dispersion usually makes up for the leverage. It may fall short by this share before each sample gets its own.
const TOLERATED_SHORTFALL: f64 = 0.05;

/// A binary response.
#[derive(Debug)]
pub(in crate::model) struct Cases {
    pub is_case: Vec<bool>,
    /// η of the fit to the covariates, within ±30.
    pub linear_predictor: Vec<f64>,
}

impl Cases {
    pub fn new(is_case: Vec<bool>, design: &DMatrix<f64>) -> Self {
        Self { linear_predictor: logistic_fit(&is_case, design), is_case }
    }

    pub fn count(&self) -> usize {
        self.is_case.iter().filter(|&&is_case| is_case).count()
    }
}

impl Response for Cases {
    fn values(&self) -> Vec<f64> {
        self.is_case.iter().map(|&is_case| is_case.into()).collect()
    }

    fn fit_independent(&self, design: &Arc<Space>, safeguards: bool) -> NullModel {
        let etas = &self.linear_predictor;
        let mut weights: Vec<f64> = etas.iter().copied().map(root_variance).collect();
        let mut residuals: Vec<f64> =
            self.is_case.iter().zip(etas).map(|(&is_case, &eta)| pearson_residual(is_case, eta)).collect();
        let regression = Regression::new(&design.basis);
        let mut basis = regression.basis(&weights);
        if let Some(freedoms) = freedoms_if_crowded(&weights, &residuals, &basis).filter(|_| safeguards) {
            for ((weight, residual), freedom) in weights.iter_mut().zip(&mut residuals).zip(freedoms) {
                (*weight, *residual) = (*weight / freedom.sqrt(), *residual * freedom.sqrt());
            }
            basis = regression.basis(&weights);
        }
        let family = Logistic {
            linear_predictor: etas.clone(),
            means: etas.iter().map(|eta| 1.0 / (1.0 + (-eta).exp())).collect(),
            inverse_sds: etas.iter().map(|eta| 2.0 * (0.5 * eta).cosh()).collect(),
            normaliser: etas.iter().map(|eta| eta.max(0.0) + (-eta.abs()).exp().ln_1p()).sum(),
            cases: self.count(),
        };
        let (space, family) = (Arc::new(Space { weighting: Weighting::Diagonal(weights), basis }), Box::new(family));
        NullModel { space, residuals, response: self.values(), family, second_opinion: None }
    }

    fn fit_subjects(&self, subjects: &Subjects, design: &Arc<Space>, safeguards: bool) -> Result<NullModel, String> {
        let of_subjects = Self::new(subjects.firsts(&self.is_case), &design.basis);
        let cases = of_subjects.count();
        if cases.min(subjects.count() - cases) < 2 {
            return Err(format!("of which {cases} are cases; each group needs at least 2"));
        }
        Ok(of_subjects.fit_independent(design, safeguards))
    }
}

/// Safeguard: 1 less each sample's leverage, by which its fitted μ(1 − μ) falls short. In a level of two that is a half.
/// The dispersion would show it, but not where the levels of only cases or only controls fill up the degrees of freedom.
fn freedoms_if_crowded(weights: &[f64], residuals: &[f64], basis: &DMatrix<f64>) -> Option<Vec<f64>> {
    let leverages: Vec<f64> = basis.component_mul(basis).column_sum().data.into();
    let variances: Vec<f64> = weights.iter().map(|weight| weight * weight).collect();
    let freedom = 1.0 - dot(&leverages, &variances) / dot(weights, weights);
    let dispersion = (dot(residuals, residuals) / (basis.nrows() - basis.ncols()) as f64).max(1.0);
    (freedom * dispersion < 1.0 - TOLERATED_SHORTFALL)
        .then(|| leverages.iter().map(|leverage| (1.0 - leverage).max(LEAST_FREEDOM)).collect())
}

/// Each ε_i is the Pearson residual of a Bernoulli variable.
#[derive(Debug)]
struct Logistic {
    linear_predictor: Vec<f64>,
    /// μ.
    means: Vec<f64>,
    /// 1 / √(μ(1 - μ)).
    inverse_sds: Vec<f64>,
    /// Σ ln(1 + e^η).
    normaliser: f64,
    cases: usize,
}

impl Law for Logistic {
    fn cumulants(&self, weights: &[f64], tilt: f64) -> Cumulants {
        dispatch!(Level::new(), simd => bernoulli_cumulants(simd, self, weights, tilt))
    }
}

impl Family for Logistic {
    fn description(&self) -> String {
        "logistic regression".to_owned()
    }

    /// Safeguard: samples that the covariates predict well count in df but add nothing to the sum of squares.
    fn least_dispersion(&self, residual_df: usize, safeguards: bool) -> f64 {
        if safeguards { residual_df as f64 } else { 0.0 }
    }

    /// A sample that its covariates make a likely case stays one. Without covariates this is a plain shuffle.
    fn shuffle<'a>(&'a self, _: &'a [f64]) -> Shuffle<'a> {
        let cases = FixedTotal::new(&self.means, self.cases);
        let either = |&eta: &f64| [false, true].map(|is_case| pearson_residual(is_case, eta));
        let residuals: Vec<[f64; 2]> = self.linear_predictor.iter().map(either).collect();
        Box::new(move |random| {
            cases
                .draw(random)
                .into_iter()
                .zip(&residuals)
                .map(|(is_case, either)| either[usize::from(is_case)])
                .collect()
        })
    }

    fn estimator(&self, _: &NullModel, _: &DMatrix<f64>) -> Estimator {
        Estimator::Ordinary
    }
}

#[simd]
fn bernoulli_cumulants<S: Simd>(simd: S, law: &Logistic, weights: &[f64], tilt: f64) -> Cumulants {
    let [mut value, mut slope, mut curvature] = [f64x8::splat(simd, 0.0); 3];
    let (one, mut product) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 1.0));
    let samples = weights.chunks(8).zip(law.linear_predictor.chunks(8)).zip(law.inverse_sds.chunks(8));
    for (block, (((weights, etas), inverse_sds), means)) in samples.zip(law.means.chunks(8)).enumerate() {
        let inverse_sd = padded(simd, inverse_sds);
        let jump = padded(simd, weights) * inverse_sd;
        let tilted = jump.mul_add(tilt, padded(simd, etas));
        let odds = math::exp(-tilted.abs());
        let likelier = (odds + 1.0).recip();
        let mean = jump * padded(simd, means);
        value += tilted.max(0.0) - mean * tilt;
        slope += jump.mul_sub(tilted.simd_gt(0.0).select(likelier, odds * likelier), mean);
        curvature = (jump * likelier * jump * likelier).mul_add(odds, curvature);
        // One logarithm serves many factors, each at most 2.
        product *= inverse_sd.simd_gt(0.0).select(odds + 1.0, one);
        if block % 512 == 511 {
            value += math::ln(std::mem::replace(&mut product, one));
        }
    }
    [(value + math::ln(product)).reduce_sum() - law.normaliser, slope.reduce_sum(), curvature.reduce_sum()]
}

/// √(μ(1 − μ)), in a form that keeps its digits where μ is near 0 or 1.
fn root_variance(eta: f64) -> f64 {
    0.5 / (0.5 * eta).cosh()
}

/// (y − μ) / √(μ(1 − μ)), likewise.
fn pearson_residual(is_case: bool, eta: f64) -> f64 {
    if is_case { (-0.5 * eta).exp() } else { -(0.5 * eta).exp() }
}

/// The linear predictor η of a logistic regression on `basis`, by iteratively reweighted least squares.
pub(in crate::model) fn logistic_fit(is_case: &[bool], basis: &DMatrix<f64>) -> Vec<f64> {
    let (regression, mut eta) = (Regression::new(basis), DVector::<f64>::zeros(is_case.len()));
    for _ in 0..MOST_STEPS {
        let root_weight = eta.map(root_variance);
        let response = DVector::from_fn(eta.len(), |sample, _| {
            root_weight[sample] * eta[sample] + pearson_residual(is_case[sample], eta[sample])
        });
        let Some(fitted) = regression.fit(root_weight.as_slice(), &response) else { break };
        let next = fitted.map(|eta| eta.clamp(-CLIP, CLIP));
        let change = (&next - &eta).amax();
        eta = next;
        if change < SETTLED {
            break;
        }
    }
    eta.data.into()
}

/// Whether the covariates tell cases from controls so well that nothing is left to test.
pub(in crate::model) fn is_separated(is_case: &[bool], eta: &[f64], basis: &DMatrix<f64>) -> bool {
    // The margin keeps a fit of exactly one half, up to rounding, from counting as a right call.
    if is_case.iter().zip(eta).all(|(&is_case, &eta)| if is_case { eta > 1.0 } else { eta < -1.0 }) {
        return true;
    }
    let is_uncertain: Vec<bool> = eta.iter().map(|eta| eta.abs() < CERTAIN).collect();
    let uncertain = is_uncertain.iter().filter(|&&is_uncertain| is_uncertain).count();
    if uncertain >= basis.ncols() + FEWEST_DF {
        return false;
    }
    uncertain <= FEWEST_DF || uncertain < Regression::new(basis).rank_among(&is_uncertain) + FEWEST_DF
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saturated_model_fits_each_level_its_own_log_odds() {
        let is_case = [true, false, false, false, true, true, false, false, false];
        let levels = [0, 0, 0, 0, 1, 1, 1, 2, 2];
        let basis = DMatrix::from_fn(9, 3, |sample, level| f64::from(levels[sample] == level)).qr().q();
        let eta = logistic_fit(&is_case, &basis);
        assert!((eta[0] + 3_f64.ln()).abs() < 1e-9 && (eta[4] - 2_f64.ln()).abs() < 1e-9, "{eta:?}");
        assert!(eta[8] < 1e-10_f64.ln(), "the level with only controls: {}", eta[8]);
        assert!(!is_separated(&is_case, &eta, &basis));
    }
}
