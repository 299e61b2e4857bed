//! Distances between features, in place of a tree.

use super::{
    ids::{borrowed, check_ids},
    limits,
    table::owned,
};
use crate::error::{Result, quoted, refuse};

/// How far mirrored entries may differ, relative to the largest: text files round them.
const ROUNDING: f64 = 1e-6;

/// A square, symmetric matrix of non-negative distances between features.
#[derive(Clone, Debug, PartialEq)]
pub struct DistanceMatrix {
    ids: Vec<String>,
    values: Vec<f64>,
}

impl DistanceMatrix {
    /// The same distances with other, distinct ids.
    pub(crate) fn with_ids(&self, ids: &[&str]) -> Self {
        Self { ids: ids.iter().map(|&id| id.to_owned()).collect(), ..self.clone() }
    }

    /// A matrix from its rows, one after another.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>, row_major: Vec<f64>) -> Result<Self> {
        let (ids, mut values) = (owned(ids), row_major);
        let size = ids.len();
        limits::DISTANCE_IDS.check(size)?;
        check_ids("feature", borrowed(&ids))?;
        if values.len() != size * size {
            refuse!("{} distances do not fill a square matrix of {size} features", values.len());
        }
        let pair = |row: usize, column: usize| format!("{} to {}", quoted(&ids[row]), quoted(&ids[column]));
        if let Some(at) = values.iter().position(|value| !(0.0..=1e100).contains(value)) {
            let (pair, value) = (pair(at / size, at % size), values[at]);
            refuse!("the distance from {pair} is {value}; distances must be finite and not negative");
        }
        let tolerance = ROUNDING * values.iter().copied().fold(0.0, f64::max);
        for row in 0..size {
            let own = std::mem::take(&mut values[row * size + row]);
            if own > tolerance {
                refuse!("the distance from {} to itself is {own}; give distances, not similarities", quoted(&ids[row]));
            }
            for column in 0..row {
                let (there, back) = (values[row * size + column], values[column * size + row]);
                if (there - back).abs() > tolerance {
                    refuse!("the matrix is not symmetric: from {} is {there}, but back is {back}", pair(row, column));
                }
                values[row * size + column] = back;
            }
        }
        Ok(Self { ids, values })
    }

    /// The ids of the rows, which are also those of the columns.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.ids.len()..][..self.ids.len()]
    }
}
