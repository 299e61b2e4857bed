//! The plain grid of counts that most programs write.

use std::borrow::Cow;

use super::{
    cells::Cells,
    columns::Columns,
    counts::CountReader,
    lines::Line,
    noted::ReadTable,
    sheet::{RowIds, Sheet},
};
use crate::{
    data::{
        FeatureTable,
        ids::{borrowed, first_duplicate},
        numbers::is_plain_number,
    },
    error::{Result, quoted, refuse, some_of},
};

/// The sheet's rows as features and its columns as samples.
pub(super) fn read(mut sheet: Sheet<'_>) -> Result<ReadTable> {
    let columns = sheet.peek(Columns::new)?;
    check_names(&columns).map_err(|error| error.at(format_args!("line {}", sheet.header_line)))?;
    let (mut row_ids, mut lineages) = (RowIds::default(), Vec::new());
    let (mut counts, mut line) = (CountReader::new(sheet.delimiter), Line::default());
    while sheet.read_row(&mut line)? {
        if line.is_comment() && !is_row_of_counts(&sheet, &line, &columns) {
            continue;
        }
        let cells = read_row(&sheet, &line, &columns, &mut counts)?;
        row_ids.push(&cells[columns.id], line.number)?;
        if !columns.lineage.columns.is_empty() {
            lineages.push(columns.lineage.lineage_in(&cells));
        }
    }
    let set_aside = some_of(columns.set_aside.iter().map(|&column| &sheet.header[column]), 6);
    let note = (!set_aside.is_empty())
        .then(|| format!("Set aside the table's columns {set_aside}, which are not its counts."));
    let table = FeatureTable::from_rows(row_ids.finish()?, columns.names, counts.finish()?)?.with_lineages(lineages)?;
    Ok(ReadTable { table, notes: Vec::from_iter(note) })
}

/// Adds a line's counts, and returns its cells, among which those of the counts may be blank.
fn read_row<'l>(
    sheet: &Sheet<'_>,
    line: &'l Line,
    columns: &Columns,
    counts: &mut CountReader,
) -> Result<Vec<Cow<'l, str>>> {
    let (start, end) = (columns.counted[0], columns.counted[columns.counted.len() - 1] + 1);
    let mut cells = sheet.cells(line);
    let mut others: Vec<_> = cells.by_ref().take(start).collect();
    let id = others.get(columns.id).cloned().unwrap_or_default();
    let was_whole = if end - start == columns.counted.len() {
        counts.read_row(&mut cells, &columns.names, line.number, &id)
    } else {
        // The quick reader needs the counts side by side.
        others.extend(cells.by_ref().take(end - start));
        let picked = columns.counted.iter().filter_map(|&column| others.get(column)).map(|cell| format!("\"{cell}\""));
        let picked = picked.collect::<Vec<_>>().join(&char::from(sheet.delimiter).to_string());
        counts.read_row(&mut Cells::new(picked.as_bytes(), sheet.delimiter), &columns.names, line.number, &id)
    };
    match was_whole {
        Ok(true) => {}
        // In a line that is cut short, a bad cell is only the symptom.
        Err(error) if sheet.is_workbook || sheet.cells(line).count() >= end => return Err(error),
        _ => return Err(sheet.wrong_width(line)),
    }
    if columns.lineage.columns.iter().any(|&column| column >= end) {
        others.resize(end, Cow::default());
    }
    others.extend(cells.by_ref().take(sheet.header.len() - end));
    if cells.any(|cell| !cell.is_empty()) { Err(sheet.wrong_width(line)) } else { Ok(others) }
}

/// Whether a line that starts with `#` is a row whose id does.
fn is_row_of_counts(sheet: &Sheet<'_>, line: &Line, columns: &Columns) -> bool {
    let cells: Vec<_> = sheet.cells(line).take(sheet.header.len()).collect();
    columns.counted.iter().all(|&column| cells.get(column).is_some_and(|cell| is_plain_number(cell)))
}

fn check_names(Columns { names, counted, .. }: &Columns) -> Result<()> {
    if names.is_empty() {
        refuse!("the header names no columns of counts");
    }
    if let Some(at) = names.iter().position(String::is_empty) {
        refuse!("column {} has no heading; the header must be one row with an id above each column", counted[at] + 1);
    }
    if let Some((a, b)) = first_duplicate(borrowed(names)) {
        refuse!(
            "duplicate id {} in columns {} and {}; rename or remove one",
            quoted(&names[a]),
            counted[a] + 1,
            counted[b] + 1
        );
    }
    Ok(())
}
