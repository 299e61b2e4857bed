//! The branches above a set of features, for UniFrac.

use super::TreeProximity;
use crate::data::Feature;

/// A branch, after all those below it. One without a parent leads to the root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub parent: Option<u32>,
    pub length: f32,
    /// Which of the features is at its tip.
    pub member: Option<u32>,
}

/// The branches that lead from the root to the `members`, with those that do not fork merged. A feature that is not
/// in the `tree` has a branch of length 1 to itself.
pub(super) fn branches(tree: Option<&TreeProximity>, members: &[Feature]) -> Vec<Branch> {
    let (mut branches, mut forks) = (Vec::new(), Vec::new());
    for (member, &feature) in (0..).zip(members) {
        match tree.and_then(|tree| tree.tip_of(feature)) {
            Some(tip) => forks.push((tip, Some(member))),
            None => branches.push(Branch { parent: None, length: 1.0, member: Some(member) }),
        }
    }
    let nodes = tree.map_or(&[][..], TreeProximity::nodes);
    forks.sort_unstable();
    for next in 1..forks.len() {
        let mut ancestor = forks[next].0;
        while ancestor > forks[next - 1].0 {
            ancestor = nodes[ancestor as usize].parent;
        }
        forks.push((ancestor, None));
    }
    forks.sort_unstable();
    forks.dedup();

    // The forks are in preorder, and their branches go in reverse.
    let first = branches.len();
    let place = |index: usize| (first + forks.len() - 1 - index) as u32;
    let mut ancestors: Vec<usize> = Vec::new();
    for (index, &(node, member)) in forks.iter().enumerate() {
        while ancestors.last().is_some_and(|&ancestor| nodes[forks[ancestor].0 as usize].end <= node) {
            ancestors.pop();
        }
        let above = ancestors.last().map_or(0.0, |&parent| nodes[forks[parent].0 as usize].depth);
        let length = (nodes[node as usize].depth - above).max(0.0) as f32;
        branches.push(Branch { parent: ancestors.last().map(|&parent| place(parent)), length, member });
        ancestors.push(index);
    }
    branches[first..].reverse();
    branches
}
