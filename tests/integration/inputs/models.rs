//! Tested terms, groupings and conditions, each against the column or subset that it stands for.

use super::study::{Study, age, is_ill};

fn with_visits() -> Study {
    Study::with(|study| {
        study.metadata.set("patient_id", |sample| format!("p{}", sample / 2));
        study.metadata.set("family", |sample| format!("h{}", sample / 4));
        study.metadata.set("visit", |sample| sample % 4);
    })
}

#[test]
fn a_function_is_its_column_unless_a_column_has_its_name() {
    let study = Study::with(|study| study.metadata.set("logged", |sample| age(sample).ln()));
    study.run("log(age)", &[]).matches(&study.run("logged", &[]));
    let named = Study::with(|study| study.metadata.set("log(age)", |sample| u8::from(is_ill(sample))));
    named.run("log(age)", &[]).matches(&study.run("group", &[]));
    assert_eq!(study.run("ns(age, 2),log(age)", &[]).column("outcome").len(), 24);
    study.run("sin(age)", &[]).refuses(&["no column \"sin(age)\"", "ns, poly"]);
}

#[test]
fn ordered_levels_are_a_trend_in_an_order_that_is_evident_or_given() {
    let coded =
        |levels: [&str; 3]| Study::with(|study| study.metadata.set("stage", |sample| levels[sample * 5 % 7 % 3]));
    let expected = coded(["0", "1", "2"]).run("stage", &[]);
    coded(["low", "medium", "high"]).run("ordered(stage)", &[]).says(&["low (11) < medium"]).matches(&expected);
    let mut named = coded(["healthy", "adenoma", "cancer"]);
    named.run("ordered(stage)", &[]).refuses(&["cannot be told"]);
    named.run("ordered(stage, levels = c('healthy', 'adenoma', 'cancer'))", &[]).matches(&expected);
    let types = ["#q2:types", "", "", "", r#"ordered ["healthy","adenoma","cancer"]"#];
    named.metadata.0.insert(1, types.map(String::from).to_vec());
    named.run("stage", &[]).matches(&expected);
}

#[test]
fn an_interaction_is_adjusted_for_its_main_effects() {
    let study = Study::new();
    let run = study.run("group:age", &[]).says(&["group=ill:age", "Covariates: group (2 levels", "unequal variances"]);
    run.matches(&study.run("age:group", &["--covariates", "group + age"]));
    run.matches_with_sign(&study.run("group:age", &["--case", "control"]), -1.0);
    assert!(study.run("site:age", &[]).column("group").iter().all(|part| part.starts_with("site=")));
    study.run("group", &["--covariates", "age + group:age"]).refuses(&["interaction", "\"age:group\""]);
}

#[test]
fn an_event_may_be_spelt_as_people_do() {
    let coded = |[censored, event]: [&str; 2]| {
        Study::with(|study| study.metadata.set("status", |sample| if sample % 5 == 0 { censored } else { event }))
    };
    let expected = coded(["0", "1"]).run("Surv(age, status)", &[]).says(&["Cox", "(19 samples), with 5 censored"]);
    for spelling in [["1", "2"], ["FALSE", "TRUE"], ["Alive", "Dead"], ["censored", "relapse"]] {
        coded(spelling).run("Surv(age, status)", &[]).matches(&expected);
    }
    let unclear = coded(["remission", "relapse"]);
    unclear.run("Surv(age, status)", &[]).refuses(&["which is the event"]);
    unclear.run("Surv(age, status == 'relapse')", &[]).matches(&expected);
}

#[test]
fn the_widest_of_nested_groups_counts() {
    let study = with_visits();
    let expected = study.run("group", &["--subject", "family"]).says(&["from 6 subjects", "leaves 6 degrees"]);
    for formula in ["(1|family)", "(1 | family/patient_id)", "(1|patient_id) + (age || family)"] {
        study.run("group", &["--covariates", formula]).matches(&expected);
    }
    study.run("group", &["--subject", "family/patient_id"]).matches(&expected);
    study.run("group", &["--covariates", "(1|family) + (1|site)"]).refuses(&["cross"]);
    study.run("group", &["--subject", "site"]).refuses(&["3 subjects are too few", "--covariates"]);
}

#[test]
fn the_account_counts_subjects_and_notices_those_that_are_not_named() {
    let study = with_visits();
    study.run("group", &[]).says(&["\"patient_id\" has only 12 values"]);
    study.run("group", &["--subject", "patient_id"]).says(&["subjects in each group: control (12), ill (12)"]);
}

#[test]
fn conditions_compare_texts_and_numbers() {
    let subset = |is_kept: fn(usize) -> bool| {
        let mut sample = 0..;
        Study::with(|study| study.metadata.0.retain(|row| row[0] == "sample_id" || is_kept(sample.next().unwrap())))
            .run("group", &[])
    };
    let only = |conditions: &[&str]| {
        Study::new().run("group", &conditions.iter().flat_map(|condition| ["--where", condition]).collect::<Vec<_>>())
    };
    only(&["site != Graz"]).matches(&subset(|sample| sample % 3 != 1));
    only(&["age>20.5", "age<=54.5"]).matches(&subset(|sample| age(sample) > 20.5 && age(sample) <= 54.5));
    only(&["age>=20.5", "age<54.5"]).matches(&subset(|sample| age(sample) < 54.5));
    only(&["site<3"]).refuses(&["is not a number"]);
}
