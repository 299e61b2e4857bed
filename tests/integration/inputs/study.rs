//! A small study that a test edits before it runs the command on it.

use std::fs;
use std::process::Output;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

use super::assert_says;

pub const SAMPLES: usize = 24;
pub const FEATURES: usize = 12;

/// Cells of text, with the header as row 0 and the ids as column 0.
#[derive(Clone)]
pub struct Grid(pub Vec<Vec<String>>);

impl Grid {
    fn new(corner: &str, prefix: &str, rows: usize) -> Self {
        let ids = (0..rows).map(|row| format!("{prefix}{row}"));
        Self([corner.to_owned()].into_iter().chain(ids).map(|id| vec![id]).collect())
    }

    /// Fills the column `name`, adding it if it is new. `cell` is given the row, counted from 0 below the header.
    pub fn set<T: ToString>(&mut self, name: &str, cell: impl Fn(usize) -> T) {
        let column = self.0[0].iter().position(|heading| heading == name).unwrap_or(self.0[0].len());
        for (index, row) in self.0.iter_mut().enumerate() {
            row.resize(row.len().max(column + 1), name.to_owned());
            if index > 0 {
                row[column] = cell(index - 1).to_string();
            }
        }
    }

    pub fn transposed(&self) -> Self {
        Self((0..self.0[0].len()).map(|column| self.0.iter().map(|row| row[column].clone()).collect()).collect())
    }

    pub fn text(&self, delimiter: &str) -> String {
        self.0.iter().map(|row| row.join(delimiter) + "\n").collect()
    }
}

pub fn count(feature: usize, sample: usize) -> usize {
    let noise = (feature * 7919 + sample * 104_729 + feature * sample * sample * 31) % 97;
    noise.saturating_sub(15) + if feature < 2 && is_ill(sample) { 150 } else { 0 }
}

pub fn is_ill(sample: usize) -> bool {
    sample % 2 == 1
}

pub fn age(sample: usize) -> f64 {
    20.5 + (sample * 17 % 41) as f64
}

/// Close pairs of tips, far from each other, with lengths multiplied by `scale`.
pub fn tree(scale: f64) -> String {
    let pair = |pair: usize| {
        let (tip, stem) = (0.02 * scale, (0.3 + 0.1 * pair as f64) * scale);
        format!("(f{}:{tip},f{}:{tip}):{stem}", 2 * pair, 2 * pair + 1)
    };
    format!("({});\n", (0..FEATURES / 2).map(pair).collect::<Vec<_>>().join(","))
}

#[derive(Clone)]
pub struct Study {
    pub table: Grid,
    pub metadata: Grid,
    pub tree: String,
}

impl Study {
    pub fn new() -> Self {
        let mut table = Grid::new("feature_id", "f", FEATURES);
        (0..SAMPLES).for_each(|sample| table.set(&format!("s{sample}"), |feature| count(feature, sample)));
        let mut metadata = Grid::new("sample_id", "s", SAMPLES);
        metadata.set("group", |sample| if is_ill(sample) { "ill" } else { "control" });
        metadata.set("age", age);
        metadata.set("site", |sample| ["Bern", "Graz", "Zürich"][sample % 3]);
        Self { table, metadata, tree: tree(1.0) }
    }

    pub fn with(edit: impl FnOnce(&mut Self)) -> Self {
        let mut study = Self::new();
        edit(&mut study);
        study
    }

    pub fn files(&self) -> Files {
        let files = Files(TempDir::new().unwrap());
        files
            .write("table", self.table.text("\t"))
            .write("metadata", self.metadata.text("\t"))
            .write("tree", &self.tree)
    }

    pub fn run(&self, outcome: &str, options: &[&str]) -> Run {
        self.files().run(outcome, options)
    }

    /// The model that most tests use.
    pub fn usual(&self) -> Run {
        self.files().usual()
    }
}

/// The files have no endings, since only their content should matter.
pub struct Files(pub TempDir);

impl Files {
    pub fn write(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn run(&self, outcome: &str, options: &[&str]) -> Run {
        let mut command = cargo_bin_cmd!("phylopost");
        command.current_dir(self.0.path()).args(["test", "--device", "cpu", "--outcome", outcome]);
        command.args(["--table", "table", "--metadata", "metadata", "--tree", "tree"]).args(options);
        Run(command.output().unwrap())
    }

    pub fn usual(&self) -> Run {
        self.run("group", &["--covariates", "age + site"])
    }
}

pub struct Run(pub Output);

impl Run {
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// A column of the results, in the order of the feature ids.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<String> {
        assert!(self.0.status.success(), "{}", self.log());
        let mut rows: Vec<Vec<&str>> =
            str::from_utf8(&self.0.stdout).unwrap().lines().map(|line| line.split('\t').collect()).collect();
        let column = rows.remove(0).iter().position(|&heading| heading == name).unwrap();
        rows.sort();
        rows.iter().map(|row| row[column].to_owned()).collect()
    }

    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert!(self.0.status.success(), "{}", self.log());
        assert_says(self.log(), parts);
        self
    }

    #[track_caller]
    pub fn refuses(self, parts: &[&str]) {
        assert_eq!(self.0.status.code(), Some(1), "{}", self.log());
        assert!(self.0.stdout.is_empty());
        assert_says(self.log(), parts);
    }

    #[track_caller]
    pub fn matches(&self, other: &Self) {
        self.matches_with_sign(other, 1.0);
    }

    /// The same features, p-values and effects, to the digits printed.
    #[track_caller]
    pub fn matches_with_sign(&self, other: &Self, sign: f64) {
        assert_eq!(self.column("feature_id"), other.column("feature_id"));
        assert!(!self.column("feature_id").is_empty());
        for (name, factor) in [("log10_p", 1.0), ("effect", sign), ("effect_se", 1.0)] {
            for (ours, theirs) in self.numbers(name).into_iter().zip(other.numbers(name)) {
                assert!((ours - factor * theirs).abs() <= 2e-5 * ours.abs().max(1.0), "{name}: {ours} and {theirs}");
            }
        }
    }
}
