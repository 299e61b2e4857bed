//! The results as delimited text.

use std::{borrow::Cow, fmt::Write as _, io};

use rayon::prelude::*;

use super::{Cells, OutcomeResults, Results, Row};
use crate::decimal::Significant;

/// Rows that one thread formats at a time, and how many such pieces are held before they are written.
const ROWS_IN_A_PIECE: usize = 1024;
const PIECES_AT_ONCE: usize = 64;

/// How the results are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableFormat {
    /// Commas in place of tabs.
    pub csv: bool,
    /// Adds `log10_p_c0`, `log10_p_c0.01` and so on.
    pub per_c: bool,
}

impl Results {
    /// Writes a header and every row. Where a feature has no p-value, its test's columns hold `NA`.
    pub fn write_table(&self, mut out: impl io::Write, format: TableFormat) -> io::Result<()> {
        let columns = self.columns(format.per_c);
        let writer = || delimited(Vec::new(), format.csv);
        let finish = |writer: csv::Writer<Vec<u8>>| writer.into_inner().map_err(csv::IntoInnerError::into_error);
        let mut header = writer();
        header.write_record(columns.iter().map(|column| &column.name))?;
        out.write_all(&finish(header)?)?;

        let format_piece = |&(outcome, first): &(&OutcomeResults, usize)| {
            let (mut writer, mut text) = (writer(), String::new());
            for row in (first..outcome.order.len()).take(ROWS_IN_A_PIECE).map(|rank| outcome.row_at(rank)) {
                for column in &columns {
                    text.clear();
                    write_cell(&column.cells, &row, &mut text).map_err(io::Error::other)?;
                    writer.write_field(&text)?;
                }
                writer.write_record(None::<&[u8]>)?;
            }
            finish(writer)
        };
        let pieces = self
            .outcomes
            .iter()
            .flat_map(|outcome| (0..outcome.order.len()).step_by(ROWS_IN_A_PIECE).map(move |first| (outcome, first)));
        for pieces in pieces.collect::<Vec<_>>().chunks(PIECES_AT_ONCE) {
            let texts: Vec<Vec<u8>> = pieces.par_iter().map(format_piece).collect::<io::Result<_>>()?;
            texts.iter().try_for_each(|text| out.write_all(text))?;
        }
        out.flush()
    }
}

/// A writer with commas or tabs.
pub(crate) fn delimited<W: io::Write>(out: W, csv: bool) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(if csv { b',' } else { b'\t' }).from_writer(out)
}

fn write_cell(cells: &Cells, row: &Row<'_>, out: &mut String) -> std::fmt::Result {
    let written = match cells {
        Cells::Text(get) => get(row).map(|text| out.write_str(&as_text(&text))),
        Cells::Probability(get) => row.test.as_ref().and_then(get).map(|p_value| write!(out, "{p_value:.7}")),
        Cells::Number(digits, get) => get(row).map(|number| write!(out, "{:.digits$}", Significant(number))),
        Cells::Whole(get) => row.test.as_ref().and_then(get).map(|number| write!(out, "{number}")),
        Cells::Flag(get) => row.test.as_ref().and_then(get).map(|flag| write!(out, "{flag}")),
    };
    written.unwrap_or_else(|| out.write_str("NA"))
}

/// A user's text as a cell that no spreadsheet runs as a formula: where one would, it gets a leading apostrophe.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}
