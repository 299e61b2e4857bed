//! The neighbourhoods of a study's features, at every c.

use super::{
    Bandwidth, Grid, Kind, Metric, NOTABLE_WEIGHT, Neighbours, Node, Place, Proximity, Tile, TreeProximity,
    coabundance::CoabundanceProximity, matrix::MatrixProximity,
};
use crate::{
    data::{ByFeature, DistanceMatrix, Feature, Tree},
    error::{Error, Result, refuse},
    numeric::{Significant, simd::LANES},
    study::Study,
};

/// Where the distances between features come from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Relatedness<'a> {
    #[default]
    None,
    Tree(&'a Tree),
    Distances(&'a DistanceMatrix),
}

impl<'a> Relatedness<'a> {
    pub fn tree(self) -> Option<&'a Tree> {
        if let Self::Tree(tree) = self { Some(tree) } else { None }
    }

    pub fn proximity(self, feature_ids: &ByFeature<String>) -> Result<Option<Box<dyn Proximity>>> {
        Ok(match self {
            Self::None => None,
            Self::Tree(tree) => Some(Box::new(TreeProximity::new(tree, feature_ids)?)),
            Self::Distances(matrix) => Some(Box::new(MatrixProximity::new(matrix, feature_ids)?)),
        })
    }
}

/// How features are to borrow from each other.
#[derive(Clone, Debug)]
pub(crate) struct Borrowing {
    pub neighbours: Neighbours,
    pub grid: Grid,
    /// Whether the distances must suit the grid, as they must where the user has not chosen it.
    pub checks_scale: bool,
    /// s, once the caller or the distances have given it.
    pub distance_sd: Option<f64>,
    pub metric: Metric,
}

/// Who is near whom. The outcome plays no part.
#[derive(Debug)]
pub(crate) struct Neighbourhoods {
    grid: Grid,
    /// The tree or distance matrix with its s, where features borrow along it.
    related: Option<(Box<dyn Proximity>, f64)>,
    coabundance: Option<CoabundanceProximity>,
    metric: Metric,
    unifrac_tree: Option<TreeProximity>,
    /// Whether each feature has a place in the tree or matrix, or needs none.
    is_placed: ByFeature<bool>,
}

impl Neighbourhoods {
    pub fn new(study: &Study, relatedness: Relatedness<'_>, borrowing: &Borrowing) -> Result<Self> {
        let Borrowing { neighbours, ref grid, metric, .. } = *borrowing;
        let unifrac_tree = match relatedness {
            Relatedness::Tree(tree) if metric == Metric::WeightedUnifrac => {
                Some(TreeProximity::new(tree, &study.feature_ids)?)
            }
            _ => None,
        };
        let relatedness = if neighbours == Neighbours::Coabundance { Relatedness::None } else { relatedness };
        let related = match relatedness.proximity(&study.feature_ids)? {
            Some(proximity) => Some(scale(proximity.as_ref(), borrowing).map(|sd| (proximity, sd))?),
            None => None,
        };
        let mut is_placed = ByFeature::filled(related.is_none(), study.feature_ids.len());
        related.iter().flat_map(|(proximity, _)| proximity.order()).for_each(|&feature| is_placed[feature] = true);
        let coabundance = (neighbours != Neighbours::Tree).then(|| CoabundanceProximity::new(&study.abundances));
        Ok(Self { grid: grid.clone(), related, coabundance, metric, unifrac_tree, is_placed })
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// s of the tree or matrix, where features borrow along one.
    pub fn distance_sd(&self) -> Option<f64> {
        self.related.as_ref().map(|&(_, sd)| sd)
    }

    /// The tree of the features in preorder, where they borrow along one.
    pub fn tree(&self) -> Option<&[Node]> {
        self.related.as_ref()?.0.tree()
    }

    /// False for a feature that the tree or matrix lacks.
    pub fn is_placed(&self, feature: Feature) -> bool {
        self.is_placed[feature]
    }

    /// The kinds of neighbour that have some c above zero.
    pub fn kinds(&self) -> Vec<Kind<'_>> {
        let related = self.related.as_ref().map(|(proximity, sd)| (Neighbours::Tree, proximity.as_ref(), *sd));
        let coabundance = self.coabundance.as_ref().map(|proximity| proximity as &dyn Proximity);
        let coabundance = coabundance.map(|proximity| (Neighbours::Coabundance, proximity, 1.0));
        let kinds = related.into_iter().chain(coabundance).map(|(neighbours, proximity, sd)| {
            let places = self.grid.places_of(neighbours);
            let bandwidths = places.iter().map(|&place| Bandwidth(self.grid.values()[place] * sd)).collect();
            Kind { proximity, bandwidths, places }
        });
        kinds.filter(|kind| !kind.places.is_empty()).collect()
    }

    /// The features with a weight r over `floor` in a target's test at this place, itself included.
    pub fn weights(&self, target: Feature, place: Place, floor: f64) -> Vec<(Feature, f64)> {
        for kind in self.kinds().into_iter().filter(|kind| kind.proximity.order().contains(&target)) {
            if let Some(group) = kind.places.iter().position(|&own| own == place) {
                return kind.bandwidths[group].weights_around(kind.proximity, target, floor);
            }
        }
        vec![(target, 1.0)]
    }

    /// The tile from which whole matrices of the metric are built, for `targets` with a `kind` of neighbour or alone.
    pub fn whole_tile(&self, kind: Option<&Kind<'_>>, targets: &[Feature]) -> Tile {
        let least = self.metric.least_weight();
        let mut tile = kind.map_or_else(|| Tile::alone(targets), |kind| kind.tile_down_to(least, targets));
        if self.metric == Metric::WeightedUnifrac {
            tile.add_branches(self.unifrac_tree.as_ref());
        }
        tile
    }
}

/// s, unless it defines no neighbourhoods or ones that hold nearly everything.
fn scale(proximity: &dyn Proximity, borrowing: &Borrowing) -> Result<f64> {
    let sd = borrowing.distance_sd.unwrap_or_default();
    if !(1e-100..1e100).contains(&sd) {
        refuse!(
            "the distances between features have an SD of {sd}, so they define no neighbourhoods; check the branch lengths"
        );
    }
    if let Some(&widest) = borrowing.grid.places_of(Neighbours::Tree).last().filter(|_| borrowing.checks_scale) {
        check_scale(proximity, sd, Bandwidth(sd * borrowing.grid.values()[widest]))?;
    }
    Ok(sd)
}

/// Refuses distances on which POST would be one test of the whole community, and make every feature a hit.
fn check_scale(proximity: &dyn Proximity, sd: f64, widest: Bandwidth) -> Result<()> {
    let order = proximity.order();
    let probes: Vec<Feature> = order.iter().copied().step_by(order.len().div_ceil(4 * LANES)).collect();
    let borrows_from_most = |&&target: &&Feature| {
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
         smaller grid with Options::c",
        Significant(sd)
    )))
}
