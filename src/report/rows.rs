//! The table's rows as JSON, for the page's script.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::view::{Kind, View};
use crate::decimal::Significant;

/// The page's outcomes share so many rows, which keeps it to a few megabytes.
const MOST_ROWS: usize = 30_000;

/// The order of a row's cells.
const COLUMNS: [&str; 5] = ["id", "lineage", "numbers", "group", "driver"];
/// The order of the words in its `numbers`, which are joined by spaces to save room.
const NUMBERS: [&str; 10] =
    ["p", "q", "singleP", "singleQ", "effect", "bestC", "ownShare", "prevalence", "clade", "isOwn"];

/// Ids, lineages and groups are places in [`Data::texts`]. The driver is the largest other contributor's id and percentage.
type Cells = (usize, usize, String, usize, Option<(usize, u8)>);

#[derive(Serialize)]
struct Data<'a> {
    columns: [&'static str; 5],
    numbers: [&'static str; 10],
    texts: Vec<&'a str>,
    /// The lowest name of each text that is a lineage.
    taxa: BTreeMap<usize, String>,
    /// By the outcome's section.
    rows: Vec<Vec<Cells>>,
}

/// How many of an outcome's rows the page lists: the strongest, and always up to the last that has a figure.
pub(super) fn listed(view: &View<'_>, sections: usize) -> usize {
    (MOST_ROWS / sections).max(view.explained.last().map_or(0, |rank| rank + 1)).min(view.entries.len())
}

/// Text that is safe inside a `script` element.
pub(super) fn json<'a>(views: &[View<'a>]) -> String {
    let mut data =
        Data { columns: COLUMNS, numbers: NUMBERS, texts: Vec::new(), taxa: BTreeMap::new(), rows: Vec::new() };
    let mut places = HashMap::with_hasher(foldhash::fast::FixedState::default());
    let mut place = |text: &'a str| {
        *places.entry(text).or_insert_with(|| {
            data.texts.push(text);
            data.texts.len() - 1
        })
    };
    for view in views {
        let mut rows = Vec::new();
        for entry in &view.entries[..listed(view, views.len())] {
            let (test, results) = (&entry.test, view.results);
            let lineage = place(results.shared.lineages[entry.feature].as_deref().unwrap_or_default());
            data.taxa.entry(lineage).or_insert_with(|| view.taxon(entry.feature).unwrap_or_default());
            let numbers = format!(
                "{:.2} {:.2} {:.2} {:.2} {:.2} {} {:.0} {:.3} {} {}",
                test.p_value,
                test.q_value,
                test.single_p_value,
                test.single_q_value,
                Significant(test.effect.estimate),
                Significant(test.best_c),
                100.0 * test.own_share,
                Significant(100.0 * view.analysis().study.prevalence(entry.feature)),
                test.clade.unwrap_or(0),
                u8::from(test.is_hit_by_itself),
            );
            let group = place(test.group.unwrap_or_default());
            let driver = test.drivers.iter().find(|driver| driver.feature_id != entry.id);
            let driver = driver.filter(|_| matches!(entry.kind, Kind::Borrowing { .. }));
            let driver = driver.map(|driver| (place(driver.feature_id), (100.0 * driver.share).round() as u8));
            rows.push((place(entry.id), lineage, numbers, group, driver));
        }
        data.rows.push(rows);
    }
    serde_json::to_string(&data).expect("strings and integers serialise").replace('<', "\\u003c")
}
