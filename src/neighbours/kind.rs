//! One kind of neighbour, with its values of c.

use super::{Bandwidth, Place, Proximity, Tile};
use crate::{data::Feature, model::Projection};

/// A source of distances, and the widths at which features borrow along them.
pub(crate) struct Kind<'a> {
    pub proximity: &'a dyn Proximity,
    /// One for each c above zero, ascending.
    pub bandwidths: Vec<Bandwidth>,
    /// Where those stand in the run's grid.
    pub places: Vec<Place>,
}

impl Kind<'_> {
    /// The wanted features that have a place, in the order in which tiles take them.
    pub fn targets(&self, is_wanted: impl Fn(Feature) -> bool) -> Vec<Feature> {
        self.proximity.order().iter().copied().filter(|&target| is_wanted(target)).collect()
    }

    /// The tile of up to sixteen targets that vary.
    pub fn tile(&self, targets: &[Feature], projection: &Projection) -> Tile {
        Tile::new(self.proximity, &self.bandwidths, targets, projection)
    }

    /// The tile with every weight from `least` up and no other.
    pub fn tile_down_to(&self, least: f64, targets: &[Feature]) -> Tile {
        Tile::down_to(least, self.proximity, &self.bandwidths, targets)
    }
}
