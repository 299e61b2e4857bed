//! What `phylopost test` does with each kind of awkward or bad input.

use std::fs;

use super::gzip;
use super::study::{FEATURES, SAMPLES, Study, age, count, is_ill, tree};

#[test]
fn rows_in_another_order_are_joined_by_id() {
    let shuffled = Study::with(|study| {
        study.metadata.0[1..].rotate_left(5);
        study.table.0[1..].reverse();
        study.table.0.iter_mut().for_each(|row| row[1..].reverse());
    });
    shuffled.usual().matches(&Study::new().usual());
}

#[test]
fn samples_may_be_rows() {
    Study::with(|study| study.table = study.table.transposed()).usual().matches(&Study::new().usual());
}

#[test]
fn numbered_samples_are_told_from_numbered_features() {
    let numbered = Study::with(|study| {
        study.table.0[0][1..].iter_mut().zip(0..).for_each(|(id, sample)| *id = format!("{}", sample + 5));
        study.metadata.set("sample_id", |sample| sample + 5);
        study.table.set("feature_id", |feature| feature);
        study.tree = study.tree.replace('f', "");
    });
    let expected = numbered.usual();
    assert_eq!(expected.numbers("log10_p"), Study::new().usual().numbers("log10_p"));
    Study { table: numbered.table.transposed(), ..numbered }.usual().matches(&expected);
}

#[test]
fn ids_are_text() {
    let study = Study::with(|study| {
        for (index, id) in ["01", "1", "2538.100", "2538.1", "1e5", "100000"].into_iter().enumerate() {
            (study.table.0[0][index + 1], study.metadata.0[index + 1][0]) = (id.into(), id.into());
        }
        (study.table.0[1][0], study.tree) = ("007".into(), study.tree.replace("f0:", "007:"));
    });
    let run = study.usual().says(&["kept 24 of"]);
    assert_eq!(run.column("feature_id")[0], "007");
    assert_eq!(run.numbers("log10_p"), Study::new().usual().numbers("log10_p"));
}

#[test]
fn ids_that_r_has_changed_are_shown_with_the_cause() {
    let study = Study::with(|study| {
        study.metadata.set("sample_id", |sample| format!("{sample}-a"));
        study.table.0[0][1..].iter_mut().zip(0..).for_each(|(id, sample)| *id = format!("X{sample}.a"));
    });
    study.usual().refuses(&["\"X1.a\"", "\"1-a\"", "check.names"]);
}

#[test]
fn the_ids_may_be_in_another_metadata_column() {
    let expected = Study::new().usual();
    let reversed = Study::with(|study| study.metadata.0.iter_mut().for_each(|row| row.reverse()));
    reversed.usual().matches(&expected);
    let by_run = Study::with(|study| {
        study.metadata.set("run", |sample| format!("s{sample}"));
        study.metadata.set("sample_id", |sample| format!("tube{sample}"));
    });
    by_run.usual().matches(&expected);
}

#[test]
fn unusable_samples_are_dropped_and_named() {
    let study = Study::with(|study| {
        study.metadata.0[1][0] = "lost".into();
        study.table.set("s1", |_| 0);
        for (row, word) in
            ["", "NA", "NaN", "missing", "not applicable", "not collected", "Missing: Not provided"].iter().enumerate()
        {
            study.metadata.0[row + 3][2] = word.to_string();
        }
    });
    let run = study.usual().says(&[
        "kept 15 of the table's 24",
        "1 not in the metadata: \"s0\"",
        "1 in the metadata but not in the table: \"lost\"",
        "1 with no reads: \"s1\"",
        "7 with a missing age: \"s2\"",
    ]);
    run.matches(&Study::with(|study| drop(study.metadata.0.drain(1..10))).usual());
}

#[test]
fn where_runs_on_a_subset() {
    let subset = Study::with(|study| study.metadata.0.retain(|row| row[3] != "Graz")).run("group", &[]);
    let run = Study::new().run("group", &["--where", "site=Bern", "--where", "site=Zürich"]);
    run.says(&["8 whose site is not Bern or Zürich"]).matches(&subset);
    Study::new().run("group", &["--where", "site=Gratz"]).refuses(&["\"Gratz\"", "\"Graz\""]);
}

#[test]
fn hyphens_and_apostrophes_are_kept() {
    let study = Study::with(|study| {
        study.metadata.0[0][3] = "body-site".into();
        study.metadata.set("group", |sample| if is_ill(sample) { "Crohn's disease" } else { "control" });
    });
    let run = study.run("group", &["--case", "Crohn's disease", "--covariates", "age + body-site"]);
    run.says(&["body-site", "the case is Crohn's disease"]).matches(&Study::new().usual());
}

#[test]
fn two_values_are_binary_and_the_case_only_sets_the_sign() {
    let expected = Study::new().run("group", &[]).says(&["the case is ill"]);
    for [control, case] in [["1", "2"], ["no", "yes"], ["FALSE", "TRUE"], ["healthy", "CD"]] {
        let study =
            Study::with(|study| study.metadata.set("group", |sample| if is_ill(sample) { case } else { control }));
        study.run("group", &[]).says(&["binary", &format!("the case is {case}")]).matches(&expected);
        study.run("group", &["--case", control]).matches_with_sign(&expected, -1.0);
    }
}

