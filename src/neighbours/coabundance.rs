//! Neighbours by co-abundance: features whose log ratios rise and fall together. The outcome plays no part.
//!
//! With ρ the correlation of two features' z, d² = -ln((ρ - ρ₀) / (1 - ρ₀)) and s = 1, so the weight is that excess
//! correlation to the power 1/c.
//!
//! Only common features take part. Rare ones correlate merely by sharing a sample, and their sum then has a tail that the
//! guard, which sees one feature at a time, does not cover.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{Proximity, fill_lanes, proximity::Candidate};
use crate::{
    data::{ByFeature, Feature},
    model::{Factors, Projection, Space},
    numeric::simd::{LANES, Lanes},
    study::LogAbundances,
};

/// ρ₀. Thousands of chance correlations would otherwise outweigh the few real ones.
const LEAST_CORRELATION: f32 = 0.2;

#[derive(Debug)]
pub(crate) struct CoabundanceProximity {
    /// The features less their means.
    centred: Factors,
    /// One over each feature's length, or 0 where it is rare or constant.
    scales: ByFeature<f32>,
    order: Vec<Feature>,
}

impl CoabundanceProximity {
    pub fn new(abundances: &LogAbundances) -> Self {
        let projection = Projection::new(abundances, &Space::centring(abundances.centre.len()));
        let is_placed = |feature: Feature| abundances.is_common(feature) && projection.varies(feature);
        let scale =
            |(feature, norm): (Feature, &f64)| if is_placed(feature) { norm.sqrt().recip() as f32 } else { 0.0 };
        let scales = projection.square_norms.enumerate().map(scale).collect();
        let mut this = Self { centred: projection.factors().clone(), scales, order: Vec::new() };
        this.order = this.order_by_hub();
        this
    }

    /// Features that follow the same hub stand together. The hubs are the most prevalent features, and a spread of
    /// the others.
    fn order_by_hub(&self) -> Vec<Feature> {
        let mut order: Vec<Feature> = self.scales.positions().filter(|&feature| self.scales[feature] > 0.0).collect();
        order.sort_by_key(|&feature| std::cmp::Reverse(self.centred.sparse.row(feature).len()));
        let (common, others) = order.split_at(order.len() / 32);
        let hubs: Vec<Feature> = common.iter().chain(others.iter().step_by(16)).copied().collect();
        let mut nearest = vec![(f32::MIN, 0); self.scales.len()];
        for (block, hubs) in hubs.chunks(LANES).enumerate() {
            for (nearest, correlations) in nearest.iter_mut().zip(self.correlations(&fill_lanes(hubs))) {
                for (lane, correlation) in correlations.0.into_iter().enumerate() {
                    if correlation > nearest.0 {
                        *nearest = (correlation, block * LANES + lane);
                    }
                }
            }
        }
        order.sort_by_key(|&feature| nearest[feature.index()].1);
        order
    }

    fn correlations(&self, targets: &[Feature; LANES]) -> Vec<Lanes> {
        dispatch!(Level::new(), simd => correlations(simd, self, targets))
    }
}

/// Every feature's correlation with each of the `targets`.
#[simd]
fn correlations<S: Simd>(simd: S, proximity: &CoabundanceProximity, targets: &[Feature; LANES]) -> Vec<Lanes> {
    let factors = &proximity.centred;
    let (mut units, mut values) = (vec![Lanes::ZERO; factors.rows], vec![0.0; factors.rows]);
    for (lane, &target) in targets.iter().enumerate() {
        factors.write_sample_values(target, &mut values);
        units.iter_mut().zip(&values).for_each(|(unit, value)| unit.0[lane] = value * proximity.scales[target]);
    }
    let mut correlations = vec![Lanes::ZERO; proximity.scales.len()];
    factors.products(simd, &units, &mut correlations);
    for (product, &scale) in correlations.iter_mut().zip(proximity.scales.iter()) {
        product.store(product.load(simd) * scale);
    }
    correlations
}

impl Proximity for CoabundanceProximity {
    fn order(&self) -> &[Feature] {
        &self.order
    }

    fn around(&self, targets: &[Feature; LANES], _radius: f64) -> Vec<Candidate> {
        let mut correlations = self.correlations(targets);
        targets.iter().enumerate().for_each(|(lane, &target)| correlations[target.index()].0[lane] = 1.0);
        let distance = |correlation: f32| match f64::from((correlation - LEAST_CORRELATION) / (1.0 - LEAST_CORRELATION))
        {
            excess if excess > 0.0 => (-excess.min(1.0).ln()).sqrt(),
            _ => f64::INFINITY,
        };
        let near = self
            .scales
            .positions()
            .zip(correlations)
            .filter(|(_, correlations)| correlations.0.iter().any(|&correlation| correlation > LEAST_CORRELATION));
        near.map(|(feature, correlations)| Candidate { feature, distances: correlations.0.map(distance) }).collect()
    }
}
