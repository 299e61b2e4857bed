//! The factored route's three forms. √r G √r, with G = F'F, has the same eigenvalues as the kernel F diag(r) F'.

use fearless_simd::{f32x16, prelude::*};

use super::{gram::Panels, lanczos::Operator};
use crate::{
    data::SparseRow,
    simd::{LANES, Lanes, add_product},
    spectra::Factors,
};

/// √r G √r, with G held whole. For few neighbours, or dense ones.
pub(super) struct ThroughPanels<'a, S> {
    simd: S,
    gram: &'a Panels,
    roots: Vec<Lanes>,
    scaled: Vec<Lanes>,
}

impl<'a, S: Simd> ThroughPanels<'a, S> {
    pub fn new(simd: S, gram: &'a Panels, weights: &[Lanes]) -> Self {
        Self { simd, gram, roots: square_roots(simd, weights), scaled: weights.to_vec() }
    }
}

impl<S: Simd> Operator for ThroughPanels<'_, S> {
    fn dimension(&self) -> usize {
        self.roots.len()
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                multiply(self.simd, vector, &self.roots, &mut self.scaled);
                for (panel, (image, roots)) in image.chunks_mut(LANES).zip(self.roots.chunks(LANES)).enumerate() {
                    let mut sums = [Lanes::ZERO; LANES];
                    add_product(self.simd, self.gram.panel(panel), &self.scaled, &mut sums);
                    multiply(self.simd, &sums, roots, image);
                }
            },
        );
    }
}

/// √r (S'S - low rank) √r. For fewer neighbours than samples.
pub(super) struct InFeatureSpace<'a, S> {
    simd: S,
    features: Vec<SparseRow<'a, f32>>,
    loadings: LowRank,
    partners: Vec<usize>,
    roots: Vec<Lanes>,
    by_sample: Vec<Lanes>,
    /// Whether it is quicker to zero `by_sample` entry by entry than whole.
    is_scattered: bool,
}

impl<'a, S: Simd> InFeatureSpace<'a, S> {
    pub fn new(simd: S, factors: &'a Factors, members: &[u32], weights: &[Lanes]) -> Self {
        Self {
            simd,
            features: sparse_rows(factors, members),
            loadings: LowRank::new(factors.rank(), members.iter().map(|&feature| factors.loadings_of(feature))),
            partners: (0..factors.rank()).map(|index| factors.partner(index)).collect(),
            roots: square_roots(simd, weights),
            by_sample: vec![Lanes::ZERO; factors.rows],
            is_scattered: 2 * factors.entry_count(members) < factors.rows,
        }
    }
}

impl<S: Simd> Operator for InFeatureSpace<'_, S> {
    fn dimension(&self) -> usize {
        self.roots.len()
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        let (simd, by_sample) = (self.simd, &mut self.by_sample[..]);
        simd.vectorize(
            #[inline(always)]
            || {
                multiply(simd, vector, &self.roots, image);
                for (&feature, scaled) in self.features.iter().zip(&*image) {
                    scatter(feature, scaled.load(simd), by_sample);
                }
                let components = self.loadings.components(simd, image);
                for (&feature, entry) in self.features.iter().zip(&mut *image) {
                    entry.store(gather(simd, feature, by_sample));
                }
                let partners: Vec<Lanes> = self.partners.iter().map(|&partner| components[partner]).collect();
                self.loadings.subtract(simd, &partners, image);
                for (entry, root) in image.iter_mut().zip(&self.roots) {
                    entry.store(entry.load(simd) * root.load(simd));
                }
                if self.is_scattered {
                    self.features
                        .iter()
                        .flat_map(|feature| feature.iter())
                        .for_each(|(row, _)| by_sample[row] = Lanes::ZERO);
                } else {
                    by_sample.fill(Lanes::ZERO);
                }
            },
        );
    }
}

