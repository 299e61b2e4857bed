//! tr K² = r'(G∘G)r, from the Gram matrix G = F'F, which is made sixteen columns at a time and shared by every c.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{
    factored::{LowRank, gather, sparse_rows},
    lanczos::dot,
};
use crate::{
    simd::{LANES, Lanes, add_product},
    spectra::Factors,
};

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

/// G for the first `kept` of the `members`, and tr K² for each group's `weights`.
#[simd]
pub(super) fn square_traces<S: Simd>(
    simd: S,
    factors: &Factors,
    members: &[u32],
    weights: &[Vec<Lanes>],
    kept: usize,
) -> (Panels, Vec<Lanes>) {
    let features = sparse_rows(factors, members);
    let loadings = LowRank::new(factors.rank(), members.iter().map(|&feature| factors.loadings_of(feature)));
    let mut gram = Panels { size: kept, entries: vec![Lanes::ZERO; kept * kept.div_ceil(LANES)] };
    let mut square_traces = vec![Lanes::ZERO; weights.len()];
    let mut by_sample = vec![Lanes::ZERO; factors.rows];
    let mut panel = vec![Lanes::ZERO; members.len()];

    for (index, columns) in members.chunks(LANES).enumerate() {
        let first = index * LANES;
        let mut partners = vec![Lanes::ZERO; factors.rank()];
        for (lane, &feature) in columns.iter().enumerate() {
            features[first + lane].iter().for_each(|(row, value)| by_sample[row].0[lane] = value);
            for (position, &loading) in factors.loadings_of(feature).iter().enumerate() {
                partners[factors.partner(position)].0[lane] = loading;
            }
        }
        let rows = &mut panel[first..];
        for (entry, &feature) in rows.iter_mut().zip(&features[first..]) {
            entry.store(gather(simd, feature, &by_sample));
        }
        loadings.subtract_from_row(simd, &partners, first, rows);
        for feature in &features[first..first + columns.len()] {
            feature.iter().for_each(|(row, _)| by_sample[row] = Lanes::ZERO);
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
