//! What `--report`, `--figures` and `--explain` write.

use phylopost::{Model, Report};

use super::{AWKWARD, Folder, unfiltered_results};

#[test]
fn the_folder_holds_the_pages_figures_and_the_annotation() {
    let folder = Folder::example(&[]);
    folder.report_with_tree("group");
    let (page, names) = (folder.read("report.html"), folder.figure_names());
    let overview: Vec<&String> =
        names.iter().filter(|name| !name.starts_with("feature_") && !name.starts_with("clade_")).collect();
    let expected =
        "borrowing.svg empress.tsv forest.svg itol_effects.txt itol_hits.txt manhattan.svg qq.svg tree.svg volcano.svg";
    assert_eq!(overview, expected.split(' ').collect::<Vec<_>>());
    assert!(names.iter().any(|name| name.starts_with("clade_")));
    for name in overview.iter().filter(|name| name.ends_with(".svg")) {
        assert!(page.contains(&folder.read(&format!("figures/{name}"))), "{name}");
    }

    let (empress, itol) = (folder.cells("figures/empress.tsv"), folder.cells("figures/itol_hits.txt"));
    let hits = empress[1..].iter().filter(|row| row[1] != "no").map(|row| &row[0]);
    assert!(itol.iter().skip_while(|row| row[0] != "DATA").skip(1).map(|row| &row[0]).eq(hits));
    assert_eq!(empress.len(), folder.cells("results.tsv").len());
}

#[test]
fn the_page_is_the_same_on_any_number_of_threads() {
    let folder = Folder::example(&[]);
    let [one, three] = ["1", "3"].map(|threads| {
        folder.report(&[
            "--tree",
            "tree.nwk",
            "--taxonomy",
            "taxonomy.tsv",
            "--outcome",
            "group,score",
            "--threads",
            threads,
        ]);
        folder.read("report.html")
    });
    assert!(one == three);
}

#[test]
fn the_page_of_25_000_features_is_under_10_megabytes() {
    let model = Model::new("hours_after_sunrise").covariates("age_days + season + storage + seq_run");
    let Some(results) = unfiltered_results("meerkat", "table.tsv.gz", model) else { return };
    let page = Report::new(&results).html();
    assert!(page.len() < 10_000_000, "{}", page.len());
    assert!(page.contains(results.rows().filter(|row| row.test.is_some()).last().unwrap().feature_id));
}

#[test]
fn without_a_tree_nothing_speaks_of_neighbours() {
    let folder = Folder::example(&[]);
    folder.report(&["--outcome", "score", "--alpha", "1e-200", "--explain", "asv011"]);
    let names = folder.figure_names();
    assert!(names[0].ends_with("_asv011.svg") && folder.read(&format!("figures/{}", names[0])).contains("not a hit"));
    assert_eq!(names[1..], ["manhattan.svg", "qq.svg", "volcano.svg"]);
    let page = folder.read("report.html");
    assert!(page.contains("no hits") && page.contains("single-feature form") && !page.contains("<h2>Clades"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_fails_does_not_cost_the_results() {
    let folder = Folder::example(&[]);
    let output = folder.try_test(&["--outcome", "group", "--report", "/dev/full"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("/dev/full") && folder.path("results.tsv").exists());
}

#[test]
fn no_figure_overwrites_an_input() {
    let folder = Folder::example(&[]);
    std::fs::copy(folder.path("taxonomy.tsv"), folder.path("empress.tsv")).unwrap();
    let arguments = ["--outcome", "group", "--tree", "tree.nwk", "--taxonomy", "empress.tsv", "--figures", "."];
    assert_eq!(folder.try_test(&arguments).status.code(), Some(2));
    assert_eq!(folder.read("empress.tsv"), folder.read("taxonomy.tsv"));
}

#[test]
fn no_spreadsheet_finds_a_formula() {
    let folder = Folder::example(&AWKWARD);
    folder.report_with_tree(AWKWARD[6].1);
    for name in ["results.tsv", "figures/empress.tsv", "figures/itol_hits.txt", "figures/itol_effects.txt"] {
        let cells = folder.cells(name).concat();
        let is_formula = |cell: &&String| cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        assert_eq!(cells.iter().find(is_formula), None, "{name}");
        assert!(cells.contains(&"'=1+1".to_owned()) && cells.contains(&AWKWARD[0].1.to_owned()), "{name}");
    }
    assert!(folder.cells("clades.tsv").concat().iter().all(|cell| !cell.starts_with(['=', '@'])));
    assert!(folder.cells("figures/empress.tsv").iter().all(|row| row.len() == 6));
}
