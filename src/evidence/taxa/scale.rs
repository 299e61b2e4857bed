//! From a row's values to log abundances that can be compared between samples.

use crate::{
    numeric::{SparseRow, dot},
    study::Census,
};

/// The usual variance of a log abundance among the samples that have it, and how many samples that knowledge is worth.
pub(super) const USUAL_VARIANCE: f64 = 2.0;
pub(super) const USUAL_WORTH: f64 = 2.0;
/// The SD of the rows' slopes on ln depth, by which each one's own is shrunk.
const DEPTH_SLOPE_SD: f64 = 0.5;

/// What is known of each sample from the common features.
#[derive(Debug)]
pub(super) struct Scale {
    /// ln of the value at which a feature is as abundant as it usually is, up to a constant.
    offsets: Vec<f64>,
    ln_reads: Option<Vec<f64>>,
    /// ln of one more than the number of common features that it has.
    pub richness: Vec<f64>,
}

pub(super) struct Logs {
    pub values: Vec<f64>,
    pub squares: f64,
    pub variance: f64,
}

impl Scale {
    pub fn new<'a>(census: &Census, common: impl Iterator<Item = SparseRow<'a, f64>>) -> Self {
        let mut offsets: Vec<f64> = census.depths.iter().map(|depth| depth.ln()).collect();
        let (mut excess, mut counts) = (vec![0.0; offsets.len()], vec![0.0; offsets.len()]);
        for row in common {
            let logs = centred(row.iter().map(|(sample, value)| value.ln() - offsets[sample]));
            for ((sample, _), log) in row.iter().zip(logs) {
                excess[sample] += log;
                counts[sample] += 1.0;
            }
        }
        for ((offset, excess), count) in offsets.iter_mut().zip(excess).zip(&counts) {
            *offset += excess / (count + USUAL_WORTH);
        }
        let ln_reads = census.reads.as_ref().map(|reads| reads.iter().map(|reads| reads.max(1.0).ln()).collect());
        Self { offsets, ln_reads, richness: counts.into_iter().map(f64::ln_1p).collect() }
    }

    /// A row's log abundances about their mean.
    ///
    /// A shallow sample shows a feature only where its share is large. So the row's trend with depth is taken out too,
    /// which can be no steeper than that of the detection limit.
    pub fn logs(&self, entries: &[(usize, f64)]) -> Logs {
        let mut logs = centred(entries.iter().map(|&(sample, value)| value.ln() - self.offsets[sample]));
        if let Some(ln_reads) = &self.ln_reads {
            let depths = centred(entries.iter().map(|&(sample, _)| ln_reads[sample]));
            let prior = variance(&logs) / DEPTH_SLOPE_SD.powi(2);
            let slope = (dot(&logs, &depths) / (dot(&depths, &depths) + prior)).clamp(-1.0, 1.0);
            logs.iter_mut().zip(depths).for_each(|(log, depth)| *log -= slope * depth);
        }
        // Equal shares may differ by rounding, which must not pass for variation.
        if logs.iter().all(|log| log.abs() < 1e-9) {
            logs.fill(0.0);
        }
        Logs { squares: dot(&logs, &logs), variance: variance(&logs), values: logs }
    }
}

fn centred(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

/// Moved towards the usual one, which decides where there are few values.
fn variance(centred: &[f64]) -> f64 {
    (dot(centred, centred) + USUAL_WORTH * USUAL_VARIANCE) / (centred.len() as f64 - 1.0 + USUAL_WORTH)
}
