//! Repeated subjects and several groups.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// 40 subjects with 1 to 7 samples each, which are noisy copies of the subject's own community.
fn repeated() -> Study {
    let people = Study::new(40, 200, 0.4);
    let subjects: Vec<usize> = (0..40).flat_map(|subject| vec![subject; 1 + subject % 7]).collect();
    let ids: Vec<String> = (0..subjects.len()).map(|sample| format!("visit{sample}")).collect();
    let (mut random, mut entries) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for (feature, subject, count) in people.table.entries() {
        let samples = (0..subjects.len()).filter(|&sample| subjects[sample] == subject);
        entries.extend(samples.map(|sample| (feature, sample, (count * random.random_range(0.2..2.0)).round())));
    }
    let table = FeatureTable::from_triplets(people.table.feature_ids(), &ids, entries).unwrap();
    Study { table, metadata: Metadata::new(ids).unwrap(), ..people }
        .with("subject", |sample| subjects[sample] as f64)
        .with("arm", |sample| (subjects[sample] % 2) as f64)
        .with("height", |sample| (subjects[sample] as f64).sin())
        .with("season", |sample| (sample % 2) as f64)
        .with("dose", |sample| (sample as f64).sin())
        .with("room", |sample| (sample % 3) as f64)
}

fn planted(study: &Study, model: Model) -> Accuracy {
    let post = study.post(model, Options { c: Some(vec![0.05]), ..Options::default() });
    let check =
        PowerCheck { planted: 16, scenarios: vec![Scenario::MixedSigns], hubs: 2, effect: 3.0, ..Default::default() };
    Calibration::new(&post, Nulls::default()).unwrap().power(&check).unwrap().points[1].accuracy
}

#[test]
fn subjects_keep_the_level_that_is_lost_without_them() {
    let study = repeated();
    for outcome in ["arm", "height", "season", "dose", "factor(room)"] {
        let errors = |ignore_subjects, replicates| {
            let nulls = Nulls { ignore_subjects, ..Nulls::default() };
            study.errors(Model::new(outcome).subject("subject"), Options::default(), nulls, replicates)
        };
        let allowing = errors(false, 200);
        assert_holds(&allowing);
        assert!(allowing.type_one[0].rate.share > 0.025, "{outcome}: {allowing}");
        assert_fails(&errors(true, 40));
    }
}

#[test]
fn an_effect_within_subjects_is_found() {
    let accuracy = planted(&repeated(), Model::new("season").subject("subject"));
    assert!(accuracy.power > 0.8 && accuracy.auc > 0.9, "{accuracy:?}");
}

#[test]
fn several_groups_keep_the_level_and_find_an_effect_in_one() {
    let study = Study::new(240, 200, 0.4).with("site", |sample| (sample % 7).min(3) as f64);
    let errors = study.errors(Model::new("factor(site)"), unfiltered(), Nulls::default(), 200);
    assert_holds(&errors);
    assert!(errors.type_one[0].rate.share > 0.03, "{errors}");
    let accuracy = planted(&study, Model::new("factor(site)"));
    assert!(accuracy.power > 0.3 && accuracy.auc > 0.75, "{accuracy:?}");
}

#[test]
fn a_binary_outcome_keeps_its_level_among_levels_of_two_or_three() {
    for size in [2, 3] {
        let study = Study::new(120, 200, 0.4)
            .with("batch", |sample| (sample / size) as f64)
            .with("coin", |sample| f64::from((sample as f64 * 2.1).powi(2).sin() > 0.0));
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let names: Vec<String> = (0..100).map(|index| format!("coin{index}")).collect();
        let study = names.iter().fold(study, |study, name| study.with(name, |_| f64::from(random.random::<bool>())));
        let post = study.post(Model::new("coin").covariates("factor(batch)"), Options::default());
        assert_few_discoveries(&post.more_outcomes(&names).run().unwrap());
    }
}

