//! What a column is, for the text tables, Python and R alike.

use std::{borrow::Cow, fmt::Write};

use serde::Serialize;

use crate::{
    io::as_text,
    neighbours::Place,
    numeric::{PValue, Significant, write_from_log10},
};

/// A column of a table whose rows are `R`.
pub(crate) struct Column<R> {
    pub name: String,
    pub cells: Cells<R>,
}

/// How a column's value is got from a row. `None` means that there is none, as for a feature without a test.
pub(crate) enum Cells<R> {
    /// Text that every row has, though it may be empty.
    Label(fn(&R) -> &str),
    Text(fn(&R) -> Option<Cow<'_, str>>),
    Probability(fn(&R) -> Option<PValue>),
    /// With the significant digits that it has in text.
    Number(usize, NumberOf<R>),
    Whole(fn(&R) -> Option<usize>),
    Flag(fn(&R) -> Option<bool>),
    /// Written as JSON.
    List(fn(&R) -> &[String]),
    /// log₁₀ p at one place of the grid.
    AtPlace(Place, fn(&R, Place) -> Option<f64>),
}

type NumberOf<R> = fn(&R) -> Option<f64>;

/// The digits of a logarithm of a p-value.
pub(super) const LOG_DIGITS: usize = 9;

/// What a program that reads the table should make of a column.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ColumnType {
    Label,
    Text,
    Probability,
    Number,
    Whole,
    Flag,
    List,
}

impl<R> Cells<R> {
    pub fn column_type(&self) -> ColumnType {
        match self {
            Self::Label(_) => ColumnType::Label,
            Self::Text(_) => ColumnType::Text,
            Self::Probability(_) => ColumnType::Probability,
            Self::Number(..) | Self::AtPlace(..) => ColumnType::Number,
            Self::Whole(_) => ColumnType::Whole,
            Self::Flag(_) => ColumnType::Flag,
            Self::List(_) => ColumnType::List,
        }
    }

    /// Adds the `row`'s cell to `out`, with `NA` for a missing value.
    pub fn write(&self, row: &R, out: &mut String) -> std::fmt::Result {
        let mut number = |value: Option<f64>, digits: usize| {
            value.filter(|value| !value.is_nan()).map(|value| Significant(value).write(out, digits))
        };
        let written = match self {
            Self::Number(digits, get) => number(get(row), *digits),
            Self::AtPlace(place, get) => number(get(row, *place), LOG_DIGITS),
            Self::Label(get) => Some(out.write_str(&as_text(get(row)))),
            Self::Text(get) => get(row).map(|text| out.write_str(&as_text(&text))),
            Self::Probability(get) => get(row).map(|p_value| write_from_log10(out, p_value.log10(), 7)),
            Self::Whole(get) => get(row).map(|number| write!(out, "{number}")),
            Self::Flag(get) => get(row).map(|flag| write!(out, "{flag}")),
            Self::List(get) => Some(write!(out, "{}", serde_json::json!(get(row)))),
        };
        written.unwrap_or_else(|| out.write_str("NA"))
    }
}
