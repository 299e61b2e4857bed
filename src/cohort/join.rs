//! Finding the metadata's samples in the table.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;

use crate::{
    data::{
        FeatureTable, Metadata,
        ids::{IdMap, borrowed},
        matching::Matching,
        numbers::finite,
    },
    error::{Error, Result, invalid, quoted, refuse, some_of},
};

/// An id is searched for another among so many of its words.
const MOST_WORDS: usize = 24;

/// The table with the metadata's samples as its columns, under the metadata's names, and with no feature that is really
/// one of its columns. The `notes` are told of each change.
pub(crate) fn joined<'a>(
    table: &'a FeatureTable,
    metadata: &Metadata,
    notes: &mut Vec<String>,
) -> Result<Cow<'a, FeatureTable>> {
    let mut table =
        if samples_are_columns(table, metadata)? { Cow::Borrowed(table) } else { Cow::Owned(table.transposed()) };
    let is_keyed_otherwise =
        matches(table.sample_ids(), metadata) == 0 && keyed_by_other_column(table.sample_ids(), metadata).is_some();
    let matching = respelt(table.sample_ids(), metadata);
    if let Some(note) = matching.note("samples", "the metadata").filter(|_| !is_keyed_otherwise) {
        let mut ids = table.sample_ids().to_vec();
        matching.respelt().for_each(|(own, other)| ids[own].clone_from(&metadata.sample_ids()[other]));
        table = Cow::Owned(table.into_owned().with_sample_ids(ids));
        notes.push(note);
    }

    let names: HashSet<&str> = metadata.column_names().into_iter().filter(|name| finite(name).is_none()).collect();
    let ids = table.feature_ids();
    let (variables, features): (Vec<usize>, Vec<usize>) = (0..ids.len()).partition(|&row| names.contains(&*ids[row]));
    // Where most are, it is the metadata that holds the table.
    if !variables.is_empty() && variables.len() < features.len() {
        let named = some_of(variables.iter().map(|&row| &ids[row]), 5);
        notes.push(format!("set aside {named} of the table, which the metadata has too, and which are no taxa"));
        table = Cow::Owned(table.with_rows(&features)?);
    }
    Ok(table)
}

/// Pairs the `ids` with the metadata's: as they are, as R renames them, or as one stands within a file's name.
fn respelt<'a>(ids: &'a [String], metadata: &'a Metadata) -> Matching<'a> {
    let new = || Matching::new(borrowed(ids), borrowed(metadata.sample_ids()));
    let (mut matching, whole) = (new(), |id: &'a str| vec![Cow::from(id)]);
    matching.pair(|id| Vec::from_iter(id.strip_prefix('X').map(Cow::from)), whole);
    if matching.count() > 0 {
        matching.pair(whole, |id| vec![as_r_name(id).into()]);
        return matching;
    }
    let (mut holding, mut held) = (new(), new());
    holding.pair(runs_of_words, whole);
    held.pair(whole, runs_of_words);
    let is_enough = |found: &Matching<'_>| 2 * found.count() > ids.len().min(metadata.sample_ids().len());
    [holding, held].into_iter().find(is_enough).unwrap_or(matching)
}

/// A bare number counts only at the start of a name, since `ASV_12` and `reads_1.fq` are not samples 12 and 1.
fn runs_of_words(id: &str) -> Vec<Cow<'_, str>> {
    let marks: Vec<(usize, &str)> =
        id.match_indices(|letter: char| !letter.is_alphanumeric()).take(MOST_WORDS).collect();
    let mut runs = Vec::new();
    for (start, before) in [(0, "/")].into_iter().chain(marks.iter().map(|&(at, mark)| (at + mark.len(), mark))) {
        let ends = marks.iter().map(|&(at, _)| at).chain([id.len()]).filter(|&end| end > start);
        runs.extend(
            ends.map(|end| &id[start..end]).filter(|run| before == "/" || finite(run).is_none()).map(Cow::from),
        );
    }
    runs
}

