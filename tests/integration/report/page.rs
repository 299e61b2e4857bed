//! The page, as its reader uses it in a browser.

use std::collections::BTreeSet;

use serde_json::json;

use super::{AWKWARD, Folder, browser::Browser, cells_of, paper_results};

const IDS: &str = ".features td:first-child";

fn assert_clean(browser: &mut Browser) {
    assert_eq!(browser.evaluate(include_str!("label_faults.js")), json!([]));
    assert!(browser.incidents.is_empty(), "{:#?}", browser.incidents);
}

/// The example's page for its groups, with the `changes` made.
fn example(changes: &[(&str, &str)]) -> Option<(Browser, Folder)> {
    let (mut browser, folder) = (Browser::start()?, Folder::example(changes));
    folder.report_with_tree("group");
    browser.open(&folder.path("report.html"));
    Some((browser, folder))
}

#[test]
fn the_page_opens_with_the_clades_and_what_may_be_claimed() {
    let Some((mut browser, folder)) = example(&[]) else { return };
    assert_eq!(
        browser.texts("h2")[..4],
        ["The short list", "What may be claimed", "Clades that differ", "On the tree"]
    );
    let clades = &folder.cells("clades.tsv")[1..];
    let names: Vec<String> = clades.iter().map(|row| format!("{}. {}", row[0], row[1])).collect();
    assert_eq!(browser.texts(".clades td:first-child"), names);
    assert_eq!(browser.texts("[data-file='forest.svg'] [data-clade] text"), names);
    let directions = browser.texts(".clades td:nth-child(2)");
    assert!(directions.iter().zip(clades).all(|(shown, row)| shown.trim() == row[3]), "{directions:?}");

    browser.click("[data-file='forest.svg'] [data-clade='2'] text", "");
    assert_eq!(browser.texts("dialog h3"), [names[1].clone()]);
    assert_clean(&mut browser);
    browser.click("dialog button", "List its");
    assert_eq!(browser.texts(IDS).len().to_string(), clades[1][2]);
}

#[test]
fn a_reader_sorts_turns_and_searches_by_any_name_that_is_shown() {
    let Some((mut browser, folder)) = example(&[]) else { return };
    let first_page = browser.texts(IDS);
    browser.click(".features button", "Next");
    assert!(first_page.len() == 25 && browser.texts(IDS).iter().all(|id| !first_page.contains(id)));
    browser.click(".features th button", "POST's q-value");
    assert_eq!(browser.texts(IDS), folder.column("feature_id")[..25]);

    let lineages = folder.cells("taxonomy.tsv");
    browser.search("SORUCI");
    assert_eq!(browser.texts(IDS).len(), lineages.iter().filter(|row| row[1].contains("Soruci")).count());
    let clade = browser.texts(".clades td:first-child").remove(0);
    browser.search(&clade);
    assert_eq!(browser.texts(IDS).len().to_string(), folder.cells("clades.tsv")[1][2]);
    assert_clean(&mut browser);
}

#[test]
fn every_tested_feature_has_a_figure_and_a_direction_only_where_it_differs() {
    let Some((mut browser, folder)) = example(&[]) else { return };
    let opened = browser.evaluate(&format!(
        "{}.map((id) => {{
            const search = document.querySelector('input');
            search.value = id;
            search.oninput();
            document.querySelector('.features tbody tr').click();
            const shown = document.querySelector('dialog');
            const points = [...shown.querySelector('svg').querySelectorAll('path')].map((path) => path.getAttribute('d'));
            return [points.join().split('h.01').length - 1, /higher|lower/.test(shown.querySelector('.verdict').textContent)];
        }})",
        json!(folder.column("feature_id")[..90])
    ));
    let differs = folder.column("feature_q_value").into_iter().map(|q| q.parse().is_ok_and(|q: f64| q < 0.05));
    assert_eq!(opened, differs.take(90).map(|differs| json!([80, differs])).collect::<serde_json::Value>());
}

#[test]
fn the_figure_suits_the_design() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&[]);
    let metadata = folder.cells("metadata.tsv");
    let with_event = metadata.iter().enumerate().map(|(row, cells)| {
        let event = if row == 0 { "died".to_owned() } else { (row % 3).min(1).to_string() };
        format!("{}\t{event}\n", cells.join("\t"))
    });
    std::fs::write(folder.path("metadata.tsv"), with_event.collect::<String>()).unwrap();
    for (model, caption) in [
        (&["group"][..], "boxes"),
        (&["score"], "a line joins local means"),
        (&["sex:score", "--subject", "subject"], "join each subject's samples"),
        (&["Surv(age, died)"], "Kaplan–Meier"),
    ] {
        folder.report(&[&["--outcome"], model].concat());
        browser.open(&folder.path("report.html"));
        browser.click(IDS, "");
        assert!(browser.texts("dialog figcaption")[0].contains(caption), "{model:?}");
        assert_clean(&mut browser);
    }
}

