//! Which hits are grouped, and what is said of them.

use std::collections::HashSet;

use phylopost::{Directions, Model, Report};

use super::{Folder, paper_results, unfiltered_results};

#[test]
fn the_papers_hits_are_one_clade_that_rests_on_otu3() {
    let Some(results) = paper_results() else { return };
    let clades: Vec<_> = results.outcomes()[0].clades().collect();
    assert_eq!((clades.len(), clades[0].lead_id.as_str()), (1, "OTU3"));
    assert_eq!(clades[0].hits, Directions { higher: 2, lower: 5 });
    assert_eq!(clades[0].hits_by_themselves, Directions { higher: 0, lower: 1 });

    let figures = Report::new(&results).figures();
    let figure = |id: &str| &figures.iter().find(|file| file.name.ends_with(&format!("_{id}.svg"))).unwrap().text;
    assert!(figure("OTU3").contains(">OTU3: a hit by itself<"));
    // The paper gives OTU2's best c and OTU3's weight. OTU7's, at a distance of 0.08511, is 0.735.
    for text in ["OTU2: a hit through its neighbours", "c = 0.03", ">0.73<", ">0.52<", ">66%<"] {
        assert!(figure("OTU2").contains(text), "{text}");
    }
}

#[test]
fn thousands_of_hits_do_not_chain_into_a_few_clades() {
    let model = Model::new("disease").case("MS").covariates("age + sex + site");
    let Some(results) = unfiltered_results("imsms", "table.tsv.gz", model) else { return };
    let sizes: Vec<usize> = results.outcomes()[0].clades().map(|clade| clade.hits.total()).collect();
    let hits = results.hits().count();
    assert!(hits > 3000 && sizes.iter().sum::<usize>() == hits);
    assert!(sizes.len() < 100 && sizes.iter().all(|&size| size < hits / 5), "{sizes:?}");
}

#[test]
fn hits_and_only_hits_have_a_clade_and_the_run_ends_with_the_strongest() {
    let folder = Folder::example(&[]);
    let account = folder.report_with_tree("group");
    let rows = folder.cells("results.tsv");
    let [q_value, clade] = ["q_value", "clade"].map(|name| rows[0].iter().position(|own| own == name).unwrap());
    assert!(rows[1..].iter().all(|row| (row[q_value].parse::<f64>().unwrap() < 0.05) == (row[clade] != "NA")));

    let mut seen = HashSet::new();
    let numbers: Vec<usize> =
        rows.iter().filter_map(|row| row[clade].parse().ok()).filter(|&own| seen.insert(own)).collect();
    assert!(numbers.len() > 1 && numbers.iter().copied().eq(1..=numbers.len()));
    assert!(account.contains(&format!("same evidence: {}", numbers.len())), "{account}");
    assert!(account.contains("hits in Sorucispira"), "{account}");
}
