//! xlsx workbooks, turned into tab-separated text so that one set of rules reads both.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{
    sheet::Sheet,
    stream::{damaged, out_of_memory},
};
use crate::{
    data::limits,
    error::{Result, quoted, refuse, some_of},
};

/// A row and a column.
type Position = (u32, u32);

/// The worksheet that is `wanted`, or the first visible one that holds a table. Its line numbers are the worksheet's row
/// numbers.
pub(super) fn sheet(bytes: &[u8], wanted: Option<&str>) -> Result<Sheet<'static>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    for sheet in &sheets {
        if !wanted
            .map_or(sheet.visible == SheetVisible::Visible, |name| name.to_lowercase() == sheet.name.to_lowercase())
        {
            continue;
        }
        let text = as_text(&mut workbook, &sheet.name)?;
        if wanted.is_some() || text.lines().filter(|row| row.trim_start().contains('\t')).nth(1).is_some() {
            let mut sheet = Sheet::open(Box::new(Cursor::new(text)))?;
            sheet.is_workbook = true;
            return Ok(sheet);
        }
    }
    let names = some_of(sheets.iter().map(|sheet| &sheet.name), 10);
    match wanted {
        Some(name) => refuse!("there is no sheet {}; the workbook has {names}", quoted(name)),
        None => refuse!("no visible sheet of the workbook has a header and a row of two or more cells"),
    }
}

/// Goes cell by cell, since a stray cell in a far corner would make the whole range enormous. A cell that is merged with
/// those below it stands for each of them.
fn as_text(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<String> {
    let merged = workbook.merge_cells_by_sheet_name(name).map_err(damaged)?;
    let last_rows: HashMap<Position, u32> = merged.into_iter().map(|range| (range.start, range.end.0)).collect();
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let (mut text, mut spelt) = (Text::default(), String::new());
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        spelt.clear();
        spell(cell.get_value(), &mut spelt).map_err(damaged)?;
        if !spelt.is_empty() {
            let position = cell.get_position();
            text.add_repeats_before(position)?;
            text.add(position, &spelt, last_rows.get(&position).copied().unwrap_or(0))?;
        }
    }
    text.add_repeats_before((text.last.unwrap_or_default().0.saturating_add(1), 0))?;
    Ok(text.text)
}

#[derive(Default)]
struct Text {
    text: String,
    last: Option<Position>,
    /// Where merged cells come again, each with its last row.
    repeats: BTreeMap<Position, (String, u32)>,
}

impl Text {
    fn add(&mut self, (row, column): Position, cell: &str, last_row: u32) -> Result<()> {
        if self.last.is_some_and(|last| last >= (row, column)) {
            return Err(damaged("its cells are out of order"));
        }
        let before = self.last.replace((row, column)).unwrap_or_default();
        let (newlines, tabs) = (row - before.0, column - if row == before.0 { before.1 } else { 0 });
        let added = newlines as usize + tabs as usize + cell.len();
        limits::HELD_BYTES.check(self.text.len() + added)?;
        self.text.try_reserve(added).map_err(out_of_memory)?;
        self.text.extend(std::iter::repeat_n('\n', newlines as usize).chain(std::iter::repeat_n('\t', tabs as usize)));
        self.text.push_str(cell);
        if row < last_row {
            self.repeats.insert((row + 1, column), (cell.to_owned(), last_row));
        }
        Ok(())
    }

    /// A cell that the file holds `next` takes the place of any repeat there.
    fn add_repeats_before(&mut self, next: Position) -> Result<()> {
        while let Some(entry) = self.repeats.first_entry().filter(|entry| *entry.key() <= next) {
            let (position, (cell, last_row)) = entry.remove_entry();
            if position < next {
                self.add(position, &cell, last_row)?;
            }
        }
        Ok(())
    }
}

fn spell(value: &DataRef<'_>, text: &mut String) -> std::fmt::Result {
    let mut quote = |cell: &str| write!(text, "\"{}\"", cell.replace('"', "\"\"").replace(['\r', '\n'], " "));
    match value {
        DataRef::Empty => Ok(()),
        DataRef::SharedString(cell) => quote(cell),
        DataRef::String(cell) | DataRef::DateTimeIso(cell) | DataRef::DurationIso(cell) => quote(cell),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(truth) => text.write_str(if *truth { "TRUE" } else { "FALSE" }),
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::DateTime(time) if time.is_duration() || !(1.0..3e6).contains(&time.as_f64()) => {
            write!(text, "{}", time.as_f64())
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => write!(text, "{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                write!(text, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
    }
}
