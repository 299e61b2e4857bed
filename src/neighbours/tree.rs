//! Branch-length distances between features, found without visiting the far parts of the tree.

use super::{
    Node, Proximity,
    proximity::{Candidate, features_of_labels},
};
use crate::{
    data::{ByFeature, Feature, Tree},
    error::Result,
    numeric::simd::LANES,
};

/// The tree cut down to the study's features and the forks between them, in preorder.
#[derive(Debug)]
pub(crate) struct TreeProximity {
    nodes: Vec<Node>,
    node_of_feature: ByFeature<u32>,
    order: Vec<Feature>,
}

/// An ancestor of some target. The distance from a node that branches off here is its depth plus an offset.
struct Fork {
    end: u32,
    offsets: [f64; LANES],
    smallest_offset: f64,
}

impl TreeProximity {
    pub fn new(tree: &Tree, feature_ids: &ByFeature<String>) -> Result<Self> {
        let features = features_of_labels((0..tree.tip_count()).map(|tip| tree.tip_name(tip)), feature_ids, "tree")?;
        let (parents, lengths) = (tree.parents(), tree.lengths());

        let mut feature_at = vec![None; parents.len()];
        tree.tip_nodes().iter().zip(features).for_each(|(&node, feature)| feature_at[node as usize] = feature);
        let mut used_children = vec![0_u32; parents.len()];
        for node in (1..parents.len()).rev() {
            used_children[parents[node] as usize] += u32::from(used_children[node] > 0 || feature_at[node].is_some());
        }

        let mut nodes: Vec<Node> = Vec::new();
        let mut node_of_feature = ByFeature::filled(0, feature_ids.len());
        let (mut depths, mut kept_ancestor) = (vec![0.0; parents.len()], vec![0; parents.len()]);
        for (node, (&parent, length)) in parents.iter().zip(lengths).enumerate() {
            depths[node] = depths[parent as usize] + length;
            kept_ancestor[node] = kept_ancestor[parent as usize];
            let feature = feature_at[node];
            if used_children[node] > 1 || feature.is_some() {
                let (index, depth) = (nodes.len() as u32, depths[node]);
                let nearest_tip_depth = if feature.is_some() { depth } else { f64::INFINITY };
                nodes.push(Node { parent: kept_ancestor[node], end: index + 1, feature, depth, nearest_tip_depth });
                kept_ancestor[node] = index;
                feature.inspect(|&feature| node_of_feature[feature] = index);
            }
        }
        for index in (1..nodes.len()).rev() {
            let Node { parent, end, nearest_tip_depth, .. } = nodes[index];
            let parent = &mut nodes[parent as usize];
            parent.end = parent.end.max(end);
            parent.nearest_tip_depth = parent.nearest_tip_depth.min(nearest_tip_depth);
        }
        let order = nodes.iter().filter_map(|node| node.feature).collect();
        Ok(Self { nodes, node_of_feature, order })
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn tip_of(&self, feature: Feature) -> Option<u32> {
        Some(self.node_of_feature[feature]).filter(|&node| self.nodes[node as usize].feature == Some(feature))
    }

    /// The root of the smallest clade that holds the `tips` and everything within `radius` of them.
    fn clade_around(&self, tips: &[u32; LANES], shallowest: f64, radius: f64) -> u32 {
        let mut top = tips[0];
        while top > 0 {
            let Node { parent, end, .. } = self.nodes[top as usize];
            if end > tips[LANES - 1] && shallowest - self.nodes[parent as usize].depth > radius {
                break;
            }
            top = parent;
        }
        top
    }
}

impl Proximity for TreeProximity {
    fn order(&self) -> &[Feature] {
        &self.order
    }

    fn tree(&self) -> Option<&[Node]> {
        Some(&self.nodes)
    }

    fn around(&self, targets: &[Feature; LANES], radius: f64) -> Vec<Candidate> {
        let smallest = |values: [f64; LANES]| values.into_iter().fold(f64::INFINITY, f64::min);
        let tips = targets.map(|target| self.node_of_feature[target]);
        let tip_depths = tips.map(|tip| self.nodes[tip as usize].depth);

        let mut candidates = Vec::new();
        let mut outer_forks: Vec<Fork> = Vec::new();
        let mut index = self.clade_around(&tips, smallest(tip_depths), radius);
        let last = self.nodes[index as usize].end;
        let mut fork = Fork { end: last, offsets: [0.0; LANES], smallest_offset: 0.0 };
        let mut tips_passed = 0;
        while index < last {
            while index >= fork.end
                && let Some(outer) = outer_forks.pop()
            {
                fork = outer;
            }
            while tips.get(tips_passed).is_some_and(|&tip| tip < index) {
                tips_passed += 1;
            }
            let node = &self.nodes[index as usize];
            if tips.get(tips_passed).is_some_and(|&tip| tip < node.end) {
                let offsets = std::array::from_fn(|lane| {
                    let is_below = (index..node.end).contains(&tips[lane]);
                    if is_below { tip_depths[lane] - 2.0 * node.depth } else { fork.offsets[lane] }
                });
                let inner = Fork { end: node.end, offsets, smallest_offset: smallest(offsets) };
                outer_forks.push(std::mem::replace(&mut fork, inner));
            } else if node.nearest_tip_depth + fork.smallest_offset > radius {
                index = node.end;
                continue;
            }
            if let Some(feature) = node.feature {
                candidates.push(Candidate { feature, distances: fork.offsets.map(|offset| node.depth + offset) });
            }
            index += 1;
        }
        candidates
    }
}
