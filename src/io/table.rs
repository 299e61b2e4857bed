//! Feature tables: the choice of reader, and the plain grid of counts that most programs write.

use std::ops::Range;

use super::{
    biom_hdf5, biom_json,
    counts::CountReader,
    headings::{Heading, extend_lineage},
    lines::Line,
    metaphlan, mothur,
    noted::ReadTable,
    sheet::{RowIds, Sheet},
    source::Content,
    stream::hold,
};
use crate::{
    data::{
        FeatureTable,
        ids::{borrowed, first_duplicate},
        numbers::finite,
    },
    error::{Result, quoted, refuse},
};

/// Which part to read of a file that holds several tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// The rank of a MetaPhlAn table, such as genus (default: the deepest)
    pub rank: Option<String>,
    /// The label of a mothur .shared table, such as 0.03 (default: the first)
    pub label: Option<String>,
}

pub(super) fn read(content: Content<'_>, options: &TableOptions) -> Result<ReadTable> {
    let table = match content {
        Content::Hdf5(bytes) => biom_hdf5::parse(hold(bytes)?)?,
        Content::Json(text) => biom_json::parse(&hold(text)?)?,
        other => return read_sheet(other.into_sheet("a feature table")?, options),
    };
    vetted(table, options)
}

/// Gives a table that came as a matrix the treatment of one read from text.
pub(super) fn vetted(table: FeatureTable, options: &TableOptions) -> Result<ReadTable> {
    refuse_label(options)?;
    refuse_totals(&table)?;
    let table = if metaphlan::lists_clades_within_clades(table.sample_ids()) { table.transposed() } else { table };
    metaphlan::one_rank(ReadTable { table, notes: Vec::new() }, options.rank.as_deref())
}

pub(super) fn read_sheet(sheet: Sheet<'_>, options: &TableOptions) -> Result<ReadTable> {
    let read = if mothur::is_shared(&sheet) {
        mothur::read(sheet, options.label.as_deref())?
    } else {
        refuse_label(options)?;
        let corner = Heading::of(&sheet.header[0]);
        let table = read_grid(sheet)?;
        refuse_totals(&table)?;
        let table = if rows_are_samples(&table, corner) { table.transposed() } else { table };
        ReadTable { table, notes: Vec::new() }
    };
    metaphlan::one_rank(read, options.rank.as_deref())
}

fn refuse_label(options: &TableOptions) -> Result<()> {
    match &options.label {
        Some(label) => refuse!("the label {} was asked for, but this is not a mothur .shared file", quoted(label)),
        None => Ok(()),
    }
}

/// The column of ids, and the run of columns that hold counts. Those around it describe the rows.
pub(super) fn columns(headings: &[Heading]) -> (usize, Range<usize>) {
    // R's row numbers, or a lineage, may stand before the ids.
    let id = headings.iter().position(|&heading| heading != Heading::Blank && !heading.describes_feature());
    let id = id.filter(|&id| headings[id].is_id()).unwrap_or(0);
    let start = id + 1 + headings[id + 1..].iter().take_while(|heading| heading.describes_feature()).count();
    let after = headings[start..].iter().rev().take_while(|heading| heading.describes_feature()).count();
    (id, start..headings.len() - after)
}

