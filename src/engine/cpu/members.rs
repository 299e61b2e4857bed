//! A tile's members, packed for the factored route.

use super::{low_rank::LowRank, sparse::BlockRows};
use crate::{data::Feature, model::Factors};

/// The sparse part S of a tile's members, with its loadings.
pub(super) struct Members<'a> {
    pub factors: &'a Factors,
    pub features: &'a [Feature],
    /// A row for each member.
    pub sparse: BlockRows,
    pub loadings: LowRank,
}

impl<'a> Members<'a> {
    pub fn new(factors: &'a Factors, features: &'a [Feature]) -> Self {
        let loadings = LowRank::new(factors.rank(), features.iter().map(|&feature| factors.loadings_of(feature)));
        Self { factors, features, sparse: BlockRows::new(&factors.sparse, features), loadings }
    }
}
