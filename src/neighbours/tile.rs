//! The weights of sixteen nearby targets at every c, over the neighbours that they share.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Bandwidth, NOTABLE_WEIGHT, Proximity, TreeProximity,
    branches::{Branch, branches},
    fill_lanes,
    proximity::Candidate,
};
use crate::{
    data::Feature,
    model::Projection,
    numeric::simd::{Lanes, math},
};

/// All features out of reach together hold less than this share of a kernel's trace.
const UNREACHED_TRACE: f64 = 1e-9;
/// The faintest neighbours, up to this share of the trace, stay out of the kernel. The trace and the statistic keep them.
pub(crate) const FAINT_TRACE: f32 = 1e-4;
/// Shares of the trace are sorted by their binary exponent, down to 2^-39.
const EXPONENTS: usize = 40;

/// Up to sixteen targets, one in each lane.
pub(crate) struct Tile {
    pub targets: Vec<Feature>,
    /// Every feature that matters to a target. Those in each group's kernels come first.
    pub neighbours: Vec<Feature>,
    /// One for each c above zero, ascending.
    pub groups: Vec<Group>,
    /// ln r at the widest c, for the same neighbours as its weights. Empty where the weights do not follow from it.
    pub exponents: Vec<Lanes>,
}

/// A tile's tests at one value of c.
pub(crate) struct Group {
    /// r, for the tile's neighbours in order: at least those in the kernels.
    pub weights: Vec<Lanes>,
    /// ln r over the tile's exponents.
    pub narrowing: f32,
    /// So many leading neighbours are in the kernels. It never falls as c grows.
    pub size: usize,
    /// tr K = Σ r_l |f_l|², over all the neighbours.
    pub trace: Lanes,
    /// How many other features have a notable weight.
    pub notable: Lanes,
    /// The branches above the members, for UniFrac alone.
    pub branches: Vec<Branch>,
}

impl Tile {
    pub fn new(
        proximity: &dyn Proximity,
        bandwidths: &[Bandwidth],
        targets: &[Feature],
        projection: &Projection,
    ) -> Self {
        let (square_norms, total) = (&projection.square_norms, projection.total_square_norm);
        let least = targets.iter().map(|&target| square_norms[target]).fold(total, f64::min);
        let radius = bandwidths.last().map_or(0.0, |widest| widest.radius(UNREACHED_TRACE * least / total));
        let mut candidates = proximity.around(&fill_lanes(targets), radius);
        candidates.retain(|near| square_norms[near.feature] > 0.0);
        dispatch!(Level::new(), simd => weigh(simd, targets, &candidates, bandwidths, projection))
    }

    /// With every weight from `least` up and no other, and a nominal trace of 1.
    pub(super) fn down_to(
        least: f64,
        proximity: &dyn Proximity,
        bandwidths: &[Bandwidth],
        targets: &[Feature],
    ) -> Self {
        let radius = bandwidths.last().map_or(0.0, |widest| widest.radius(least));
        let mut candidates = proximity.around(&fill_lanes(targets), radius);
        let nearest = |near: &Candidate| {
            near.distances.iter().fold(f64::INFINITY, |nearest, distance| nearest.min(distance.abs()))
        };
        candidates.sort_by(|left, right| nearest(left).total_cmp(&nearest(right)));
        let group = |bandwidth: &Bandwidth| {
            let weight = |distance: f64| {
                Some(bandwidth.weight(distance)).filter(|&weight| weight >= least).unwrap_or(0.0) as f32
            };
            let weights = candidates.iter().map(|near| Lanes(near.distances.map(weight)));
            Group::untrimmed(weights.take_while(|weights| *weights != Lanes::ZERO).collect())
        };
        let groups = bandwidths.iter().map(group).collect();
        let neighbours = candidates.iter().map(|near| near.feature).collect();
        Self { targets: targets.to_vec(), neighbours, groups, exponents: Vec::new() }
    }

    /// The tests at c = 0, with a nominal trace of 1.
    pub fn alone(targets: &[Feature]) -> Self {
        let weights = (0..targets.len()).map(|member| Lanes::from_fn(|lane| f32::from(lane == member))).collect();
        let groups = vec![Group::untrimmed(weights)];
        Self { targets: targets.to_vec(), neighbours: targets.to_vec(), groups, exponents: Vec::new() }
    }

    /// Frees the weights that are in no kernel, once the statistics have been taken.
    pub fn drop_faint_neighbours(&mut self) {
        self.groups.iter_mut().for_each(|group| group.weights = group.weights[..group.size].to_vec());
        self.exponents = self.exponents.iter().take(self.members().len()).copied().collect();
    }

    pub(super) fn add_branches(&mut self, tree: Option<&TreeProximity>) {
        self.groups.iter_mut().for_each(|group| group.branches = branches(tree, &self.neighbours[..group.size]));
    }

    pub fn all_groups(&self) -> Vec<usize> {
        (0..self.groups.len()).collect()
    }

    /// The neighbours that are in some kernel.
    pub fn members(&self) -> &[Feature] {
        &self.neighbours[..self.groups.last().map_or(0, |group| group.size)]
    }
}

impl Group {
    fn untrimmed(weights: Vec<Lanes>) -> Self {
        let notable = |lane: usize| {
            weights.iter().filter(|weights| f64::from(weights.0[lane]) > NOTABLE_WEIGHT).count() as f32 - 1.0
        };
        Self {
            narrowing: 1.0,
            size: weights.len(),
            trace: Lanes([1.0; _]),
            notable: Lanes::from_fn(notable),
            branches: Vec::new(),
            weights,
        }
    }

