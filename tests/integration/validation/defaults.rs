//! Studies on which a careless default gives a wrong answer.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Poisson};

use super::*;

const FEATURES: usize = 400;

/// Draws from one community, which differ only in their `depth` and by chance. `value` makes a cell from its feature,
/// its reads and all of its sample's reads. The odd samples are the cases.
fn replicates(seed: u64, samples: usize, depth: impl Fn(usize) -> f64, value: impl Fn(usize, &[f64]) -> f64) -> Study {
    let (study, mut random) = (Study::new(samples, FEATURES, 0.4), ChaCha8Rng::seed_from_u64(seed));
    let mut entries = Vec::new();
    for sample in 0..samples {
        let mean = |feature: usize| depth(sample) * 0.2 / (feature + 1) as f64 / (1.0 + feature as f64 / 100.0);
        let reads: Vec<f64> =
            (0..FEATURES).map(|feature| Poisson::new(mean(feature)).unwrap().sample(&mut random)).collect();
        entries.extend((0..FEATURES).map(|feature| (feature, sample, value(feature, &reads))));
    }
    let table = FeatureTable::from_triplets(study.table.feature_ids(), study.table.sample_ids(), entries).unwrap();
    Study { table, ..study }.with("y", |sample| (sample % 2) as f64)
}

fn as_counts(feature: usize, reads: &[f64]) -> f64 {
    reads[feature]
}

fn as_cpm(feature: usize, reads: &[f64]) -> f64 {
    (1e8 * reads[feature] / reads.iter().sum::<f64>()).round() / 100.0
}

fn as_tpm(feature: usize, reads: &[f64]) -> f64 {
    let rate = |feature: usize| reads[feature] * (feature as f64).sin().exp();
    1e6 * rate(feature) / (0..FEATURES).map(rate).sum::<f64>()
}

fn summary(study: &Study) -> Summary {
    study.post(Model::new("y"), Options::default()).run().unwrap().summary().clone()
}

#[test]
fn cases_a_little_shallower_are_no_discovery_in_any_unit() {
    for (value, unit) in [
        (as_counts as fn(usize, &[f64]) -> f64, Values::Counts),
        (as_cpm, Values::Proportions),
        (as_tpm, Values::Proportions),
    ] {
        let wrong = (0..10).filter(|&seed| {
            let summary = summary(&replicates(seed, 200, |sample| [4000.0, 3000.0][sample % 2], value));
            let OutcomeSummary { samples, hits, clades, .. } = &summary.outcomes[0];
            assert!(summary.values == unit && samples.are_reads_known && samples.matched_depth_ratio.is_some());
            hits + clades > 0
        });
        assert!(wrong.count() <= 2, "{unit:?}");
    }
}

/// How many of 20 null outcomes have a hit by default, and with all reads. A read of a feature is `worth` so much.
fn false_runs_on_estimates(worth: impl Fn(usize) -> f64) -> [usize; 2] {
    let (whole, mut random) = (Study::new(200, FEATURES, 0.4).table, ChaCha8Rng::seed_from_u64(1));
    let mut wrong = [0, 0];
    for _ in 0..20 {
        let is_case: Vec<bool> = (0..200).map(|_| random.random()).collect();
        // Estimates with no trace of whole reads, which the cases show only from five times as many.
        let mut entries: Vec<_> = whole.entries().collect();
        entries.iter_mut().for_each(|entry| entry.2 *= 0.02 * random.random_range(-0.5..2.0_f64).exp());
        entries.retain(|&(_, sample, share)| share > if is_case[sample] { 0.1 } else { 0.02 });
        entries.iter_mut().for_each(|entry| entry.2 *= worth(entry.0));
        let table = FeatureTable::from_triplets(whole.feature_ids(), whole.sample_ids(), entries).unwrap();
        let study = Study { table, ..Study::new(200, FEATURES, 0.4) }.with("y", |sample| is_case[sample].into());
        for (wrong, keep_all_reads) in wrong.iter_mut().zip([false, true]) {
            let results = study.post(Model::new("y"), Options { keep_all_reads, ..Options::default() }).run().unwrap();
            assert!(!results.summary().outcomes[0].samples.are_reads_known);
            *wrong += usize::from(results.hits().count() > 0);
        }
    }
    wrong
}

