//! Distances between features, and the weights r that follow from them.

use std::collections::HashMap;

use crate::{
    data::{ByFeature, Feature},
    error::{Error, Result, some_of},
    numeric::simd::LANES,
};

/// A feature counts towards the size of a neighbourhood from this weight on.
pub(crate) const NOTABLE_WEIGHT: f64 = 0.1;

/// A source of distances between a study's features.
pub(crate) trait Proximity: Send + Sync + std::fmt::Debug {
    /// The features that have a place, such that those next to each other share most of their neighbours.
    fn order(&self) -> &[Feature];

    /// At least the features within `radius` of any of `targets`, which follow [`Self::order`] and may repeat.
    fn around(&self, targets: &[Feature; LANES], radius: f64) -> Vec<Candidate>;

    /// The tree of the features in preorder, if the distances come from one.
    fn tree(&self) -> Option<&[Node]> {
        None
    }
}

/// A feature, and its distance to each of the targets.
pub(crate) struct Candidate {
    pub feature: Feature,
    pub distances: [f64; LANES],
}

/// A node of a tree in preorder.
#[derive(Debug)]
pub(crate) struct Node {
    pub parent: u32,
    /// The first node after this one's clade.
    pub end: u32,
    pub feature: Option<Feature>,
    /// The distance from the root.
    pub depth: f64,
    /// The smallest depth of a tip in the clade.
    pub(super) nearest_tip_depth: f64,
}

/// c · s, the denominator in r = exp(-d² / (c · s)).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bandwidth(pub f64);

impl Bandwidth {
    pub fn weight(self, distance: f64) -> f64 {
        (-distance * distance / self.0).exp()
    }

    /// The distance at which the weight has fallen to `weight`.
    pub fn radius(self, weight: f64) -> f64 {
        (-weight.ln() * self.0).sqrt()
    }

    /// One target's neighbours with a weight over `floor`, itself included.
    pub fn weights_around(self, proximity: &dyn Proximity, target: Feature, floor: f64) -> Vec<(Feature, f64)> {
        let candidates = proximity.around(&[target; LANES], self.radius(floor));
        let weights = candidates.iter().map(|near| (near.feature, self.weight(near.distances[0])));
        weights.filter(|&(_, weight)| weight > floor).collect()
    }
}

/// Up to [`LANES`] targets, with the last repeated to fill the lanes.
pub(crate) fn fill_lanes(targets: &[Feature]) -> [Feature; LANES] {
    std::array::from_fn(|lane| targets[lane.min(targets.len() - 1)])
}

/// For each of the `source`'s labels, the feature of that name. Refuses where most features have no label.
pub(super) fn features_of_labels<'a>(
    labels: impl Iterator<Item = &'a str> + Clone,
    feature_ids: &ByFeature<String>,
    source: &str,
) -> Result<Vec<Option<Feature>>> {
    let mut unmatched: HashMap<&str, Feature> =
        feature_ids.iter().map(String::as_str).zip(feature_ids.positions()).collect();
    let features: Vec<Option<Feature>> = labels.clone().map(|label| unmatched.remove(label)).collect();
    if 2 * unmatched.len() <= feature_ids.len() {
        return Ok(features);
    }
    Err(Error::Invalid(format!(
        "{} of the {} features are not in the {source}. The table has {}; the {source} has {}. \
         Check that both come from the same run and spell their ids alike",
        unmatched.len(),
        feature_ids.len(),
        some_of(feature_ids.iter().filter(|id| unmatched.contains_key(id.as_str())), 3),
        some_of(labels, 3),
    )))
}
