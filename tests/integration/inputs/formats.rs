//! Each format: on small files, and on the real ones in `../shared`.

use std::path::{Path, PathBuf};
use std::{assert_matches, fs};

use assert_cmd::cargo::cargo_bin_cmd;
use phylopost::{DistanceMatrix, Error, FeatureTable, Metadata, TableOptions, Taxonomy, Tree};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::study::Run;
use super::{assert_says, zip};
use crate::support::shared;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn table(text: &str) -> FeatureTable {
    FeatureTable::from_bytes(text.as_bytes()).unwrap()
}

#[test]
fn every_form_of_one_table_reads_alike() {
    let plain = FeatureTable::from_dense(["01", "1e5"], ["a", "2.10", "c"], &[5., 0., 1., 0., 2., 7.]).unwrap();
    let lineages = Taxonomy::new([("01", "Bacteria; Bacillota"), ("1e5", "Archaea")]).unwrap();
    let expected = plain.clone().with_taxonomy(lineages);
    let biom = |kind: &str, data: &str| {
        format!(
            r#"{{"data": {data}, "columns": [{{"id": "a"}}, {{"id": "2.10"}}, {{"id": "c"}}], "matrix_type": "{kind}",
                "rows": [{{"id": "01", "metadata": {{"taxonomy": ["Bacteria", "Bacillota"]}}}},
                         {{"id": "1e5", "metadata": {{"taxonomy": "Archaea"}}}}], "shape": [2, 3]}}"#
        )
    };
    for text in [
        "# Constructed from biom file\n#OTU ID\ta\t2.10\tc\ttaxonomy\n01\t5.0\t0.0\t1.0\tBacteria; Bacillota\n1e5\t0.0\t2.0\t7.0\tArchaea",
        "Gut study\nMade by Ann\n\nOTU,a,2.10,c,Consensus Lineage\n01,5,0,1,Bacteria; Bacillota\n1e5,0,2,7,Archaea\n",
        "OTU,Kingdom,Phylum,a,2.10,c\n01,Bacteria,Bacillota,5,0,1\n1e5,Archaea,NA,0,2,7\n",
        &biom("sparse", "[[1, 2, 7], [0, 0, 5.0], [0, 2, 1], [1, 1, 2], [1, 0, 0]]"),
        &biom("dense", "[[5, 0, 1], [0, 2, 7]]"),
    ] {
        assert_eq!(table(text), expected, "{text}");
    }
    assert_eq!(
        table("label\tGroup\tnumOtus\t01\t1e5\t\n0.03\ta\t2\t5\t0\t\n0.03\t2.10\t2\t0\t2\t\n0.03\tc\t2\t1\t7\t\n"),
        plain
    );
    assert_says(
        FeatureTable::from_bytes(biom("sparse", "[[0, 0, 1], [0, 0, 2]]").as_bytes()).unwrap_err(),
        &["two values"],
    );
    assert_says(FeatureTable::from_bytes(biom("sparse", "[[0, 3, 1]]").as_bytes()).unwrap_err(), &["outside"]);
}

#[test]
fn one_rank_or_label_is_read() {
    let clades = file(
        "#mpa_v30\nclade_name\tNCBI_tax_id\ta\tb\nk__B\t2\t100\t100\nk__B|g__C\t2|3\t100\t100\n\
                       k__B|g__C|s__D\t2|3|4\t40.5\t0\nk__B|g__C|s__E\t2|3|5\t59.5\t100\n",
    );
    assert_eq!(FeatureTable::read(&clades).unwrap().feature_ids(), ["k__B|g__C|s__D", "k__B|g__C|s__E"]);
    let mut options = TableOptions::default();
    options.rank = Some("genus".into());
    assert_eq!(FeatureTable::read_with(&clades, &options).unwrap().feature_ids(), ["k__B|g__C"]);

    let labels = file(
        "label\tGroup\tnumOtus\tOtu1\tOtu2\nunique\ta\t2\t1\t2\nunique\tb\t2\t3\t4\n0.03\ta\t1\t3\n0.03\tb\t1\t7\n",
    );
    assert_eq!(FeatureTable::read(&labels).unwrap().feature_ids().len(), 2);
    (options.rank, options.label) = (None, Some("0.03".into()));
    let merged = FeatureTable::read_with(&labels, &options).unwrap();
    assert_eq!(merged, FeatureTable::from_dense(["Otu1"], ["a", "b"], &[3., 7.]).unwrap());
    options.label = Some("0.05".into());
    assert_says(FeatureTable::read_with(&labels, &options).unwrap_err(), &["\"unique\", \"0.03\""]);
}

