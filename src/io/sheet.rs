//! Delimited text as a header and a stream of rows.

use std::borrow::Cow;

use super::{
    cells::Cells,
    headings::Heading,
    layout,
    lines::{Line, Lines},
    stream::Stream,
};
use crate::{
    data::{
        ids::{borrowed, first_duplicate},
        limits,
    },
    error::{Error, Result, invalid, quoted, refuse},
};

/// The layout is told from this many rows, or from fewer long ones.
const PREVIEW_ROWS: usize = 60;
const LONG_PREVIEW_ROWS: usize = 8;
const LONG_ROW_BYTES: usize = 2048;
const MOST_PREVIEW_LINES: usize = 10_000;
/// A quoted cell that runs on for more lines than this has lost its closing quote.
const MOST_LINES_IN_A_CELL: usize = 100;

pub(super) struct Sheet<'a> {
    /// A heading for each column, blank where the file has none, and without blanks at the end.
    pub header: Vec<String>,
    pub header_line: u64,
    pub delimiter: u8,
    /// Whether the header had no cell above the ids.
    pub was_one_short: bool,
    /// Whether this came from a workbook, whose rows leave out empty cells at their end.
    pub is_workbook: bool,
    /// Whether any row may leave those out, unless the file ends in it.
    pub pads_rows: bool,
    /// Blank headings at the end of the header.
    unnamed_columns: usize,
    lines: Lines<'a>,
}

impl<'a> Sheet<'a> {
    pub fn open(text: Stream<'a>) -> Result<Self> {
        let mut lines = Lines::new(text);
        let preview = read_preview(|line| lines.read(line))?;
        let Some(delimiter) = layout::delimiter(&preview) else {
            refuse!("found no columns; separate them with tabs, commas or semicolons");
        };
        let margin = layout::margin(&preview, delimiter);
        lines.put_back(preview.into_iter());
        lines.set_margin(vec![delimiter; margin]);
        let mut sheet = Self {
            header: Vec::new(),
            header_line: 0,
            delimiter,
            was_one_short: false,
            is_workbook: false,
            pads_rows: false,
            unnamed_columns: 0,
            lines,
        };

        let mut preview = read_preview(|line| sheet.read_row(line))?;
        let Some(header) = layout::header(&preview, delimiter) else { refuse!("found no header row") };
        sheet.lines.put_back(preview.drain(header.index + 1..));
        let line = &preview[header.index];
        limits::IDS.check(sheet.cells(line).count() - 1)?;
        sheet.header =
            header.is_one_short.then(String::new).into_iter().chain(sheet.cells(line).map(String::from)).collect();
        let named = sheet.header.iter().rposition(|heading| !heading.is_empty()).map_or(1, |last| last + 1);
        sheet.unnamed_columns = sheet.header.drain(named..).len();
        sheet.was_one_short = header.is_one_short;
        sheet.header_line = line.number;
        Ok(sheet)
    }

    pub fn headings(&self) -> Vec<Heading> {
        self.header.iter().map(|heading| Heading::of(heading)).collect()
    }

