//! Who borrows from whom: the grid of c, distances between features, and tiles of weights.

mod branches;
mod coabundance;
mod grid;
mod hierarchy;
mod kind;
mod labels;
mod lineages;
mod matrix;
mod metric;
mod neighbourhoods;
mod proximity;
mod spread;
#[cfg(test)]
mod tests;
mod tile;
mod tree;

pub(crate) use branches::Branch;
pub use grid::Neighbours;
pub(crate) use grid::{ByPlace, Grid, LONGEST_GRID, Place};
pub(crate) use hierarchy::{Hierarchy, largest_groups};
pub(crate) use kind::Kind;
pub(crate) use labels::match_labels;
pub(crate) use lineages::{LINEAGE_SD, tree_of_lineages};
pub use metric::Metric;
pub(crate) use neighbourhoods::{Borrowing, Neighbourhoods, Relatedness};
pub(crate) use proximity::{Bandwidth, NOTABLE_WEIGHT, Node, Proximity, fill_lanes};
pub(crate) use spread::Spread;
pub(crate) use tile::{FAINT_TRACE, Group, Tile, leniency};
pub(crate) use tree::TreeProximity;