#[test]
fn taxonomies_are_read_in_each_layout() {
    for text in [
        "Feature ID\tTaxon\tConfidence\n#q2:types\tcategorical\tnumeric\nf1\tBacteria; Bacillota\t0.9\n",
        "OTU\tSize\tTaxonomy\nf1\t12\tBacteria; Bacillota\n",
        "\"\",\"Kingdom\",\"Phylum\",\"Class\"\n\"f1\",\"Bacteria\",\"Bacillota\",NA\n",
        "f1\tBacteria; Bacillota\nf2\tArchaea\n",
    ] {
        assert_eq!(Taxonomy::read(file(text)).unwrap().lineage("f1"), Some("Bacteria; Bacillota"), "{text}");
    }
}

#[test]
fn an_artifact_gives_its_own_data_not_its_provenance() {
    let artifact = zip(&[
        ("uuid/provenance/artifacts/other/metadata.yaml", "type: FeatureTable[Frequency]"),
        ("uuid/provenance/action/tree.nwk", "(x:1,y:1);"),
        ("uuid/metadata.yaml", "type: Phylogeny[Rooted]"),
        ("uuid/data/tree.nwk", "(Homo sapiens:1,b_c:2)root:5;"),
    ]);
    assert_eq!(Tree::from_bytes(&artifact).unwrap().to_newick(), "('Homo sapiens':1,b_c:2);");
    assert_says(FeatureTable::from_bytes(&artifact).unwrap_err(), &["looks like a Newick tree"]);
    assert_says(Tree::from_bytes(&artifact[..artifact.len() - 30]).unwrap_err(), &["truncated"]);
}

#[test]
fn a_distance_matrix_is_matched_by_id_and_checked() {
    let expected = DistanceMatrix::new(["a", "b", "c"], vec![0., 1., 2., 1., 0., 3., 2., 3., 0.]).unwrap();
    assert_eq!(DistanceMatrix::read(file(",c,a,b\na,2,0,1\nb,3,1,0\nc,0,2,3\n")).unwrap(), expected);
    for (text, cause) in [
        (",a,b\na,0,1\nb,2,0\n", "not symmetric"),
        (",a,b\na,1,0.5\nb,0.5,1\n", "similarities"),
        (",a,b\na,0,1\n", "square"),
        (",a,x\na,0,1\nb,1,0\n", "\"x\""),
        (",a,b\na,0,-1\nb,-1,0\n", "negative"),
    ] {
        assert_says(DistanceMatrix::read(file(text)).unwrap_err(), &[cause]);
    }
}

#[test]
fn a_missing_file_keeps_the_systems_error() {
    let error = Metadata::read("no such file").unwrap_err();
    assert_matches!(error, Error::Io { error, .. } if error.kind() == std::io::ErrorKind::NotFound);
}

