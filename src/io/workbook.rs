//! xlsx workbooks, turned into tab-separated text so that one set of rules reads both.

use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{
    sheet::Sheet,
    stream::{damaged, out_of_memory},
};
use crate::{
    data::limits,
    error::{Result, refuse},
};

/// The first visible worksheet that holds a table. Its line numbers are the worksheet's row numbers.
pub(super) fn first_sheet(bytes: &[u8]) -> Result<Sheet<'static>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().to_vec();
    for sheet in
        sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
    {
        let text = as_text(&mut workbook, &sheet.name)?;
        if text.lines().filter(|row| row.trim_start().contains('\t')).nth(1).is_some() {
            let mut sheet = Sheet::open(Box::new(Cursor::new(text)))?;
            sheet.is_workbook = true;
            return Ok(sheet);
        }
    }
    refuse!("no visible sheet of the workbook has a header and a row of two or more cells")
}

/// Goes cell by cell, since a stray cell in a far corner would make the whole range enormous.
fn as_text(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<String> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    let (mut text, mut spelt) = (String::new(), String::new());
    let mut last: Option<(u32, u32)> = None;
    while let Some(cell) = cells.next_cell().map_err(damaged)? {
        spelt.clear();
        spell(cell.get_value(), &mut spelt).map_err(damaged)?;
        if spelt.is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        if last.is_some_and(|last| last >= (row, column)) {
            return Err(damaged("its cells are out of order"));
        }
        let (last_row, last_column) = last.replace((row, column)).unwrap_or_default();
        let (newlines, tabs) = (row - last_row, column - if row == last_row { last_column } else { 0 });
        let added = newlines as usize + tabs as usize + spelt.len();
        limits::HELD_BYTES.check(text.len() + added)?;
        text.try_reserve(added).map_err(out_of_memory)?;
        text.extend(std::iter::repeat_n('\n', newlines as usize).chain(std::iter::repeat_n('\t', tabs as usize)));
        text.push_str(&spelt);
    }
    Ok(text)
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
