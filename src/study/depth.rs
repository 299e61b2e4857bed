//! Safeguard: depth matching.
//!
//! A deeper sample shows more rare features, and no transform undoes that for each of them. So where depth follows
//! the outcome, reads are dropped at random from the deeper side until it no longer does.

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::{
    data::{BySample, FeatureTable, Indexed, TableColumn},
    numeric::{median, orthonormal_basis, project_off},
};

/// Depths are matched from this ratio between the outcome's deepest and shallowest values, if chance would give so
/// strong a link less often than [`SIGNIFICANCE`].
const SMALLEST_RATIO: f64 = std::f64::consts::SQRT_2;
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
    let ln_reads = DVector::from_iterator(reads.len(), reads.iter().map(|reads| reads.max(1.0).ln()));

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
    if law.sf(along.norm_squared() / terms as f64 / sd.max(1e-6).powi(2)) > SIGNIFICANCE {
        return None;
    }
    let coefficients = own.tr_mul(&adjusted).pseudo_inverse(1e-7).ok()? * along;
    let excess = (columns * &coefficients).add_scalar(-(columns * &coefficients).min());
    (excess.max() >= SMALLEST_RATIO.ln()).then(|| excess.iter().map(|excess| (-excess).exp()).collect())
}

/// The number of reads behind each sample of a table of proportions, where nine in ten still show it.
pub(super) fn reads_behind(table: &FeatureTable, totals: &[f64]) -> Option<Indexed<TableColumn, f64>> {
    let (mut reads, mut unknown) = (Vec::new(), 0);
    for (sample, total) in table.values().transposed(totals.len()).rows().zip(totals) {
        let mut values = sample.values.to_vec();
        values.sort_by(f64::total_cmp);
        let smallest = values.first().copied().unwrap_or(1.0);
        // Denoisers drop singletons, so the smallest value may be several reads.
        let one_read = (1..=10).find_map(|count| common_unit(&values, smallest / f64::from(count)));
        unknown += usize::from(one_read.is_none());
        reads.push(total / one_read.unwrap_or(smallest));
    }
    (10 * unknown <= totals.len()).then_some(reads.into())
}

/// The `unit`, refined, if the small ones of the `ascending` values are whole multiples of it. Files round the others.
fn common_unit(ascending: &[f64], mut unit: f64) -> Option<f64> {
    let largest = 200.0 * unit;
    for value in ascending.iter().take_while(|&&value| value < largest) {
        let multiple = (value / unit).round();
        if (value / unit - multiple).abs() > 0.1 {
            return None;
        }
        unit = value / multiple;
    }
    Some(unit)
}
