//! The phylogeny, as flat arrays.

use super::{Strings, ids::check_ids, limits};
use crate::error::{Result, refuse};

/// A tree with branch lengths and named tips.
///
/// ```
/// let tree = phylopost::Tree::from_newick("((a:0.1,b:0.2):0.05,c:0.3);")?;
/// assert_eq!((tree.tip_count(), tree.tip_name(2)), (3, "c"));
/// # Ok::<(), phylopost::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    parents: Vec<u32>,
    lengths: Vec<f64>,
    tip_nodes: Vec<u32>,
    tip_names: Strings,
}

impl Tree {
    /// Nodes come in preorder with the root first, and `tip_names` in the order of their nodes. A missing length is
    /// NaN or 0.
    pub(crate) fn from_preorder(parents: Vec<u32>, lengths: Vec<f64>, tip_names: Vec<String>) -> Result<Self> {
        Self::from_arrays(parents, lengths, tip_names.iter().collect())?.with_unique_tips()
    }

    /// Checks all but the names: a tree whose tips share a name can be described, though not tested on.
    pub(crate) fn from_arrays(parents: Vec<u32>, mut lengths: Vec<f64>, tip_names: Strings) -> Result<Self> {
        limits::NODES.check(parents.len())?;
        if parents.first() != Some(&0) || lengths.len() != parents.len() || !is_preorder(&parents) {
            refuse!("the nodes do not form a tree in preorder with a length for each");
        }
        // In preorder a node's first child comes straight after it.
        let is_tip = |&node: &u32| parents.get(node as usize + 1) != Some(&node);
        let tip_nodes: Vec<u32> = (0..parents.len() as u32).filter(is_tip).collect();
        if tip_nodes.len() != tip_names.len() {
            refuse!("the tree has {} tips but {} tip names", tip_nodes.len(), tip_names.len());
        }
        lengths[0] = 0.0;
        check_lengths(&lengths)?;
        lengths.iter_mut().filter(|length| length.is_nan()).for_each(|length| *length = 0.0);
        Ok(Self { parents, lengths, tip_nodes, tip_names })
    }

    pub(crate) fn with_unique_tips(self) -> Result<Self> {
        check_ids("tip", self.tip_names.iter()).map(|()| self)
    }

    /// The same tree with other, distinct names for its tips.
    pub(crate) fn with_tip_names(&self, names: &[&str]) -> Self {
        Self { tip_names: names.iter().collect(), ..self.clone() }
    }

    /// Each node's parent. Nodes are in preorder, and the root, node 0, is its own parent.
    pub(crate) fn parents(&self) -> &[u32] {
        &self.parents
    }

    /// The length of the branch above each node: 0 for the root and where the file gave none.
    pub(crate) fn lengths(&self) -> &[f64] {
        &self.lengths
    }

    /// The node of each tip, ascending.
    pub(crate) fn tip_nodes(&self) -> &[u32] {
        &self.tip_nodes
    }

    /// How many tips the tree has.
    pub fn tip_count(&self) -> usize {
        self.tip_nodes.len()
    }

    /// The name of a tip, counted from 0 in the order of the file.
    ///
    /// # Panics
    ///
    /// If `tip` is not below [`Self::tip_count`].
    pub fn tip_name(&self, tip: usize) -> &str {
        self.tip_names.get(tip)
    }

    /// The sum of all branch lengths below the root.
    pub fn total_branch_length(&self) -> f64 {
        self.lengths.iter().sum()
    }
}

/// Whether each node's parent lies on the path from the root to the node before it.
fn is_preorder(parents: &[u32]) -> bool {
    (1..parents.len()).all(|node| {
        let mut ancestor = node as u32 - 1;
        while ancestor > parents[node] {
            ancestor = parents[ancestor as usize];
        }
        ancestor == parents[node]
    })
}

fn check_lengths(lengths: &[f64]) -> Result<()> {
    let (branches, missing) = (lengths.len() - 1, lengths.iter().filter(|length| length.is_nan()).count());
    let longest = lengths.iter().copied().fold(0.0, f64::max);
    let shortest = lengths.iter().copied().fold(0.0, f64::min);
    // Neighbour joining leaves small negative lengths, which are kept.
    if shortest < -0.5 * longest || longest > 1e100 {
        refuse!(
            "the branch lengths run from {shortest:?} to {longest:?}, so they cannot be distances; rebuild the tree"
        );
    }
    if longest == 0.0 {
        refuse!("the tree has no branch lengths, which POST needs; use a phylogeny, not a cladogram or a taxonomy");
    }
    if 3 * missing > branches {
        refuse!("{missing} of the tree's {branches} branches have no length; POST needs branch lengths throughout");
    }
    Ok(())
}
