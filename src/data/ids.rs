//! The rules that every list of ids obeys.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::limits;
use crate::error::{Result, quoted, refuse};

/// A map with a hash that is quick on short ids.
pub(crate) type IdMap<K, V> = HashMap<K, V, RandomState>;

/// The positions of the first id that comes twice.
pub(crate) fn first_duplicate<'a>(mut ids: impl ExactSizeIterator<Item = &'a str> + Clone) -> Option<(usize, usize)> {
    let mut seen = HashSet::with_capacity_and_hasher(ids.len(), RandomState::default());
    let (second, id) = ids.clone().enumerate().find(|&(_, id)| !seen.insert(id))?;
    Some((ids.position(|other| other == id)?, second))
}

/// Refuses text in which decoding replaced a byte, since two different names may have become one.
pub(crate) fn check_decoded(text: &str) -> Result<()> {
    if !text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER) {
        refuse!(
            "{} is in an encoding other than UTF-8, such as Windows-1252; save the file as UTF-8 (in Excel, \
             \"CSV UTF-8\") or as xlsx",
            quoted(text)
        );
    }
    Ok(())
}

/// Checks that there are ids and that each is non-empty and unique. `kind` is what they name, such as "sample".
pub(crate) fn check_ids<'a>(kind: &str, ids: impl ExactSizeIterator<Item = &'a str> + Clone) -> Result<()> {
    limits::IDS.check(ids.len())?;
    if ids.len() == 0 {
        refuse!("there are no {kind}s");
    }
    for (index, id) in ids.clone().enumerate() {
        if id.is_empty() {
            refuse!("{kind} number {} has no id; give it one, or remove it", index + 1);
        }
        check_decoded(id)?;
    }
    if let Some((first, second)) = first_duplicate(ids.clone()) {
        let id = quoted(ids.clone().nth(first).unwrap_or_default());
        refuse!("duplicate {kind} id {id} ({kind}s {} and {}); rename or remove one", first + 1, second + 1);
    }
    Ok(())
}

/// Owned ids as the borrowed sequence that the checks take.
pub(crate) fn borrowed(ids: &[String]) -> impl ExactSizeIterator<Item = &str> + Clone {
    ids.iter().map(String::as_str)
}
