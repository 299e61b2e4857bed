//! Which of a table's rows are features. Some hold the reads that nothing matched, and some are the sums of others.

use super::{noted::ReadTable, options::TableOptions};
use crate::{
    data::{FeatureTable, Rank, ids::IdMap},
    error::{Result, some_of},
    numeric::{Significant, SparseRows},
};

const UNMATCHED: [&str; 10] = [
    "unmapped",
    "reads_unmapped",
    "unintegrated",
    "ungrouped",
    "unclassified",
    "unassigned",
    "unknown",
    "unbinned",
    "no hit",
    "*",
];
const SEPARATORS: [char; 2] = ['|', ';'];
/// Rounding may leave a sum off by this share of its sample's largest value.
const ROUNDING: f64 = 2e-3;
const MOST_RANKS: usize = 9;

/// Whether the `id` is that of unmatched reads, also as `UNINTEGRATED|g__Alistipes` or `Unassigned;__;__`.
pub(super) fn is_unmatched(id: &str) -> bool {
    let first = id.split(SEPARATORS).next().unwrap_or(id);
    UNMATCHED.iter().any(|word| word.eq_ignore_ascii_case(first.trim()))
}

/// Keeps each read once: in the rows of the `rank`, if one is wanted and the table lists it beside others.
pub(super) fn features_only(read: ReadTable, options: &TableOptions) -> Result<ReadTable> {
    let (ReadTable { table, mut notes }, rank) = (read, options.rank.as_deref());
    let ids = table.feature_ids();
    let mut kept: Vec<usize> = (0..ids.len()).filter(|&row| !is_unmatched(&ids[row])).collect();
    if kept.len() < ids.len() {
        let unmatched = some_of(ids.iter().filter(|id| is_unmatched(id)), 3);
        notes.push(format!(
            "Set aside {unmatched}: reads that nothing matched are no feature, and no part of the depth."
        ));
    }
    let (parents, before) = (parents(ids), kept.len());
    let mut is_parent = vec![false; ids.len()];
    parents.iter().flatten().for_each(|&parent| is_parent[parent] = true);
    let (leaf_share, rank) = (share_in_leaves(&table, &parents), rank.map(str::parse::<Rank>).transpose()?);
    let is_listed = |&rank: &Rank| leaf_share.is_some() && kept.iter().any(|&row| rank_of(&ids[row]) == Some(rank));
    if let Some(rank) = rank.filter(is_listed) {
        kept.retain(|&row| rank_of(&ids[row]) == Some(rank));
        notes.push(format!("Read the {} {} rows of the table's {before}.", kept.len(), rank.name()));
        if options.splits_rank {
            return Ok(ReadTable { table: with_ids_as_lineages(split(&table, &kept, &parents, &is_parent)?)?, notes });
        }
    } else if are_strata(ids, &parents) {
        kept.retain(|&row| !ids[row].contains('|'));
        notes.push(format!(
            "Read {} functions, and set aside {} rows that split them by species.",
            kept.len(),
            before - kept.len()
        ));
    } else if let Some(share) = leaf_share {
        kept.retain(|&row| !is_parent[row]);
        let (leaves, sums, percent) = (kept.len(), before - kept.len(), Significant(100.0 * share));
        notes.push(format!("Read the {leaves} terminal clades, with {percent:.3}% of the reads, and set aside {sums} rows that are sums of others."));
    }
    let table = if kept.len() < ids.len() { table.with_rows(&kept)? } else { table };
    Ok(ReadTable { table: with_ids_as_lineages(table)?, notes })
}

/// Each of the `listed` rows as the terminal clades below it, and under its own id the reads that those leave.
fn split(
    table: &FeatureTable,
    listed: &[usize],
    parents: &[Option<usize>],
    is_parent: &[bool],
) -> Result<FeatureTable> {
    let mut leaves = vec![Vec::new(); listed.len()];
    for leaf in (0..parents.len()).filter(|&row| !is_parent[row]) {
        let mut above = std::iter::successors(parents[leaf], |&row| parents[row]);
        above.find_map(|row| listed.binary_search(&row).ok()).inspect(|&place| leaves[place].push(leaf));
    }
    let (mut ids, mut values, mut below) = (Vec::new(), SparseRows::default(), vec![0.0; table.sample_ids().len()]);
    for (&row, leaves) in listed.iter().zip(leaves) {
        below.fill(0.0);
        for &leaf in &leaves {
            table.values().row(leaf).iter().for_each(|(sample, value)| below[sample] += value);
            values.push_row(table.values().row(leaf).iter());
        }
        let with_rest = table.values().row(row).iter().filter(|&(sample, value)| value > below[sample]);
        values.push_row(with_rest.map(|(sample, value)| (sample, value - below[sample])));
        ids.extend(leaves.into_iter().chain([row]).map(|row| table.feature_ids()[row].clone()));
    }
    let split = FeatureTable::from_rows(ids, table.sample_ids().to_vec(), values)?;
    Ok(match table.taxonomy() {
        Some(taxonomy) => split.with_taxonomy(taxonomy.clone()),
        None => split,
    })
}

