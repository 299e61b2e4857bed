//! The logistic null model.

use nalgebra::{DMatrix, DVector};

use super::FEWEST_DF;
use super::design::RANK_TOLERANCE;

/// The bound on the linear predictor η, which keeps every weight μ(1 − μ) above zero.
const CLIP: f64 = 30.0;
/// A sample that the covariates predict perfectly gains about 1 in η a step, so this takes its μ past 1e-10.
const MOST_STEPS: usize = 30;
const SETTLED: f64 = 1e-9;
/// Beyond this |η| the fit is so sure of a sample that it tells nothing about any feature.
const CERTAIN: f64 = 15.0;

/// The linear predictor η of a logistic regression on `basis`, by iteratively reweighted least squares.
pub(crate) fn logistic_fit(is_case: &[bool], basis: &DMatrix<f64>) -> Vec<f64> {
    let mut eta = DVector::<f64>::zeros(is_case.len());
    for _ in 0..MOST_STEPS {
        // √(μ(1 − μ)) and the Pearson residual, in forms that keep their digits when μ is near 1.
        let root_weight = eta.map(|eta| 0.5 / (0.5 * eta).cosh());
        let mut response = DVector::from_fn(eta.len(), |sample, _| {
            let sign = if is_case[sample] { 1.0 } else { -1.0 };
            root_weight[sample] * eta[sample] + sign * (-0.5 * sign * eta[sample]).exp()
        });
        let mut weighted = basis.clone();
        weighted.column_iter_mut().for_each(|mut column| column.component_mul_assign(&root_weight));
        // Weights span 13 orders of magnitude under separation, which the normal equations would not survive.
        let qr = weighted.qr();
        qr.q_tr_mul(&mut response);
        let Some(coefficients) = qr.r().solve_upper_triangular(&response.rows(0, basis.ncols())) else { break };
        let next = (basis * coefficients).map(|eta| eta.clamp(-CLIP, CLIP));
        let change = (&next - &eta).amax();
        eta = next;
        if change < SETTLED {
            break;
        }
    }
    eta.data.into()
}

/// Whether the covariates tell cases from controls so well that nothing is left to test.
pub(super) fn is_separated(is_case: &[bool], eta: &[f64], basis: &DMatrix<f64>) -> bool {
    // The margin keeps a fit of exactly one half, up to rounding, from counting as a right call.
    if is_case.iter().zip(eta).all(|(&is_case, &eta)| if is_case { eta > 1.0 } else { eta < -1.0 }) {
        return true;
    }
    let uncertain: Vec<usize> = (0..eta.len()).filter(|&sample| eta[sample].abs() < CERTAIN).collect();
    if uncertain.len() >= basis.ncols() + FEWEST_DF {
        return false;
    }
    uncertain.len() <= FEWEST_DF || uncertain.len() < basis.select_rows(&uncertain).rank(RANK_TOLERANCE) + FEWEST_DF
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
