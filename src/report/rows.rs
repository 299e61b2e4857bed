//! The table's rows as JSON, for the page's script.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::view::{Entry, Kind, View};
use crate::{numeric::Significant, run::OwnTest};

/// The page's outcomes share so many rows, which keeps it to a few megabytes.
const MOST_ROWS: usize = 30_000;

/// A row is these words joined by spaces, which takes far less room than an array. Ids, lineages and groups are places
/// in [`Data::texts`]. `mark` is 2 for a feature that differs, which goes on with [`OWN_COLUMNS`], and 1 for any other
/// of POST's hits, which goes on with its largest neighbour and that one's share.
const COLUMNS: &str = "id lineage group p q singleP singleQ effect bestC ownShare prevalence clade mark";
const OWN_COLUMNS: &str = "ownQ ownEffect differsIn ownGroup";

#[derive(Default, Serialize)]
struct Data<'a> {
    columns: &'static str,
    own_columns: &'static str,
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
    let mut data = Data { columns: COLUMNS, own_columns: OWN_COLUMNS, ..Data::default() };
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
        let ending = match (entry.kind, entry.own, driver) {
            (Kind::Own { .. }, Some(OwnTest { difference, q_value, group }), _) => {
                let [differs_in, group] =
                    [Some(difference.differs_in.name()), group].map(|text| self.place(text.unwrap_or_default()));
                format!("2 {q_value:.2} {:.2} {differs_in} {group}", Significant(difference.effect))
            }
            (Kind::NoHit, ..) => "0".to_owned(),
            (_, _, Some(driver)) => format!("1 {} {:.0}", self.place(driver.feature_id), 100.0 * driver.share),
            (_, _, None) => "1".to_owned(),
        };
        let percent = 100.0 * view.analysis().study.prevalence(entry.feature);
        format!(
            "{id} {lineage} {group} {:.2} {:.2} {:.2} {:.2} {:.2} {} {:.0} {percent:.digits$} {} {ending}",
            test.p_value,
            test.q_value,
            test.single_p_value,
            test.single_q_value,
            Significant(test.effect.estimate),
            Significant(test.best_c),
            100.0 * test.own_share,
            test.clade.unwrap_or(0),
            digits = if percent < 0.05 { 3 } else { 1 },
        )
    }
}
