//! Which features are causal, and in which direction.

use std::ops::RangeInclusive;

use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom, index},
};
use serde::Serialize;

use super::medoids::medoids;
use crate::{
    data::Feature,
    neighbours::{Proximity, fill_lanes},
    numeric::{Random, simd::LANES},
};

/// The limit on the number of hubs, which keeps the clustering quick.
pub(crate) const MOST_HUBS: f64 = 100.0;
/// The paper takes its 8 hubs from 20 clusters.
const CLUSTERS_PER_HUB: f64 = 2.5;
/// Medoids are sought among at most so many features, evenly spaced along the tree.
const CANDIDATES: usize = 512;
const LARGE_HUB: RangeInclusive<usize> = 7..=10;
const SMALL_HUB: RangeInclusive<usize> = 2..=3;
/// So many small hubs take the place of a large one, which keeps the number of causal features about the same.
const SMALL_HUBS_PER_LARGE: usize = 3;

/// The paper's five ways to place causal features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scenario {
    /// Hubs of 7 to 10 relatives, with all effects positive
    Positive,
    /// The same hubs, half of them positive and half negative
    #[default]
    SignByHub,
    /// The same hubs, with a random half of the features negative
    MixedSigns,
    /// Hubs of 2 or 3 relatives, half of them negative
    SmallHubs,
    /// Features at random, half of them negative
    Scattered,
}

impl Scenario {
    pub(crate) const ALL: [Self; 5] =
        [Self::Positive, Self::SignByHub, Self::MixedSigns, Self::SmallHubs, Self::Scattered];
}

/// The sets of features that hubs are drawn from.
#[derive(Debug)]
pub(crate) struct Sites {
    features: usize,
    sets: Vec<Vec<usize>>,
    /// With it, a hub is a centre and its nearest in the set. Without it, a hub is any members.
    proximity: Option<Box<dyn Proximity>>,
    /// Whether a large hub's centre is its set's first member. Otherwise it is drawn, as a small hub's always is.
    has_fixed_centres: bool,
}

impl Sites {
    /// The `hubs` most abundant clusters of a PAM clustering.
    pub fn clusters(proximity: Box<dyn Proximity>, abundances: &[f64], hubs: usize) -> Self {
        let order = proximity.order();
        let candidates: Vec<Feature> = order.iter().copied().step_by(order.len().div_ceil(CANDIDATES).max(1)).collect();
        let mut distances = Vec::new();
        for_each_row(proximity.as_ref(), abundances.len(), &candidates, |_, row| {
            distances.push(candidates.iter().map(|&other| row[other.index()]).collect());
        });
        let mut chosen = medoids(&distances, (CLUSTERS_PER_HUB * hubs as f64).ceil() as usize);
        chosen.sort_unstable();
        let centres: Vec<Feature> = chosen.into_iter().map(|candidate| candidates[candidate]).collect();

        let mut nearest = vec![(f64::INFINITY, 0); abundances.len()];
        for_each_row(proximity.as_ref(), abundances.len(), &centres, |cluster, row| {
            let nearer = nearest.iter_mut().zip(row).filter(|(nearest, distance)| **distance < nearest.0);
            nearer.for_each(|(nearest, &distance)| *nearest = (distance, cluster));
        });
        let mut sets = vec![Vec::new(); centres.len()];
        order.iter().for_each(|&feature| sets[nearest[feature.index()].1].push(feature.index()));
        let abundance = |set: &Vec<usize>| set.iter().map(|&feature| abundances[feature]).sum::<f64>();
        sets.sort_by(|left, right| abundance(right).total_cmp(&abundance(left)));
        sets.truncate(hubs);
        Self { features: abundances.len(), sets, proximity: Some(proximity), has_fixed_centres: false }
    }

    /// Centres each large hub on the most abundant feature of its set.
    pub fn centred_on_most_abundant(mut self, abundances: &[f64]) -> Self {
        self.sets
            .iter_mut()
            .for_each(|set| set.sort_by(|&left, &right| abundances[right].total_cmp(&abundances[left])));
        Self { has_fixed_centres: true, ..self }
    }

    /// The caller's own sets, which do not overlap, among so many `features`.
    pub fn given(features: usize, sets: Vec<Vec<usize>>) -> Self {
        Self { features, sets, proximity: None, has_fixed_centres: false }
    }

    /// The causal features, each with a sign of 1 or -1. They are never more than half of all features.
    pub fn draw(&self, scenario: Scenario, hubs: usize, random: &mut Random) -> Vec<(usize, f64)> {
        let mut units: Vec<Vec<usize>> = match scenario {
            Scenario::Positive | Scenario::SignByHub => self.hubs(hubs, 1, LARGE_HUB, random),
            Scenario::MixedSigns => self.hubs(hubs, 1, LARGE_HUB, random).concat().chunks(1).map(Vec::from).collect(),
            Scenario::SmallHubs => self.hubs(hubs, SMALL_HUBS_PER_LARGE, SMALL_HUB, random),
            Scenario::Scattered => {
                let count = (hubs * (LARGE_HUB.start() + LARGE_HUB.end()) / 2).min(self.features);
                index::sample(random, self.features, count).into_iter().map(|feature| vec![feature]).collect()
            }
        };
        units.shuffle(random);
        let signed = units.into_iter().enumerate().flat_map(|(place, unit)| {
            let sign = if scenario == Scenario::Positive || place % 2 == 0 { 1.0 } else { -1.0 };
            unit.into_iter().map(move |feature| (feature, sign))
        });
        signed.take(self.features / 2).collect()
    }

    fn hubs(&self, sets: usize, per_set: usize, sizes: RangeInclusive<usize>, random: &mut Random) -> Vec<Vec<usize>> {
        let mut hubs = Vec::new();
        for mut free in self.sets.sample(random, sets).cloned().collect::<Vec<_>>() {
            for _ in 0..per_set {
                if per_set > 1 || !self.has_fixed_centres {
                    free.shuffle(random);
                }
                let Some(&centre) = free.first() else { break };
                if let Some(proximity) = self.proximity.as_deref() {
                    for_each_row(proximity, self.features, &[Feature::new(centre)], |_, row| {
                        free.sort_by(|&left, &right| row[left].total_cmp(&row[right]));
                    });
                }
                let size = random.random_range(sizes.clone()).min(free.len());
                hubs.push(free.drain(..size).collect());
            }
        }
        hubs
    }
}

/// Visits each target's place in `targets`, which follow the proximity's order, and its distance to every feature.
fn for_each_row(proximity: &dyn Proximity, features: usize, targets: &[Feature], mut visit: impl FnMut(usize, &[f64])) {
    let mut row = vec![f64::INFINITY; features];
    for (tile, targets) in targets.chunks(LANES).enumerate() {
        let all = proximity.around(&fill_lanes(targets), f64::INFINITY);
        for lane in 0..targets.len() {
            all.iter().for_each(|near| row[near.feature.index()] = near.distances[lane]);
            visit(tile * LANES + lane, &row);
        }
    }
}
