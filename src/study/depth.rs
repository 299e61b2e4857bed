//! Safeguard: depth matching.
//!
//! A deeper sample shows more rare features, and no transform undoes that for each of them. So where depth follows
//! the outcome, reads are dropped at random from the deeper side until it no longer does.

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::{
    data::BySample,
    numeric::{median, orthonormal_basis, project_off},
};

/// Depths are matched from this ratio between the outcome's deepest and shallowest values, and below it where they would
/// move the common features' standardised scores by that much.
const LARGE_RATIO: f64 = std::f64::consts::SQRT_2;
const TOLERATED_SHIFT: f64 = 0.05;
/// But only if chance would give so strong a link less often than this.
const SIGNIFICANCE: f64 = 0.01;
/// Residuals count for at most so many SDs (Huber's rule), since a few failed samples would otherwise decide the fit.
const HUBER_LIMIT: f64 = 1.345;
/// The median of a standard normal's size.
const NORMAL_MAD: f64 = 0.6745;

/// The share of its reads that each sample keeps, or `None` where all keep all. `columns` are the outcome as
/// regressors from 0 to 1, and `design` is orthonormal.
pub(super) fn matching_shares(reads: &[f64], columns: &DMatrix<f64>, design: &DMatrix<f64>) -> Option<BySample<f64>> {
    let adjusted = columns.column_iter().flat_map(|column| project_off(design, column.as_slice()));
    let adjusted = DMatrix::from_iterator(reads.len(), columns.ncols(), adjusted);
    let own = orthonormal_basis(&adjusted);
    let ln_reads = DVector::from_iterator(reads.len(), reads.iter().map(|reads| reads.clamp(1.0, f64::MAX).ln()));

    let fit = |values: &DVector<f64>| design * design.tr_mul(values) + &own * own.tr_mul(values);
    let (mut fitted, mut sd) = (fit(&ln_reads), 0.0);
    for _ in 0..30 {
        let residuals = &ln_reads - &fitted;
        sd = median(residuals.iter().map(|residual| residual.abs())) / NORMAL_MAD;
        let step = fit(&residuals.map(|residual| residual.max(-HUBER_LIMIT * sd).min(HUBER_LIMIT * sd)));
        fitted += &step;
        if step.amax() < 1e-3 {
            break;
        }
    }

    let (along, terms) = (own.tr_mul(&fitted), own.ncols());
    let df = reads.len().checked_sub(design.ncols() + terms)?;
    let law = FisherSnedecor::new(terms as f64, df as f64).ok()?;
    let ratio = along.norm_squared() / terms as f64 / sd.max(1e-6).powi(2);
    if !ratio.is_finite() || law.sf(ratio) > SIGNIFICANCE {
        return None;
    }
    let coefficients = own.tr_mul(&adjusted).pseudo_inverse(1e-7).ok()? * along;
    let excess = (columns * &coefficients).add_scalar(-(columns * &coefficients).min());
    Some(excess.iter().map(|excess| (-excess).exp()).collect())
}

/// Whether the difference that these `shares` would remove could make false hits. Among technical replicates a few
/// percent can. `sensitivity` gives the shift of a feature, in its SDs, for a unit of ln depth.
pub(super) fn is_material(shares: &[f64], sensitivity: impl FnOnce() -> f64) -> bool {
    let logs = DVector::from_iterator(shares.len(), shares.iter().map(|share| share.ln()));
    -logs.min() >= LARGE_RATIO.ln() || logs.add_scalar(-logs.mean()).norm() * sensitivity() > TOLERATED_SHIFT
}
