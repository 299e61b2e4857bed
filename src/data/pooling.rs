//! A table's features, pooled to one rank.

use std::collections::BTreeMap;

use super::{FeatureTable, Rank, Taxonomy, ids::IdMap, lineage};
use crate::{
    error::{Result, refuse},
    numeric::SparseRows,
};

pub(crate) struct Pooling {
    /// A row for each taxon, with its lineage.
    pub table: FeatureTable,
    /// For each of those, its rows in the first table, the most abundant first.
    pub members: Vec<Vec<usize>>,
}

impl Pooling {
    /// Features that are not named at the `rank` are pooled under their lowest name. `None` if each row is such a taxon already.
    pub fn new(table: &FeatureTable, taxonomy: Option<&Taxonomy>, rank: Rank) -> Result<Option<Self>> {
        let lineage_of = |id: &String| taxonomy.and_then(|taxonomy| taxonomy.lineage(id)).unwrap_or_default();
        let lineages: Vec<&str> = table.feature_ids().iter().map(lineage_of).collect();
        if lineages.iter().all(|lineage| lineage.is_empty()) {
            refuse!("pooling to the {} needs the features' lineages; give Post::taxonomy", rank.name());
        }
        Rank::check_known(&lineages)?;
        // Most databases have one or the other.
        let rank = if rank == Rank::Domain && lineages.iter().all(|own| !own.starts_with("d__")) {
            Rank::Kingdom
        } else {
            rank
        };

        let mut taxa: BTreeMap<Vec<(Rank, &str)>, Vec<usize>> = BTreeMap::new();
        for (row, lineage) in lineages.iter().enumerate() {
            let mut names = Rank::of_each(lineage);
            names.truncate(
                names.iter().rposition(|&(own, name)| own <= rank && lineage::is_name(name)).map_or(0, |last| last + 1),
            );
            taxa.entry(names).or_default().push(row);
        }
        let is_named = |names: &[(Rank, &str)]| {
            names.last().is_some_and(|&(own, _)| own.max(Rank::Kingdom) == rank.max(Rank::Kingdom))
        };
        if !taxa.keys().any(|names| is_named(names)) {
            refuse!("no feature's lineage names its {}; choose a higher Options::rank", rank.name());
        }
        if taxa.len() == lineages.len() && table.feature_ids().iter().all(|id| id.contains([';', '|'])) {
            return Ok(None);
        }

        let total = |row: usize| table.values().row(row).values.iter().sum::<f64>();
        let (mut ids, mut pooled_lineages, mut members) = (Vec::new(), Vec::new(), Vec::new());
        let mut listed = Vec::new();
        for (names, mut rows) in taxa {
            rows.sort_by(|&left, &right| {
                total(right).total_cmp(&total(left)).then(table.feature_ids()[left].cmp(&table.feature_ids()[right]))
            });
            let name = lineage::name(&names.iter().map(|&(_, name)| name).collect::<Vec<_>>()).unwrap_or_default();
            ids.push(if is_named(&names) { name } else { format!("unclassified {name}").trim_end().to_owned() });
            let roots = lineage::ranks(lineages[rows[0]]).len() - Rank::of_each(lineages[rows[0]]).len();
            let is_own_row =
                |id: &&String| lineage::parts(id).filter(|part| !part.is_empty()).count() == roots + names.len();
            let own_ids = rows.iter().map(|&row| &table.feature_ids()[row]).filter(|id| id.contains([';', '|']));
            listed.push(own_ids.clone().find(is_own_row).cloned());
            pooled_lineages
                .push(lineage::parts(lineages[rows[0]]).skip(roots).take(names.len()).collect::<Vec<_>>().join("; "));
            members.push(rows);
        }
        tell_apart(&mut ids, &pooled_lineages);
        // A table that has a row for each of the taxa has named them itself.
        let ids = listed.into_iter().collect::<Option<Vec<String>>>().unwrap_or(ids);
        let pooled = FeatureTable::from_rows(ids, table.sample_ids().to_vec(), sums(table, &members))?;
        Ok(Some(Self { table: pooled.with_lineages(pooled_lineages)?, members }))
    }
}

/// One name may stand in several families, and then gets its lineage too.
fn tell_apart(ids: &mut [String], lineages: &[String]) {
    let mut counts: IdMap<String, usize> = IdMap::default();
    ids.iter().for_each(|id| *counts.entry(id.clone()).or_default() += 1);
    for (id, lineage) in ids.iter_mut().zip(lineages).filter(|(id, _)| counts[&**id] > 1) {
        *id = format!("{id} ({lineage})");
    }
}

fn sums(table: &FeatureTable, members: &[Vec<usize>]) -> SparseRows<f64> {
    let (mut sums, mut dense) = (SparseRows::default(), vec![0.0; table.sample_ids().len()]);
    for rows in members {
        rows.iter().flat_map(|&row| table.values().row(row).iter()).for_each(|(sample, value)| dense[sample] += value);
        sums.push_row(dense.iter_mut().map(std::mem::take).enumerate().filter(|&(_, sum)| sum > 0.0));
    }
    sums
}
