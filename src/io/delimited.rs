//! Writing delimited text.

use std::{borrow::Cow, io};

/// A writer with commas or tabs.
pub(crate) fn delimited<W: io::Write>(out: W, csv: bool) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(if csv { b',' } else { b'\t' }).from_writer(out)
}

/// A user's text as a cell that no spreadsheet runs as a formula: where one would, it gets a leading apostrophe.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}