#[track_caller]
fn assert_few_discoveries(results: &Results) {
    let outcomes = &results.summary().outcomes;
    let with_any = |found: fn(&OutcomeSummary) -> usize| outcomes.iter().filter(|outcome| found(outcome) > 0).count();
    let wrong = with_any(|own| own.hits).max(with_any(|own| own.clades)).max(with_any(|own| own.named_features));
    let p_values: Vec<f64> = results.rows().filter_map(|row| Some(row.test?.p_value.value())).collect();
    let share = p_values.iter().filter(|&&p_value| p_value < 0.05).count() as f64 / p_values.len() as f64;
    assert!(10 * wrong <= outcomes.len() && (0.025..0.06).contains(&share), "{wrong} wrong, and {share} under 0.05");
}

/// 30 subjects with 6 visits, each of whom moves from one community to another. Feature 0 grows in the odd subjects.
fn drifting() -> Study {
    let ends = Study::new(60, 200, 0.4);
    let mut counts = vec![0.0; 200 * 180];
    for (feature, end, count) in ends.table.entries() {
        for visit in 0..6 {
            let share = if end % 2 == 0 { visit } else { 5 - visit } as f64 / 5.0;
            counts[feature * 180 + end / 2 * 6 + visit] += (share * count).round();
        }
    }
    (0..180).for_each(|sample| counts[sample] = (10 + sample % 7 + 20 * (sample % 6) * (sample / 6 % 2)) as f64);
    let ids: Vec<String> = (0..180).map(|sample| format!("visit{sample}")).collect();
    let table = FeatureTable::from_dense(ends.table.feature_ids(), &ids, &counts).unwrap();
    Study { table, metadata: Metadata::new(ids).unwrap(), ..ends }
        .with("subject", |sample| (sample / 6) as f64)
        .with("arm", |sample| (sample / 6 % 2) as f64)
        .with("month", |sample| (sample % 6) as f64)
}

#[test]
fn subjects_may_have_their_own_trends() {
    let (mut random, mut study) = (ChaCha8Rng::seed_from_u64(3), drifting());
    let names: Vec<String> = (0..100).map(|index| format!("y{index}")).collect();
    for name in &names {
        let slopes: [f64; 30] = random.random();
        study = study.with(name, |sample| slopes[sample / 6] * (sample % 6) as f64 + random.random::<f64>());
    }
    let post = study.post(Model::new("y0").covariates("month + (1|subject)"), Options::default());
    assert_few_discoveries(&post.more_outcomes(&names[1..]).run().unwrap());
}

#[test]
fn a_difference_in_trends_is_found_and_calibrated() {
    let (study, model) = (drifting(), Model::new("arm:month").subject("subject"));
    let results = study.post(model.clone(), Options::default()).run().unwrap();
    let first = &results.summary().outcomes[0].top_features[0];
    assert!(first.feature_id == study.table.feature_ids()[0] && first.difference.effect > 0.0, "{first:?}");
    assert_holds(&study.errors(model, Options::default(), Nulls::default(), 200));
}

#[test]
fn a_factor_of_visits_costs_the_subjects_little_freedom() {
    let study = drifting().with("day", |sample| (sample % 6 * 3 + sample.pow(3) / 11 % 3) as f64);
    let results =
        study.post(Model::new("arm").covariates("factor(day) + (1|subject)"), Options::default()).run().unwrap();
    // The means of the 18 days would leave 20.
    let df = results.summary().outcomes[0].samples.residual_df;
    assert!(df >= 28, "{df}");
}

#[test]
fn curves_steps_and_survival_are_calibrated() {
    let study = Study::new(120, 200, 0.4)
        .with("days", |sample| (sample * 37 % 101) as f64)
        .with("event", |sample| f64::from(sample % 3 > 0))
        .with("stage", |sample| (sample % 7 / 2) as f64);
    for term in ["ns(days, 3)", "ordered(stage)", "Surv(days, event)", "event:days"] {
        let errors = study.errors(Model::new(term).covariates("age"), Options::default(), Nulls::default(), 200);
        assert_holds(&errors);
        assert!(errors.type_one[0].rate.share > 0.03, "{term}: {errors}");
    }
}
