//! One sparse row at a time as a null model sees it, for rows that are too many to keep.

use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

use super::{Space, packed::Packed};
use crate::numeric::dot;

/// A row is wholly explained where this share of its weighted sum of squares is left.
const NOTHING_LEFT: f64 = 1e-9;

/// Maps a row s to f = P D s.
pub(crate) struct Projector<'a> {
    space: &'a Space,
    basis: Packed,
}

/// f, as D s less Q times the `loadings`.
pub(crate) struct Image {
    pub entries: Vec<(usize, f64)>,
    pub loadings: Vec<f64>,
    /// |f|², or 0 where nothing is left.
    pub square_norm: f64,
}

impl Image {
    fn new(entries: Vec<(usize, f64)>, loadings: Vec<f64>) -> Self {
        let whole = square_norm(&entries);
        let left = whole - dot(&loadings, &loadings);
        Self { entries, loadings, square_norm: if left > NOTHING_LEFT * whole { left } else { 0.0 } }
    }

    /// That of this row plus a `multiple` of an `other` that the same samples have.
    pub fn plus(&self, multiple: f64, other: &Self) -> Self {
        let entries = self.entries.iter().zip(&other.entries).map(|(own, other)| (own.0, own.1 + multiple * other.1));
        let loadings = self.loadings.iter().zip(&other.loadings).map(|(own, other)| own + multiple * other);
        Self::new(entries.collect(), loadings.collect())
    }
}

impl<'a> Projector<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self { space, basis: Packed::new(&space.basis) }
    }

    pub fn rows(&self) -> usize {
        self.space.basis.nrows()
    }

    pub fn image(&self, row: impl Iterator<Item = (usize, f64)>) -> Image {
        let (entries, mut loadings) = (self.space.weighting.apply_sparse(row), vec![0.0; self.space.basis.ncols()]);
        self.basis.write_loadings(&entries, &mut loadings);
        Image::new(entries, loadings)
    }

    /// f, in full.
    pub(super) fn dense(&self, image: &Image) -> Vec<f64> {
        let mut dense = vec![0.0; self.rows()];
        write_dense(&self.space.basis, &image.loadings, image.entries.iter().copied(), &mut dense);
        dense
    }
}

pub(super) fn square_norm(entries: &[(usize, f64)]) -> f64 {
    entries.iter().fold(0.0, |sum, (_, value)| sum + value * value)
}

/// Writes the `entries` less the `directions` times their `loadings`.
pub(super) fn write_dense(
    directions: &DMatrix<f64>,
    loadings: &[f64],
    entries: impl Iterator<Item = (usize, f64)>,
    dense: &mut [f64],
) {
    dense.fill(0.0);
    entries.for_each(|(row, value)| dense[row] = value);
    dispatch!(Level::new(), _simd => {
        for (direction, loading) in directions.as_slice().chunks_exact(directions.nrows()).zip(loadings) {
            dense.iter_mut().zip(direction).for_each(|(value, direction)| *value -= loading * direction);
        }
    });
}
