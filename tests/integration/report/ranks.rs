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

/// Each feature's id, with its bare names from the kingdom to the genus.
fn bare_lineages(folder: &Folder) -> Vec<(String, Vec<String>)> {
    let names = |lineage: &str| lineage.split("; ").map(|part| part[3..].to_owned()).collect();
    folder.cells("taxonomy.tsv").into_iter().skip(1).map(|row| (row[0].clone(), names(&row[1]))).collect()
}

#[test]
fn ranks_are_the_same_however_the_taxonomy_is_written() {
    let folder = Folder::example(&[]);
    let run = |option: [&str; 2]| {
        folder.report(&[&STUDY[..], &option].concat());
        by_id(&folder, "p_value")
    };
    let (lineages, expected) = (bare_lineages(&folder), run(["--rank", "genus"]));
    let write = |header: &str, cells: &dyn Fn(&str, &[String]) -> String| {
        let rows = lineages.iter().map(|(id, names)| format!("\n{id}\t{}", cells(id, names)));
        fs::write(folder.path("taxonomy.tsv"), header.to_owned() + &rows.collect::<String>()).unwrap();
    };
    let by_lineage = run(["--neighbours", "taxonomy"]);

    write("id\tDomain\tKingdom\tPhylum\tClass\tOrder\tFamily\tGenus", &|_, names| {
        format!("Life\t{}", names.join("\t"))
    });
    assert_eq!(run(["--rank", "genus"]), expected);
    write("id\tKingdom\tPhylum\tClass\tOrder\tFamily\tGenus\tSpecies", &|id, names| {
        format!("{}\tNA\t{}\t{id}", names[..4].join("\t"), names[5])
    });
    assert_eq!(run(["--rank", "genus"]).len(), expected.len());
    write("OTU\tSize\tTaxonomy", &|id, names| {
        names.iter().fold("5\t".into(), |line, name| format!("{line}{name}(9{});", &id[5..]))
    });
    assert_eq!((run(["--rank", "genus"]), run(["--neighbours", "taxonomy"])), (expected, by_lineage));

    write("id\tTaxon", &|_, names| names[3..].join("; "));
    let refusal = folder.try_test(&[&STUDY[..], &["--neighbours", "taxonomy"]].concat()).stderr;
    assert!(String::from_utf8(refusal).unwrap().contains("which name has which rank"));
}

#[test]
fn a_tree_places_a_tables_own_genera_and_changes_none_of_their_reads() {
    let folder = Folder::example(&[]);
    let (table, mut rows) = (folder.cells("table.tsv"), BTreeMap::new());
    for (index, (row, lineage)) in table.iter().zip(folder.cells("taxonomy.tsv")).skip(1).enumerate() {
        let genus = lineage[1].replace("; ", "|");
        // A third of the reads are named only to their genus.
        let species = (index % 3 > 0).then(|| format!("{genus}|s__{}", row[0]));
        for clade in species.into_iter().chain([genus]) {
            let sum: &mut Vec<u32> = rows.entry(clade).or_insert(vec![0; 80]);
            sum.iter_mut().zip(&row[1..]).for_each(|(sum, count)| *sum += count.parse::<u32>().unwrap());
        }
    }
    let line = |(clade, sum): (&String, &Vec<u32>)| {
        sum.iter().fold(format!("\n{clade}"), |line, count| format!("{line}\t{count}"))
    };
    fs::write(folder.path("table.tsv"), table[0].join("\t") + &rows.iter().map(line).collect::<String>()).unwrap();
    let genera: Vec<&String> = rows.keys().filter(|id| !id.contains("s__")).collect();
    let ladder = genera[1..].iter().fold(format!("'{}'", genera[0]), |clade, id| format!("({clade}:0.02,'{id}':0.02)"));
    fs::write(folder.path("genera.nwk"), ladder + ";").unwrap();

    let genus = ["--outcome", "group", "--rank", "genus"];
    folder.report(&genus);
    let alone = by_id(&folder, "single_p_value");
    for tree in ["tree.nwk", "genera.nwk"] {
        folder.report(&[&genus[..], &["--tree", tree]].concat());
        assert_eq!(by_id(&folder, "single_p_value"), alone);
        assert_ne!(by_id(&folder, "p_value"), alone);
    }
}

#[test]
fn pooling_does_not_hide_that_a_table_holds_only_presence() {
    let folder = Folder::example(&[]);
    let table = folder.cells("table.tsv");
    let line = |row: &Vec<String>| {
        row[1..].iter().fold(format!("\n{}", row[0]), |line, count| format!("{line}\t{}", u8::from(count != "0")))
    };
    fs::write(folder.path("table.tsv"), table[0].join("\t") + &table[1..].iter().map(line).collect::<String>())
        .unwrap();
    let refusal = folder.try_test(&[&STUDY[..], &["--rank", "family"]].concat()).stderr;
    assert!(String::from_utf8(refusal).unwrap().contains("presence and absence"));
}
