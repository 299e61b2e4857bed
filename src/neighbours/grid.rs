//! The values of c that a run tries.

use serde::Serialize;

use crate::data::{Indexed, index_type};

/// The most values for one kind of neighbour.
pub(crate) const LONGEST_GRID: usize = 100;

/// Whom a feature borrows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Neighbours {
    /// Its relatives in the tree or distance matrix
    #[default]
    Tree,
    /// Features whose abundance follows its own; needs no tree
    Coabundance,
    /// Each kind in turn, combined
    Both,
    /// Its relatives by their lineages, in place of a tree
    Taxonomy,
}

index_type! {
    /// A place in the [`Grid`].
    Place(u8)
}

pub(crate) type ByPlace<T> = Indexed<Place, T>;

impl Place {
    /// c = 0, where a feature is tested alone.
    pub const ALONE: Self = Self::new(0);
}

/// 0, then the ascending values for the tree, then those for co-abundance.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    values: ByPlace<f64>,
    kinds: ByPlace<Option<Neighbours>>,
}

impl Grid {
    pub fn new(tree: &[f64], coabundance: &[f64]) -> Self {
        let tree = tree.iter().map(|&c| (c, Some(Neighbours::Tree)));
        let coabundance = coabundance.iter().map(|&c| (c, Some(Neighbours::Coabundance)));
        let (values, kinds): (Vec<_>, Vec<_>) = [(0.0, None)].into_iter().chain(tree).chain(coabundance).unzip();
        Self { values: values.into(), kinds: kinds.into() }
    }

    pub fn values(&self) -> &ByPlace<f64> {
        &self.values
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn last(&self) -> Place {
        Place::new(self.len() - 1)
    }

    /// The kind of neighbour at a place, or `None` at c = 0.
    pub fn kind_at(&self, place: Place) -> Option<Neighbours> {
        self.kinds[place]
    }

    pub fn places_of(&self, kind: Neighbours) -> Vec<Place> {
        self.kinds.positions().filter(|&place| self.kinds[place] == Some(kind)).collect()
    }

    /// With as many values again, at the same steps. It must have one kind of neighbour.
    pub fn doubled(&self) -> Self {
        let further = self.values.iter().skip(1).map(|c| ((self.values[self.last()] + c) * 1e12).round() / 1e12);
        Self {
            values: self.values.iter().copied().chain(further).collect(),
            kinds: self.kinds.iter().chain(self.kinds.iter().skip(1)).copied().collect(),
        }
    }
}