fn samples_are_columns(table: &FeatureTable, metadata: &Metadata) -> Result<bool> {
    let (columns, rows) = (table.sample_ids(), table.feature_ids());
    Ok(match (matches(columns, metadata), matches(rows, metadata)) {
        (0, 0) if keyed_by_other_column(columns, metadata).is_some() => true,
        (0, 0) if keyed_by_other_column(rows, metadata).is_some() => false,
        (0, 0) if respelt(columns, metadata).count() > 0 => true,
        (0, 0) if respelt(rows, metadata).count() > 0 => false,
        (0, 0) => return Err(no_match(&[columns, rows], metadata)),
        (_, 0) => true,
        (0, _) => false,
        _ if table.taxonomy().is_some() => true,
        // Numbered samples and numbered features: the axis that is more fully matched, if nothing speaks against it.
        (in_columns, in_rows) => match (in_columns * rows.len()).cmp(&(in_rows * columns.len())) {
            Ordering::Greater if in_columns >= in_rows || in_columns == columns.len() => true,
            Ordering::Less if in_rows >= in_columns || in_rows == rows.len() => false,
            _ => refuse!(
                "{in_columns} of the table's {} columns and {in_rows} of its {} rows have a sample id of the \
                 metadata, so either could be the samples; give features and samples different ids",
                columns.len(),
                rows.len()
            ),
        },
    })
}

/// The metadata, keyed by another of its columns if that is the one with the table's ids.
pub(crate) fn keyed_for<'a>(ids: &[String], metadata: &'a Metadata) -> Result<Cow<'a, Metadata>> {
    if ids.iter().any(|id| metadata.row_of(id).is_some()) {
        return Ok(Cow::Borrowed(metadata));
    }
    keyed_by_other_column(ids, metadata).map(Cow::Owned).ok_or_else(|| no_match(&[ids], metadata))
}

fn matches(ids: &[String], metadata: &Metadata) -> usize {
    ids.iter().filter(|id| metadata.row_of(id).is_some()).count()
}

/// Keys the metadata by its only column of distinct names that are mostly `ids`. Numbers could match by chance.
fn keyed_by_other_column(ids: &[String], metadata: &Metadata) -> Option<Metadata> {
    let named = metadata.columns().filter(|column| finite(&column.text(0)).is_none());
    let keyed = named.filter_map(|column| metadata.keyed_by(column).ok());
    let mut fitting = keyed.filter(|keyed| 2 * matches(ids, keyed) > ids.len().min(keyed.sample_ids().len()));
    fitting.next().filter(|first| fitting.all(|other| other.sample_ids() == first.sample_ids()))
}

/// `axes` are the table's columns and, if they could be samples too, its rows.
fn no_match(axes: &[&[String]], metadata: &Metadata) -> Error {
    let shown = axes.iter().zip(["columns", "rows"]);
    let shown: String = shown.map(|(ids, axis)| format!("\n  the table's {axis}: {}", some_of(*ids, 3))).collect();
    let cause = likely_cause(axes, metadata).unwrap_or_else(|| {
        "Check that the files belong to one study, and that the metadata's first column holds the table's ids".into()
    });
    let theirs = some_of(metadata.sample_ids(), 3);
    invalid!("no sample id in the metadata matches the table{shown}\n  the metadata: {theirs}\n{cause}")
}

/// A way in which programs change ids: a form that undoes it, and what to tell the user.
type Damage = (fn(&str) -> String, &'static str);

const DAMAGES: [Damage; 5] = [
    (str::to_lowercase, "they differ in letter case; spell them alike"),
    (as_number, "a spreadsheet or script has read the ids as numbers; read and save that column as text"),
    (as_r_name, "R has changed the names; read the table in R with check.names = FALSE and save it again"),
    (letters_and_digits, "they differ in punctuation; spell them alike"),
    (first_word, "one file may add a suffix; remove it"),
];

fn likely_cause(axes: &[&[String]], metadata: &Metadata) -> Option<String> {
    DAMAGES.iter().find_map(|(undo, advice)| {
        let known: IdMap<String, &String> = metadata.sample_ids().iter().map(|id| (undo(id), id)).collect();
        let (ours, theirs) = axes.iter().copied().flatten().find_map(|id| Some((id, *known.get(&undo(id))?)))?;
        Some(format!("The table's {} looks like the metadata's {}: {advice}", quoted(ours), quoted(theirs)))
    })
}

fn as_number(id: &str) -> String {
    finite(id).map_or_else(|| id.to_owned(), |number| number.to_string())
}

/// What R's `make.names` makes of an id.
fn as_r_name(id: &str) -> String {
    let prefix = if id.starts_with(|first: char| first.is_alphabetic() || first == '.') { "" } else { "X" };
    prefix.to_owned() + &id.replace(|character: char| !character.is_alphanumeric() && character != '_', ".")
}

fn letters_and_digits(id: &str) -> String {
    id.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}

fn first_word(id: &str) -> String {
    id.split(['_', '.']).next().unwrap_or(id).to_owned()
}
