//! The factored route's three forms. √r G √r, with G = F'F, has the same eigenvalues as the kernel F diag(r) F'.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{gram::Panels, lanczos::Operator, low_rank::LowRank, members::Members, sparse::Transposed};
use crate::numeric::simd::{LANES, Lanes, add_product};

/// v → S v over a group's members, by sample.
struct Spread {
    transposed: Transposed,
    compact: Vec<Lanes>,
}

impl Spread {
    fn new(members: &Members<'_>, size: usize) -> Self {
        let transposed = Transposed::new(&members.factors.sparse, &members.features[..size], members.factors.rows);
        Self { compact: vec![Lanes::ZERO; transposed.columns.len()], transposed }
    }

    /// Samples that have none of the members are left as they are.
    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, by_member: &[Lanes], by_sample: &mut [Lanes]) {
        self.transposed.rows.multiply(simd, 0, by_member, &mut self.compact);
        for (&sample, &entry) in self.transposed.columns.iter().zip(&self.compact) {
            by_sample[sample as usize] = entry;
        }
    }
}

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
    members: &'a Members<'a>,
    spread: Spread,
    roots: Vec<Lanes>,
    by_sample: &'a mut [Lanes],
}

impl<'a, S: Simd> InFeatureSpace<'a, S> {
    /// `by_sample` is scratch space, with any finite values.
    pub fn new(simd: S, members: &'a Members<'a>, weights: &[Lanes], by_sample: &'a mut [Lanes]) -> Self {
        Self {
            simd,
            members,
            spread: Spread::new(members, weights.len()),
            roots: square_roots(simd, weights),
            by_sample,
        }
    }
}

impl<S: Simd> Operator for InFeatureSpace<'_, S> {
    fn dimension(&self) -> usize {
        self.roots.len()
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        apply_in_feature_space(self.simd, self, vector, image);
    }
}

#[simd]
fn apply_in_feature_space<S: Simd>(simd: S, kernel: &mut InFeatureSpace<'_, S>, vector: &[Lanes], image: &mut [Lanes]) {
    let Members { factors, sparse, loadings, .. } = kernel.members;
    multiply(simd, vector, &kernel.roots, image);
    let mut components = loadings.components(simd, image);
    components.swap(factors.design_rank, factors.partner(factors.design_rank));
    kernel.spread.apply(simd, image, kernel.by_sample);
    sparse.multiply(simd, 0, kernel.by_sample, image);
    loadings.subtract(simd, &components, image);
    for (entry, root) in image.iter_mut().zip(&kernel.roots) {
        entry.store(entry.load(simd) * root.load(simd));
    }
}

/// P (S - g c') diag(r) (S - g c')' P, where g is the centre and c marks the centred features. For more neighbours
/// than samples.
pub(super) struct InSampleSpace<'a, S> {
    simd: S,
    members: &'a Members<'a>,
    spread: Spread,
    weights: &'a [Lanes],
    /// The members that are centred.
    centred: Vec<usize>,
    /// The design's basis, then the centre.
    directions: LowRank,
    scores: Vec<Lanes>,
}

impl<'a, S: Simd> InSampleSpace<'a, S> {
    pub fn new(simd: S, members: &'a Members<'a>, weights: &'a [Lanes]) -> Self {
        let factors = members.factors;
        let is_centred = |&member: &usize| factors.loadings_of(members.features[member])[factors.design_rank] != 0.0;
        Self {
            simd,
            members,
            spread: Spread::new(members, weights.len()),
            weights,
            centred: (0..weights.len()).filter(is_centred).collect(),
            directions: LowRank::new(factors.design_rank + 1, (0..factors.rows).map(|row| factors.directions_of(row))),
            scores: weights.to_vec(),
        }
    }
}

impl<S: Simd> Operator for InSampleSpace<'_, S> {
    fn dimension(&self) -> usize {
        self.members.factors.rows
    }

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]) {
        apply_in_sample_space(self.simd, self, vector, image);
    }
}

#[simd]
fn apply_in_sample_space<S: Simd>(simd: S, kernel: &mut InSampleSpace<'_, S>, vector: &[Lanes], image: &mut [Lanes]) {
    let InSampleSpace { members, spread, weights, centred, directions, scores, .. } = kernel;
    let centre = members.factors.design_rank;
    let mut components = directions.components(simd, vector);
    let along_centre = std::mem::take(&mut components[centre]).load(simd);
    image.copy_from_slice(vector);
    directions.subtract(simd, &components, image);

    members.sparse.multiply(simd, 0, image, scores);
    let mut centred_total = f32x16::splat(simd, 0.0);
    for &member in centred.iter() {
        let score = scores[member].load(simd) - along_centre;
        centred_total = score.mul_add(weights[member].load(simd), centred_total);
        scores[member].store(score);
    }
    for (score, weight) in scores.iter_mut().zip(*weights) {
        score.store(score.load(simd) * weight.load(simd));
    }
    image.fill(Lanes::ZERO);
    spread.apply(simd, scores, image);

    let mut components = directions.components(simd, image);
    components[centre] = centred_total.into();
    directions.subtract(simd, &components, image);
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &[Lanes], right: &[Lanes], product: &mut [Lanes]) {
    for ((left, right), product) in left.iter().zip(right).zip(product) {
        product.store(left.load(simd) * right.load(simd));
    }
}

#[simd]
fn square_roots<S: Simd>(simd: S, weights: &[Lanes]) -> Vec<Lanes> {
    let mut roots = weights.to_vec();
    for root in &mut roots {
        root.store(root.load(simd).sqrt());
    }
    roots
}
