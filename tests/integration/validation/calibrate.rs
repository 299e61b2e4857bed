//! `Calibration` and `phylopost calibrate`.

use std::{assert_matches, fs, ops::ControlFlow};

use super::*;
use crate::engine::command::example;

#[test]
fn null_outcomes_count_as_they_do_with_full_decompositions() {
    let study = Study::new(60, 100, 0.25).with("site", |sample| (sample % 3) as f64);
    let thinned = Nulls { case_depth: Some(0.3), ..Nulls::default() };
    for (model, nulls, replicates) in [
        (Model::new("score").covariates("age"), Nulls::default(), 300),
        (Model::new("group"), Nulls::default(), 60),
        (Model::new("group").covariates("age"), thinned, 20),
        (Model::new("factor(site)"), Nulls::default(), 20),
    ] {
        // At this level many outcomes are near a discovery.
        let [quick, exact] = [false, true].map(|exact| {
            study.errors(model.clone(), Options { alpha: 0.5, exact, ..unfiltered() }, nulls.clone(), replicates)
        });
        assert!(!exact.with_discovery.is_empty());
        assert_eq!((&quick.with_discovery, quick.tests), (&exact.with_discovery, exact.tests), "{model:?}");
        assert!((quick.type_one[0].rate.share - exact.type_one[0].rate.share).abs() < 5e-4, "{quick}\n{exact}");
    }
}

#[test]
fn borrowing_is_suggested_for_hubs_and_not_for_scattered_effects() {
    let study = Study::new(100, 300, 0.4);
    for (outcome, planting) in [("group", Planting::Counts), ("score", Planting::Outcome)] {
        let post = study.post(Model::new(outcome), Options::default());
        let check = PowerCheck {
            planted: 10,
            scenarios: vec![Scenario::MixedSigns, Scenario::Scattered],
            hubs: 2,
            effect: 2.0,
            planting,
            feature_sets: None,
        };
        let curves = Calibration::new(&post, Nulls::default()).unwrap().power(&check).unwrap();
        let [hubs, scattered] = [&curves.points[..11], &curves.points[11..]];
        let gain = |curve: &[PowerPoint]| curve[5].accuracy.pseudo_f - curve[0].accuracy.pseudo_f;
        assert!(gain(hubs) > 0.05 && gain(scattered) < 0.02 && curves.suggested_c_max > 0.0, "{curves}");
        assert_eq!(scattered[10].c_max, 0.1);
    }
}

#[test]
fn effects_are_planted_in_the_given_sets() {
    let study = Study::new(100, 100, 0.5);
    let post = study.post(Model::new("group"), Options { c: Some(vec![0.0]), ..Options::default() });
    let calibration = Calibration::new(&post, Nulls::default()).unwrap();
    let power = |sets: &[&[String]]| {
        let feature_sets = Some(sets.iter().map(|set| set.to_vec()).collect());
        let check = PowerCheck {
            planted: 3,
            scenarios: vec![Scenario::MixedSigns],
            effect: 3.0,
            feature_sets,
            ..Default::default()
        };
        calibration.power(&check).map(|curves| curves.points[0].accuracy.power)
    };
    let ids = study.community.feature_ids();
    assert!(power(&[&ids[..7]]).unwrap() > 0.9 && power(&[&ids[80..]]).unwrap() < 0.4);
    assert!(power(&[&ids[..7], &ids[5..9]]).unwrap_err().to_string().contains("named twice"));
    assert!(power(&[&["x".into(), "y".into()]]).unwrap_err().to_string().contains("no set"));
}

#[test]
fn a_listener_can_cancel() {
    let study = Study::new(30, 100, 0.4);
    let post = study.post(Model::new("group"), Options::default()).on_progress(|_| ControlFlow::Break(()));
    let calibration = Calibration::new(&post, Nulls::default()).unwrap();
    assert_matches!(calibration.null_errors(&NullCheck::default()), Err(Error::Cancelled));
    assert_matches!(calibration.power(&PowerCheck::default()), Err(Error::Cancelled));
}

#[test]
fn the_command_prints_the_same_on_any_number_of_threads_and_writes_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let [summary, qq, power] = ["summary.json", "qq.svg", "power.svg"].map(|name| folder.path().join(name));
    let printed = ["1", "3"].map(|threads| {
        let mut command = example("calibrate");
        command.args([
            "--outcome",
            "group",
            "--covariates",
            "age",
            "--replicates",
            "50",
            "--planted",
            "1",
            "--threads",
            threads,
        ]);
        command.args(["--feature-sets", "taxonomy.tsv"]);
        command.arg("--summary").arg(&summary).arg("--qq-plot").arg(&qq).arg("--power-plot").arg(&power);
        String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
    });
    assert_eq!(printed[0], printed[1]);
    assert!(printed[0].contains("any POST hit at q < 0.05") && printed[0].contains("Suggested c_max"));
    let summary: serde_json::Value = serde_json::from_slice(&fs::read(summary).unwrap()).unwrap();
    assert_eq!(summary["power"]["points"].as_array().unwrap().len(), 55);
    let near_one_in_ten = summary["null_errors"]["quantiles"][50].as_array().unwrap();
    assert!(near_one_in_ten[1] == 1.0 && (near_one_in_ten[0].as_f64().unwrap() - 1.0).abs() < 0.1);
    for plot in [qq, power].map(|path| fs::read_to_string(path).unwrap()) {
        assert!(plot.starts_with("<svg") && !plot.contains("NaN"));
    }
}

#[test]
fn the_command_refuses_what_it_cannot_do() {
    let cases: [(&[&str], i32, &str); 6] = [
        (&["score", "--case-depth", "0.5"], 1, "binary outcome"),
        (&["group", "--case-depth", "2"], 2, "--case-depth"),
        (&["group,score"], 2, "one outcome"),
        (&["group", "--ignore-subjects"], 2, "needs --subject"),
        (&["group", "--replicates", "0", "--planted", "0"], 2, "nothing to check"),
        (&["group", "--summary", "table.tsv"], 2, "overwrite"),
    ];
    for (arguments, status, message) in cases {
        let output = example("calibrate").arg("--outcome").args(arguments).assert().code(status).get_output().clone();
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}

#[test]
fn power_grows_with_samples_and_effect_and_is_that_of_a_study_of_the_size() {
    let check = PowerCheck { planted: 40, scenarios: vec![Scenario::SignByHub], hubs: 4, ..PowerCheck::default() };
    let curves = |samples, sizes| {
        let study = Study::new(samples, 150, 0.5);
        let post = study.post(Model::new("group"), Options::default());
        let sizes = phylopost::SizeCheck { samples: sizes, effects: vec![0.7, 2.0] };
        Calibration::new(&post, Nulls::default()).unwrap().power_by_size(&check, &sizes).unwrap()
    };
    let (small, large) = (curves(60, vec![120, 30, 60]), curves(120, vec![120]));
    let power: Vec<f64> = small.points.iter().map(|point| point.feature_power.share).collect();
    assert!(power[..3].is_sorted() && power[3..].is_sorted() && power[5] > power[2].max(power[3]) + 0.1, "{small}");
    for (beyond, own) in [&small.points[2], &small.points[5]].into_iter().zip(&large.points) {
        let (beyond, own) = (beyond.feature_power, own.feature_power);
        assert!(
            (beyond.share - own.share).abs() < 3.0 * beyond.standard_error.hypot(own.standard_error),
            "{small}\n{large}"
        );
    }
    assert!(small.plot().contains("7.39-fold") && small.to_string().contains("Beyond the study's 60 samples"));
}
