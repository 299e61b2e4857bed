//! The results as delimited text.

use std::io;

use rayon::prelude::*;

use super::{OutcomeResults, cells::Column};
use crate::{data::Feature, io::delimited};

/// Rows that one thread formats at a time, and how many such pieces are held before they are written.
const ROWS_IN_A_PIECE: usize = 128;
const PIECES_AT_ONCE: usize = 512;

/// How the results are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableFormat {
    /// Commas in place of tabs.
    pub csv: bool,
    /// Adds `log10_p_c0`, `log10_p_c0.01` and so on.
    pub per_c: bool,
}

/// Writes outcomes as one table. Where a feature has no p-value, its test's columns hold `NA`.
#[derive(Debug)]
pub struct TableWriter<W> {
    out: W,
    format: TableFormat,
    max_q: Option<f64>,
    has_header: bool,
}

impl<W: io::Write> TableWriter<W> {
    /// Nothing is written before the first outcome.
    pub fn new(out: W, format: TableFormat) -> Self {
        Self { out, format, max_q: None, has_header: false }
    }

    /// Writes only the features that [`OutcomeResults::rows_below`] gives.
    #[must_use]
    pub fn max_q(self, max_q: impl Into<Option<f64>>) -> Self {
        Self { max_q: max_q.into(), ..self }
    }

    /// Writes an outcome's rows, after the header if it is the first, and flushes them.
    pub fn write(&mut self, outcome: &OutcomeResults) -> io::Result<()> {
        let (columns, csv) = (outcome.shared.layout.columns(self.format.per_c), self.format.csv);
        if !std::mem::replace(&mut self.has_header, true) {
            write_header(&mut self.out, &columns, csv)?;
        }
        for features in outcome.features_below(self.max_q).chunks(PIECES_AT_ONCE * ROWS_IN_A_PIECE) {
            let piece =
                |features: &[Feature]| lines(&columns, features.iter().map(|&feature| outcome.row_of(feature)), csv);
            let texts: Vec<Vec<u8>> = features.par_chunks(ROWS_IN_A_PIECE).map(piece).collect::<io::Result<_>>()?;
            texts.iter().try_for_each(|text| self.out.write_all(text))?;
        }
        self.out.flush()
    }

    /// Writes an outcome's clades in place of its features. One writer serves only one of the two tables.
    pub fn write_clades(&mut self, outcome: &OutcomeResults) -> io::Result<()> {
        let (columns, csv) = (outcome.shared.layout.clade_columns(), self.format.csv);
        if !std::mem::replace(&mut self.has_header, true) {
            write_header(&mut self.out, &columns, csv)?;
        }
        self.out.write_all(&lines(
            &columns,
            outcome.answers.clades.iter().map(|clade| (outcome.name(), clade)),
            csv,
        )?)?;
        self.out.flush()
    }

    /// What was written to.
    pub fn into_inner(self) -> W {
        self.out
    }
}

fn write_header<R>(out: impl io::Write, columns: &[Column<R>], csv: bool) -> io::Result<()> {
    let mut writer = delimited(out, csv);
    writer.write_record(columns.iter().map(|column| &column.name))?;
    writer.flush()
}

fn lines<R>(columns: &[Column<R>], rows: impl Iterator<Item = R>, csv: bool) -> io::Result<Vec<u8>> {
    let (mut writer, mut text) = (delimited(Vec::new(), csv), String::new());
    for row in rows {
        for column in columns {
            text.clear();
            column.cells.write(&row, &mut text).map_err(io::Error::other)?;
            writer.write_field(&text)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
