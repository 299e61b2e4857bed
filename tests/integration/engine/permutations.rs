use std::collections::HashMap;

use phylopost::{Device, Metadata, Model, Options, Permutation, Post, Results};

use super::random_study::{self, RandomStudy};
use crate::support::has_adapter;

/// Every outcome must see the same table, so none is thinned.
fn options() -> Options {
    Options { keep_all_reads: true, ..random_study::options() }
}

pub fn permutations(results: &Results) -> HashMap<&str, Permutation> {
    results.rows().filter_map(|row| Some((row.feature_id, row.test?.permutation?))).collect()
}

/// Every distinct arrangement of `values`, the given one first.
fn arrangements(values: &[f64]) -> Vec<Vec<f64>> {
    let mut all = vec![Vec::new()];
    for (length, &value) in values.iter().enumerate() {
        let insert = |shorter: &Vec<f64>| {
            (0..=length)
                .rev()
                .map(|place| [&shorter[..place], &[value], &shorter[place..]].concat())
                .collect::<Vec<_>>()
        };
        all = all.iter().flat_map(insert).collect();
        let mut seen = std::collections::HashSet::new();
        all.retain(|arrangement| seen.insert(format!("{arrangement:?}")));
    }
    all
}

#[test]
fn p_values_match_full_enumeration() {
    const DRAWN: u32 = 40_000;
    for (seed, samples) in [(0, 6), (1, 10)] {
        let study = RandomStudy::new(seed, samples, 12);
        let (table, tree, all) = (study.table(), study.tree(), arrangements(&study.outcome));
        let mut metadata = Metadata::new(table.sample_ids()).unwrap();
        for (index, outcome) in all.iter().enumerate() {
            metadata = metadata.with_numbers(index.to_string(), outcome.clone()).unwrap();
        }
        let post = || Post::new(&table, &metadata, Model::new("0")).tree(&tree);
        let exact = Options { exact: true, ..options() };
        let enumerated =
            post().more_outcomes((1..all.len()).map(|index| index.to_string())).options(exact).run().unwrap();
        let drawn = post()
            .options(Options { permutations: Some(DRAWN), family_wise_permutations: Some(DRAWN), ..options() })
            .run()
            .unwrap();

        // The least significant first, as Westfall and Young's method takes them.
        let mut ids: Vec<&str> = enumerated.outcomes()[0].rows().map(|row| row.feature_id).collect();
        ids.reverse();
        let (mut smallest, mut family_wise) = (vec![0.0; all.len()], Vec::new());
        // The share of arrangements at least as extreme, for any ranking of those that agree to 1%.
        let bounds = |ln_p: &[f64], observed: f64| {
            [-0.01, 0.01]
                .map(|slack| ln_p.iter().filter(|&&ln_p| ln_p <= observed + slack).count() as f64 / ln_p.len() as f64)
        };
        let assert_within = |what: &str, found: f64, [low, high]: [f64; 2]| {
            let noise = 4.0 * (high.min(0.5) / f64::from(DRAWN)).sqrt();
            assert!((low - noise..=high + noise).contains(&found), "seed {seed}, {what}: {found} for {low} to {high}");
        };
        let found = permutations(&drawn);
        for &id in &ids {
            let ln_p: Vec<f64> = enumerated
                .outcomes()
                .iter()
                .map(|outcome| outcome.row(id).unwrap().test.unwrap().p_value.ln())
                .collect();
            assert_within(id, found[id].p_value.value(), bounds(&ln_p, ln_p[0]));
            smallest.iter_mut().zip(&ln_p).for_each(|(smallest, &ln_p)| *smallest = ln_p.min(*smallest));
            family_wise.push(bounds(&smallest, ln_p[0]));
        }
        let mut so_far = [0.0_f64; 2];
        for (id, bounds) in ids.iter().zip(family_wise).rev() {
            so_far = [0, 1].map(|side| so_far[side].max(bounds[side]));
            assert_within("family-wise", found[id].family_wise_p_value.unwrap().value(), so_far);
        }
    }
}

#[test]
fn null_features_stop_early_and_strong_ones_say_that_they_are_at_the_floor() {
    let results = RandomStudy::new(1, 120, 40).run(&Options {
        permutations: Some(5000),
        family_wise_permutations: Some(0),
        c: Some(vec![0.001]),
        ..options()
    });
    let tests = permutations(&results);
    assert!(tests.values().any(|test| test.count < 500) && tests.values().any(|test| test.is_at_floor));
    for test in tests.values() {
        assert_eq!(test.is_at_floor, (test.p_value.value() * 5001.0 - 1.0).abs() < 1e-9);
        assert!(test.family_wise_p_value.is_none());
    }
}

#[test]
fn permutation_and_analytic_p_values_agree_with_covariates_and_subjects() {
    for seed in 0..4 {
        let mut study = RandomStudy::new(seed, 150, 30);
        // Common features, for which the analytic tail is accurate, and a covariate that explains much of the outcome.
        study
            .counts
            .iter_mut()
            .flatten()
            .enumerate()
            .for_each(|(index, count)| *count += (1 + index * index % 17) as f64);
        study.covariate.iter_mut().zip(&study.outcome).for_each(|(covariate, outcome)| *covariate += 0.3 * outcome);
        let metadata =
            study.metadata().with_text("subject", (0..150).map(|sample| format!("p{}", sample / 5))).unwrap();
        let model = Model::new("y").covariates("x");
        let model = if seed >= 2 { model.subject("subject") } else { model };
        let results = Post::new(&study.table(), &metadata, model)
            .options(Options { permutations: Some(4000), ..options() })
            .run()
            .unwrap();
        // One large sum with a random sign is rarely near zero, which moves the large p-values of subjects.
        let largest = if seed >= 2 { 0.25 } else { 0.95 };
        for test in results.rows().filter_map(|row| row.test).filter(|test| test.p_value.value() < largest) {
            let (analytic, permuted) = (test.p_value.value(), test.permutation.unwrap().p_value.value());
            assert!((analytic - permuted).abs() < 0.05, "seed {seed}: {permuted} for {analytic}");
        }
    }
}

#[test]
fn the_seed_decides_the_permutations_on_either_device() {
    let study = RandomStudy::new(3, 40, 50);
    let run = |device, seed| study.run(&Options { device, seed, permutations: Some(2500), ..options() });
    let matches = |results: &Results| {
        let tests = permutations(results);
        (0..50)
            .map(|feature| (tests[format!("f{feature}").as_str()].p_value.value() * 2501.0).round())
            .collect::<Vec<_>>()
    };
    let cpu = matches(&run(Device::Cpu, 7));
    let largest_gap =
        |other: Vec<f64>| cpu.iter().zip(other).map(|(left, right)| (left - right).abs()).fold(0.0, f64::max);
    assert_eq!(largest_gap(matches(&run(Device::Cpu, 7))), 0.0);
    assert!(largest_gap(matches(&run(Device::Cpu, 8))) > 15.0);
    if has_adapter() {
        // Rounding may rank a near-tie the other way.
        assert!(largest_gap(matches(&run(Device::Gpu, 7))) <= 2.0);
    }
}