/// For each row, that of the nearest clade above it, as `k__Bacteria` is for `k__Bacteria|p__Firmicutes`.
pub(super) fn parents(ids: &[String]) -> Vec<Option<usize>> {
    if !ids.iter().any(|id| id.contains(SEPARATORS)) {
        return vec![None; ids.len()];
    }
    let rows: IdMap<&str, usize> = ids.iter().map(|id| id.trim_end_matches(SEPARATORS)).zip(0..).collect();
    let parent = |id: &String| {
        let path = id.trim_end_matches(SEPARATORS);
        path.rmatch_indices(SEPARATORS).take(MOST_RANKS).find_map(|(end, _)| rows.get(&path[..end]).copied())
    };
    ids.iter().map(|id| parent(id).filter(|_| !is_unmatched(id))).collect()
}

/// Whether functions are split by species, as HUMAnN does. A pathway need not be the sum of its strata.
fn are_strata(ids: &[String], parents: &[Option<usize>]) -> bool {
    let is_stratum = |(id, parent): (&String, usize)| {
        let species = id.rsplit('|').next().unwrap_or_default();
        let is_function = parents[parent].is_none() && rank_of(&ids[parent]).is_none();
        is_function && (species == "unclassified" || rank_of(species).is_some())
    };
    let mut children = ids.iter().zip(parents).filter_map(|(id, parent)| Some((id, (*parent)?))).peekable();
    children.peek().is_some() && children.all(is_stratum)
}

/// The share of the reads that the terminal clades have, if the others hold their children. Otherwise those hold the
/// reads that were not named any further, and are features too.
fn share_in_leaves(table: &FeatureTable, parents: &[Option<usize>]) -> Option<f64> {
    let mut families: Vec<(usize, usize)> =
        (0..parents.len()).filter_map(|child| Some((parents[child]?, child))).collect();
    families.first()?;
    families.sort_unstable();
    let (values, mut largest) = (table.values(), vec![0.0_f64; table.sample_ids().len()]);
    values.rows().flat_map(|row| row.iter()).for_each(|(sample, value)| largest[sample] = largest[sample].max(value));
    let total = |row: usize| values.row(row).values.iter().sum::<f64>();

    let (mut rest, mut lost) = (vec![0.0; largest.len()], 0.0);
    let (mut count, mut holding, mut equal) = (0, 0, 0);
    for family in families.chunk_by(|left, right| left.0 == right.0) {
        rest.fill(0.0);
        values.row(family[0].0).iter().for_each(|(sample, value)| rest[sample] = value);
        family
            .iter()
            .flat_map(|&(_, child)| values.row(child).iter())
            .for_each(|(sample, value)| rest[sample] -= value);
        let (own, left) = (total(family[0].0), rest.iter().sum::<f64>());
        count += 1;
        holding += usize::from(
            left >= -0.05 * own && rest.iter().zip(&largest).all(|(rest, largest)| *rest >= -ROUNDING * largest),
        );
        equal += usize::from(left.abs() <= ROUNDING * own);
        lost += left;
    }
    let whole: f64 = (0..parents.len())
        .filter(|&row| parents[row].is_none() && !is_unmatched(&table.feature_ids()[row]))
        .map(total)
        .sum();
    // One or two rows may be larger than those below them by chance.
    (10 * holding >= 8 * count && (equal > 0 || count > 2)).then(|| (1.0 - lost / whole).clamp(0.0, 1.0))
}

fn with_ids_as_lineages(table: FeatureTable) -> Result<FeatureTable> {
    let ids = table.feature_ids();
    let is_lineage = |id: &&String| {
        id.matches(SEPARATORS).count() > 1 && !id.contains('=') || id.contains(SEPARATORS) && id.get(1..3) == Some("__")
    };
    if table.taxonomy().is_some() || 2 * ids.iter().filter(is_lineage).count() <= ids.len() {
        return Ok(table);
    }
    let lineages = ids.iter().map(|id| id.replace('|', "; ")).collect();
    table.with_lineages(lineages)
}

fn rank_of(clade: &str) -> Option<Rank> {
    Rank::marked(clade.trim_end_matches(SEPARATORS).rsplit(SEPARATORS).next()?)
}
