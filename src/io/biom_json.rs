//! BIOM 1, which is JSON. It is read straight into flat buffers, with no tree of values in between.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{
    headings::{Heading, Lineage},
    stream::damaged,
};
use crate::{
    data::{FeatureTable, Strings, limits},
    error::{Result, invalid, quoted, refuse},
};

#[derive(Deserialize)]
struct Document {
    rows: Axis,
    columns: Axis,
    shape: (f64, f64),
    matrix_type: Text,
    data: Lists,
}

pub(super) fn parse(json: &[u8]) -> Result<FeatureTable> {
    let document: Document = serde_json::from_slice(json).map_err(|error| match error.is_data() {
        true => invalid!("cannot read the JSON as a BIOM 1 table: {error}"),
        false => damaged(error),
    })?;
    let Document { rows, columns, shape, matrix_type, data } = document;
    let (features, samples) = (rows.ids.len(), columns.ids.len());
    if shape != (features as f64, samples as f64) {
        refuse!("the shape is {} × {}, but there are {features} rows and {samples} columns", shape.0, shape.1);
    }
    let (feature_ids, sample_ids) = (rows.ids.iter(), columns.ids.iter());
    let table = match (matrix_type.0.as_str(), data.width) {
        ("dense", Some(width)) if width == samples => FeatureTable::from_dense(feature_ids, sample_ids, &data.values),
        ("sparse", None | Some(3)) => {
            // Anything but a whole number lands outside the table.
            let index = |value: f64| if value >= 0.0 && value.fract() == 0.0 { value as usize } else { usize::MAX };
            let entries =
                data.values.as_chunks().0.iter().map(|&[row, column, value]| (index(row), index(column), value));
            FeatureTable::from_triplets(feature_ids, sample_ids, entries)
        }
        (other, _) => refuse!("the data do not fit the matrix_type {}", quoted(other)),
    }?;
    table.with_lineages(rows.lineages.iter().map(String::from).collect())
}

/// Lets a visitor with a default state stand as its own result.
macro_rules! deserialize_by_visiting {
    ($($visitor:ty),*) => {$(
        impl<'de> Deserialize<'de> for $visitor {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Self::default())
            }
        }
    )*};
}

deserialize_by_visiting!(Axis, Text, Lists);

/// The rows or the columns.
#[derive(Default)]
struct Axis {
    ids: Strings,
    lineages: Strings,
}

#[derive(Deserialize)]
struct Entry {
    id: Text,
    #[serde(default)]
    metadata: Text,
}

impl<'de> Visitor<'de> for Axis {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects with an id")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(Entry { id, metadata }) = entries.next_element()? {
            self.ids.push(&id.0);
            self.lineages.push(&metadata.0);
            limits::IDS.check(self.ids.len()).map_err(de::Error::custom)?;
        }
        Ok(self)
    }
}

/// Any value as text: a list's items joined as a lineage, and of an object its taxonomy. R's biomformat wraps even
/// single texts in lists.
#[derive(Default)]
struct Text(String);

impl<'de> Visitor<'de> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(text.to_owned()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number.to_string()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self(number.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut lineage = Lineage::default();
        while let Some(Self(item)) = items.next_element()? {
            lineage.push("", &item);
            limits::LINE_BYTES.check(lineage.text.len()).map_err(de::Error::custom)?;
        }
        Ok(Self(lineage.text))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(Self(key)) = fields.next_key()? {
            if Heading::of(&key) == Heading::Lineage {
                self = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}

/// Lists of numbers, all of one width, read into one buffer.
#[derive(Default)]
struct Lists {
    values: Vec<f64>,
    width: Option<usize>,
}

impl<'de> Visitor<'de> for Lists {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lists of numbers, all of one length")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut lists: A) -> Result<Self, A::Error> {
        while let Some(width) = lists.next_element_seed(Append(&mut self.values))? {
            if *self.width.get_or_insert(width) != width {
                return Err(de::Error::invalid_length(width, &self));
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
            self.0.try_reserve(1).map_err(de::Error::custom)?;
            self.0.push(number);
        }
        Ok(self.0.len() - before)
    }
}