/// P (S - g c') diag(r) (S - g c')' P, where g is the centre and c marks the centred features. For more neighbours
/// than samples.
pub(super) struct InSampleSpace<'a, S> {
    simd: S,
    features: Vec<SparseRow<'a, f32>>,
    centred: Vec<f32>,
    weights: &'a [Lanes],
    /// The design's basis, then the centre.
    directions: LowRank,
    design_rank: usize,
    projected: Vec<Lanes>,
}

impl<'a, S: Simd> InSampleSpace<'a, S> {
    pub fn new(simd: S, factors: &'a Factors, members: &[u32], weights: &'a [Lanes]) -> Self {
        let design_rank = factors.design_rank;
        Self {
            simd,
            features: sparse_rows(factors, members),
            centred: members.iter().map(|&feature| factors.loadings_of(feature)[design_rank]).collect(),
            weights,
            directions: LowRank::new(design_rank + 1, (0..factors.rows).map(|row| factors.directions_of(row))),
            design_rank,
            projected: vec![Lanes::ZERO; factors.rows],
        }
    }
}

impl<S: Simd> Operator for InSampleSpace<'_, S> {
    fn dimension(&self) -> usize {
        self.projected.len()
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        let (simd, projected) = (self.simd, &mut self.projected[..]);
        simd.vectorize(
            #[inline(always)]
            || {
                let mut components = self.directions.components(simd, vector);
                let along_centre = std::mem::take(&mut components[self.design_rank]).load(simd);
                projected.copy_from_slice(vector);
                self.directions.subtract(simd, &components, projected);

                image.fill(Lanes::ZERO);
                let mut centred_total = f32x16::splat(simd, 0.0);
                for ((&feature, &centred), weight) in self.features.iter().zip(&self.centred).zip(self.weights) {
                    let score = along_centre.mul_add(-centred, gather(simd, feature, projected)) * weight.load(simd);
                    centred_total = score.mul_add(centred, centred_total);
                    scatter(feature, score, image);
                }
                let mut components = self.directions.components(simd, image);
                components[self.design_rank] = centred_total.into();
                self.directions.subtract(simd, &components, image);
            },
        );
    }
}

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

pub(super) fn sparse_rows<'a>(factors: &'a Factors, members: &[u32]) -> Vec<SparseRow<'a, f32>> {
    members.iter().map(|&feature| factors.sparse.row(feature as usize)).collect()
}

/// s'v for one feature s and a vector v in each lane.
#[inline(always)]
pub(super) fn gather<S: Simd>(simd: S, feature: SparseRow<'_, f32>, by_sample: &[Lanes]) -> f32x16<S> {
    let ((row_blocks, rows), (value_blocks, values)) =
        (feature.columns.as_chunks::<4>(), feature.values.as_chunks::<4>());
    let mut sum = f32x16::splat(simd, 0.0);
    if !row_blocks.is_empty() {
        let mut sums = [sum; 4];
        for (rows, values) in row_blocks.iter().zip(value_blocks) {
            for index in 0..4 {
                sums[index] = by_sample[rows[index] as usize].load(simd).mul_add(values[index], sums[index]);
            }
        }
        sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (&row, &value) in rows.iter().zip(values) {
        sum = by_sample[row as usize].load(simd).mul_add(value, sum);
    }
    sum
}

/// Adds `amount` times one feature to the vector in each lane.
#[inline(always)]
fn scatter<S: Simd>(feature: SparseRow<'_, f32>, amount: f32x16<S>, by_sample: &mut [Lanes]) {
    for (&row, &value) in feature.columns.iter().zip(feature.values) {
        let entry = &mut by_sample[row as usize];
        entry.store(amount.mul_add(value, entry.load(amount.simd)));
    }
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &[Lanes], right: &[Lanes], product: &mut [Lanes]) {
    for ((left, right), product) in left.iter().zip(right).zip(product) {
        product.store(left.load(simd) * right.load(simd));
    }
}

#[fearless_simd_macros::simd]
fn square_roots<S: Simd>(simd: S, weights: &[Lanes]) -> Vec<Lanes> {
    let mut roots = weights.to_vec();
    for root in &mut roots {
        root.store(root.load(simd).sqrt());
    }
    roots
}
