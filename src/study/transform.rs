//! From counts to log abundances z, as a sparse matrix plus a term of rank one.

use rayon::prelude::*;

use super::is_prevalent;
use crate::{
    data::{SparseRow, SparseRows},
    stats::median,
};

/// A feature in at least this share of the samples is *common*.
const COMMON_PREVALENCE: f64 = 0.1;
/// A sample's pseudo-count moves by at most this factor, or one of very low richness would get factors over 1e12.
const SCALE_LIMIT: f64 = 3.0;

/// z of sample i and feature l is `logs[l][i]`, less `centre[i]` where the feature `is_centred`.
#[derive(Debug)]
pub(crate) struct LogAbundances {
    pub logs: SparseRows<f64>,
    pub centre: Vec<f64>,
    pub is_centred: Vec<bool>,
}

impl LogAbundances {
    /// The paper's transform: the CLR of each value over its sample's `pseudo_counts`, plus one.
    pub fn published(values: &SparseRows<f64>, pseudo_counts: &[f64]) -> Self {
        Self::new(values, pseudo_counts, vec![true; values.row_count()])
    }

    /// Safeguard: moves each sample's pseudo-count until the common features have the same mean log in all samples.
    /// A zero then means the same everywhere, whatever the depth and richness.
    pub fn balanced(values: &SparseRows<f64>, pseudo_counts: &[f64]) -> Self {
        let samples = pseudo_counts.len();
        let mut is_common: Vec<bool> =
            values.rows().map(|row| is_prevalent(row.len(), samples, COMMON_PREVALENCE)).collect();
        if !is_common.contains(&true) {
            is_common.fill(true);
        }
        let common_rows = values.rows().zip(&is_common).filter(|(_, is_common)| **is_common);
        let anchors: SparseRows<f64> = common_rows
            .map(|(row, _)| row.iter().map(|(sample, value)| (sample, value / pseudo_counts[sample])))
            .collect();
        let anchors = anchors.transposed(samples);

        let target =
            median((0..samples).into_par_iter().map(|sample| log_sum(anchors.row(sample), 0.0).0).collect::<Vec<_>>());
        let moved = |sample: usize| pseudo_counts[sample] / ln_scale_reaching(anchors.row(sample), target).exp();
        Self::new(values, &(0..samples).into_par_iter().map(moved).collect::<Vec<_>>(), is_common)
    }

    fn new(values: &SparseRows<f64>, pseudo_counts: &[f64], is_centred: Vec<bool>) -> Self {
        let logs = values.par_map(|sample, value| (value / pseudo_counts[sample]).ln_1p());
        let share = 1.0 / is_centred.iter().filter(|&&is_centred| is_centred).count() as f64;
        let mut centre = vec![0.0; pseudo_counts.len()];
        for (row, _) in logs.rows().zip(&is_centred).filter(|(_, is_centred)| **is_centred) {
            row.iter().for_each(|(sample, log)| centre[sample] += share * log);
        }
        Self { logs, centre, is_centred }
    }

    pub fn is_common(&self, feature: usize) -> bool {
        is_prevalent(self.logs.row(feature).len(), self.centre.len(), COMMON_PREVALENCE)
    }

    /// |z|² of every feature.
    pub fn square_norms(&self) -> Vec<f64> {
        let centre_norm = crate::stats::dot(&self.centre, &self.centre);
        let norm = |(row, &is_centred): (SparseRow<'_, f64>, &bool)| {
            let centred = f64::from(u8::from(is_centred));
            let own: f64 = row.iter().map(|(sample, log)| log * (log - 2.0 * centred * self.centre[sample])).sum();
            own + centred * centre_norm
        };
        self.logs.rows().zip(&self.is_centred).map(norm).collect()
    }
}

/// Σ ln(1 + a · x) over a sample's common features, and its derivative in ln a.
fn log_sum(anchors: SparseRow<'_, f64>, ln_scale: f64) -> (f64, f64) {
    let scale = ln_scale.exp();
    let (mut sum, mut product, mut slope) = (0.0, 1.0_f64, 0.0);
    for &value in anchors.values {
        // One logarithm serves many factors.
        if product > 1e150 {
            sum += std::mem::replace(&mut product, 1.0).ln();
        }
        product *= 1.0 + scale * value;
        slope += scale * value / (1.0 + scale * value);
    }
    (sum + product.ln(), slope)
}

/// ln a at which [`log_sum`] reaches `target`, within the limits. The sum is convex in ln a, so Newton's method
/// descends to it from the upper limit without overshooting.
fn ln_scale_reaching(anchors: SparseRow<'_, f64>, target: f64) -> f64 {
    let limit = SCALE_LIMIT.ln();
    let mut ln_scale = limit;
    for _ in 0..50 {
        let (sum, slope) = log_sum(anchors, ln_scale);
        if sum <= target {
            break;
        }
        let step = (sum - target) / slope;
        ln_scale = (ln_scale - step).max(-limit);
        if step < 1e-6 || ln_scale == -limit {
            break;
        }
    }
    ln_scale
}
