//! BIOM 1, which is JSON.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};
use serde_json::Value;

use super::headings::{Heading, extend_lineage};
use super::source::damaged;
use super::table::with_lineages;
use crate::data::FeatureTable;
use crate::error::{Result, invalid, refuse};

#[derive(Deserialize)]
struct Document {
    rows: Vec<Entry>,
    columns: Vec<Entry>,
    shape: (usize, usize),
    /// A text, which R's biomformat wraps in a list.
    matrix_type: Value,
    data: Lists,
}

#[derive(Deserialize)]
struct Entry {
    id: Value,
    #[serde(default)]
    metadata: Value,
}

pub(super) fn parse(json: &[u8]) -> Result<FeatureTable> {
    let document: Document = serde_json::from_slice(json).map_err(|error| match error.is_data() {
        true => invalid!("the JSON is not a BIOM 1 table: {error}"),
        false => damaged(error),
    })?;
    let Document { rows, columns, shape, matrix_type, data } = document;
    if shape != (rows.len(), columns.len()) {
        refuse!(
            "the shape is {} × {}, but there are {} rows and {} columns",
            shape.0,
            shape.1,
            rows.len(),
            columns.len()
        );
    }
    let (feature_ids, sample_ids) =
        (rows.iter().map(|row| text(&row.id)), columns.iter().map(|column| text(&column.id)));
    let table = match (text(&matrix_type).as_str(), data.width) {
        ("dense", Some(width)) if width == columns.len() => {
            FeatureTable::from_dense(feature_ids, sample_ids, &data.values)
        }
        ("sparse", None | Some(3)) => {
            // Anything but a whole number lands outside the table.
            let index = |value: f64| if value >= 0.0 && value.fract() == 0.0 { value as usize } else { usize::MAX };
            let entries = data.values.chunks_exact(3).map(|entry| (index(entry[0]), index(entry[1]), entry[2]));
            FeatureTable::from_triplets(feature_ids, sample_ids, entries)
        }
        _ => refuse!("the data do not fit the matrix_type {matrix_type}"),
    }?;
    with_lineages(table, rows.iter().map(|row| lineage(&row.metadata)).collect())
}

/// A text, a number as text, or the items of a list joined as a lineage.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => items.iter().fold(String::new(), |mut joined, item| {
            extend_lineage(&mut joined, &text(item));
            joined
        }),
        _ => String::new(),
    }
}

fn lineage(metadata: &Value) -> String {
    match metadata {
        Value::Object(fields) => fields
            .iter()
            .find(|(key, _)| Heading::of(key) == Heading::Lineage)
            .map(|(_, value)| text(value))
            .unwrap_or_default(),
        other => text(other),
    }
}

/// Lists of numbers, all of one width, read into one buffer.
#[derive(Default)]
struct Lists {
    values: Vec<f64>,
    width: Option<usize>,
}

impl<'de> Deserialize<'de> for Lists {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Lists {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lists of numbers, all of one length")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut lists: A) -> Result<Self, A::Error> {
        while let Some(width) = lists.next_element_seed(Append(&mut self.values))? {
            if *self.width.get_or_insert(width) != width {
                return Err(serde::de::Error::invalid_length(width, &self));
            }
        }
        Ok(self)
    }
}

/// Appends one list of numbers, and yields its length.
struct Append<'a>(&'a mut Vec<f64>);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<usize, A::Error> {
        let before = self.0.len();
        while let Some(number) = numbers.next_element()? {
            self.0.try_reserve(1).map_err(serde::de::Error::custom)?;
            self.0.push(number);
        }
        Ok(self.0.len() - before)
    }
}