    /// The weights in the kernels, scaled so that each kernel's trace is 1.
    pub fn unit_weights(&self) -> impl Iterator<Item = Lanes> {
        let scale = self.trace.0.map(f32::recip);
        self.weights[..self.size].iter().map(move |weights| Lanes::from_fn(|lane| weights.0[lane] * scale[lane]))
    }
}

#[simd]
fn weigh<S: Simd>(
    simd: S,
    targets: &[Feature],
    candidates: &[Candidate],
    bandwidths: &[Bandwidth],
    projection: &Projection,
) -> Tile {
    let square_norms = &projection.square_norms;
    let norms: Vec<f32> = candidates.iter().map(|near| square_norms[near.feature] as f32).collect();
    // In the widest bandwidth's unit, so that any unit of length fits in a float32.
    let unit = bandwidths.last().map_or(1.0, |widest| widest.0);
    let mut exponents = vec![Lanes::ZERO; candidates.len()];
    for (exponent, near) in exponents.iter_mut().zip(candidates) {
        *exponent = Lanes::from_fn(|lane| (near.distances[lane] * near.distances[lane] * (-1.0 / unit)) as f32);
    }

    // The first group whose kernels hold each candidate.
    let mut first_group = vec![bandwidths.len(); candidates.len()];
    let mut groups = Vec::with_capacity(bandwidths.len());
    let mut ranks = vec![0; candidates.len()];
    for (index, bandwidth) in bandwidths.iter().enumerate() {
        let mut group = weigh_group(simd, &exponents, &norms, ((unit / bandwidth.0) as f32).min(f32::MAX));
        let faint_from =
            rank_by_share(simd, &group, &norms, FAINT_TRACE * leniency(projection.rows()) as f32, &mut ranks);
        for (first, &rank) in first_group.iter_mut().zip(&ranks) {
            *first = (*first).min(if rank < faint_from { index } else { bandwidths.len() });
            group.size += usize::from(*first <= index);
        }
        groups.push(group);
    }

    // Features with equally many entries stand together, so that the processor foresees where each one's loop ends.
    let key = |(candidate, &first): (usize, &usize)| {
        let entries = projection.sparse.row(candidates[candidate].feature).len();
        (first as u64) << 56 | (0xff_ffff - entries.min(0xff_ffff) as u64) << 32 | candidate as u64
    };
    let is_member = |&(_, &first): &(usize, &usize)| first < bandwidths.len();
    let mut keys: Vec<u64> = first_group.iter().enumerate().filter(is_member).map(key).collect();
    keys.sort_unstable();
    let faint =
        first_group.iter().enumerate().filter(|candidate| !is_member(candidate)).map(|(candidate, _)| candidate);
    let order: Vec<usize> = keys.into_iter().map(|key| key as u32 as usize).chain(faint).collect();
    let mut spare = Vec::new();
    for values in groups.iter_mut().map(|group| &mut group.weights).chain([&mut exponents]) {
        spare.clear();
        spare.extend(order.iter().map(|&candidate| values[candidate]));
        std::mem::swap(&mut spare, values);
    }
    let neighbours = order.iter().map(|&candidate| candidates[candidate].feature).collect();
    Tile { targets: targets.to_vec(), neighbours, groups, exponents }
}

#[inline(always)]
fn weigh_group<S: Simd>(simd: S, exponents: &[Lanes], norms: &[f32], narrowing: f32) -> Group {
    let mut weights = Vec::with_capacity(exponents.len());
    let (mut trace, mut notable) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, -1.0));
    for (exponent, &norm) in exponents.iter().zip(norms) {
        let weight = math::decay(exponent.load(simd) * narrowing);
        trace = weight.mul_add(norm, trace);
        notable = weight.simd_gt(NOTABLE_WEIGHT as f32).select(notable + 1.0, notable);
        weights.push(weight.into());
    }
    Group { weights, narrowing, size: 0, trace: trace.into(), notable: notable.into(), branches: Vec::new() }
}

/// Ranks each candidate by the binary exponent of its largest share of a trace, and returns the first faint rank.
#[inline(always)]
fn rank_by_share<S: Simd>(simd: S, group: &Group, norms: &[f32], faint_trace: f32, ranks: &mut [usize]) -> usize {
    let scale = group.trace.load(simd).recip();
    let mut share_by_rank = [Lanes::ZERO; EXPONENTS];
    for ((weights, &norm), rank) in group.weights.iter().zip(norms).zip(ranks) {
        let share = weights.load(simd) * scale * norm;
        *rank = 127_usize.saturating_sub(share.reduce_max().to_bits() as usize >> 23).min(EXPONENTS - 1);
        share_by_rank[*rank] = (share_by_rank[*rank].load(simd) + share).into();
    }
    let mut faint = f32x16::splat(simd, 0.0);
    for rank in (0..EXPONENTS).rev() {
        faint += share_by_rank[rank].load(simd);
        if faint.reduce_max() > faint_trace {
            return rank + 1;
        }
    }
    EXPONENTS
}

/// The share of the usual shortcuts that a study with so many `rows` can bear. Among few samples, a faint neighbour
/// often lies along a large eigenvector, and there is little time to save.
pub(crate) fn leniency(rows: usize) -> f64 {
    (rows as f64 / 400.0).clamp(0.15, 1.0)
}
