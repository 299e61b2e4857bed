//! The metadata of designs A and B.

use rand::RngExt;

use super::Design;
use crate::{
    cohort::Model,
    data::Metadata,
    error::Result,
    numeric::{Random, SparseRows, dot, normal, sample_sd},
};

/// In design A, cases and controls take turns.
pub(super) fn is_case(sample: usize) -> bool {
    sample % 2 == 1
}

fn group(is_case: bool) -> &'static str {
    if is_case { "ill" } else { "healthy" }
}

/// Short enough to read, and the same in memory as in a file.
fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}

/// Design A. Only `group` acts on the counts, and `score` is a noisy marker of it. Each subject has one sample of
/// each group.
pub(super) fn case_control(metadata: Metadata, random: &mut Random) -> Result<(Metadata, Model)> {
    let samples = 0..metadata.sample_ids().len();
    let people: Vec<(u32, &str)> = (0..samples.len().div_ceil(2))
        .map(|_| (random.random_range(20..=75), if random.random() { "female" } else { "male" }))
        .collect();
    let width = people.len().to_string().len();
    let score = |sample| rounded(if is_case(sample) { 7.0 } else { 5.0 } + normal(random));
    let metadata = metadata
        .with_text("group", samples.clone().map(is_case).map(group))?
        .with_numbers("score", samples.clone().map(score))?
        .with_numbers("age", samples.clone().map(|sample| people[sample / 2].0.into()))?
        .with_text("sex", samples.clone().map(|sample| people[sample / 2].1))?
        .with_text("subject", samples.map(|sample| format!("subject{:0width$}", sample / 2 + 1)))?;
    Ok((metadata, Model::new("group").case("ill")))
}

/// Design B: η = ω/2 · scale(x1 + x2) + Σ β · scale(count), where x2 follows the sum of the causal counts.
pub(super) fn from_counts(
    metadata: Metadata,
    counts: &SparseRows<f64>,
    causal: &[(usize, f64)],
    design: Design,
    confounded: bool,
    random: &mut Random,
) -> Result<(Metadata, Model)> {
    let samples = metadata.sample_ids().len();
    let mut totals = vec![0.0; samples];
    let entries = causal.iter().flat_map(|&(feature, _)| counts.row(feature).iter());
    entries.for_each(|(sample, count)| totals[sample] += count);
    let x1: Vec<f64> = (0..samples).map(|_| random.random_range(0..=1_u8).into()).collect();
    let x2: Vec<f64> = z_scores(totals).into_iter().map(|mean| rounded(mean + normal(random))).collect();

    let confounding = z_scores(x1.iter().zip(&x2).map(|(x1, x2)| x1 + x2).collect());
    let strength = if confounded { 0.5 } else { 0.0 };
    let signal = weighted_counts(counts, causal, samples);
    let predictor = signal.into_iter().zip(confounding).map(|(signal, confounding)| signal + strength * confounding);
    let (metadata, model) = if design == Design::BBinary {
        let groups = predictor.map(|eta| group(random.random::<f64>() * (1.0 + (-eta).exp()) < 1.0));
        (metadata.with_text("group", groups)?, Model::new("group").case("ill"))
    } else {
        (metadata.with_numbers("score", predictor.map(|eta| rounded(eta + normal(random))))?, Model::new("score"))
    };
    let metadata = metadata.with_numbers("x1", x1)?.with_numbers("x2", x2)?;
    Ok((metadata, if confounded { model.covariates("x1 + x2") } else { model }))
}

/// Σ β · scale(count) over the `causal` rows, for each sample.
pub(crate) fn weighted_counts(counts: &SparseRows<f64>, causal: &[(usize, f64)], samples: usize) -> Vec<f64> {
    let mut sums = vec![0.0; samples];
    for &(feature, effect) in causal {
        let mut dense = vec![0.0; samples];
        counts.row(feature).iter().for_each(|(sample, count)| dense[sample] = count);
        sums.iter_mut().zip(z_scores(dense)).for_each(|(sum, value)| *sum += effect * value);
    }
    sums
}

/// With a mean of 0 and an SD of 1, or all 0 if they are equal.
fn z_scores(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    let sd = sample_sd(0.0, dot(&values, &values), values.len() as f64);
    values.iter_mut().for_each(|value| *value = if sd > 1e-12 * mean.abs() { *value / sd } else { 0.0 });
    values
}
