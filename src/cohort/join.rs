//! Finding the metadata's samples in the table.

use std::borrow::Cow;
use std::cmp::Ordering;

use crate::{
    data::{FeatureTable, Metadata, ids::IdMap, numbers::finite},
    error::{Error, Result, invalid, quoted, refuse, some_of},
};

/// The table with the metadata's samples as its columns, transposed if they are its rows.
pub(crate) fn oriented<'a>(table: &'a FeatureTable, metadata: &Metadata) -> Result<Cow<'a, FeatureTable>> {
    let (columns, rows) = (table.sample_ids(), table.feature_ids());
    let samples_are_columns = match (matches(columns, metadata), matches(rows, metadata)) {
        (0, 0) if keyed_by_other_column(columns, metadata).is_some() => true,
        (0, 0) if keyed_by_other_column(rows, metadata).is_some() => false,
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
    };
    Ok(if samples_are_columns { Cow::Borrowed(table) } else { Cow::Owned(table.transposed()) })
}

/// The metadata, keyed by another of its columns if that is the one with the table's ids.
pub(super) fn keyed_for<'a>(ids: &[String], metadata: &'a Metadata) -> Result<Cow<'a, Metadata>> {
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
