//! tr K² = r'(G∘G)r, from the Gram matrix G = F'F, which is made sixteen columns at a time and shared by every c.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{lanczos::dot, members::Members};
use crate::numeric::simd::{LANES, Lanes, add_product};

/// A symmetric matrix in panels of sixteen columns.
pub(super) struct Panels {
    size: usize,
    entries: Vec<Lanes>,
}

impl Panels {
    pub fn panel(&self, index: usize) -> &[Lanes] {
        &self.entries[index * self.size..][..self.size]
    }

    /// Stores the rows of a panel from its diagonal block down, and their mirror image.
    #[inline(always)]
    fn set_lower(&mut self, index: usize, rows: &[Lanes]) {
        let first = index * LANES;
        for (row, entries) in (first..self.size).zip(rows) {
            self.entries[index * self.size + row] = *entries;
            if row >= first + LANES {
                let mirrored = &mut self.entries[row / LANES * self.size + first..][..LANES];
                mirrored.iter_mut().zip(entries.0).for_each(|(mirrored, entry)| mirrored.0[row % LANES] = entry);
            }
        }
    }
}

/// G for the first `kept` of the `members`, and tr K² for each group's `weights`. `by_sample` is all zeros, before and after.
#[simd]
pub(super) fn square_traces<S: Simd>(
    simd: S,
    members: &Members<'_>,
    weights: &[Vec<Lanes>],
    kept: usize,
    by_sample: &mut [Lanes],
) -> (Panels, Vec<Lanes>) {
    let Members { factors, features, sparse, loadings } = members;
    let mut gram = Panels { size: kept, entries: vec![Lanes::ZERO; kept * kept.div_ceil(LANES)] };
    let mut square_traces = vec![Lanes::ZERO; weights.len()];
    let mut panel = vec![Lanes::ZERO; features.len()];

    for (index, columns) in features.chunks(LANES).enumerate() {
        let first = index * LANES;
        let mut partners = vec![Lanes::ZERO; factors.rank()];
        for (lane, &feature) in columns.iter().enumerate() {
            factors.sparse.row(feature.index()).iter().for_each(|(row, value)| by_sample[row].0[lane] = value);
            for (position, &loading) in factors.loadings_of(feature).iter().enumerate() {
                partners[factors.partner(position)].0[lane] = loading;
            }
        }
        let rows = &mut panel[first..];
        sparse.multiply(simd, first, by_sample, rows);
        loadings.subtract_from_row(simd, &partners, first, rows);
        for &feature in columns {
            factors.sparse.row(feature.index()).iter().for_each(|(row, _)| by_sample[row] = Lanes::ZERO);
        }
        gram.set_lower(index, rows);

        // Rows below the diagonal block count for their mirror image too.
        for (row, entry) in rows.iter_mut().enumerate() {
            let value = entry.load(simd);
            entry.store(value * value * f32x16::splat(simd, if row < LANES { 1.0 } else { 2.0 }));
        }
        for (weights, total) in weights.iter().zip(&mut square_traces).filter(|(weights, _)| weights.len() > first) {
            let mut sums = [Lanes::ZERO; LANES];
            add_product(simd, rows, &weights[first..], &mut sums);
            let width = LANES.min(weights.len() - first);
            total.store(total.load(simd) + dot(simd, &sums[..width], &weights[first..][..width]));
        }
    }
    (gram, square_traces)
}
