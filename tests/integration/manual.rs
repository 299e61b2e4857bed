//! The commands that the docs show, the completions and the man pages.

use std::{fs, path::Path};

use assert_cmd::Command;

use crate::support::{shared, skip};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PHYLOPOST: &str = env!("CARGO_BIN_EXE_phylopost");

fn copy_example(folder: &Path) {
    let study = folder.join("examples/study");
    fs::create_dir_all(&study).unwrap();
    for file in fs::read_dir(Path::new(ROOT).join("examples/study")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), study.join(file.file_name())).unwrap();
    }
}

/// Lines that install or build something are left alone.
fn is_call(line: &str) -> bool {
    line.starts_with("phylopost ") || line.starts_with("mkdir ")
}

/// Runs each call of phylopost in a page's `sh` blocks, and checks each `text` block against what the calls in the
/// block before it printed. A line of such a block may be cut short with `…`. Returns the number of calls.
fn run_page(page: &str, folder: &Path) -> usize {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let (mut calls, mut printed) = (0, String::new());
    for (language, code) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if language == "text" {
            for line in code.lines().map(|line| line.trim_end_matches('…')).filter(|_| !printed.is_empty()) {
                assert!(printed.contains(line), "{page} shows\n{line}\nbut the command printed\n{printed}");
            }
        }
        printed.clear();
        let code = code.replace("\\\n", "").replace("cargo run --release --", "phylopost");
        for call in code.lines().filter(|line| language == "sh" && is_call(line)) {
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(format!("phylopost() {{ \"$0\" \"$@\" 2>&1; }}; {call}")).arg(PHYLOPOST);
            let done = shell.current_dir(folder).env("HOME", folder).assert().append_context("call", call.to_owned());
            printed += &String::from_utf8_lossy(&done.success().get_output().stdout);
            calls += 1;
        }
    }
    calls
}

fn has_shell() -> bool {
    if cfg!(not(unix)) {
        skip("a POSIX shell");
    }
    cfg!(unix)
}

#[test]
fn the_commands_of_the_readme_run() {
    let folder = tempfile::tempdir().unwrap();
    copy_example(folder.path());
    assert!(!has_shell() || run_page("README.md", folder.path()) > 0);
}

#[test]
fn the_commands_of_the_tutorial_print_what_it_shows() {
    let Some(artifacts) = shared("formats/qza").filter(|_| has_shell()) else { return };
    let folder = tempfile::tempdir().unwrap();
    for name in ["table.qza", "rooted-tree.qza", "taxonomy.qza", "sample-metadata.tsv"] {
        fs::copy(artifacts.join(format!("gemelli_{name}")), folder.path().join(name)).unwrap();
    }
    // The R package's tests run the code that writes the DADA2 files. The example stands in for them here.
    let stand_ins = [
        ("table.tsv", "seqtab.csv"),
        ("taxonomy.tsv", "taxa.csv"),
        ("metadata.tsv", "samples.csv"),
        ("tree.nwk", "tree.nwk"),
    ];
    for (example, name) in stand_ins {
        fs::copy(Path::new(ROOT).join("examples/study").join(example), folder.path().join(name)).unwrap();
    }
    let shotgun = artifacts.join("../../cases/metaphlan_gtdb_ranks");
    for (case, name) in [("table.tsv", "merged_abundances.txt"), ("metadata.tsv", "subjects.tsv")] {
        fs::copy(shotgun.join(case), folder.path().join(name)).unwrap();
    }
    assert!(run_page("docs/tutorial.md", folder.path()) > 0);
    assert!(folder.path().join("report.html").exists());
}

#[test]
fn completions_name_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let done = Command::new(PHYLOPOST).args(["completions", shell]).assert().success();
        assert!(String::from_utf8_lossy(&done.get_output().stdout).contains("min-prevalence"), "{shell}");
    }
}

#[test]
fn each_command_has_a_man_page() {
    let folder = tempfile::tempdir().unwrap();
    let pages = folder.path().join("man/man1");
    Command::new(PHYLOPOST).arg("man").arg(&pages).assert().success();
    assert!(fs::read_to_string(pages.join("phylopost.1")).unwrap().contains(r"phylopost\-test(1)"));
    assert!(fs::read_to_string(pages.join("phylopost-test.1")).unwrap().contains(r"\-\-min\-prevalence"));
}
