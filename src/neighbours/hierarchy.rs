//! Features in nested groups, from a tree or from their lineages.

use std::{cmp::Reverse, ops::Range};

use crate::data::{Taxonomy, Tree, ids::IdMap, lineage};

/// Some features in an order in which every group is a run.
#[derive(Debug)]
pub(crate) struct Hierarchy {
    /// Positions among the ids. Those without a place come last, and are in no group.
    pub order: Vec<usize>,
    /// Distinct runs of two or more, each before those within it.
    pub groups: Vec<Range<usize>>,
}

impl Hierarchy {
    /// The `tree`'s clades, or without one the taxa.
    pub fn new(ids: &[String], tree: Option<&Tree>, taxonomy: Option<&Taxonomy>) -> Self {
        let (mut order, mut groups) = match (tree, taxonomy) {
            (Some(tree), _) => clades(ids, tree),
            (None, Some(taxonomy)) => taxa(ids, taxonomy),
            (None, None) => Default::default(),
        };
        groups.retain(|group| group.len() > 1);
        groups.sort_unstable_by_key(|group| (group.start, Reverse(group.end)));
        groups.dedup();
        let mut is_placed = vec![false; ids.len()];
        order.iter().for_each(|&index| is_placed[index] = true);
        order.extend((0..ids.len()).filter(|&index| !is_placed[index]));
        Self { order, groups }
    }
}

/// Each of the largest of the `groups` that have at most `size` members, followed by those within it.
pub(crate) fn largest_groups(mut groups: &[Range<usize>], size: usize) -> impl Iterator<Item = &[Range<usize>]> {
    std::iter::from_fn(move || {
        groups = &groups[groups.iter().position(|group| group.len() <= size)?..];
        let found;
        (found, groups) = groups.split_at(groups.partition_point(|group| group.start < groups[0].end));
        Some(found)
    })
}

fn clades(ids: &[String], tree: &Tree) -> (Vec<usize>, Vec<Range<usize>>) {
    let index_of: IdMap<&str, usize> = ids.iter().map(String::as_str).zip(0..).collect();
    let (parents, mut order) = (tree.parents(), Vec::new());
    let mut runs: Vec<Option<Range<usize>>> = vec![None; parents.len()];
    for (tip, &node) in tree.tip_nodes().iter().enumerate() {
        if let Some(&index) = index_of.get(tree.tip_name(tip)) {
            runs[node as usize] = Some(order.len()..order.len() + 1);
            order.push(index);
        }
    }
    // Backwards through the preorder, a parent meets its last child first.
    for node in (1..parents.len()).rev() {
        if let Some(run) = runs[node].clone() {
            runs[parents[node] as usize].get_or_insert(run.clone()).start = run.start;
        }
    }
    (order, runs.into_iter().flatten().collect())
}

fn taxa(ids: &[String], taxonomy: &Taxonomy) -> (Vec<usize>, Vec<Range<usize>>) {
    let placed = |(index, id): (usize, &String)| Some((lineage::ranks(taxonomy.lineage(id)?), index));
    let mut lineages: Vec<(Vec<&str>, usize)> = ids.iter().enumerate().filter_map(placed).collect();
    lineages.sort_unstable();
    let mut groups = Vec::new();
    for depth in 1..=lineages.iter().map(|(ranks, _)| ranks.len()).max().unwrap_or(0) {
        let mut start = 0;
        for taxon in lineages.chunk_by(|left, right| left.0.len() >= depth && right.0.starts_with(&left.0[..depth])) {
            groups.push(start..start + taxon.len());
            start += taxon.len();
        }
    }
    (lineages.into_iter().map(|(_, index)| index).collect(), groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_and_lineages_that_agree_give_the_same_groups() {
        let ids = ["x", "d", "c", "b", "a"].map(String::from);
        let tree = Tree::from_newick("((((a:1,gone:1):1,b:1):1,c:1):1,d:1);").unwrap();
        let lineages = [("a", "K;F;G;s1"), ("b", "K;F;G;s2"), ("c", "K;F;H"), ("d", "K;Z;uncultured")];
        let taxonomy = Taxonomy::new(lineages).unwrap();
        for hierarchy in [Hierarchy::new(&ids, Some(&tree), None), Hierarchy::new(&ids, None, Some(&taxonomy))] {
            assert_eq!((hierarchy.order, &hierarchy.groups[..]), (vec![4, 3, 2, 1, 0], &[0..4, 0..3, 0..2][..]));
            assert!(largest_groups(&hierarchy.groups, 3).eq([&[0..3, 0..2]]));
        }
    }
}
