//! The columns of the results, defined once for the text table, Python and R.

use std::{borrow::Cow, fmt::Write};

use serde::Serialize;

use super::{Layout, Row, Test};
use crate::{
    io::as_text,
    neighbours::{Neighbours, Place},
    numeric::{PValue, Significant},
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
    /// log₁₀ p at one place of the grid.
    AtPlace(Place, fn(&R, Place) -> Option<f64>),
}

type NumberOf<R> = fn(&R) -> Option<f64>;

/// The digits of a logarithm of a p-value.
const LOG_DIGITS: usize = 9;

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
        }
    }

    /// Adds the `row`'s cell to `out`, with `NA` for a missing value.
    pub fn write(&self, row: &R, out: &mut String) -> std::fmt::Result {
        let mut number = |value: Option<f64>, digits: usize| {
            value.filter(|value| !value.is_nan()).map(|value| write!(out, "{:.digits$}", Significant(value)))
        };
        let written = match self {
            Self::Number(digits, get) => number(get(row), *digits),
            Self::AtPlace(place, get) => number(get(row, *place), LOG_DIGITS),
            Self::Label(get) => Some(out.write_str(&as_text(get(row)))),
            Self::Text(get) => get(row).map(|text| out.write_str(&as_text(&text))),
            Self::Probability(get) => get(row).map(|p_value| write!(out, "{p_value:.7}")),
            Self::Whole(get) => get(row).map(|number| write!(out, "{number}")),
            Self::Flag(get) => get(row).map(|flag| write!(out, "{flag}")),
        };
        written.unwrap_or_else(|| out.write_str("NA"))
    }
}

impl Layout {
    /// The columns of the table of features.
    pub fn columns<'a>(&self, per_c: bool) -> Vec<Column<Row<'a>>> {
        use Cells::{AtPlace, Flag, Label, Number, Probability, Text, Whole};

        let mut columns = Vec::new();
        let mut add = |name: &str, cells: Cells<Row<'a>>| columns.push(Column { name: name.to_owned(), cells });
        if self.has_several_outcomes {
            add("outcome", Label(|row| row.outcome));
        }
        add("feature_id", Label(|row| row.feature_id));
        add("p_value", Probability(|row| Some(test(row)?.p_value)));
        add("q_value", Probability(|row| Some(test(row)?.q_value)));
        add("log10_p", Number(LOG_DIGITS, |row| Some(test(row)?.p_value.log10())));
        add("best_c", Number(12, |row| Some(test(row)?.best_c)));
        add("single_p_value", Probability(|row| Some(test(row)?.single_p_value)));
        add("single_q_value", Probability(|row| Some(test(row)?.single_q_value)));
        add("effect", Number(8, |row| Some(test(row)?.effect.estimate)));
        add("effect_se", Number(8, |row| Some(test(row)?.effect.standard_error)));
        add("own_share", Number(6, |row| Some(test(row)?.own_share)));
        add("drivers", Text(|row| Some(drivers(test(row)?).into())));
        add("clade", Whole(|row| test(row)?.clade));
        add("prevalence", Number(6, |row| Some(row.prevalence)));
        add("mean_abundance", Number(6, |row| Some(row.mean_abundance)));
        add("taxonomy", Label(|row| row.taxonomy.unwrap_or_default()));
        add("status", Label(|row| row.status.name()));
        if self.has_groups {
            add("group", Text(|row| Some(test(row)?.group.unwrap_or_default().into())));
        }
        if self.has_both_kinds {
            add("best_neighbours", Text(|row| Some(best_neighbours(test(row)?).into())));
        }
        if let Some(schedule) = self.permutations {
            add("permutation_p_value", Probability(|row| Some(test(row)?.permutation?.p_value)));
            add("permutation_q_value", Probability(|row| test(row)?.permutation_q_value));
            add("permutations", Whole(|row| Some(test(row)?.permutation?.count as usize)));
            add("at_floor", Flag(|row| Some(test(row)?.permutation?.is_at_floor)));
            if schedule.family_wise > 0 {
                add("family_wise_p_value", Probability(|row| test(row)?.permutation?.family_wise_p_value));
            }
        }
        for (place, c) in self.grid.values().enumerate().filter(|_| per_c) {
            let is_second_kind = self.has_both_kinds && self.grid.kind_at(place) == Some(Neighbours::Coabundance);
            let kind = if is_second_kind { "coabundance_" } else { "" };
            add(
                &format!("log10_p_{kind}c{c}"),
                AtPlace(place, |row, place| Some(test(row)?.p_by_c[place.index()].log10())),
            );
        }
        columns
    }

    /// Every column that the run can have, with its type.
    pub fn column_types(&self) -> Vec<(String, ColumnType)> {
        self.columns(true).into_iter().map(|column| (column.name, column.cells.column_type())).collect()
    }
}

fn test<'r, 'a>(row: &'r Row<'a>) -> Option<&'r Test<'a>> {
    row.test.as_ref()
}

fn best_neighbours(test: &Test<'_>) -> &'static str {
    test.best_neighbours.map_or("none", |kind| if kind == Neighbours::Tree { "tree" } else { "coabundance" })
}

fn drivers(test: &Test<'_>) -> String {
    let mut text = String::with_capacity(128);
    for driver in &test.drivers {
        let separator = if text.is_empty() { "" } else { ";" };
        // Writing to a string cannot fail.
        let _ = write!(text, "{separator}{}:{:.3}", driver.feature_id, Significant(driver.share));
    }
    text
}