/// The sheet's rows as features and its columns as samples.
pub(super) fn read_grid(mut sheet: Sheet<'_>) -> Result<FeatureTable> {
    let headings = sheet.headings();
    let (id_column, counted) = columns(&headings);
    let column_ids = sheet.header[counted.clone()].to_vec();
    check_column_ids(&column_ids, counted.start)
        .map_err(|error| error.at(format_args!("line {}", sheet.header_line)))?;
    let has_lineages = headings
        .iter()
        .enumerate()
        .any(|(at, heading)| heading.is_taxonomy() && at != id_column && !counted.contains(&at));

    let (mut row_ids, mut lineages) = (RowIds::default(), Vec::new());
    let (mut counts, mut line) = (CountReader::new(sheet.delimiter), Line::default());
    while sheet.read_row(&mut line)? {
        let mut cells = sheet.cells(&line);
        if line.is_comment() && !is_row_of_counts(&sheet, &line, &counted) {
            continue;
        }
        let mut described: Vec<_> = cells.by_ref().take(counted.start).collect();
        let id = described.get(id_column).cloned().unwrap_or_default();
        match counts.read_row(&mut cells, &column_ids, line.number, &id) {
            Ok(true) => {}
            // In a line that is cut short, a bad cell is only the symptom.
            Err(error) if sheet.is_workbook || sheet.cells(&line).count() >= counted.end => return Err(error),
            _ => return Err(sheet.wrong_width(&line)),
        }
        row_ids.push(&id, line.number)?;
        described.extend(cells.by_ref().take(headings.len() - counted.end));
        if cells.any(|cell| !cell.is_empty()) {
            return Err(sheet.wrong_width(&line));
        }
        if has_lineages {
            let roles = headings[..counted.start].iter().chain(&headings[counted.end..]);
            let mut lineage = String::new();
            let parts = described.iter().zip(roles).filter(|(_, role)| role.is_taxonomy());
            parts.for_each(|(cell, _)| extend_lineage(&mut lineage, cell));
            lineages.push(lineage);
        }
    }
    FeatureTable::from_rows(row_ids.finish()?, column_ids, counts.finish()?)?.with_lineages(lineages)
}

/// Whether a line that starts with `#` is a row whose id does.
fn is_row_of_counts(sheet: &Sheet<'_>, line: &Line, counted: &Range<usize>) -> bool {
    let cells = sheet.cells(line).skip(counted.start).take(counted.len());
    cells.take_while(|cell| finite(&cell.replace(',', ".")).is_some()).count() == counted.len()
}

/// `first` is the position of the first of `ids` in the header.
fn check_column_ids(ids: &[String], first: usize) -> Result<()> {
    if ids.is_empty() {
        refuse!("the header names no columns of counts");
    }
    if let Some(at) = ids.iter().position(String::is_empty) {
        refuse!("column {} has no heading; the header must be one row with an id above each column", first + at + 1);
    }
    if let Some((a, b)) = first_duplicate(borrowed(ids)) {
        refuse!(
            "duplicate id {} in columns {} and {}; rename or remove one",
            quoted(&ids[a]),
            first + a + 1,
            first + b + 1
        );
    }
    Ok(())
}

/// A spreadsheet's totals would pass for a feature, and double every sample's depth.
fn refuse_totals(table: &FeatureTable) -> Result<()> {
    const WORDS: [&str; 6] = ["total", "totals", "sum", "grand total", "total reads", "row total"];
    for (axis, ids) in [("row", table.feature_ids()), ("column", table.sample_ids())] {
        if let Some(id) =
            ids.iter().find(|id| WORDS.iter().any(|word| word.eq_ignore_ascii_case(id.trim_end_matches(':'))))
        {
            refuse!("the {axis} {} looks like totals, not a feature or a sample; remove or rename it", quoted(id));
        }
    }
    Ok(())
}

/// A guess from the ids alone. Where there is metadata, its sample ids have the last word.
fn rows_are_samples(table: &FeatureTable, corner: Heading) -> bool {
    let (rows, columns) = (table.feature_ids(), table.sample_ids());
    let mostly = |ids: &[String], test: fn(&str) -> bool| {
        let first = &ids[..ids.len().min(100)];
        2 * first.iter().filter(|id| test(id)).count() > first.len()
    };
    if table.taxonomy().is_some() || mostly(rows, is_feature_like) {
        return false;
    }
    let is_numbered = |id: &str| id.bytes().all(|byte| byte.is_ascii_digit());
    let has_numbered_otus = columns.len() > rows.len() && mostly(columns, is_numbered) && !mostly(rows, is_numbered);
    mostly(columns, is_feature_like) || corner == Heading::SampleId || corner == Heading::Blank && has_numbered_otus
}

/// A sequence, its MD5 hash, a lineage, or a name such as `ASV_12`.
fn is_feature_like(id: &str) -> bool {
    let prefix = id.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches(['_', '-', '.', ' ']);
    ["asv", "otu", "zotu", "sv"].iter().any(|word| word.eq_ignore_ascii_case(prefix))
        || id.len() >= 30 && id.bytes().all(|base| b"ACGTN".contains(&base))
        || id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        || id.starts_with("k__")
        || id.starts_with("d__")
}
