//! Files that mark the hits on the user's own tree, in iTOL and Empress.

use super::{
    ReportFile,
    plot::MUTED,
    view::{Entry, Kind, View, direction},
};
use crate::{io::as_text, numeric::Significant};

pub(super) fn files(view: &View<'_>) -> [ReportFile; 3] {
    [("itol_hits.txt", itol_hits(view)), ("itol_effects.txt", itol_effects(view)), ("empress.tsv", empress(view))]
        .map(|(name, text)| ReportFile { name: view.file_name(name), text })
}

/// One line of tab-separated cells. iTOL knows no quoting, so what would need it becomes a space.
fn line<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> String {
    let cell = |cell: T| {
        let cell = cell.as_ref().replace(char::is_control, " ");
        // A spreadsheet would take an opening quote off, and run what is inside.
        if cell.starts_with('"') { format!("'{cell}") } else { as_text(&cell).into_owned() }
    };
    cells.into_iter().map(cell).collect::<Vec<_>>().join("\t") + "\n"
}

fn itol(kind: &str, label: &str, settings: &str, data: impl Iterator<Item = String>) -> String {
    let (label, data) = (line(["DATASET_LABEL", label]), data.collect::<String>());
    format!("{kind}\nSEPARATOR TAB\n{label}COLOR\t{MUTED}\n{settings}DATA\n{data}")
}

fn itol_hits(view: &View<'_>) -> String {
    let label = format!("Hits for {}", view.results.name());
    let kinds: Vec<(Kind, String)> = view.kinds().into_iter().filter(|(kind, _)| *kind != Kind::NoHit).collect();
    let legend = [
        line(["LEGEND_TITLE", &label]),
        line(["LEGEND_SHAPES"].into_iter().chain(kinds.iter().map(|_| "1"))),
        line(["LEGEND_COLORS"].into_iter().chain(kinds.iter().map(|(kind, _)| kind.colour()))),
        line(["LEGEND_LABELS"].into_iter().chain(kinds.iter().map(|(_, text)| text.as_str()))),
    ];
    let legend = if kinds.is_empty() { String::new() } else { legend.concat() };
    let strip = |hit: &Entry<'_>| line([label_in_tree(view, hit), hit.kind.colour(), &clade(hit)]);
    itol("DATASET_COLORSTRIP", &label, &legend, view.marked().map(strip))
}

fn itol_effects(view: &View<'_>) -> String {
    let bar = |entry: &Entry<'_>| {
        let own = entry.own.filter(|_| matches!(entry.kind, Kind::Own { .. }))?;
        Some(line([label_in_tree(view, entry), &Significant(own.difference.effect).to_string()]))
    };
    itol("DATASET_SIMPLEBAR", &view.wording().effect, "", view.entries.iter().filter_map(bar))
}

fn empress(view: &View<'_>) -> String {
    let row = |entry: &Entry<'_>| {
        let hit = match entry.kind {
            Kind::NoHit => "no".to_owned(),
            Kind::Borrowing => "neighbourhood".to_owned(),
            Kind::Own { is_higher } => format!("differs, {}", direction(is_higher)),
        };
        let test = &entry.test;
        let [evidence, effect, own_share] =
            [-test.p_value.log10(), test.effect.estimate, test.own_share].map(|value| Significant(value).to_string());
        line([label_in_tree(view, entry), &hit, &clade(entry), &evidence, &effect, &own_share])
    };
    let header = line(["Feature ID", "hit", "clade", "minus_log10_p", "effect", "own_share"]);
    [header].into_iter().chain(view.entries.iter().map(row)).collect()
}

fn label_in_tree<'a>(view: &'a View<'_>, entry: &'a Entry<'_>) -> &'a str {
    view.analysis().labels.get(entry.id).map_or(entry.id, String::as_str)
}

fn clade(entry: &Entry<'_>) -> String {
    entry.test.clade.map_or_else(|| "none".to_owned(), |number| format!("clade {number}"))
}
