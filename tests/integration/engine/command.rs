//! `phylopost test` on the bundled example.

use std::fs;

use assert_cmd::Command;

pub fn phylopost() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_phylopost"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/study"));
    command
}

pub fn example(subcommand: &str) -> Command {
    let mut command = phylopost();
    command.args([subcommand, "--table", "table.tsv", "--tree", "tree.nwk", "--metadata", "metadata.tsv"]);
    command
}

pub fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn results_are_sorted_and_the_summary_accounts_for_them() {
    let folder = tempfile::tempdir().unwrap();
    let (table, summary) = (folder.path().join("results.csv"), folder.path().join("summary.json"));
    let mut command = example("test");
    command.args([
        "--outcome",
        "group",
        "--covariates",
        "age + sex",
        "--c",
        "0.02",
        "--per-c",
        "--taxonomy",
        "taxonomy.tsv",
    ]);
    let output =
        command.arg("--output").arg(&table).arg("--summary").arg(&summary).assert().success().get_output().clone();
    assert!(output.stdout.is_empty() && text(&output.stderr).contains("the case is ill"));

    let mut reader = csv::Reader::from_path(table).unwrap();
    let header = reader.headers().unwrap().iter().collect::<Vec<_>>().join(" ");
    assert!(header.starts_with("feature_id p_value q_value log10_p best_c single_p_value single_q_value effect effect_se own_share drivers clade prevalence mean_abundance taxonomy status"));
    assert!(header.ends_with("status log10_p_c0 log10_p_c0.02 feature_p_value feature_q_value feature_direction feature_differs_in feature_effect feature_effect_low feature_effect_high"));
    let log10_p: Vec<f64> = reader.records().map(|row| row.unwrap()[3].parse().unwrap()).collect();
    assert!(log10_p.is_sorted());

    let summary: serde_json::Value = serde_json::from_slice(&fs::read(summary).unwrap()).unwrap();
    assert_eq!(summary["features"]["kept"], log10_p.len());
    assert_eq!((&summary["samples"]["kept"], &summary["device"]["name"]), (&80.into(), &"cpu".into()));
    assert!(summary["seconds"]["spectra"].as_f64() > Some(0.0) && summary["distance_sd"].as_f64() > Some(0.0));
}

#[test]
fn a_wrong_call_exits_with_2_and_bad_data_with_1() {
    for wrong in
        [["--alpha", "2"], ["--c", "0.1,nan"], ["--adjust", "best"], ["--output", "table.tsv"], ["--threads", "0"]]
    {
        example("test").args(["--outcome", "group"]).args(wrong).assert().code(2);
    }
    example("test").args(["--outcome", "nothing"]).assert().code(1);
}

#[test]
fn max_q_leaves_the_rows_with_either_q_value_below_it() {
    let rows = |more: &[&str]| {
        let output =
            example("test").args(["--outcome", "age,score"]).args(more).assert().success().get_output().clone();
        text(&output.stdout).lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let (all, some) = (rows(&[]), rows(&["--max-q", "0.3"]));
    let places = ["q_value", "feature_q_value"].map(|name| all[0].split('\t').position(|own| own == name).unwrap());
    let is_below = |row: &&String| {
        places.iter().any(|&place| row.split('\t').nth(place).unwrap().parse::<f64>().is_ok_and(|q| q < 0.3))
    };
    assert!(some[0] == all[0] && some[1..].iter().eq(all.iter().filter(is_below)));
    assert!(1 < some.len() && some.len() < all.len());
    example("test").args(["--outcome", "age", "--max-q", "2"]).assert().code(2);
}