#[test]
fn levels_are_dummy_coded() {
    let study = Study::with(|study| {
        study.metadata.set("batch", |sample| sample % 3);
        study.metadata.set("second", |sample| u8::from(sample % 3 == 1));
        study.metadata.set("third", |sample| u8::from(sample % 3 == 2));
    });
    let with = |formula: &str| study.run("group", &["--covariates", formula]);
    let expected = with("second + third");
    with("site").says(&["site (3 levels, reference Bern)"]).matches(&expected);
    with("factor(batch)").matches(&expected);
    with("batch").matches(&expected);
    assert_ne!(with("scale(batch)").numbers("log10_p"), expected.numbers("log10_p"));

    let mut declared = study.clone();
    declared.metadata.0.insert(1, ["#q2:types", "", "numeric", "", "categorical", "", ""].map(String::from).to_vec());
    declared.run("group", &["--covariates", "batch"]).matches(&expected);
    declared.metadata.0[1][4] = "numeric".into();
    declared.run("group", &["--covariates", "batch"]).matches(&with("scale(batch)"));
}

#[test]
fn a_typo_among_numbers_is_refused() {
    let study = Study::with(|study| study.metadata.0[5][2] = "4o".into());
    study.usual().refuses(&["\"age\"", "\"s4\"", "\"4o\""]);
    study.run("age", &[]).refuses(&["\"4o\""]);
    let mut coded = Study::with(|study| study.metadata.set("group", |sample| u8::from(is_ill(sample))));
    coded.metadata.0[2][1] = "l".into();
    coded.run("group", &["--case", "1"]).refuses(&["\"s1\"", "\"l\""]);
}

#[test]
fn a_level_in_two_letter_cases_is_refused() {
    Study::with(|study| study.metadata.0[2][1] = "Ill".into()).run("group", &["--case", "ill"]).refuses(&["\"Ill\""]);
}

#[test]
fn an_unknown_column_is_refused_with_the_nearest_names() {
    Study::new().run("gruop", &[]).refuses(&["\"gruop\"", "nearest names are \"group\""]);
    Study::new().run("group", &["--covariates", "Age"]).refuses(&["nearest names are \"age\""]);
}

#[test]
fn collinear_and_constant_covariates_are_dropped_and_named() {
    let study = Study::with(|study| {
        study.metadata.set("months", |sample| 12.0 * age(sample));
        study.metadata.set("dose", |_| 0.1);
        study.metadata.set("kit", |_| "v2");
    });
    let run = study.run("group", &["--covariates", "age + site + months + dose + kit"]);
    run.says(&["\"months\": collinear", "\"dose\", \"kit\": constant"]).matches(&Study::new().usual());
}

#[test]
fn a_timestamp_gives_the_results_of_its_scaled_form() {
    for unit in [2.0, 86_400.0] {
        let study = Study::with(|study| study.metadata.set("age", |sample| 1.7e12 + unit * age(sample)));
        study.usual().matches(&Study::new().usual());
    }
}

#[test]
fn separation_is_refused_only_when_nothing_is_left() {
    let study = Study::with(|study| {
        study.metadata.set("ward", |sample| if is_ill(sample) { "A" } else { "B" });
        study.metadata.set("crp", |sample| age(sample) + if is_ill(sample) { 40.5 } else { 0.0 });
        study.metadata.set("clinic", |sample| if sample < 10 && !is_ill(sample) { "only controls" } else { "both" });
    });
    study.run("group", &["--covariates", "age + ward"]).refuses(&["covariate \"ward\" separates"]);
    study.run("group", &["--covariates", "site + crp"]).refuses(&["covariate \"crp\" separates"]);
    study.run("crp", &["--covariates", "age + ward"]).refuses(&["\"age\", \"ward\" determines"]);
    assert!(study.run("group", &["--covariates", "clinic"]).numbers("log10_p")[0] < -2.0);
}

#[test]
fn too_little_to_test_is_refused_with_the_counts() {
    let few = Study::with(|study| study.metadata.0.truncate(8));
    few.usual().refuses(&["7 samples", "leave 3 residual degrees of freedom"]);
    let alone = Study::with(|study| study.metadata.set("group", |sample| if sample == 3 { "ill" } else { "control" }));
    alone.usual().refuses(&["\"ill\" has 1", "\"control\" has 23"]);
    Study::with(|study| study.metadata.set("group", |_| "ill")).usual().refuses(&["constant", "all 24"]);
    Study::with(|study| study.metadata.set("age", |_| 30)).run("age", &[]).refuses(&["constant", "all 24"]);
}

#[test]
fn duplicate_ids_are_refused() {
    Study::with(|study| study.table.0[5][0] = "f1".into()).usual().refuses(&["table: line 6", "duplicate id \"f1\""]);
    Study::with(|study| study.table.0[0][5] = "s1".into()).usual().refuses(&["table: line 1", "duplicate id \"s1\""]);
    Study::with(|study| study.metadata.0[5][0] = "s1".into()).usual().refuses(&["metadata: line 6", "\"s1\""]);
    Study::with(|study| study.tree = study.tree.replace("f2:", "f1:")).usual().refuses(&["tree: duplicate", "\"f1\""]);
}