    /// Fills `line` with the next row that is not blank, and says whether there was one. Comments are rows.
    pub fn read_row(&mut self, line: &mut Line) -> Result<bool> {
        while self.lines.read(line)? {
            if !line.is_blank() {
                self.complete_quoted_cell(line)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As [`Self::read_row`], for the formats that are held in memory whole.
    pub fn read_held_row(&mut self, line: &mut Line) -> Result<bool> {
        limits::HELD_BYTES.check(self.lines.bytes_read())?;
        self.read_row(line)
    }

    fn complete_quoted_cell(&mut self, line: &mut Line) -> Result<()> {
        let (mut next, mut joined) = (Line::default(), 0);
        while !line.is_comment() && self.cells(line).ends_inside_quotes() {
            joined += 1;
            if joined > MOST_LINES_IN_A_CELL || !self.lines.read(&mut next)? {
                refuse!("line {}: a quote (\") opens a cell and is never closed; close or remove it", line.number);
            }
            limits::LINE_BYTES.check(line.bytes.len() + next.bytes.len())?;
            line.bytes.push(b'\n');
            line.bytes.append(&mut next.bytes);
        }
        Ok(())
    }

    /// Shows `look` the first rows without using them up.
    pub fn peek<T>(&mut self, look: impl FnOnce(&Self, &[Line]) -> T) -> Result<T> {
        let preview = read_preview(|line| self.read_row(line))?;
        let seen = look(self, &preview);
        self.lines.put_back(preview.into_iter());
        Ok(seen)
    }

    pub fn cells<'l>(&self, line: &'l Line) -> Cells<'l> {
        Cells::new(&line.bytes, self.delimiter)
    }

    /// A row's cells, exactly one for each heading.
    pub fn full_row<'l>(&self, line: &'l Line) -> Result<Vec<Cow<'l, str>>> {
        let mut cells = self.cells(line);
        let mut row: Vec<_> = cells.by_ref().take(self.header.len()).collect();
        let may_be_short = self.is_workbook || self.pads_rows && !line.lacks_ending;
        if row.len() < self.header.len() && !may_be_short
            || cells.skip(self.unnamed_columns).any(|cell| !cell.is_empty())
        {
            return Err(self.wrong_width(line));
        }
        row.resize(self.header.len(), Cow::default());
        Ok(row)
    }

    pub fn wrong_width(&self, line: &Line) -> Error {
        let (id, cells) = (quoted(&self.cells(line).next().unwrap_or_default()), self.cells(line).count());
        let cause = match (cells < self.header.len(), self.delimiter) {
            (true, _) => "the file may be truncated, or the line may be a note or have lost a cell",
            (false, b',') => "a heading may be missing, or a decimal comma or another comma may need quotes",
            (false, _) => "a heading may be missing, or a cell may hold the separator",
        };
        let (number, headings, header_line) = (line.number, self.header.len(), self.header_line);
        invalid!("line {number} ({id}) has {cells} cells, but the header on line {header_line} has {headings}; {cause}")
    }
}

fn read_preview(mut read: impl FnMut(&mut Line) -> Result<bool>) -> Result<Vec<Line>> {
    let (mut preview, mut line) = (Vec::new(), Line::default());
    let (mut rows, mut long_rows, mut bytes) = (0, 0, 0);
    while rows < PREVIEW_ROWS
        // A few long rows will do, if they outnumber the titles above them.
        && 2 * long_rows < rows + LONG_PREVIEW_ROWS
        && bytes < limits::LINE_BYTES.most as usize
        && preview.len() < MOST_PREVIEW_LINES
        && read(&mut line)?
    {
        rows += usize::from(!line.is_comment() && !line.is_blank());
        long_rows += usize::from(line.bytes.len() > LONG_ROW_BYTES);
        bytes += line.bytes.len();
        preview.push(std::mem::take(&mut line));
    }
    Ok(preview)
}

/// The ids of a sheet's rows, with the line of each.
#[derive(Default)]
pub(super) struct RowIds {
    ids: Vec<String>,
    lines: Vec<u64>,
}

impl RowIds {
    pub fn push(&mut self, id: &str, line: u64) -> Result<()> {
        if id.is_empty() {
            refuse!("line {line}: the row has no id; give it one, or remove it if it holds units or notes");
        }
        self.ids.push(id.to_owned());
        self.lines.push(line);
        limits::IDS.check(self.ids.len())
    }

    /// The ids, if there are any and none comes twice.
    pub fn finish(self) -> Result<Vec<String>> {
        if self.ids.is_empty() {
            refuse!("there are no rows below the header");
        }
        if let Some((first, second)) = first_duplicate(borrowed(&self.ids)) {
            let (id, first, second) = (quoted(&self.ids[first]), self.lines[first], self.lines[second]);
            refuse!("line {second}: duplicate id {id}, first seen on line {first}; rename or remove one");
        }
        Ok(self.ids)
    }
}
