//! A tree that stands in for a phylogeny, from the features' lineages.

use crate::{
    data::{Rank, Taxonomy, Tree, lineage},
    error::{Result, refuse},
};

/// s for such a tree: about that of a phylogeny of 16S sequences.
pub(crate) const LINEAGE_SD: f64 = 0.25;
const ROOT_HEIGHT: f64 = 0.4;

/// Half of the usual distance between two 16S sequences whose lowest common taxon has this rank.
fn height(rank: Rank) -> f64 {
    match rank {
        Rank::Domain | Rank::Kingdom => 0.3,
        Rank::Phylum => 0.22,
        Rank::Class => 0.16,
        Rank::Order => 0.12,
        Rank::Family => 0.08,
        Rank::Genus => 0.04,
        Rank::Species => 0.015,
        Rank::Strain => 0.005,
    }
}

/// A node for each named taxon, with all the tips at height 0. A feature without a lineage has no tip.
pub(crate) fn tree_of_lineages(ids: &[String], taxonomy: Option<&Taxonomy>) -> Result<Tree> {
    let named = |id: &String| {
        let mut names = Rank::of_each(taxonomy?.lineage(id)?);
        names.retain(|&(_, name)| lineage::is_name(name));
        (!names.is_empty()).then_some((names, id.clone()))
    };
    let mut tips: Vec<(Vec<(Rank, &str)>, String)> = ids.iter().filter_map(named).collect();
    if 2 * tips.len() <= ids.len() {
        refuse!(
            "Neighbours::Taxonomy needs most features' lineages, and {} of {} have one; check Post::taxonomy",
            tips.len(),
            ids.len()
        );
    }
    Rank::check_known(&ids.iter().filter_map(|id| taxonomy?.lineage(id)).collect::<Vec<_>>())?;
    tips.sort_unstable();
    let (mut parents, mut heights, mut path) = (vec![0_u32], vec![ROOT_HEIGHT], vec![0_u32]);
    let mut previous: &[(Rank, &str)] = &[];
    for (names, _) in &tips {
        let shared = names.iter().zip(previous).take_while(|(own, other)| own == other).count();
        path.truncate(shared + 1);
        for own in names[shared..].iter().map(|&(rank, _)| height(rank)).chain([0.0]) {
            let parent = path[path.len() - 1];
            path.push(parents.len() as u32);
            parents.push(parent);
            heights.push(own.min(heights[parent as usize]));
        }
        previous = names;
    }
    let lengths = parents.iter().zip(&heights).map(|(&parent, own)| heights[parent as usize] - own).collect();
    Tree::from_preorder(parents, lengths, tips.into_iter().map(|(_, id)| id).collect())
}
