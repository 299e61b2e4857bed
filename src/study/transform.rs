//! From counts to log abundances z, as a sparse matrix plus a term of rank one.

use rayon::prelude::*;

use super::Values;
use crate::{
    data::Feature,
    numeric::{SparseRow, SparseRows, dot, median},
};

/// A feature in at least this share of the samples is *common*.
pub(super) const COMMON_PREVALENCE: f64 = 0.1;
/// A sample's pseudo-count moves by at most this factor, or one of very low richness would get factors over 1e12.
const SCALE_LIMIT: f64 = 3.0;

/// How values become log abundances.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transform {
    pub pseudo_count: Option<f64>,
    /// Whether each sample gets a pseudo-count of its own.
    pub is_balanced: bool,
}

impl Transform {
    pub fn apply(self, values: &SparseRows<f64>, depths: &[f64], kind: Values) -> LogAbundances {
        let transform = if self.is_balanced { LogAbundances::balanced } else { LogAbundances::published };
        transform(values, &self.pseudo_counts(depths, kind))
    }

    /// What is added to each sample's values, in the table's own unit.
    fn pseudo_counts(self, depths: &[f64], kind: Values) -> Vec<f64> {
        let count = self.pseudo_count.unwrap_or(kind.usual_pseudo_count());
        let share = match kind {
            Values::Proportions => count,
            Values::Counts if self.is_balanced => count / median(depths.iter().copied()),
            Values::Counts => return vec![count; depths.len()],
        };
        depths.iter().map(|depth| share * depth).collect()
    }
}

pub(super) fn is_prevalent(present: usize, samples: usize, threshold: f64) -> bool {
    present as f64 >= threshold * samples as f64 - 1e-9
}

/// Whether each row is common. If none is, all count as common.
pub(crate) fn common_rows(values: &SparseRows<f64>, samples: usize) -> Vec<bool> {
    let is_common: Vec<bool> = values.rows().map(|row| is_prevalent(row.len(), samples, COMMON_PREVALENCE)).collect();
    if is_common.contains(&true) { is_common } else { vec![true; is_common.len()] }
}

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
    fn balanced(values: &SparseRows<f64>, pseudo_counts: &[f64]) -> Self {
        let samples = pseudo_counts.len();
        let is_common = common_rows(values, samples);
        let common = values.rows().zip(&is_common).filter(|(_, is_common)| **is_common);
        let anchors: SparseRows<f64> =
            common.map(|(row, _)| row.iter().map(|(sample, value)| (sample, value / pseudo_counts[sample]))).collect();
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

    pub fn is_common(&self, feature: Feature) -> bool {
        is_prevalent(self.logs.row(feature).len(), self.centre.len(), COMMON_PREVALENCE)
    }

    /// |z|² of every feature.
    pub fn square_norms(&self) -> Vec<f64> {
        let centre_norm = dot(&self.centre, &self.centre);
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

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: usize = 12;

    /// Three common features, and one that only the first sample has.
    fn counts() -> (SparseRows<f64>, Vec<f64>) {
        let count = |feature: usize, sample: usize| match feature {
            3 => f64::from(sample == 0),
            _ => ((feature + sample) % 5 * 7 + 20) as f64,
        };
        let row =
            |feature| (0..SAMPLES).map(move |sample| (sample, count(feature, sample))).filter(|entry| entry.1 > 0.0);
        let depth = |sample| (0..4).map(|feature| count(feature, sample)).sum();
        ((0..4).map(row).collect(), (0..SAMPLES).map(depth).collect())
    }

    #[test]
    fn the_published_transform_is_the_centred_log_ratio() {
        let (counts, depths) = counts();
        let z = Transform { pseudo_count: None, is_balanced: false }.apply(&counts, &depths, Values::Counts);
        let logs = [20.5_f64, 27.5, 34.5, 1.5].map(f64::ln);
        for (feature, log) in logs.iter().enumerate() {
            let found = z.logs.row(feature).values[0] - z.centre[0];
            assert!(z.is_centred[feature] && (found - log + logs.iter().sum::<f64>() / 4.0).abs() < 1e-12);
        }
    }

    #[test]
    fn the_balanced_transform_gives_a_zero_one_meaning_and_ignores_the_unit() {
        let (counts, depths) = counts();
        let transform = Transform { pseudo_count: None, is_balanced: true };
        let z = transform.apply(&counts, &depths, Values::Proportions);
        assert_eq!(z.is_centred, [true, true, true, false]);
        assert!(z.centre.iter().all(|centre| (centre - z.centre[0]).abs() < 1e-9));
        let shares = counts.par_map(|sample, count| count / depths[sample]);
        let of_shares = transform.apply(&shares, &[1.0; SAMPLES], Values::Proportions);
        assert!(z.square_norms().iter().zip(of_shares.square_norms()).all(|(one, other)| (one - other).abs() < 1e-9));
    }
}
