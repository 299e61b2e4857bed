//! The table's rows as JSON, for the page's script.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::view::{Entry, Kind, View};
use crate::numeric::Significant;

/// The page's outcomes share so many rows, which keeps it to a few megabytes.
const MOST_ROWS: usize = 30_000;

/// A row is these words joined by spaces, which takes far less room than an array. Ids, lineages and groups are places
/// in [`Data::texts`]. Only a hit through neighbours has the last two, for its largest neighbour.
const COLUMNS: &str =
    "id lineage group p q singleP singleQ effect bestC ownShare prevalence clade isOwn driver driverShare";

#[derive(Default, Serialize)]
struct Data<'a> {
    columns: &'static str,
    texts: Vec<&'a str>,
    /// The lowest name of each text that is a lineage.
    taxa: BTreeMap<usize, String>,
    /// By the outcome's section.
    rows: Vec<Vec<String>>,
    #[serde(skip)]
    places: HashMap<&'a str, usize, foldhash::fast::FixedState>,
}

/// How many of an outcome's rows the page lists: the strongest, and always up to the last that has a figure.
pub(super) fn listed(view: &View<'_>, sections: usize) -> usize {
    view.explained.iter().map(|rank| rank + 1).fold(MOST_ROWS / sections, usize::max).min(view.entries.len())
}

/// Text that is safe inside a `script` element.
pub(super) fn json(views: &[View<'_>]) -> String {
    let mut data = Data { columns: COLUMNS, ..Data::default() };
    // The commonest text gets the shortest number.
    data.place("");
    for view in views {
        let rows = view.entries[..listed(view, views.len())].iter().map(|entry| data.row(view, entry)).collect();
        data.rows.push(rows);
    }
    serde_json::to_string(&data).expect("strings and integers serialise").replace('<', "\\u003c")
}

impl<'a> Data<'a> {
    fn place(&mut self, text: &'a str) -> usize {
        *self.places.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() - 1
        })
    }

    fn row(&mut self, view: &View<'a>, entry: &Entry<'a>) -> String {
        let (test, lineage) = (&entry.test, view.results.shared.lineages[entry.feature].as_deref());
        let [id, lineage, group] =
            [Some(entry.id), lineage, test.group].map(|text| self.place(text.unwrap_or_default()));
        self.taxa.entry(lineage).or_insert_with(|| view.taxon(entry.feature).unwrap_or_default());
        let driver = test.drivers.iter().find(|driver| driver.feature_id != entry.id);
        let driver = driver.filter(|_| matches!(entry.kind, Kind::Borrowing { .. }));
        let driver = driver.map(|driver| format!(" {} {:.0}", self.place(driver.feature_id), 100.0 * driver.share));
        let percent = 100.0 * view.analysis().study.prevalence(entry.feature);
        format!(
            "{id} {lineage} {group} {:.2} {:.2} {:.2} {:.2} {:.2} {} {:.0} {percent:.digits$} {} {}{}",
            test.p_value,
            test.q_value,
            test.single_p_value,
            test.single_q_value,
            Significant(test.effect.estimate),
            Significant(test.best_c),
            100.0 * test.own_share,
            test.clade.unwrap_or(0),
            u8::from(test.is_hit_by_itself),
            driver.unwrap_or_default(),
            digits = if percent < 0.05 { 3 } else { 1 },
        )
    }
}
