//! MetaPhlAn's merged tables, which list every clade at every rank and so count each read several times.

use super::noted::ReadTable;
use crate::{
    data::FeatureTable,
    error::{Error, Result, quoted, refuse},
};

/// From the top down, with the letter that marks each in a clade's name.
const RANKS: [(&str, &str); 8] = [
    ("k", "kingdom"),
    ("p", "phylum"),
    ("c", "class"),
    ("o", "order"),
    ("f", "family"),
    ("g", "genus"),
    ("s", "species"),
    ("t", "strain"),
];

/// Keeps the rows of the `wanted` rank, or of the deepest. Any other kind of table passes through.
pub(super) fn one_rank(read: ReadTable, wanted: Option<&str>) -> Result<ReadTable> {
    let ReadTable { table, mut notes } = read;
    let ids = table.feature_ids();
    if !lists_clades_within_clades(ids) && wanted.is_none() {
        return Ok(ReadTable { table, notes });
    }
    let ranks: Vec<Option<usize>> = ids.iter().map(|id| rank_of(id)).collect();
    let rank = match wanted {
        Some(name) => rank_named(name)?,
        None => ranks.iter().flatten().copied().max().unwrap_or(0),
    };
    let rows: Vec<usize> = (0..ids.len()).filter(|&row| ranks[row] == Some(rank)).collect();
    if rows.is_empty() {
        refuse!("no row is a MetaPhlAn clade of the rank {}", RANKS[rank].1);
    }
    let total: f64 = table.entries().map(|(_, _, value)| value).sum();
    let (name, kept, all) = (RANKS[rank].1, rows.len(), ids.len());
    notes.push(format!("Read the {kept} {name} rows of a MetaPhlAn table; all {all} rows sum to {total:.5}."));
    let clades: Vec<String> = rows.iter().map(|&row| ids[row].clone()).collect();
    let lineages = clades.iter().map(|clade| clade.replace('|', "; ")).collect();
    let values = rows.iter().map(|&row| table.values().row(row).iter()).collect();
    let table = FeatureTable::from_rows(clades, table.sample_ids().to_vec(), values)?.with_lineages(lineages)?;
    Ok(ReadTable { table, notes })
}

/// Whether some row is the parent of another, as `k__Bacteria` is of `k__Bacteria|p__Firmicutes`.
pub(super) fn lists_clades_within_clades(ids: &[String]) -> bool {
    let clades = ids.iter().map(String::as_str).filter(|id| rank_of(id).is_some());
    let listed: std::collections::HashSet<&str> = clades.collect();
    listed.iter().filter_map(|clade| clade.rsplit_once('|')).any(|(parent, _)| listed.contains(parent))
}

fn rank_of(clade: &str) -> Option<usize> {
    let last = clade.rsplit('|').next()?;
    let letter = last.get(..3)?.strip_suffix("__")?;
    RANKS.iter().position(|rank| rank.0 == letter)
}

fn rank_named(name: &str) -> Result<usize> {
    let found =
        RANKS.iter().position(|(letter, word)| [letter, word].iter().any(|form| form.eq_ignore_ascii_case(name)));
    let words = RANKS.map(|(_, word)| word).join(", ");
    found.ok_or_else(|| Error::Option(format!("{} is not a rank; use one of {words}", quoted(name))))
}
