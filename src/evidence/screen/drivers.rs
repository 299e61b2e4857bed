//! Which features a statistic owes most to: r_l u_l² / q at the best c.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::{
    data::{ByFeature, Feature},
    neighbours::Tile,
    numeric::simd::{LANES, Lanes},
};

pub(crate) const MOST_DRIVERS: usize = 3;
/// A smaller share is not worth naming.
const LEAST_SHARE: f32 = 0.001;

/// A feature's share of a statistic. A share of 0 marks an empty place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contribution {
    pub feature: Feature,
    pub share: f32,
}

impl Contribution {
    /// The drivers of a feature that is tested alone.
    pub fn alone(feature: Feature) -> [Self; MOST_DRIVERS] {
        std::array::from_fn(|place| Self { feature, share: f32::from(place == 0) })
    }
}

/// Each target's own share and its largest contributors. `best` is its best group, unless c = 0 is better, and
/// `statistic` gives q for a group and a lane.
pub(super) fn shares(
    tile: &Tile,
    best: &[Option<usize>],
    square_scores: &ByFeature<f64>,
    statistic: impl Fn(usize, usize) -> f32,
) -> Vec<(f32, [Contribution; MOST_DRIVERS])> {
    let group_of = |lane: usize| best.get(lane).copied().flatten();
    let inverse = Lanes::from_fn(|lane| {
        group_of(lane).map_or(0.0, |group| statistic(group, lane).max(f32::MIN_POSITIVE).recip())
    });
    let drivers = dispatch!(Level::new(), simd => largest(simd, tile, best, square_scores, inverse));
    let shares = |(lane, &target): (usize, &Feature)| match best[lane] {
        None => (1.0, Contribution::alone(target)),
        Some(_) => ((square_scores[target] as f32 * inverse.0[lane]).min(1.0), drivers[lane]),
    };
    tile.targets.iter().enumerate().map(shares).collect()
}

#[simd]
fn largest<S: Simd>(
    simd: S,
    tile: &Tile,
    best: &[Option<usize>],
    square_scores: &ByFeature<f64>,
    inverse: Lanes,
) -> [[Contribution; MOST_DRIVERS]; LANES] {
    let mut drivers = [[Contribution::default(); MOST_DRIVERS]; LANES];
    let Some(&widest) = best.iter().flatten().max() else { return drivers };
    let mut to_beat = Lanes([LEAST_SHARE; LANES]);
    for (index, (&feature, weights)) in tile.members().iter().zip(&tile.groups[widest].weights).enumerate() {
        // Weights only grow with c, so the widest group's rule out nearly every neighbour at once.
        let score = square_scores[feature] as f32;
        let mut hopeful = (weights.load(simd) * inverse.load(simd) * score).simd_gt(to_beat.load(simd)).to_bitmask();
        while hopeful != 0 {
            let lane = hopeful.trailing_zeros() as usize;
            hopeful &= hopeful - 1;
            let weights = best[lane].and_then(|group| tile.groups[group].weights.get(index));
            let share = weights.map_or(0.0, |weights| weights.0[lane]) * inverse.0[lane] * score;
            if share > to_beat.0[lane] {
                drivers[lane][MOST_DRIVERS - 1] = Contribution { feature, share };
                drivers[lane].sort_by(|left, right| right.share.total_cmp(&left.share));
                to_beat.0[lane] = drivers[lane][MOST_DRIVERS - 1].share.max(LEAST_SHARE);
            }
        }
    }
    drivers
}
