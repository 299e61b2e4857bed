//! A short name for each feature, which no other has.

use std::collections::HashMap;

use crate::{data::ids::IdMap, run::Catalogue};

/// From this length on, an id of bases is a sequence and one of hexadecimal digits a hash.
const OPAQUE_LENGTH: usize = 32;
const HASH_KEPT: usize = 8;
const LONGEST: usize = 40;

/// By id.
pub(super) struct Labels<'a>(IdMap<&'a str, String>);

impl<'a> Labels<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        let short: Vec<String> = (1..).zip(&catalogue.features).map(|(row, (id, _))| shortened(id, row)).collect();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        short.iter().for_each(|label| *counts.entry(label).or_default() += 1);
        let label = |(row, ((id, _), label)): (usize, (&'a (String, _), &String))| {
            (
                id.as_str(),
                if counts[label.as_str()] > 1 && label != id { format!("#{row} {label}") } else { label.clone() },
            )
        };
        Self((1..).zip(catalogue.features.iter().zip(&short)).map(label).collect())
    }

    pub fn of<'s>(&'s self, id: &'s str) -> &'s str {
        self.0.get(id).map_or(id, String::as_str)
    }
}

/// Sequences all start alike, so they are named by their `row` in the table.
fn shortened(id: &str, row: usize) -> String {
    let is_made_of = |is_allowed: fn(u8) -> bool| id.len() >= OPAQUE_LENGTH && id.bytes().all(is_allowed);
    if is_made_of(|byte| b"ACGTUN".contains(&byte.to_ascii_uppercase())) {
        return format!("seq{row}");
    }
    if is_made_of(|byte| byte.is_ascii_hexdigit()) {
        return id[..HASH_KEPT].to_owned();
    }
    let is_long = |text: &str| text.chars().count() > LONGEST;
    let lowest_rank = id.rsplit([';', '|']).map(str::trim).find(|rank| !rank.is_empty() && !rank.ends_with("__"));
    let name = lowest_rank.filter(|_| is_long(id)).unwrap_or(id);
    if is_long(name) { name.chars().take(LONGEST - 1).chain(['…']).collect() } else { name.to_owned() }
}