#[test]
fn bad_counts_are_refused_with_their_place() {
    for (cell, cause) in
        [("-3", "negative"), ("", "missing"), ("NA", "missing"), ("1O", "not a number"), ("inf", "not a number")]
    {
        let study = Study::with(|study| study.table.0[4][7] = cell.into());
        study.usual().refuses(&["table: line 5", "\"f3\"", "\"s6\"", cause]);
    }
}

fn rescaled(value: impl Fn(f64, f64) -> f64) -> Study {
    Study::with(|study| {
        for sample in 0..SAMPLES {
            let depth = (0..FEATURES).map(|feature| count(feature, sample)).sum::<usize>() as f64;
            study.table.set(&format!("s{sample}"), |feature| value(count(feature, sample) as f64, depth));
        }
    })
}

#[test]
fn percentages_are_proportions() {
    rescaled(|count, depth| 100.0 * count / depth).usual().matches(&rescaled(|count, depth| count / depth).usual());
}

#[test]
fn fractional_counts_are_counts() {
    let study = rescaled(|count, _| 1.01 * count);
    let told = study.run("group", &[]);
    told.matches(&study.run("group", &["--values", "counts"]));
    assert_ne!(told.numbers("log10_p"), study.run("group", &["--values", "proportions"]).numbers("log10_p"));
}

#[test]
fn features_missing_from_the_tree_are_tested_alone() {
    let run = Study::with(|study| study.tree = study.tree.replace("f0:", "other:")).usual();
    assert_eq!(run.column("status")[..2], ["not_in_tree", "ok"]);
    assert!((run.numbers("p_value")[0] / run.numbers("single_p_value")[0] - 1.0).abs() < 1e-4);
    Study::with(|study| study.tree = study.tree.replace('f', "otu").replace("otu0", "f0"))
        .usual()
        .refuses(&["f1", "otu1"]);
}

#[test]
fn a_tree_without_branch_lengths_is_refused() {
    let tips: Vec<String> = (0..FEATURES).map(|feature| format!("f{feature}")).collect();
    Study::with(|study| study.tree = format!("({});", tips.join(","))).usual().refuses(&["tree:", "no branch lengths"]);
}

#[test]
fn a_tree_on_the_wrong_scale_is_noticed() {
    Study::with(|study| study.tree = tree(1e-4)).usual().refuses(&["scale"]);
    Study::with(|study| study.tree = tree(1e4)).usual().says(&["borrow"]);
}

#[test]
fn truncated_and_damaged_files_are_refused_by_name() {
    let study = Study::new();
    for (name, text) in
        [("table", study.table.text("\t")), ("metadata", study.metadata.text("\t")), ("tree", study.tree.clone())]
    {
        let packed = gzip(text.as_bytes());
        let mut flipped = packed.clone();
        flipped[packed.len() - 6] ^= 1;
        for bytes in
            [&text.as_bytes()[..text.len() - 12], &packed[..packed.len() / 2], &packed[..packed.len() - 1], &flipped]
        {
            study.files().write(name, bytes).usual().refuses(&[&format!("{name}: "), "truncated"]);
        }
    }
}

#[test]
fn a_failed_run_leaves_an_older_output_whole() {
    let files = Study::new().files().write("old.tsv", "older results").write("old.json", "older summary");
    let outputs = ["--output", "old.tsv", "--summary", "old.json"];
    files.run("gruop", &outputs).refuses(&["gruop"]);
    files.run("group", &["--output", "old.tsv", "--summary", "absent/new.json"]).refuses(&["new.json"]);
    assert_eq!(fs::read_to_string(files.0.path().join("old.tsv")).unwrap(), "older results");
    assert_eq!(fs::read_to_string(files.0.path().join("old.json")).unwrap(), "older summary");
    assert_eq!(fs::read_dir(files.0.path()).unwrap().count(), 5);
}

/// The table comes through a pipe that is never finished, so the run is sure to be under way when it is stopped.
#[cfg(unix)]
#[test]
fn an_interrupted_run_leaves_an_older_output_whole() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let files = Study::new().files().write("old.tsv", "older results");
    let mut command = Command::new(env!("CARGO_BIN_EXE_phylopost"));
    command.current_dir(files.0.path()).args(["test", "--device", "cpu", "--table", "/dev/stdin", "--tree", "tree"]);
    command.args(["--metadata", "metadata", "--outcome", "group", "--output", "old.tsv"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let more_than_a_pipe_holds = Study::new().table.text("\t") + &"\n".repeat(1 << 20);
    child.stdin.as_mut().unwrap().write_all(more_than_a_pipe_holds.as_bytes()).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(fs::read_to_string(files.0.path().join("old.tsv")).unwrap(), "older results");
    assert_eq!(fs::read_dir(files.0.path()).unwrap().count(), 4);
}
