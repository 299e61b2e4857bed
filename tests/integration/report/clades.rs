//! What the command and the figures say of the clades and of POST's hits.

use std::collections::HashMap;

use phylopost::Report;

use super::{Folder, paper_results};

#[test]
fn the_papers_otu2_rests_on_otu3() {
    let Some(results) = paper_results() else { return };
    let figures = Report::new(&results).figures();
    let figure = |id: &str| &figures.iter().find(|file| file.name.ends_with(&format!("_{id}.svg"))).unwrap().text;
    // The paper gives OTU2's best c and OTU3's weight. OTU7's, at a distance of 0.08511, is 0.735.
    for text in ["OTU2: a POST hit only", "c = 0.03", ">0.73<", ">0.52<", ">66%<"] {
        assert!(figure("OTU2").contains(text), "{text}");
    }
}

#[test]
fn the_file_of_clades_agrees_with_the_features_and_the_run_ends_with_the_strongest() {
    let folder = Folder::example(&[]);
    let account = folder.report_with_tree("group");
    let clades = folder.cells("clades.tsv");
    let header = "clade taxon features direction effect effect_low effect_high p_value q_value differs_in \
                  abundance_p_value presence_p_value prevalence lead members";
    assert_eq!(clades[0].join(" "), header);
    let mut clade_of = HashMap::new();
    for (number, row) in clades.iter().enumerate().skip(1) {
        let members: Vec<String> = serde_json::from_str(&row[14]).unwrap();
        assert_eq!([&row[0], &row[2]], [&number.to_string(), &members.len().to_string()]);
        assert!(row[8].parse::<f64>().unwrap() < 0.05);
        clade_of.extend(members.into_iter().map(|member| (member, row[0].as_str())));
    }
    let rows = folder.cells("results.tsv");
    let clade = rows[0].iter().position(|name| name == "clade").unwrap();
    assert!(rows[1..].iter().all(|row| row[clade] == *clade_of.get(&row[0]).unwrap_or(&"NA")));

    let [listed, hits] = [format!("Clades that differ: {} at", clades.len() - 1), "POST hits: ".to_owned()]
        .map(|text| account.find(&text));
    assert!(clades.len() > 2 && listed.is_some() && listed < hits, "{account}");
    assert!(account.contains(&format!("1. {} (", clades[1][1])), "{account}");
}

#[test]
fn a_run_without_a_discovery_writes_only_the_header_of_the_clades() {
    let folder = Folder::example(&[]);
    let account = folder.report(&["--outcome", "age,score", "--alpha", "1e-30"]);
    assert!(folder.cells("clades.tsv").len() == 1 && folder.read("clades.tsv").starts_with("outcome\tclade\t"));
    assert!(account.contains("age (80 samples): clades 0, features 0"), "{account}");
}

#[test]
fn among_several_groups_the_forest_names_the_one_that_differs() {
    let folder = Folder::example(&[]);
    let (mut metadata, mut is_mild) = (String::new(), false);
    for line in folder.read("metadata.tsv").lines() {
        is_mild ^= line.contains("\till\t");
        metadata += &format!("{}\n", line.replace("\till\t", if is_mild { "\tmild\t" } else { "\tsevere\t" }));
    }
    std::fs::write(folder.path("metadata.tsv"), metadata).unwrap();
    folder.report_with_tree("group");
    assert!(folder.read("figures/1_group_forest.svg").contains(" (healthy)<"));
}
