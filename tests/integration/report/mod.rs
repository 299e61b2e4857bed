//! Clades, the page, and the files that go with it.

mod browser;
mod clades;
mod files;
mod page;
mod ranks;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
};

use tempfile::TempDir;

/// Ids, levels and names of the example, each with text that a page or a spreadsheet could take for code.
const AWKWARD: [(&str, &str); 8] = [
    ("asv011", "<script>alert(1)</script>"),
    ("asv008", "=1+1"),
    ("asv042", "say \"it's\"\t&amp;"),
    ("asv060", "\"=2+2\""),
    ("ill", "</script><img src=x>"),
    ("healthy", "@SUM(A1)\u{1}"),
    ("group", "=group\" onclick=\"x"),
    ("Sorucispira", "]]><!--<b>x"),
];

/// A study's files, and the outputs of runs on them.
struct Folder(TempDir);

impl Folder {
    /// The bundled example, with each of `changes` made wherever its text occurs.
    fn example(changes: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        let read = |name| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/study").join(name));
        for name in ["table.tsv", "metadata.tsv", "taxonomy.tsv"] {
            let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_path(folder.path(name)).unwrap();
            let change = |cell: &str| {
                let applies = |(from, _): &&(&str, &str)| cell == *from || cell.ends_with(&format!("g__{from}"));
                changes
                    .iter()
                    .find(applies)
                    .map_or(cell.to_owned(), |(from, to)| cell.replace(from, to).replace("d__", "="))
            };
            read(name).unwrap().lines().for_each(|line| writer.write_record(line.split('\t').map(change)).unwrap());
        }
        let quote =
            |tree: String, (from, to): &(&str, &str)| tree.replace(from, &format!("'{}'", to.replace('\'', "''")));
        fs::write(folder.path("tree.nwk"), changes.iter().fold(read("tree.nwk").unwrap(), quote)).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn try_test(&self, arguments: &[&str]) -> Output {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("phylopost");
        command.args([
            "test",
            "--table",
            "table.tsv",
            "--metadata",
            "metadata.tsv",
            "--device",
            "cpu",
            "-o",
            "results.tsv",
        ]);
        command.args(arguments).current_dir(self.0.path()).output().unwrap()
    }

    /// Writes results.tsv, clades.tsv, report.html and figures/, and returns standard error.
    fn report(&self, arguments: &[&str]) -> String {
        let output = self.try_test(
            &[&["--clades", "clades.tsv", "--report", "report.html", "--figures", "figures"], arguments].concat(),
        );
        let account = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{account}");
        account
    }

    fn report_with_tree(&self, outcome: &str) -> String {
        self.report(&["--tree", "tree.nwk", "--taxonomy", "taxonomy.tsv", "--outcome", outcome])
    }

    fn figure_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("figures")).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn cells(&self, name: &str) -> Vec<Vec<String>> {
        cells_of(&self.read(name))
    }

    /// A column of the results.
    fn column(&self, name: &str) -> Vec<String> {
        let rows = self.cells("results.tsv");
        let column = rows[0].iter().position(|own| own == name).unwrap();
        rows[1..].iter().map(|row| row[column].clone()).collect()
    }
}

/// Every row of a tab-separated text, as a spreadsheet splits it.
fn cells_of(text: &str) -> Vec<Vec<String>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(b'\t').has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// The paper's analysis of its bacterial vaginosis study, if the data are there.
fn paper_results() -> Option<phylopost::Results> {
    let model = phylopost::Model::new("GC_by_row").case("BV").covariates("mRace_by_row");
    unfiltered_results("bv", "table.tsv", model)
}

fn unfiltered_results(study: &str, table: &str, model: phylopost::Model) -> Option<phylopost::Results> {
    use phylopost::{Device, FeatureTable, Metadata, Options, Post, Taxonomy, Tree};

    let folder = crate::support::shared(&format!("studies/{study}"))?;
    let (table, tree) = (FeatureTable::read(folder.join(table)).unwrap(), Tree::read(folder.join("tree.nwk")).unwrap());
    let metadata = Metadata::read(folder.join("metadata.tsv")).unwrap();
    let options = Options { min_prevalence: 0.0, device: Device::Cpu, ..Options::default() };
    let taxonomy =
        Some(folder.join("taxonomy.tsv")).filter(|path| path.exists()).map(|path| Taxonomy::read(path).unwrap());
    let taxonomy = taxonomy.unwrap_or_default();
    Some(Post::new(&table, &metadata, model).tree(&tree).taxonomy(&taxonomy).options(options).run().unwrap())
}
