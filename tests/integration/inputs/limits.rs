//! Inputs at and past the stated sizes.

use phylopost::{FeatureTable, Metadata, Tree};

use super::study::{FEATURES, Study};
use super::{assert_says, gzip};

#[test]
fn a_ladder_200_000_deep_is_read_written_and_tested_on() {
    const DEPTH: usize = 200_000;
    let name = |rung: usize| {
        if rung.is_multiple_of(DEPTH / FEATURES) {
            format!("f{}", rung / (DEPTH / FEATURES))
        } else {
            format!("t{rung}")
        }
    };
    let rungs: String = (0..DEPTH).map(|rung| format!(",{}:0.01):0.00002", name(rung))).collect();
    let newick = format!("{}first:0.01{rungs};", "(".repeat(DEPTH));
    let tree = Tree::from_newick(&newick).unwrap();
    assert_eq!(tree.tip_count(), DEPTH + 1);
    assert!(Tree::from_newick(&tree.to_newick()).unwrap() == tree);
    assert_eq!(Study::with(|study| study.tree = newick).usual().column("status"), ["ok"; FEATURES]);
}

#[test]
fn two_million_features_and_100_000_samples_are_accepted() {
    let tall: String = (0..2_000_000).map(|feature| format!("f{feature}\t1\t0\n")).collect();
    assert_eq!(
        FeatureTable::from_bytes(format!("id\ta\tb\n{tall}").as_bytes()).unwrap().feature_ids().len(),
        2_000_000
    );
    let tips: String = (1..2_000_000).map(|tip| format!(",f{tip}:1")).collect();
    assert_eq!(Tree::from_newick(&format!("(f0:1{tips});")).unwrap().tip_count(), 2_000_000);

    let header: String = (0..100_000).map(|sample| format!("\ts{sample}")).collect();
    let wide = format!("A title\nid{header}\nf0{}\n", "\t3".repeat(100_000));
    assert_eq!(FeatureTable::from_bytes(wide.as_bytes()).unwrap().sample_ids().len(), 100_000);
    let rows: String = (0..100_000).map(|sample| format!("s{sample},ill\n")).collect();
    assert_eq!(Metadata::from_bytes(format!("id,group\n{rows}").as_bytes()).unwrap().sample_ids().len(), 100_000);
}

#[test]
fn small_files_that_unpack_without_end_are_refused() {
    let endless = |start: &str, filler: &str, megabytes: usize| {
        [gzip(start.as_bytes()), gzip(filler.repeat(1 << 20).as_bytes()).repeat(megabytes)].concat()
    };
    assert_says(FeatureTable::from_bytes(&endless("id\t", "a", 300)).unwrap_err(), &["limit", "one line"]);
    assert_says(FeatureTable::from_bytes(&endless("id\ta\n", "\n", 30)).unwrap_err(), &["limit", "lines"]);
    assert_says(Tree::from_bytes(&endless("(", "(", 30)).unwrap_err(), &["limit", "nodes"]);
    let nested = (0..4).fold(b"(a:1,b:1);".to_vec(), |bytes, _| gzip(&bytes));
    assert_says(Tree::from_bytes(&nested).unwrap_err(), &["limit", "layers"]);
}

#[test]
fn a_declared_size_is_checked_against_the_content() {
    let biom = r#"{"shape": [4000000000, 4000000000], "matrix_type": "dense", "data": [[1]],
                   "rows": [{"id": "f"}], "columns": [{"id": "s"}]}"#;
    assert_says(FeatureTable::from_bytes(biom.as_bytes()).unwrap_err(), &["shape"]);
    let shared = "label\tGroup\tnumOtus\tOtu1\n0.03\ts\t99999999999\t1\n";
    assert_says(FeatureTable::from_bytes(shared.as_bytes()).unwrap_err(), &["line 2", "numOtus"]);
}
