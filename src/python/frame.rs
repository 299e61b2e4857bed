//! The results by column, ready for pandas.

use std::borrow::Cow;

use pyo3::prelude::*;

use crate::{Results, Row, results::Cells};

/// A name, a pandas dtype and the values.
pub(super) type Column = (String, &'static str, Values);

#[derive(IntoPyObject)]
pub(super) enum Values {
    Texts(Vec<Option<String>>),
    /// The bytes of float64s, with NaN where there is no value.
    Numbers(Vec<u8>),
}

pub(super) fn columns(results: &Results, per_c: bool) -> Vec<Column> {
    let definitions = results.columns(per_c);
    let mut values = vec![(Vec::new(), Vec::new()); definitions.len()];
    for row in results.rows() {
        for (definition, (texts, numbers)) in definitions.iter().zip(&mut values) {
            match &definition.cells {
                Cells::Text(get) => texts.push(get(&row).filter(|text| !text.is_empty()).map(Cow::into_owned)),
                cells => numbers.extend(number(cells, &row).unwrap_or(f64::NAN).to_ne_bytes()),
            }
        }
    }
    let columns = definitions.into_iter().zip(values).map(|(definition, (texts, numbers))| match definition.cells {
        Cells::Text(_) => (definition.name, "str", Values::Texts(texts)),
        Cells::Whole(_) => (definition.name, "Int64", Values::Numbers(numbers)),
        Cells::Flag(_) => (definition.name, "boolean", Values::Numbers(numbers)),
        Cells::Probability(_) | Cells::Number(..) => (definition.name, "float64", Values::Numbers(numbers)),
    });
    columns.collect()
}

fn number(cells: &Cells, row: &Row<'_>) -> Option<f64> {
    match cells {
        Cells::Text(_) => None,
        // Never 0, however far below the range of a float.
        Cells::Probability(get) => Some(get(row.test.as_ref()?)?.value().clamp(f64::MIN_POSITIVE, 1.0)),
        Cells::Number(_, get) => get(row),
        Cells::Whole(get) => get(row.test.as_ref()?).map(|whole| whole as f64),
        Cells::Flag(get) => get(row.test.as_ref()?).map(f64::from),
    }
}
