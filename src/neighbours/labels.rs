//! The ways in which a tree's tips are spelt differently from a table's features.

use std::borrow::Cow;

use crate::data::matching::{Key, Matching};

/// From the strictest on.
const KEYS: [Key; 5] = [bare, lowest_name, accession, species, first_word];

pub(crate) fn match_labels<'a>(feature_ids: &'a [String], labels: impl Iterator<Item = &'a str>) -> Matching<'a> {
    let mut matching = Matching::new(feature_ids.iter().map(String::as_str), labels);
    KEYS.into_iter().for_each(|key| matching.pair_by(key));
    matching
}

/// Without USEARCH's `;size=5;` and GTDB's `RS_` or `GB_`, and with the marks that Newick and R change made alike.
fn bare(id: &str) -> Option<Cow<'_, str>> {
    let id = id.split_once(';').filter(|(_, rest)| rest.contains('=')).map_or(id, |(id, _)| id);
    let id = id.strip_prefix("RS_").or_else(|| id.strip_prefix("GB_")).unwrap_or(id).trim_matches('\'');
    const MARKS: [char; 9] = [' ', '.', '-', ':', ',', '(', ')', '[', ']'];
    Some(if id.contains(MARKS) { id.replace(MARKS, "_").into() } else { id.into() })
}

fn ranks(id: &str) -> impl Iterator<Item = &str> {
    id.rsplit(['|', ';']).map(str::trim)
}

/// MetaPhlAn 4's tree has `1836` for `…|t__SGB1836_group`.
fn lowest_name(id: &str) -> Option<Cow<'_, str>> {
    let rank = ranks(id).next()?;
    let name = if rank.get(1..3) == Some("__") { &rank[3..] } else { rank };
    bare(name.strip_prefix("SGB").map_or(name, |number| number.trim_end_matches("_group")))
        .filter(|name| !name.is_empty())
}

/// The nine digits of a genome's GCA or GCF accession, which stay the same between the two and their versions.
fn accession(id: &str) -> Option<Cow<'_, str>> {
    let start = id.find("GCF_").or_else(|| id.find("GCA_"))? + 4;
    id.get(start..start + 9).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit())).map(Cow::from)
}

/// MetaPhlAn 3's tips are a genome and then a whole lineage.
fn species(id: &str) -> Option<Cow<'_, str>> {
    bare(ranks(id).find_map(|rank| rank.strip_prefix("s__")).filter(|name| !name.is_empty())?)
}

/// An aligner may keep a sequence's description. A species is no match for its genus, so the word needs a digit.
fn first_word(id: &str) -> Option<Cow<'_, str>> {
    id.split(' ').next().filter(|word| word.contains(|letter: char| letter.is_ascii_digit())).map(Cow::from)
}
