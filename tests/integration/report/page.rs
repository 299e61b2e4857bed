//! The page, as its reader uses it in a browser.

use serde_json::json;

use super::{AWKWARD, Folder, browser::Browser, paper_results};

const IDS: &str = ".features td:first-child";

fn assert_clean(browser: &mut Browser) {
    assert_eq!(browser.evaluate(include_str!("label_faults.js")), json!([]));
    assert!(browser.incidents.is_empty(), "{:#?}", browser.incidents);
}

#[test]
fn a_reader_sorts_searches_and_opens_a_hit() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&[]);
    folder.report_with_tree("group");
    let results = folder.cells("results.tsv");
    let column = |name: &str| results[0].iter().position(|own| own == name).unwrap();
    let ids_where = |name: &str, holds: &dyn Fn(&str) -> bool| {
        results[1..].iter().filter(|row| holds(&row[column(name)])).map(|row| row[0].clone()).collect::<Vec<_>>()
    };
    browser.open(&folder.path("report.html"));
    assert_eq!(browser.texts(IDS), ids_where("feature_id", &|_| true)[..20]);
    browser.click("button", "Next");
    assert_eq!(browser.texts(IDS)[0], results[21][0]);

    let mut by_effect = results[1..].to_vec();
    by_effect
        .sort_by(|a, b| a[column("effect")].parse::<f64>().unwrap().total_cmp(&b[column("effect")].parse().unwrap()));
    for expected in [&by_effect[0], &by_effect[by_effect.len() - 1]] {
        browser.click(".features th", "Effect");
        assert_eq!(browser.texts(IDS)[0], expected[0]);
    }

    browser.click(".features th", "q");
    browser.click("[data-clade='2']", "");
    assert_eq!(browser.texts(IDS), ids_where("clade", &|clade| clade == "2"));
    browser.search("SORUCI");
    assert_eq!(browser.texts(IDS), ids_where("taxonomy", &|lineage| lineage.contains("Soruci")));

    browser.click(IDS, "asv011");
    assert!(browser.texts("dialog .verdict")[0].starts_with("This feature differs"));
    assert!(browser.texts("dialog svg text").contains(&"Share of the statistic".to_owned()));
    assert_clean(&mut browser);
    browser.click("dialog button", "Close");
    browser.click("[data-file='volcano.svg'] [data-row='0']", "");
    assert_eq!(browser.texts("dialog h3"), [results[1][0].clone()]);
}

#[test]
fn each_of_several_outcomes_has_its_own_page_even_without_a_tree() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&[]);
    folder.report(&["--outcome", "group,score"]);
    browser.open(&folder.path("report.html"));
    for outcome in ["score", "group"] {
        browser.click("nav button", outcome);
        assert!(browser.texts("h1").concat().starts_with(outcome));
        let strongest = folder.cells("results.tsv").into_iter().find(|row| row[0] == outcome).unwrap();
        assert_eq!(browser.texts(IDS)[0], strongest[1]);
        assert_clean(&mut browser);
    }
}

#[test]
fn the_page_follows_the_metric_and_the_kind_of_neighbour() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&[]);
    let study = ["--tree", "tree.nwk", "--outcome", "group"];
    folder.report(&[&study[..], &["--neighbours", "both"]].concat());
    browser.open(&folder.path("report.html"));
    assert!(browser.texts(".explanation text").contains(&"Co-abundance".to_owned()));
    assert_clean(&mut browser);

    folder.report(&[&study[..], &["--metric", "bray-curtis", "--permutations", "999", "--adjust", "none"]].concat());
    browser.open(&folder.path("report.html"));
    assert!(browser.texts(".verdict")[0].contains("POST has p"));
    let shown = browser.evaluate("document.body.innerText").to_string();
    assert!(["NaN", "Own share", "Share of"].iter().all(|word| !shown.contains(word)), "{shown}");
    assert_clean(&mut browser);
}

#[test]
fn users_text_stays_text() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&AWKWARD);
    folder.report_with_tree(AWKWARD[6].1);
    browser.open(&folder.path("report.html"));
    assert!(browser.texts("h1")[0].starts_with(AWKWARD[6].1));
    assert!(browser.texts(".methods")[0].contains(AWKWARD[4].1));
    assert!(browser.texts(".clades td").iter().any(|cell| cell == AWKWARD[7].1));
    for (_, id) in &AWKWARD[..4] {
        browser.click(IDS, id);
        assert_eq!(browser.texts("dialog h3"), [*id]);
        assert!(browser.texts("dialog svg text")[0].starts_with(&id.replace('\t', " ")));
        assert_clean(&mut browser);
        browser.click("dialog button", "Close");
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('script, img, [onclick]').length"), 2);

    for name in folder.figure_names().iter().filter(|name| name.ends_with(".svg")) {
        let parsed = format!(
            "new DOMParser().parseFromString({}, 'image/svg+xml')",
            json!(folder.read(&format!("figures/{name}")))
        );
        let strays = browser.evaluate(&format!("{parsed}.querySelectorAll(':not(svg, rect, g, path, text)').length"));
        assert_eq!(strays, 0, "{name}");
    }
}

#[test]
fn the_papers_otu2_is_a_hit_through_otu3_which_borrows_nothing() {
    let (Some(results), Some(mut browser)) = (paper_results(), Browser::start()) else { return };
    let page = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(page.path(), phylopost::Report::new(&results).html()).unwrap();
    browser.open(page.path());
    for (id, verdict) in [("OTU2", "the largest neighbour, OTU3, gives 66%"), ("OTU3", "It borrows nothing")] {
        browser.click(".choices button", id);
        assert!(browser.texts(".verdict")[0].contains(verdict));
        assert_clean(&mut browser);
    }
}
