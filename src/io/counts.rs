//! The numbers in a table's rows. This loop sets the speed of reading.

use super::cells::Cells;
use crate::{
    data::{
        check_count, is_missing, limits,
        numbers::{Notation, not_a_number},
    },
    error::{Result, invalid, quoted, refuse},
    numeric::SparseRows,
};

/// Reads rows of counts into sparse storage.
pub(super) struct CountReader {
    rows: SparseRows<f64>,
    row: Vec<(usize, f64)>,
    notation: Notation,
    zeros: Zeros,
}

impl CountReader {
    pub fn new(delimiter: u8) -> Self {
        let zeros = Zeros::new(b"0", delimiter);
        Self { rows: SparseRows::default(), row: Vec::new(), notation: Notation::default(), zeros }
    }

    /// Reads one cell for each of `columns` as the next row, and says whether the line had exactly those to give.
    /// `line` and `id` are for messages.
    pub fn read_row(&mut self, cells: &mut Cells<'_>, columns: &[String], line: u64, id: &str) -> Result<bool> {
        let mut column = 0;
        while column < columns.len() {
            let Some(mut rest) = cells.rest else { return Ok(false) };
            column += self.zeros.skip(&mut rest, columns.len() - column);
            cells.rest = Some(rest);
            if column == columns.len() {
                break;
            }
            let value = if let Some((value, after)) = whole_number(rest, cells.delimiter) {
                cells.rest = Some(after);
                self.notation.note_whole(value);
                value
            } else {
                let place = || format!("line {line}, row {}, column {}", quoted(id), quoted(&columns[column]));
                self.any_number(cells, place)?
            };
            if value != 0.0 {
                self.row.push((column, value));
            }
            column += 1;
        }
        limits::ENTRIES.check(self.rows.entry_count() + self.row.len())?;
        if self.rows.try_reserve(self.row.len()).is_err() {
            let (read, most) = (self.rows.entry_count(), limits::ENTRIES.most);
            refuse!(
                "line {line}: out of memory after {read} non-zero values; each takes 12 bytes, and the limit is {most} non-zero values"
            );
        }
        self.rows.push_row(self.row.drain(..));
        Ok(true)
    }

    fn any_number(&mut self, cells: &mut Cells<'_>, place: impl Fn() -> String) -> Result<f64> {
        let (before, cell) = (cells.rest.unwrap_or_default(), cells.next().unwrap_or_default());
        let value = match self.notation.parse(&cell, &place) {
            Some(value) => value,
            None if is_missing(&cell) => f64::NAN,
            None => {
                return Err(invalid!("{}: {}; correct it, or remove the row or column", place(), not_a_number(&cell)));
            }
        };
        check_count(value).map_err(|error| error.at(place()))?;
        if let Some(after) = cells.rest.filter(|_| value == 0.0) {
            let spelling = &before[..before.len() - after.len() - 1];
            if spelling.len() < Zeros::WINDOW {
                self.zeros = Zeros::new(spelling, cells.delimiter);
            }
        }
        Ok(value)
    }

    pub fn finish(self) -> Result<SparseRows<f64>> {
        self.notation.check().map(|()| self.rows)
    }
}

/// A cell of plain digits with its delimiter: its value, and what follows.
#[inline]
fn whole_number(bytes: &[u8], delimiter: u8) -> Option<(f64, &[u8])> {
    let mut value = 0_i64;
    // Fifteen digits are exact in a float.
    for (index, &byte) in bytes.iter().enumerate().take(16) {
        if !byte.is_ascii_digit() {
            return (byte == delimiter && index > 0).then(|| (value as f64, &bytes[index + 1..]));
        }
        value = 10 * value + i64::from(byte - b'0');
    }
    None
}

/// Zero cells as this file spells them (`0`, `0.0`, `0,000`), repeated to be compared sixteen bytes at a time.
struct Zeros {
    pattern: u128,
    cell_bytes: usize,
    /// How many whole cells the pattern holds.
    cells: usize,
}

impl Zeros {
    const WINDOW: usize = 16;

    fn new(spelling: &[u8], delimiter: u8) -> Self {
        let cell_bytes = spelling.len() + 1;
        let bytes = std::array::from_fn(|index| spelling.get(index % cell_bytes).copied().unwrap_or(delimiter));
        Self { pattern: u128::from_le_bytes(bytes), cell_bytes, cells: Self::WINDOW / cell_bytes }
    }

    /// Steps over up to `most` zero cells, and returns how many.
    #[inline]
    fn skip(&self, bytes: &mut &[u8], most: usize) -> usize {
        let mut skipped = 0;
        while let Some(&window) = bytes.first_chunk() {
            let difference = u128::from_le_bytes(window) ^ self.pattern;
            if difference == 0 && skipped + self.cells <= most {
                skipped += self.cells;
                *bytes = &bytes[self.cells * self.cell_bytes..];
                continue;
            }
            let matching = (difference.trailing_zeros() / 8 / self.cell_bytes as u32) as usize;
            let last = matching.min(most - skipped);
            *bytes = &bytes[last * self.cell_bytes..];
            return skipped + last;
        }
        skipped
    }
}
