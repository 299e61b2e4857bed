//! A labelled square matrix of distances.

use super::{grid, sheet::Sheet, stream::out_of_memory};
use crate::{
    data::{
        DistanceMatrix,
        ids::{IdMap, borrowed},
        limits,
    },
    error::{Result, quoted, refuse},
};

/// The rows and the columns may come in different orders.
pub(super) fn read(sheet: Sheet<'_>) -> Result<DistanceMatrix> {
    limits::DISTANCE_IDS.check(sheet.header.len() - 1)?;
    let grid = grid::read(sheet)?.table;
    let (rows, columns) = (grid.feature_ids(), grid.sample_ids());
    let size = rows.len();
    if columns.len() != size {
        refuse!("a distance matrix is square, but this has {size} rows and {} columns", columns.len());
    }
    let row_of: IdMap<&str, usize> = borrowed(rows).zip(0..).collect();
    let positions = columns.iter().map(|id| match row_of.get(id.as_str()) {
        Some(&row) => Ok(row),
        None => refuse!("the column {} has no row with the same id; label both sides alike", quoted(id)),
    });
    let positions = positions.collect::<Result<Vec<usize>>>()?;
    let mut values = Vec::new();
    values.try_reserve_exact(size * size).map_err(out_of_memory)?;
    values.resize(size * size, 0.0);
    grid.entries().for_each(|(row, column, value)| values[row * size + positions[column]] = value);
    DistanceMatrix::new(rows, values)
}