#[test]
fn search_says_why_a_feature_or_a_sample_was_left_out() {
    let Some(mut browser) = Browser::start() else { return };
    let folder = Folder::example(&[]);
    folder.report(&["--outcome", "group", "--where", "age>21", "--min-prevalence", "0.5"]);
    browser.open(&folder.path("report.html"));
    let (table, tested) = (folder.cells("table.tsv"), folder.column("feature_id"));
    let rare = table[1..].iter().rfind(|row| !tested.contains(&row[0]) && row[3..].iter().any(|cell| cell != "0"));
    for (id, reason) in [(rare.unwrap()[0].as_str(), "too few for the filter"), ("sample01", "age")] {
        browser.search(id);
        browser.click(IDS, id);
        assert!(browser.texts(".verdict")[0].contains(reason), "{:?}", browser.texts(".verdict"));
        browser.back();
    }
    browser.search("asv");
    assert!(browser.texts(".features output")[0].ends_with("of 300"));
}

#[test]
fn sequences_get_short_labels_of_their_own_and_download_whole() {
    let sequence = |number: usize| {
        let bases = (0..5).map(|digit| ['A', 'C', 'G', 'T'][number >> (2 * digit) & 3]);
        "TACGTAGG".repeat(12).chars().chain(bases).collect::<String>()
    };
    let ids: Vec<(String, String)> = (1..=300).map(|number| (format!("asv{number:03}"), sequence(number))).collect();
    let changes: Vec<(&str, &str)> = ids.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect();
    let Some((mut browser, folder)) = example(&changes) else { return };
    let features = cells_of(&browser.download(".features [data-download]"));
    let [ids, labels] =
        [0, 1].map(|column| features[1..].iter().map(|row| row[column].clone()).collect::<BTreeSet<_>>());
    assert_eq!(ids, folder.column("feature_id").into_iter().collect());
    assert!(labels.len() == ids.len() && labels.iter().all(|label| label.len() < 8));

    browser.search(&features[7][1]);
    assert_eq!(cells_of(&browser.download(".features [data-download]"))[1], features[7]);
    let members = |rows: Vec<Vec<String>>| -> Vec<BTreeSet<String>> {
        rows[1..].iter().map(|row| serde_json::from_str(row.last().unwrap()).unwrap()).collect()
    };
    assert_eq!(members(cells_of(&browser.download(".clades [data-download]"))), members(folder.cells("clades.tsv")));
}

#[test]
fn a_phone_shows_text_that_can_be_read_and_no_page_that_scrolls_sideways() {
    let Some((mut browser, _folder)) = example(&[]) else { return };
    browser.set_width(400);
    browser.click(IDS, "");
    let size = "(text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)";
    let smallest = browser.evaluate(&format!("Math.min(...[...document.querySelectorAll('svg text')].map({size}))"));
    assert!(smallest.as_f64().unwrap() >= 9.0, "{smallest}");
    assert!(browser.evaluate("document.documentElement.scrollWidth").as_u64().unwrap() <= 400);
}

#[test]
fn the_keyboard_reaches_a_figure_and_the_view_outlives_reload_and_back() {
    let Some((mut browser, _folder)) = example(&[]) else { return };
    browser.press("Tab", 9);
    assert_eq!(browser.evaluate("document.activeElement.type"), "search");
    browser.search("asv011");
    browser.press("Enter", 13);
    browser.press("Enter", 13);
    browser.reload();
    assert!(browser.texts("dialog h3")[0].starts_with("asv011"));
    browser.back();
    assert!(browser.texts("dialog h3").is_empty() && browser.texts(IDS) == ["asv011"]);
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
        browser.click(".features th button", "POST's q-value");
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
    browser.click(IDS, "");
    assert!(browser.texts(".explanation text").contains(&"Co-abundance".to_owned()));
    assert_clean(&mut browser);

    folder.report(&[&study[..], &["--permutations", "999"]].concat());
    browser.open(&folder.path("report.html"));
    assert!(browser.texts(".methods")[0].contains("A permutation p-value is given beside"));
    assert!(browser.texts("th").contains(&"By permutation".into()));
    browser.click(IDS, "");
    assert!(browser.texts(".verdict")[0].contains("by permutation p"));

    folder.report(&[&study[..], &["--metric", "bray-curtis", "--permutations", "999", "--adjust", "none"]].concat());
    browser.open(&folder.path("report.html"));
    assert!(browser.texts(".methods")[0].contains("POST's p-values came from permutation"));
    browser.click(IDS, "");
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
    assert!(browser.texts(".clades td").iter().any(|cell| cell.ends_with(AWKWARD[7].1)));
    let cells = cells_of(&browser.download(".features [data-download]")).concat();
    assert!(cells.contains(&"'=1+1".to_owned()) && cells.contains(&AWKWARD[2].1.to_owned()));
    assert!(cells.iter().all(|cell| !cell.starts_with(['=', '@'])));
    for (_, id) in &AWKWARD[..4] {
        browser.search(id);
        browser.click(IDS, id);
        assert!(browser.texts("dialog h3")[0].starts_with(id));
        assert_clean(&mut browser);
        // The page hears of the closing a frame later, which no user can outrun.
        browser.evaluate("void (window.closing = new Promise((done) => addEventListener('close', done, true)))");
        browser.click("dialog button", "Close");
        browser.evaluate("closing.then(() => new Promise((done) => setTimeout(done)))");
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
        browser.search(id);
        browser.click(IDS, id);
        assert!(browser.texts(".verdict")[0].contains(verdict));
        assert_clean(&mut browser);
        browser.back();
    }
}
