//! The results as delimited text.

use std::{borrow::Cow, fmt::Write as _, io};

use rayon::prelude::*;

use super::{OutcomeResults, Results, Row, Test};
use crate::{Neighbours, decimal::Significant};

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

/// Writes one cell.
type Cell = Box<dyn Fn(&Row<'_>, &mut String) -> std::fmt::Result + Sync>;

fn of_row(write: impl Fn(&Row<'_>, &mut String) -> std::fmt::Result + Sync + 'static) -> Cell {
    Box::new(write)
}

fn of_test(write: impl Fn(&Test<'_>, &mut String) -> std::fmt::Result + Sync + 'static) -> Cell {
    of_row(move |row, out| match &row.test {
        Some(test) => write(test, out),
        None => out.write_str("NA"),
    })
}

impl Results {
    fn columns(&self, per_c: bool) -> Vec<(Cow<'static, str>, Cell)> {
        let mut columns: Vec<(Cow<'static, str>, Cell)> = Vec::new();
        let mut add = |name: &'static str, cell: Cell| columns.push((name.into(), cell));
        if self.outcomes.len() > 1 {
            add("outcome", of_row(|row, out| out.write_str(&as_text(row.outcome))));
        }
        add("feature_id", of_row(|row, out| out.write_str(&as_text(row.feature_id))));
        add("p_value", of_test(|test, out| write!(out, "{:.7}", test.p_value)));
        add("q_value", of_test(|test, out| write!(out, "{:.7}", test.q_value)));
        add("log10_p", of_test(|test, out| write!(out, "{:.9}", Significant(test.p_value.log10()))));
        add("best_c", of_test(|test, out| write!(out, "{}", test.best_c)));
        add("single_p_value", of_test(|test, out| write!(out, "{:.7}", test.single_p_value)));
        add("single_q_value", of_test(|test, out| write!(out, "{:.7}", test.single_q_value)));
        add("effect", of_test(|test, out| write!(out, "{:.8}", Significant(test.effect.estimate))));
        add("effect_se", of_test(|test, out| write!(out, "{:.8}", Significant(test.effect.standard_error))));
        add(
            "own_share",
            of_test(|test, out| or_missing(out, Some(test.own_share).filter(|share| !share.is_nan()).map(Significant))),
        );
        add("drivers", of_test(write_drivers));
        add("clade", of_test(|test, out| or_missing(out, test.clade)));
        add("prevalence", of_row(|row, out| write!(out, "{}", Significant(row.prevalence))));
        add("mean_abundance", of_row(|row, out| write!(out, "{}", Significant(row.mean_abundance))));
        add("taxonomy", of_row(|row, out| out.write_str(&as_text(row.taxonomy.unwrap_or_default()))));
        add("status", of_row(|row, out| write!(out, "{}", row.status)));
        if self.outcomes.iter().any(|outcome| !outcome.most_distinct.is_empty()) {
            add("group", of_test(|test, out| out.write_str(&as_text(test.group.unwrap_or_default()))));
        }
        let (options, analysis) = (&self.summary.options, &self.outcomes[0].shared.analysis);
        if options.neighbours == Neighbours::Both {
            let name = |kind| if kind == Neighbours::Tree { "tree" } else { "coabundance" };
            add("best_neighbours", of_test(move |test, out| out.write_str(test.best_neighbours.map_or("none", name))));
        }
        if let Some(plan) = analysis.permutations {
            add("permutation_p_value", of_test(|test, out| or_missing(out, test.permutation.map(|test| test.p_value))));
            add("permutation_q_value", of_test(|test, out| or_missing(out, test.permutation_q_value)));
            add("permutations", of_test(|test, out| or_missing(out, test.permutation.map(|test| test.count))));
            add("at_floor", of_test(|test, out| or_missing(out, test.permutation.map(|test| test.is_at_floor))));
            if plan.family_wise > 0 {
                add(
                    "family_wise_p_value",
                    of_test(|test, out| or_missing(out, test.permutation.and_then(|test| test.family_wise_p_value))),
                );
            }
        }
        for (place, c) in self.outcomes[0].grid().iter().enumerate().filter(|_| per_c) {
            let cell = of_test(move |test, out| write!(out, "{:.9}", Significant(test.p_by_c[place].log10())));
            let is_second_kind = options.neighbours == Neighbours::Both
                && analysis.neighbours_at(place) == Some(Neighbours::Coabundance);
            columns.push((format!("log10_p_{}c{c}", if is_second_kind { "coabundance_" } else { "" }).into(), cell));
        }
        columns
    }

    /// Writes a header and every row. Where a feature has no p-value, its test's columns hold `NA`.
    pub fn write_table(&self, mut out: impl io::Write, format: TableFormat) -> io::Result<()> {
        let columns = self.columns(format.per_c);
        let writer = || delimited(Vec::new(), format.csv);
        let finish = |writer: csv::Writer<Vec<u8>>| writer.into_inner().map_err(csv::IntoInnerError::into_error);
        let mut header = writer();
        header.write_record(columns.iter().map(|(name, _)| name.as_bytes()))?;
        out.write_all(&finish(header)?)?;

        let format_piece = |&(outcome, first): &(&OutcomeResults, usize)| {
            let (mut writer, mut text) = (writer(), String::new());
            for row in (first..outcome.order.len()).take(ROWS_IN_A_PIECE).map(|rank| outcome.row_at(rank)) {
                for (_, cell) in &columns {
                    text.clear();
                    cell(&row, &mut text).map_err(io::Error::other)?;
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

fn or_missing(out: &mut String, value: Option<impl std::fmt::Display>) -> std::fmt::Result {
    match value {
        Some(value) => write!(out, "{value}"),
        None => out.write_str("NA"),
    }
}

fn write_drivers(test: &Test<'_>, out: &mut String) -> std::fmt::Result {
    for (place, driver) in test.drivers.iter().enumerate() {
        let share = Significant(driver.share);
        match place {
            0 => write!(out, "{}:{share:.3}", guard_formula(driver.feature_id))?,
            _ => write!(out, ";{}:{share:.3}", driver.feature_id)?,
        }
    }
    Ok(())
}

/// A user's text as a cell that no spreadsheet runs as a formula: where one would, it gets a leading apostrophe.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    match guard_formula(text) {
        Cow::Owned(_) if is_number() => text.into(),
        guarded => guarded,
    }
}

fn guard_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
