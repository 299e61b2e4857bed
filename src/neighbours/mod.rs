//! Who borrows from whom: distances between features, and the weights r that follow from them.

mod branches;
mod coabundance;
mod matrix;
mod tile;
mod tree;

use std::collections::HashMap;

pub(crate) use branches::Branch;
pub(crate) use coabundance::CoabundanceProximity;
pub(crate) use matrix::MatrixProximity;
pub(crate) use tile::{FAINT_TRACE, Group, Tile};
pub(crate) use tree::{Node, TreeProximity};

use crate::{Error, Result, error::some_of, null::Projection, simd::LANES};

/// A feature counts towards the size of a neighbourhood from this weight on.
pub(crate) const NOTABLE_WEIGHT: f64 = 0.1;

/// A source of distances between a study's features.
pub(crate) trait Proximity: Send + Sync + std::fmt::Debug {
    /// The features that have a place, such that those next to each other share most of their neighbours.
    fn order(&self) -> &[u32];

    /// s, the standard deviation of all distances.
    fn distance_sd(&self) -> f64;

    /// At least the features within `radius` of any of `targets`, which follow [`Self::order`] and may repeat.
    fn around(&self, targets: &[u32; LANES], radius: f64) -> Vec<Candidate>;

    /// The tree of the features in preorder, if the distances come from one.
    fn tree(&self) -> Option<&[Node]> {
        None
    }
}

/// A feature, and its distance to each of the targets.
pub(crate) struct Candidate {
    pub feature: u32,
    pub distances: [f64; LANES],
}

/// One kind of neighbour, with its values of c.
pub(crate) struct Kind<'a> {
    pub proximity: &'a dyn Proximity,
    /// One for each c above zero, ascending.
    pub bandwidths: Vec<Bandwidth>,
    /// Where those stand in the run's grid.
    pub first_place: usize,
}

impl Kind<'_> {
    /// The wanted features that have a place, in the order in which tiles take them.
    pub fn targets(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        self.proximity.order().iter().copied().filter(|&target| is_wanted(target as usize)).collect()
    }

    /// The tile of up to [`LANES`] targets that vary.
    pub fn tile(&self, targets: &[u32], projection: &Projection) -> Tile {
        Tile::new(self.proximity, &self.bandwidths, targets, projection)
    }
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
    pub fn weights_around(self, proximity: &dyn Proximity, target: u32, floor: f64) -> Vec<(usize, f64)> {
        let candidates = proximity.around(&[target; LANES], self.radius(floor));
        let weights = candidates.iter().map(|near| (near.feature as usize, self.weight(near.distances[0])));
        weights.filter(|&(_, weight)| weight > floor).collect()
    }
}

/// Up to [`LANES`] targets, with the last repeated to fill the lanes.
pub(crate) fn fill_lanes(targets: &[u32]) -> [u32; LANES] {
    std::array::from_fn(|lane| targets[lane.min(targets.len() - 1)])
}

/// For each of the `source`'s labels, the feature of that name. Refuses where most features have no label.
fn match_labels<'a>(
    labels: impl Iterator<Item = &'a str> + Clone,
    feature_ids: &[String],
    source: &str,
) -> Result<Vec<Option<u32>>> {
    let mut unmatched: HashMap<&str, u32> = feature_ids.iter().map(String::as_str).zip(0..).collect();
    let features: Vec<Option<u32>> = labels.clone().map(|label| unmatched.remove(label)).collect();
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

/// Refuses distances on which POST would be one test of the whole community, and make every feature a hit.
pub(crate) fn check_scale(proximity: &dyn Proximity, widest: Bandwidth) -> Result<()> {
    let order = proximity.order();
    let probes: Vec<u32> = order.iter().copied().step_by(order.len().div_ceil(4 * LANES)).collect();
    let borrows_from_most = |&&target: &&u32| {
        let others = widest.weights_around(proximity, target, NOTABLE_WEIGHT).len().saturating_sub(1);
        2 * others > order.len()
    };
    if 2 * probes.iter().filter(borrows_from_most).count() <= probes.len() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "most features would borrow from most others, so every test would be of the whole community. \
         The default grid of c suits branch lengths in substitutions per site, where the SD of the distances is \
         about 0.2 to 0.7; here it is {:.3}. Rescale by multiplying the lengths by a constant, or choose a \
         smaller grid with --c",
        crate::decimal::Significant(proximity.distance_sd())
    )))
}
