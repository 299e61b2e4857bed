//! Tables pooled to a rank, and neighbours by lineage.

use std::{collections::BTreeMap, fs};

use super::Folder;

const STUDY: [&str; 4] = ["--taxonomy", "taxonomy.tsv", "--outcome", "group"];

fn by_id(folder: &Folder, column: &str) -> BTreeMap<String, String> {
    folder.column("feature_id").into_iter().zip(folder.column(column)).collect()
}

#[test]
fn genera_give_the_results_of_their_summed_counts_and_keep_their_neighbours() {
    let folder = Folder::example(&[]);
    folder.report(&[&STUDY[..], &["--rank", "genus", "--tree", "tree.nwk"]].concat());
    let [alone, with_neighbours] = ["single_p_value", "p_value"].map(|column| by_id(&folder, column));
    assert_ne!(alone, with_neighbours);
    assert!(folder.read("report.html").contains("pooled by genus"));

    let (table, mut sums) = (folder.cells("table.tsv"), BTreeMap::new());
    for (row, lineage) in table.iter().zip(folder.cells("taxonomy.tsv")).skip(1) {
        let genus = lineage[1].rsplit("__").next().unwrap().to_owned();
        let sum: &mut Vec<u32> = sums.entry(genus).or_insert(vec![0; 80]);
        sum.iter_mut().zip(&row[1..]).for_each(|(sum, count)| *sum += count.parse::<u32>().unwrap());
    }
    let line = |(genus, sum): (&String, &Vec<u32>)| {
        sum.iter().fold(format!("\n{genus}"), |line, count| format!("{line}\t{count}"))
    };
    fs::write(folder.path("table.tsv"), table[0].join("\t") + &sums.iter().map(line).collect::<String>()).unwrap();
    folder.report(&["--outcome", "group"]);
    assert_eq!(by_id(&folder, "single_p_value"), alone);
}

#[test]
fn pooling_names_what_is_unclassified_and_tells_homonyms_apart() {
    let folder = Folder::example(&[]);
    let lineages = [
        "f__Alphaceae; g__Same",
        "f__Betaceae; g__Same",
        "f__Betaceae; g__",
        "f__Betaceae; g__uncultured",
        "f__Betaceae; g__Own",
    ];
    let line = |number: usize| format!("asv{number:03}\td__Bacteria; {}\n", lineages[number % 5]);
    fs::write(folder.path("taxonomy.tsv"), "Feature ID\tTaxon\n".to_owned() + &(1..=300).map(line).collect::<String>())
        .unwrap();
    folder.report(&[&STUDY[..], &["--rank", "genus"]].concat());
    let expected = [
        "Own",
        "Same (d__Bacteria; f__Alphaceae; g__Same)",
        "Same (d__Bacteria; f__Betaceae; g__Same)",
        "unclassified Betaceae",
    ];
    assert_eq!(by_id(&folder, "p_value").into_keys().collect::<Vec<_>>(), expected);

    for (arguments, cause) in [(&STUDY[..], "names its species"), (&STUDY[2..], "--taxonomy")] {
        let refusal = String::from_utf8(folder.try_test(&[arguments, &["--rank", "species"]].concat()).stderr).unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn without_a_tree_features_borrow_from_their_own_taxa() {
    let folder = Folder::example(&[]);
    folder.report(&[&STUDY[..], &["--neighbours", "taxonomy"]].concat());
    let lineages: BTreeMap<String, String> =
        folder.cells("taxonomy.tsv").into_iter().map(|row| (row[0].clone(), row[1].clone())).collect();
    let order = |id: &str| lineages[id].split("; f__").next().unwrap();
    let mut borrowers = 0;
    for (id, drivers) in folder.column("feature_id").iter().zip(folder.column("drivers")).take(20) {
        let Some(start) = drivers.find("asv") else { continue };
        assert_eq!(order(id), order(&drivers[start..start + 6]));
        borrowers += 1;
    }
    assert!(borrowers > 5 && folder.read("report.html").contains("lineages"), "{borrowers}");
    let refusal = folder.try_test(&["--outcome", "group", "--neighbours", "taxonomy"]).stderr;
    assert!(String::from_utf8(refusal).unwrap().contains("--taxonomy"));
}
