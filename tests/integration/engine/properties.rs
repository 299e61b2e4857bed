use std::{assert_matches, ops::ControlFlow};

use phylopost::{Device, Error, Options, Post, Results, Route, TableFormat};
use rand::RngExt;

use super::{
    assert_same_p_values,
    random_study::{RandomStudy, model, options},
};
use crate::support::has_adapter;

#[track_caller]
fn assert_same(found: &Results, expected: &Results, tolerance: f64, case: &str) {
    assert_same_p_values(&found.outcomes()[0], &expected.outcomes()[0], tolerance, case);
}

/// The exact results must not change, and the fast ones must stay within their accuracy.
fn assert_invariant(change: impl Fn(&mut RandomStudy)) {
    for seed in 0..8 {
        let mut study = RandomStudy::new(seed, 15 + 5 * seed as usize, 50);
        let fast = Options { as_published: seed % 4 >= 2, ..options() };
        let exact = Options { exact: true, ..fast.clone() };
        let expected = study.run(&exact);
        change(&mut study);
        assert_same(&study.run(&exact), &expected, 1e-6, &format!("exact, seed {seed}"));
        let found = study.run(&fast);
        assert_same(&found, &expected, 1e-3, &format!("seed {seed}"));
        for row in found.rows() {
            let [found, expected] = [&row, &expected.outcomes()[0].row(row.feature_id).unwrap()]
                .map(|row| row.own.map_or(0.0, |own| own.difference.p_value.ln()));
            assert!((found - expected).abs() < 1e-3, "seed {seed}, {}'s own test", row.feature_id);
        }
    }
}

#[test]
fn the_order_of_samples_features_and_children_does_not_matter() {
    assert_invariant(RandomStudy::shuffle);
}

#[test]
fn the_place_of_the_root_does_not_matter() {
    assert_invariant(|study| study.root = study.rng.random_range(study.counts.len()..study.branches.len()));
}

#[test]
fn an_affine_change_of_outcome_or_covariate_does_not_matter() {
    assert_invariant(|study| {
        study.outcome.iter_mut().for_each(|value| *value = 1e4 - 37.0 * *value);
        study.covariate.iter_mut().for_each(|value| *value = 1.7e9 + 1e7 * *value);
    });
}

#[test]
fn a_matrix_of_the_trees_distances_gives_the_trees_results() {
    for seed in 0..4 {
        let study = RandomStudy::new(seed, 30, 70);
        let exact = study.run(&Options { exact: true, ..options() });
        let by_matrix = Post::new(&study.table(), &study.metadata(), model())
            .distances(&study.distances())
            .options(options())
            .run();
        assert_same(&by_matrix.unwrap(), &exact, 1e-3, "distances");
    }
}

#[test]
fn without_a_tree_each_feature_gets_the_test_at_c_zero() {
    let study = RandomStudy::new(0, 30, 40);
    let alone = Post::new(&study.table(), &study.metadata(), model()).options(options()).run().unwrap();
    let with_tree = study.run(&options());
    for row in alone.rows() {
        let expected = with_tree.outcomes()[0].row(row.feature_id).unwrap().test.unwrap();
        assert_eq!(
            row.test.as_ref().map(|test| (test.p_value, test.q_value)),
            Some((expected.single_p_value, expected.single_q_value))
        );
    }
}

/// Ordinary studies, and those that are known to trouble Lanczos' method.
fn hard_studies(seeds: u64) -> Vec<(String, RandomStudy, Options)> {
    let mut studies = Vec::new();
    for seed in 0..seeds {
        let options = Options { as_published: seed % 4 >= 2, distance_sd: Some(0.2), ..options() };
        let mut add = |name: &str, study| studies.push((format!("{name}, seed {seed}"), study, options.clone()));
        add("ordinary", RandomStudy::new(seed, 70, 45));
        add("more neighbours than samples", RandomStudy::new(seed, 9, 120));

        let mut rank_one = RandomStudy::new(seed, 25, 30);
        let shared_row = rank_one.counts[5].clone();
        rank_one.counts[3..].fill(shared_row);
        // Without a zero, so many ties would pass for a pseudo-count.
        rank_one.counts[0][0] = 0.0;
        add("rank one", rank_one);

        // Each feature has a sample of its own, and all weights are equal: eigenvalues 1 × 3 and 0.1 × 30, roughly.
        let mut tied = RandomStudy::new(seed, 48, 36);
        for (feature, row) in tied.counts.iter_mut().enumerate() {
            row.fill(if feature < 3 { 1000.0 } else { 0.0 });
            row[feature] += if feature < 3 {
                0.0
            } else if feature < 6 {
                15.0
            } else {
                1.0
            };
        }
        tied.set_lengths(0.0);
        tied.branches.iter_mut().flatten().filter(|branch| branch.0 == 0).for_each(|branch| branch.1 = 1.0);
        add("tied eigenvalues", tied);
    }
    studies
}

fn assert_engine_is_exact(device: Device, seeds: u64) {
    for (name, study, options) in hard_studies(seeds) {
        let exact = study.run(&Options { exact: true, ..options.clone() });
        // On a GPU, an exact run has kernels of its own. On the CPU it is the reference itself.
        let whole_kernels = (device == Device::Gpu).then_some((Route::Auto, true));
        for (route, is_exact) in [(Route::Explicit, false), (Route::Factored, false)].into_iter().chain(whole_kernels) {
            let found = study.run(&Options { device, route, exact: is_exact, ..options.clone() });
            assert_same(&found, &exact, 1e-3, &format!("{name}, {route:?}"));
        }
    }
}

#[test]
fn the_cpu_agrees_with_full_decompositions_on_hard_kernels() {
    assert_engine_is_exact(Device::Cpu, 40);
}

#[test]
fn the_gpu_agrees_with_full_decompositions_on_hard_kernels() {
    if has_adapter() {
        assert_engine_is_exact(Device::Gpu, 4);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let study = RandomStudy::new(1, 40, 600);
    for device in [Device::Cpu].into_iter().chain(has_adapter().then_some(Device::Gpu)) {
        let [one, three] = [1, 3].map(|threads| {
            let mut bytes = Vec::new();
            let results = study.run(&Options { device, threads: Some(threads), c: Some(vec![0.01]), ..options() });
            results.write_table(&mut bytes, TableFormat { csv: false, per_c: true }).unwrap();
            bytes
        });
        assert!(one == three, "{device:?}");
    }
}

#[test]
fn a_listener_can_cancel_a_run() {
    let study = RandomStudy::new(0, 30, 40);
    let outcome = Post::new(&study.table(), &study.metadata(), model())
        .tree(&study.tree())
        .options(options())
        .on_progress(|_| ControlFlow::Break(()))
        .run();
    assert_matches!(outcome, Err(Error::Cancelled));
}
