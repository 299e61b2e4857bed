//! Each safeguard, on a null that the other safeguards do not cover.

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn check(study: &Study, model: Model, options: Options, nulls: Nulls) {
    assert_holds(&study.errors(model.clone(), options.clone(), nulls.clone(), 200));
    assert_fails(&study.errors(model, Options { as_published: true, ..options }, nulls, 40));
}

fn cases_at(share: f64) -> Nulls {
    Nulls { case_depth: Some(share), ..Nulls::default() }
}

#[test]
fn the_pseudo_count_of_each_sample_absorbs_a_small_difference_in_depth() {
    let options = Options { keep_all_reads: true, ..unfiltered() };
    check(&Study::new(200, 500, 0.3), Model::new("group"), options, cases_at(0.75));
}

#[test]
fn matching_absorbs_a_large_difference_in_depth() {
    let study = Study::new(200, 300, 0.4);
    assert_holds(&study.errors(Model::new("group"), unfiltered(), cases_at(0.1), 200));
    let options = Options { keep_all_reads: true, ..unfiltered() };
    assert_fails(&study.errors(Model::new("group"), options, cases_at(0.1), 40));
}

#[test]
fn the_tail_guard_holds_rare_features_against_a_skewed_outcome() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let study = Study::new(200, 500, 0.05).with("y", |_| random.sample::<f64, _>(rand_distr::StandardNormal).exp());
    check(&study, Model::new("y"), unfiltered(), Nulls::default());
}

#[test]
fn the_tail_guard_holds_rare_features_against_few_cases() {
    let study = Study::new(200, 500, 0.05).with("y", |sample| f64::from(sample < 10));
    check(&study, Model::new("y"), unfiltered(), Nulls::default());
}

#[test]
fn the_floor_on_the_dispersion_allows_for_a_level_without_cases() {
    let study =
        Study::new(100, 300, 0.4).with("y", |sample| f64::from(sample < 25)).with("x", |sample| f64::from(sample < 50));
    check(&study, Model::new("y").covariates("x"), Options::default(), Nulls::default());
}

#[test]
fn the_cap_keeps_a_silent_feature_from_cancelling_its_neighbours() {
    let study = Study::new(40, 2_000, 0.2);
    let results = study.post(Model::new("age"), unfiltered()).run().unwrap();
    let mut rescued = 0;
    for test in results.rows().filter_map(|row| row.test) {
        let combined = |cap: f64| {
            let mean = test.p_by_c.iter().map(|p| (PI * p.value().min(cap)).tan().recip()).sum::<f64>() / 6.0;
            1_f64.atan2(mean) / PI
        };
        assert!((test.p_value.value() / combined(0.99) - 1.0).abs() < 1e-6);
        rescued += usize::from(combined(1.0) > 1.1 * combined(0.99));
    }
    assert!(rescued > 0);
}

#[test]
fn small_studies_hold_their_level() {
    for samples in [6, 10, 30] {
        let study = Study::new(samples, 400, 0.25);
        for options in [Options::default(), unfiltered()] {
            assert_holds(&study.errors(Model::new("group"), options, Nulls::default(), 200));
        }
    }
}

/// The table with each value changed, and its rows and columns reversed.
fn reversed(table: &FeatureTable, change: impl Fn(usize, f64) -> f64) -> FeatureTable {
    let (features, samples) = (table.feature_ids(), table.sample_ids());
    let entries = table
        .entries()
        .map(|(row, column, value)| (features.len() - 1 - row, samples.len() - 1 - column, change(column, value)));
    FeatureTable::from_triplets(features.iter().rev(), samples.iter().rev(), entries).unwrap()
}

#[test]
fn matching_is_reported_and_follows_neither_the_order_of_the_table_nor_its_unit() {
    let mut study = Study::new(60, 200, 0.4);
    let run = |study: &Study, options| study.post(Model::new("group"), options).more_outcomes(["age"]).run().unwrap();
    let ratios = |results: &Results| -> Vec<_> {
        results.summary().outcomes.iter().map(|outcome| outcome.samples.matched_depth_ratio).collect()
    };
    assert_eq!(ratios(&run(&study, unfiltered())), [None, None]);

    // Denoised tables have no singletons.
    study.table =
        reversed(&study.table, |sample, count| (count + 1.0) * if sample % 2 == 1 { 3.0 } else { 1.0 } + count % 2.0);
    let matched = run(&study, unfiltered());
    let ratio = ratios(&matched)[0].unwrap();
    assert!((2.6..3.4).contains(&ratio) && ratios(&matched)[1].is_none(), "{ratio}");
    assert!(matched.summary().to_string().contains("thinned to match"));
    assert_eq!(ratios(&run(&study, Options { keep_all_reads: true, ..unfiltered() })), [None, None]);
    let as_proportions = run(&study, Options { values: Some(Values::Proportions), ..unfiltered() });

    study.table = reversed(&study.table, |_, count| count);
    let reordered = run(&study, unfiltered());
    let mut depths = vec![0.0; 60];
    study.table.entries().for_each(|(_, sample, count)| depths[sample] += count);
    study.table = reversed(&study.table, |sample, count| format!("{:.5e}", count / depths[sample]).parse().unwrap());
    for (found, expected) in [(reordered, matched), (run(&study, unfiltered()), as_proportions)] {
        for row in expected.outcomes()[0].rows() {
            let ln_p = |row: Row<'_>| row.test.unwrap().p_value.ln();
            assert!((ln_p(found.outcomes()[0].row(row.feature_id).unwrap()) - ln_p(row)).abs() < 0.02);
        }
    }
}