#[test]
fn shares_that_show_no_reads_get_one_detection_limit() {
    let wrong = false_runs_on_estimates(|_| 1.0);
    assert!(wrong[0] <= 3 && wrong[1] == 20, "{wrong:?}");
}

#[test]
fn that_limit_follows_each_features_length() {
    let wrong = false_runs_on_estimates(|feature| ((feature as f64).sin() - 1.0).exp());
    assert!(wrong[0] <= 3 && wrong[1] == 20, "{wrong:?}");
}

/// Replicates with these values are refused for this `cause` where the cases are `shallower`, and seldom otherwise.
fn assert_refused_where_depths_differ(value: impl Fn(usize, &[f64]) -> f64, shallower: &[f64], cause: &str) {
    let run = |seed, depth: f64| {
        let study = replicates(seed, 200, |sample| [4000.0, depth][sample % 2], &value);
        study.post(Model::new("y"), Options::default()).run().map(|results| results.hits().count())
    };
    for &depth in shallower {
        let refusal = run(1, depth).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    // Chance makes a hit, or a link between depth and outcome, in about one run of ten.
    assert!((0..6).filter(|&seed| matches!(run(seed, 4000.0), Ok(0))).count() >= 4);
}

#[test]
fn replicates_that_show_no_reads_are_refused_where_their_depths_differ() {
    for unit in [as_cpm, as_tpm] {
        let as_estimate = |feature: usize, reads: &[f64]| {
            unit(feature, reads) * (0.4 * (feature as f64 * reads[0] + reads[1]).sin()).exp()
        };
        assert_refused_where_depths_differ(as_estimate, &[2000.0, 3800.0], "give the counts");
    }
}

#[test]
fn a_table_with_a_pseudo_count_is_refused_where_depths_differ() {
    let cause = "before the pseudo-count";
    assert_refused_where_depths_differ(|feature, reads| reads[feature] + 1.0, &[2000.0], cause);
    assert_refused_where_depths_differ(|feature, reads| as_cpm(feature, reads).max(1.0), &[2000.0], cause);
}

#[test]
fn a_few_shares_that_show_no_reads_get_a_detection_limit_too() {
    let (study, mut random) = (Study::new(200, 16, 0.4), ChaCha8Rng::seed_from_u64(1));
    let mut entries = Vec::new();
    for sample in 0..200 {
        let mut draw = |feature: usize| 0.45_f64.powi(feature as i32) * random.random_range(-3.0..0.0_f64).exp();
        let shares = (0..16).map(|feature| (feature, sample, draw(feature)));
        entries.extend(shares.filter(|entry| entry.2 > [1e-5, 2e-4][sample % 2]));
    }
    let table = FeatureTable::from_triplets(study.table.feature_ids(), study.table.sample_ids(), entries).unwrap();
    let study = Study { table, ..study }.with("y", |sample| (sample % 2) as f64);
    let hits = [false, true].map(|keep_all_reads| {
        study.post(Model::new("y"), Options { keep_all_reads, ..Options::default() }).run().unwrap().hits().count()
    });
    assert!(hits[0] == 0 && hits[1] > 0, "{hits:?}");
}

#[test]
fn a_value_next_to_zero_shows_no_endless_depth() {
    let value = |feature: usize, reads: &[f64]| {
        if feature == 7 { 1e-320 } else { as_cpm(feature, reads) * (0.4 * (feature as f64 * reads[0]).sin()).exp() }
    };
    assert_eq!(summary(&replicates(1, 40, |_| 4000.0, value)).outcomes[0].samples.matched_depth_ratio, None);
}

#[test]
fn estimates_are_proportions_where_their_totals_are_levelled_or_no_reads() {
    let as_estimate = |feature: usize, reads: &[f64]| reads[feature] * (0.4 * (feature as f64 * reads[0]).sin()).exp();
    let as_rpkm = |feature: usize, reads: &[f64]| 3e4 * as_estimate(feature, reads) / reads.iter().sum::<f64>();
    let depth = |sample: usize| [2000.0, 2000.0, 6000.0, 6000.0][sample % 4];
    assert_eq!(summary(&replicates(1, 40, depth, as_estimate)).values, Values::Counts);
    assert_eq!(summary(&replicates(1, 40, depth, as_rpkm)).values, Values::Proportions);
    for scale in [0.01, 1e6] {
        let scaled = |feature: usize, reads: &[f64]| scale * as_estimate(feature, reads);
        assert_eq!(summary(&replicates(1, 40, depth, scaled)).values, Values::Proportions);
    }
}

#[test]
fn percentages_that_rounding_has_lifted_are_proportions() {
    let value = |feature: usize, reads: &[f64]| (101.4e2 * reads[feature] / reads.iter().sum::<f64>()).round() / 100.0;
    assert_eq!(summary(&replicates(1, 20, |_| 4000.0, value)).values, Values::Proportions);
}

#[test]
fn features_lost_in_thinning_are_called_that() {
    let summary = summary(&replicates(1, 12, |sample| [4000.0, 1000.0][sample % 2], as_counts));
    let FeatureAccount { absent, lost_in_thinning, .. } = summary.outcomes[0].features;
    assert!(lost_in_thinning > absent && summary.to_string().contains("lost in thinning"), "{summary}");
}

#[test]
fn blanks_do_not_cost_the_others_their_reads() {
    let study = replicates(1, 40, |sample| if sample < 4 { 30.0 } else { 9000.0 }, as_counts)
        .with("kind", |sample| if sample < 4 { 2.0 } else { (sample % 2) as f64 });
    let refusal = study.post(Model::new("factor(kind)"), Options::default()).run().unwrap_err().to_string();
    assert!(refusal.contains(&study.table.sample_ids()[0]) && refusal.contains("min_depth"), "{refusal}");
}

#[test]
fn a_marker_of_a_small_group_passes_the_filter() {
    let mut study = replicates(1, 80, |_| 4000.0, as_counts).with("rare", |sample| f64::from(sample < 7));
    let entries = study.table.entries().filter(|entry| entry.0 != 9).chain((0..7).map(|sample| (9, sample, 40.0)));
    study.table = FeatureTable::from_triplets(study.table.feature_ids(), study.table.sample_ids(), entries).unwrap();
    let run = |min_prevalence| {
        study.post(Model::new("rare"), Options { min_prevalence, ..Options::default() }).run().unwrap()
    };
    assert_eq!(run(0.1).summary().outcomes[0].top_features[0].feature_id, study.table.feature_ids()[9]);
    assert!(run(0.2).outcomes()[0].row(&study.table.feature_ids()[9]).is_none());
}

#[test]
fn a_few_outlying_tips_do_not_set_the_neighbourhoods() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let study = Study::new(30, FEATURES, 0.4).with("y", |_| random.random());
    let (newick, expected) = (study.community.tree().to_newick(), summary(&study).outcomes[0].distance_sd.unwrap());
    for outgroup in ["far:10", "(far:0.1,further:0.2,furthest:3):6"] {
        let tree = Tree::from_newick(&format!("({}:0.01,{outgroup});", newick.trim().trim_end_matches(';'))).unwrap();
        let results = study.post(Model::new("y"), Options::default()).tree(&tree).run().unwrap();
        assert!((results.summary().outcomes[0].distance_sd.unwrap() - expected).abs() < 1e-12);
        assert!(results.summary().to_string().contains("outlying \"far\""));
    }
}
