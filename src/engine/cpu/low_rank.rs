//! Tall, narrow matrices that all lanes share.

use fearless_simd::{f32x16, prelude::*};

use crate::numeric::simd::Lanes;

/// A tall matrix that all lanes share, in strips of four columns so that a strip's sums stay in registers.
pub(super) struct LowRank {
    strips: Vec<Vec<[f32; 4]>>,
}

impl LowRank {
    pub fn new<'a>(columns: usize, rows: impl Iterator<Item = &'a [f32]> + Clone) -> Self {
        let strip = |first: usize| {
            let entry = move |row: &[f32], column: usize| if column < columns { row[column] } else { 0.0 };
            rows.clone().map(|row| std::array::from_fn(|offset| entry(row, first + offset))).collect()
        };
        Self { strips: (0..columns).step_by(4).map(strip).collect() }
    }

    /// The transposed matrix times `vector`, padded with zeros to whole strips.
    #[inline(always)]
    pub fn components<S: Simd>(&self, simd: S, vector: &[Lanes]) -> Vec<Lanes> {
        let mut components = Vec::with_capacity(4 * self.strips.len());
        for strip in &self.strips {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for (row, entry) in strip.iter().zip(vector) {
                for index in 0..4 {
                    sums[index] = entry.load(simd).mul_add(row[index], sums[index]);
                }
            }
            components.extend(sums.map(Lanes::from));
        }
        components
    }

    /// Subtracts the matrix times `components` from `vector`.
    #[inline(always)]
    pub fn subtract<S: Simd>(&self, simd: S, components: &[Lanes], vector: &mut [Lanes]) {
        self.subtract_from_row(simd, components, 0, vector);
    }

    /// The same, where `vector` holds only the rows from `first` on.
    #[inline(always)]
    pub fn subtract_from_row<S: Simd>(&self, simd: S, components: &[Lanes], first: usize, vector: &mut [Lanes]) {
        for (strip, components) in self.strips.iter().zip(components.chunks(4)) {
            let mut negated = [f32x16::splat(simd, 0.0); 4];
            for (negated, component) in negated.iter_mut().zip(components) {
                *negated = -component.load(simd);
            }
            for (row, entry) in strip[first..].iter().zip(&mut *vector) {
                let mut sum = entry.load(simd);
                for index in 0..4 {
                    sum = negated[index].mul_add(row[index], sum);
                }
                entry.store(sum);
            }
        }
    }
}