fn inspect(path: &Path) -> Value {
    let output = cargo_bin_cmd!("phylopost").arg("inspect").arg(path).arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn real_files_have_the_shapes_in_their_manifest() {
    let Some(formats) = shared("formats") else { return };
    let manifest = fs::read_to_string(formats.join("MANIFEST.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = manifest.lines().map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 50);
    for row in &rows[1..] {
        let found = inspect(&formats.join(row[0]));
        for (&key, &listed) in rows[0].iter().zip(row).skip(7).take(5).filter(|(_, listed)| !listed.is_empty()) {
            let expected = match (row[0], key) {
                // The manifest counts every rank; the species are six samples of 100%.
                ("metaphlan/mpa3_merged.txt", "features") => 16.0,
                ("metaphlan/mpa3_merged.txt", "total_count") => 600.00001,
                // The manifest sums a stale copy of the matrix with five samples. The file names only the first.
                ("biom2/fixed_width_strings.biom", "total_count") => 8_906_062.0,
                _ => listed.parse().unwrap(),
            };
            assert!(
                found[key].as_f64().is_some_and(|value| (value - expected).abs() < 1e-5),
                "{}: {key} in {found}",
                row[0]
            );
        }
    }
}

#[test]
fn real_binary_files_cut_short_are_refused() {
    let Some(formats) = shared("formats") else { return };
    for name in ["biom2/moving_pictures.biom", "biom1/tengeler.biom", "qza/gemelli_table.qza"] {
        let bytes = fs::read(formats.join(name)).unwrap();
        for tenths in 1..10 {
            assert!(FeatureTable::from_bytes(&bytes[..bytes.len() * tenths / 10]).is_err(), "{name}, {tenths} tenths");
        }
    }
}

fn run(files: &[(&str, PathBuf)], outcome: &[&str]) -> Run {
    let mut command = cargo_bin_cmd!("phylopost");
    command.args(["test", "--device", "cpu", "--outcome"]).args(outcome);
    for (flag, path) in files {
        command.arg(flag).arg(path);
    }
    Run(command.output().unwrap())
}

#[test]
fn each_matching_set_of_real_files_runs() {
    let Some(formats) = shared("formats") else { return };
    let gemelli_metadata = Some(("qza/gemelli_sample-metadata.tsv", "ReportedAntibioticUsage"));
    let sets = [
        (
            "qza/gemelli_table.qza",
            Some("qza/gemelli_rooted-tree.qza"),
            Some("qza/gemelli_taxonomy.qza"),
            gemelli_metadata,
        ),
        ("tsv/mp_feature-table.tsv", Some("newick/mp_tree.nwk"), Some("tsv/mp_taxonomy.tsv"), gemelli_metadata),
        (
            "biom1/tengeler.biom",
            Some("newick/tengeler.tre"),
            None,
            Some(("metadata/tengeler_mapping.csv", "Treatment")),
        ),
        ("tsv/qiime1_classic.txt.gz", Some("newick/globalpatterns.newick.gz"), None, None),
        ("mothur/final.opti_mcc.shared", None, Some("mothur/final.opti_mcc.0.03.cons.taxonomy"), None),
    ];
    for (table, tree, taxonomy, metadata) in sets {
        let ids = FeatureTable::read(formats.join(table)).unwrap().sample_ids().to_vec();
        let made_up =
            file("id,y\n".to_owned() + &ids.iter().zip(0..).map(|(id, y)| format!("{id},{y}\n")).collect::<String>());
        let (metadata, outcome) =
            metadata.map_or((made_up.path().into(), "y"), |(name, outcome)| (formats.join(name), outcome));
        let mut files = vec![("--table", formats.join(table)), ("--metadata", metadata)];
        files.extend(tree.map(|tree| ("--tree", formats.join(tree))));
        files.extend(taxonomy.map(|taxonomy| ("--taxonomy", formats.join(taxonomy))));
        let run = run(&files, &[outcome]);
        let statuses = run.column("status");
        assert!(statuses.len() > 50 && statuses.iter().all(|status| status == "ok"), "{table}");
        assert!(run.column("taxonomy").iter().all(|lineage| lineage.len() > 2), "{table}");
    }
}

#[test]
fn an_artifact_gives_the_results_of_its_text_export() {
    let Some(studies) = shared("studies") else { return };
    for (study, outcome) in [("imsms", "disease"), ("ecam", "month")] {
        let folder = studies.join(study);
        let [from_text, from_artifact] = ["table.tsv.gz", "table.qza"].map(|table| {
            let files = [("--table", table), ("--tree", "tree.nwk"), ("--metadata", "metadata.tsv")];
            run(&files.map(|(flag, name)| (flag, folder.join(name))), &[outcome, "--covariates", "sex"])
        });
        from_artifact.matches(&from_text);
    }
}

#[test]
fn a_biom_table_compressed_with_lzf_is_called_that() {
    let Some(path) = shared("formats/biom2/moving_pictures.biom") else { return };
    let mut bytes = fs::read(path).unwrap();
    // A filter's number stands eight bytes before its name.
    let names: Vec<usize> = memchr::memmem::find_iter(&bytes, b"deflate\0").collect();
    names.into_iter().for_each(|name| bytes[name - 8..name - 6].copy_from_slice(&32_000_u16.to_le_bytes()));
    assert_says(FeatureTable::from_bytes(&bytes).unwrap_err(), &["LZF", "biom convert"]);
}
