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
