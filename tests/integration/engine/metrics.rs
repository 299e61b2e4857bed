//! The local distances against their definitions, and the tests that are built on them.

use phylopost::{Device, MatrixKind, Metric, Options, Post, SampleMatrix};
use rand::seq::SliceRandom;

use super::{
    command::phylopost,
    permutations::permutations,
    random_study::{RandomStudy, model, options},
};
use crate::support::has_adapter;

const METRICS: [Metric; 3] = [Metric::Aitchison, Metric::BrayCurtis, Metric::WeightedUnifrac];
const WIDTH: f64 = 0.05;

fn matrix(study: &RandomStudy, metric: Metric, device: Device, wanted: MatrixKind) -> SampleMatrix {
    let options = Options { metric, device, as_published: true, distance_sd: Some(0.2), ..options() };
    Post::new(&study.table(), &study.metadata(), model())
        .tree(&study.tree())
        .options(options)
        .kernel("f9", WIDTH, wanted)
        .unwrap()
}

/// Σ length · |sum of `values` below| over the branches under `node`, and the sum of all `values` there.
fn over_branches(study: &RandomStudy, node: usize, from: usize, values: &[f64]) -> (f64, f64) {
    let children = study.branches[node].iter().filter(|branch| branch.0 != from);
    children.fold((0.0, values.get(node).copied().unwrap_or(0.0)), |(distance, sum), &(child, length)| {
        let (below, child_sum) = over_branches(study, child, node, values);
        (distance + below + length * child_sum.abs(), sum + child_sum)
    })
}

fn by_definition(study: &RandomStudy, metric: Metric, first: usize, second: usize) -> f64 {
    let cut = if metric == Metric::Aitchison { 0.0 } else { 1e-6 };
    let weights = study.distances_from(9).map(|distance| (-distance * distance / (WIDTH * 0.2)).exp());
    let weights: Vec<f64> = weights.map(|weight| if weight < cut { 0.0 } else { weight }).collect();
    let [left, right] = [first, second].map(|sample| {
        let counts = study.counts.iter().map(|row| row[sample]);
        let (total, mean_log) = (
            counts.clone().sum::<f64>(),
            counts.clone().map(|count| (count + 0.5).ln()).sum::<f64>() / weights.len() as f64,
        );
        counts
            .map(|count| if metric == Metric::Aitchison { (count + 0.5).ln() - mean_log } else { count / total })
            .collect::<Vec<_>>()
    });
    let terms = |term: fn(f64, f64) -> f64| {
        (0..weights.len()).map(|feature| weights[feature] * term(left[feature], right[feature])).collect::<Vec<_>>()
    };
    let sum = |term| terms(term).iter().sum::<f64>();
    match metric {
        Metric::Aitchison => sum(|left, right| (left - right).powi(2)).sqrt(),
        Metric::BrayCurtis => sum(|left, right| (left - right).abs()) / sum(|left, right| left + right).max(1e-300),
        Metric::WeightedUnifrac => over_branches(study, study.root, usize::MAX, &terms(|left, right| left - right)).0,
    }
}

#[test]
fn each_device_builds_the_distances_and_kernels_of_the_definitions() {
    let mut study = RandomStudy::new(4, 37, 45);
    // Two samples that lack the whole neighbourhood.
    let is_near: Vec<bool> = study.distances_from(9).map(|distance| distance < 0.375).collect();
    assert!(is_near.contains(&false));
    for (row, is_near) in study.counts.iter_mut().zip(is_near) {
        row[..2].fill(f64::from(!is_near));
        row[2] += 1.0;
    }
    for metric in METRICS {
        let distances = nalgebra::DMatrix::from_fn(37, 37, |row, column| by_definition(&study, metric, row, column));
        let centring = nalgebra::DMatrix::identity(37, 37).add_scalar(-1.0 / 37.0);
        let kernel = &centring * distances.map(|distance| -0.5 * distance * distance) * &centring;
        for device in [Device::Cpu].into_iter().chain(has_adapter().then_some(Device::Gpu)) {
            for (wanted, expected) in [(MatrixKind::Distance, &distances), (MatrixKind::Gower, &kernel)] {
                for (found, wanted) in matrix(&study, metric, device, wanted).values.into_iter().zip(expected) {
                    assert!(
                        (f64::from(found) - wanted).abs() < 1e-5 * expected.max(),
                        "{metric:?} on {device:?}: {found} for {wanted}"
                    );
                }
            }
        }
    }
}

#[test]
fn both_devices_find_a_planted_effect_with_the_same_p_values() {
    let mut study = RandomStudy::new(1, 45, 30);
    study.counts[0].iter_mut().zip(&study.outcome).for_each(|(count, outcome)| *count += 300.0 * outcome);
    for metric in &METRICS[1..] {
        let run = |device| study.run(&Options { metric: *metric, device, permutations: Some(600), ..options() });
        let cpu = run(Device::Cpu);
        assert!(permutations(&cpu)["f0"].is_at_floor && cpu.hits().any(|hit| hit.feature_id == "f0"));
        if has_adapter() {
            // A p-value is a count here, and rounding may rank a near-tie the other way.
            let (gpu, cpu) = (run(Device::Gpu), permutations(&cpu));
            let gaps: Vec<f64> = permutations(&gpu)
                .iter()
                .map(|(id, test)| 601.0 * (test.p_value.value() - cpu[id].p_value.value()).abs())
                .collect();
            assert!(
                gaps.len() == cpu.len() && gaps.iter().all(|&gap| gap < 1.5) && gaps.iter().sum::<f64>() < 3.5,
                "{gaps:?}"
            );
        }
    }
}

#[test]
fn null_outcomes_give_p_values_that_are_not_too_small() {
    let mut study = RandomStudy::new(2, 30, 16);
    for metric in &METRICS[1..] {
        let mut small = 0;
        for seed in 0..150 {
            study.outcome.shuffle(&mut study.rng);
            let results = study.run(&Options { metric: *metric, seed, permutations: Some(99), ..options() });
            small += results
                .rows()
                .filter(|row| row.test.as_ref().is_some_and(|test| test.p_value.value() < 0.0501))
                .count();
        }
        assert!((0.025..0.075).contains(&(small as f64 / (150.0 * 16.0))), "{metric:?}: {small}");
    }
}

#[test]
fn the_kernel_command_needs_no_metadata_and_refuses_what_it_cannot_do() {
    let kernel = |more: &[&str]| {
        let mut command = phylopost();
        command.args(["kernel", "--table", "table.tsv", "--min-prevalence", "0"]).args(more).assert()
    };
    let written = kernel(&["--tree", "tree.nwk", "--feature", "asv010", "--c", "0.02"]).success();
    let text = String::from_utf8_lossy(&written.get_output().stdout);
    assert!(text.starts_with("\tsample01\tsample02") && text.lines().count() == 81 && text.contains("\nsample01\t0\t"));
    kernel(&["--tree", "tree.nwk", "--feature", "nothing", "--c", "0.02"]).code(1);
    kernel(&["--tree", "tree.nwk", "--feature", "asv010", "--c", "0.01,0.02"]).code(2);
    kernel(&["--feature", "asv010", "--c", "0.02", "--metric", "weighted-unifrac"]).code(2);
}
