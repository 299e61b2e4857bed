//! The results by column, ready for pandas.

use std::borrow::Cow;

use pyo3::prelude::*;

use crate::{
    cli::RowFlags,
    run::{Cells, Results},
};

/// A name, a pandas dtype and the values.
pub(super) type Column = (String, &'static str, Values);

#[derive(IntoPyObject)]
pub(super) enum Values {
    Texts(Vec<Option<String>>),
    /// The bytes of float64s, with NaN where there is no value.
    Numbers(Vec<u8>),
    Lists(Vec<Vec<String>>),
}

pub(super) fn columns(results: &Results, RowFlags { per_c, max_q }: RowFlags) -> Vec<Column> {
    let rows = results.outcomes().iter().flat_map(|outcome| outcome.rows_below(max_q));
    by_column(results.outcomes()[0].shared.layout.columns(per_c), rows)
}

pub(super) fn clade_columns(results: &Results) -> Vec<Column> {
    let outcomes = results.outcomes();
    let rows = outcomes.iter().flat_map(|outcome| outcome.answers.clades.iter().map(|clade| (outcome.name(), clade)));
    by_column(outcomes[0].shared.layout.clade_columns(), rows)
}

fn by_column<R>(definitions: Vec<crate::run::Column<R>>, rows: impl Iterator<Item = R>) -> Vec<Column> {
    let mut values = vec![(Vec::new(), Vec::new(), Vec::new()); definitions.len()];
    for row in rows {
        for (definition, (texts, numbers, lists)) in definitions.iter().zip(&mut values) {
            let mut add_text =
                |text: Option<Cow<'_, str>>| texts.push(text.filter(|text| !text.is_empty()).map(Cow::into_owned));
            let mut add_number = |number: Option<f64>| numbers.extend(number.unwrap_or(f64::NAN).to_ne_bytes());
            match &definition.cells {
                Cells::Label(get) => add_text(Some(get(&row).into())),
                Cells::List(get) => lists.push(get(&row).to_vec()),
                Cells::Text(get) => add_text(get(&row)),
                // Never 0, however far below the range of a float.
                Cells::Probability(get) => add_number(get(&row).map(|p| p.value().clamp(f64::MIN_POSITIVE, 1.0))),
                Cells::Number(_, get) => add_number(get(&row)),
                Cells::AtPlace(place, get) => add_number(get(&row, *place)),
                Cells::Whole(get) => add_number(get(&row).map(|whole| whole as f64)),
                Cells::Flag(get) => add_number(get(&row).map(f64::from)),
            }
        }
    }
    let columns =
        definitions.into_iter().zip(values).map(|(definition, (texts, numbers, lists))| match definition.cells {
            Cells::List(_) => (definition.name, "object", Values::Lists(lists)),
            Cells::Label(_) | Cells::Text(_) => (definition.name, "str", Values::Texts(texts)),
            Cells::Whole(_) => (definition.name, "Int64", Values::Numbers(numbers)),
            Cells::Flag(_) => (definition.name, "boolean", Values::Numbers(numbers)),
            Cells::Probability(_) | Cells::Number(..) | Cells::AtPlace(..) => {
                (definition.name, "float64", Values::Numbers(numbers))
            }
        });
    columns.collect()
}
