//! The explicit route: local distances between samples, then Gower's centring. For few samples.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{
    lanczos::{Operator, dot},
    low_rank::LowRank,
};
use crate::{
    data::Feature,
    model::Factors,
    numeric::simd::{LANES, Lanes, add_product},
};

/// The members' sample values in blocks: entry `[b][l]` has sixteen samples of member l.
pub(super) fn sample_values(factors: &Factors, members: &[Feature]) -> Vec<Vec<Lanes>> {
    let mut blocks = vec![Vec::with_capacity(members.len()); factors.rows.div_ceil(LANES)];
    let mut values = vec![Lanes::ZERO; blocks.len()];
    for &feature in members {
        factors.write_sample_values(feature, &mut bytemuck::cast_slice_mut(&mut values)[..factors.rows]);
        blocks.iter_mut().zip(&values).for_each(|(block, &values)| block.push(values));
    }
    blocks
}

/// One n × n kernel in each lane.
pub(super) struct ExplicitKernels<S> {
    simd: S,
    rows: usize,
    entries: Vec<Lanes>,
}

impl<S: Simd> ExplicitKernels<S> {
    pub fn new(simd: S, factors: &Factors, values: &[Vec<Lanes>], weights: &[Lanes]) -> Self {
        let mut entries = local_distances(simd, factors.rows, values, weights);
        gower(simd, factors, &mut entries);
        Self { simd, rows: factors.rows, entries }
    }

    pub fn square_trace(&self) -> Lanes {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let mut total = f32x16::splat(self.simd, 0.0);
                for row in self.entries.chunks_exact(self.rows) {
                    total += dot(self.simd, row, row);
                }
                total.into()
            },
        )
    }
}

impl<S: Simd> Operator for ExplicitKernels<S> {
    fn dimension(&self) -> usize {
        self.rows
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for (row, entry) in self.entries.chunks_exact(self.rows).zip(image) {
                    entry.store(dot(self.simd, row, vector));
                }
            },
        );
    }
}

/// A(i, j)² = Σ_l r_l (z_il - z_jl)², for every pair of samples.
#[simd]
pub(super) fn local_distances<S: Simd>(simd: S, rows: usize, values: &[Vec<Lanes>], weights: &[Lanes]) -> Vec<Lanes> {
    /// So many members' values, gaps and weights fit in the first-level cache together.
    const MEMBERS_AT_ONCE: usize = 128;
    let mut distances = vec![Lanes::ZERO; rows * rows];
    let mut gaps = [Lanes::ZERO; MEMBERS_AT_ONCE];
    for (block, own) in values.iter().enumerate() {
        for (other_block, others) in values[..=block].iter().enumerate() {
            let mut sums = [[Lanes::ZERO; LANES]; LANES];
            let sums = &mut sums[..LANES.min(rows - block * LANES)];
            let chunks = own.chunks(MEMBERS_AT_ONCE).zip(others.chunks(MEMBERS_AT_ONCE));
            for ((own, others), weights) in chunks.zip(weights.chunks(MEMBERS_AT_ONCE)) {
                for (lane, sums) in sums.iter_mut().enumerate() {
                    for ((gap, own), others) in gaps.iter_mut().zip(own).zip(others) {
                        let difference = others.load(simd) - own.0[lane % LANES];
                        gap.store(difference * difference);
                    }
                    add_product(simd, &gaps, weights, sums);
                }
            }
            for (row, sums) in (block * LANES..).zip(sums) {
                for (column, sum) in (other_block * LANES..rows).zip(sums) {
                    distances[row * rows + column] = *sum;
                    distances[column * rows + row] = *sum;
                }
            }
        }
    }
    distances
}

/// Turns A² into -½ P D A² D P. P removes D·1, so this is also Gower's centring.
#[simd]
pub(super) fn gower<S: Simd>(simd: S, factors: &Factors, entries: &mut [Lanes]) {
    let (rows, row_weights) = (factors.rows, factors.row_weights.as_deref().unwrap_or_default());
    let rank = factors.design_rank;
    let basis = LowRank::new(rank, (0..rows).map(|row| factors.directions_of(row)));
    // M P, row by row. Then the same for its columns, all at once, since reading a column would leave the cache.
    let mut components = vec![Lanes::ZERO; rank * rows];
    for (index, (row, &row_weight)) in entries.chunks_exact_mut(rows).zip(row_weights).enumerate() {
        for (entry, &column_weight) in row.iter_mut().zip(row_weights) {
            entry.store(entry.load(simd) * (-0.5 * row_weight * column_weight));
        }
        basis.subtract(simd, &basis.components(simd, row), row);
        for (components, &direction) in components.chunks_exact_mut(rows).zip(factors.directions_of(index)) {
            add_multiple(simd, direction, row, components);
        }
    }
    for (index, row) in entries.chunks_exact_mut(rows).enumerate() {
        for (components, &direction) in components.chunks_exact(rows).zip(factors.directions_of(index)) {
            add_multiple(simd, -direction, components, row);
        }
    }
}

#[inline(always)]
fn add_multiple<S: Simd>(simd: S, multiple: f32, values: &[Lanes], sums: &mut [Lanes]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        sum.store(value.load(simd).mul_add(multiple, sum.load(simd)));
    }
}
