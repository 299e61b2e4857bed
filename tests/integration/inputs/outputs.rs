//! No output costs the user another, or what a file already held.

use std::{fs, io::Read};

use super::study::{FEATURES, Study};

#[test]
fn a_dash_is_standard_output_and_gz_compresses() {
    let files = Study::new().files();
    let printed = files.run("group", &["-o", "-"]).says(&[]).0.stdout;
    files.run("group", &["-o", "results.csv.gz"]).says(&[]);
    let mut text = String::new();
    flate2::read::GzDecoder::new(fs::File::open(files.0.path().join("results.csv.gz")).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    assert_eq!(text.replace(',', "\t").as_bytes(), printed);
}

#[test]
fn an_outcome_that_cannot_be_tested_does_not_cost_the_others() {
    let study = Study::with(|study| study.metadata.set("dose", |_| 5));
    assert_eq!(
        study.run("dose,age,group", &[]).says(&["Outcomes skipped: 1", "constant"]).column("outcome").len(),
        2 * FEATURES
    );
    study.run("age,gruop", &[]).refuses(&["gruop"]);
}

#[test]
fn a_figure_that_cannot_be_drawn_is_refused_before_the_run() {
    Study::new().run("group", &["--report", "page.html", "--explain", "f99"]).refuses(&["\"f99\""]);
    Study::new().run("group", &["--figures", "table/figures"]).refuses(&["table/figures"]);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        os::unix::fs::{PermissionsExt, symlink},
        process::{Command, Stdio},
    };

    use super::{super::study::Files, *};

    /// The exit status of a run that ends in these `words` of the shell.
    fn in_shell(files: &Files, words: &str) -> Option<i32> {
        let line = format!("\"$0\" test --table table --metadata metadata --outcome group {words}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_phylopost")]).current_dir(files.0.path());
        shell.output().unwrap().status.code()
    }

    #[test]
    fn a_log_behind_a_descriptor_keeps_its_lines() {
        for words in ["-o /dev/stdout >> log", "--summary /dev/stderr 2>> log", "-o /dev/fd/3 3>> log", "-o log >> log"]
        {
            let files = Study::new().files().write("log", "earlier\n");
            assert_eq!(in_shell(&files, words), Some(0));
            assert!(files.read("log").starts_with("earlier\n") && files.read("log").contains("feature_id"), "{words}");
        }
        assert_eq!(in_shell(&Study::new().files(), "--summary both > both"), Some(2));
    }

    #[test]
    fn a_link_to_a_new_file_stays_a_link() {
        let files = Study::new().files();
        symlink("new.tsv", files.0.path().join("link")).unwrap();
        files.run("group", &["-o", "link"]).says(&[]);
        assert!(files.0.path().join("link").is_symlink() && files.read("new.tsv").starts_with("feature_id"));
        assert_eq!(fs::metadata(files.0.path().join("new.tsv")).unwrap().permissions().mode() & 0o111, 0);
    }

    #[test]
    fn a_summary_that_fails_leaves_the_results() {
        let files = Study::new().files();
        files.run("group", &["-o", "results", "--summary", "/dev/full"]).refuses(&["/dev/full"]);
        assert_eq!(files.read("results").lines().count(), FEATURES + 1);
    }

    /// The summary goes to a pipe that nobody reads, so the run waits with its results written and not yet in place.
    #[test]
    fn a_signal_in_mid_write_leaves_no_file() {
        let names: Vec<String> = (0..300).map(|index| format!("y{index}")).collect();
        let study =
            Study::with(|study| names.iter().for_each(|name| study.metadata.set(name, super::super::study::age)));
        let files = study.files();
        let mut command = Command::new(env!("CARGO_BIN_EXE_phylopost"));
        command.args(["test", "--table", "table", "--metadata", "metadata", "--outcome", &names.join(",")]);
        let command = command.args(["-o", "results", "--summary", "-"]).current_dir(files.0.path());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        assert_eq!(fs::read_dir(files.0.path()).unwrap().count(), 3);
    }

    #[test]
    fn looking_for_a_gpu_prints_no_error() {
        let mut command = Command::new(env!("CARGO_BIN_EXE_phylopost"));
        let output = command.arg("devices").env_remove("XDG_RUNTIME_DIR").output().unwrap();
        assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
    }
}
