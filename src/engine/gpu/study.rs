//! A study's [`Factors`] as the `Study` of `common.wgsl`.

use rayon::prelude::*;

use crate::{data::Feature, model::Factors};

/// How many rows the entries have: the samples, the centre's, and one for each loading.
pub(super) fn entry_rows(factors: &Factors) -> usize {
    factors.rows + 1 + factors.rank()
}

/// A bound on a feature's entries.
pub(super) fn entries_of(factors: &Factors, feature: Feature) -> usize {
    factors.sparse.row(feature.index()).len() + factors.rank() + 1
}

/// A bound on the size of the [`encoded`] study.
pub(super) fn bytes(factors: &Factors) -> usize {
    let by_feature = factors.sparse.row_count() * (3 + factors.rank()) + factors.sparse.entry_count();
    size_of::<[u32; 2]>() * (2 + by_feature + factors.rows * (factors.design_rank + 1))
}

pub(super) fn encoded(factors: &Factors) -> Vec<[u32; 2]> {
    let (rows, features) = (factors.rows, factors.sparse.row_count());
    let centre_square_norm: f64 =
        factors.direction(factors.design_rank).iter().map(|&entry| f64::from(entry).powi(2)).sum();
    let mut pairs = Vec::with_capacity(bytes(factors) / size_of::<[u32; 2]>());
    pairs.push([rows as u32, factors.design_rank as u32]);
    pairs.push([2 * features as u32, (centre_square_norm as f32).to_bits()]);
    let header = pairs.len();
    pairs.resize(header + 2 * features, [0; 2]);
    for column in 0..=factors.design_rank {
        let weight = |row: usize| factors.row_weights.as_ref().map_or(1.0, |weights| weights[row]);
        pairs.extend(
            factors.direction(column).iter().enumerate().map(|(row, entry)| [entry.to_bits(), weight(row).to_bits()]),
        );
    }

    let pair = |(row, value): (usize, f32)| [row as u32, value.to_bits()];
    for feature in 0..features {
        let (loadings, start) = (factors.loadings_of(Feature::new(feature)), pairs.len());
        pairs.extend((rows + 1..).zip(loadings.iter().copied()).filter(|&(_, loading)| loading != 0.0).map(pair));
        let values = pairs.len();
        pairs.extend(factors.sparse.row(feature).iter().map(pair));
        let centre = pairs.len();
        pairs.extend(Some((rows, loadings[factors.design_rank])).filter(|&(_, centred)| centred != 0.0).map(pair));
        let [start, values, centre, end] = [start, values, centre, pairs.len()].map(|place| (place - header) as u32);
        pairs[header + 2 * feature..][..2].copy_from_slice(&[[start, values], [centre, end]]);
    }
    pairs
}

/// `columns` as a table with `rows` rows of whole quads. `entry` gives a column's value in a row.
pub(super) fn by_row<C: Sync>(columns: &[C], rows: usize, entry: impl Fn(&C, usize) -> f32 + Sync) -> Vec<f32> {
    /// So many of a column's values share a cache line.
    const ROWS_AT_ONCE: usize = 16;
    let width = columns.len().next_multiple_of(4);
    let mut table = vec![0.0; rows * width];
    table.par_chunks_mut(ROWS_AT_ONCE * width.max(1)).enumerate().for_each(|(strip, table)| {
        for (index, column) in columns.iter().enumerate() {
            for (row, entries) in (strip * ROWS_AT_ONCE..).zip(table.chunks_exact_mut(width)) {
                entries[index] = entry(column, row);
            }
        }
    });
    table
}
