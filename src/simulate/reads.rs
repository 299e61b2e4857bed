//! One sample's reads, at a cost that follows its richness and not the number of features.

use rand::RngExt;
use rand_distr::{Distribution, Gamma, Poisson, weighted::WeightedAliasIndex};

use super::Community;
use crate::{
    error::{Error, Result, invalid},
    numeric::{Random, binomial},
};

/// The size parameter of the negative binomial that depths follow.
const DEPTH_SIZE: f64 = 25.0;

fn undrawable(cause: impl std::fmt::Display) -> Error {
    invalid!("no reads can be drawn from this community: {cause}")
}

/// Negative binomial numbers of reads, and never 0.
pub(super) struct Depths(Gamma<f64>);

impl Depths {
    pub fn new(mean: f64) -> Result<Self> {
        Gamma::new(DEPTH_SIZE, mean / DEPTH_SIZE).map(Self).map_err(undrawable)
    }

    pub fn draw(&self, random: &mut Random) -> u64 {
        Poisson::new(self.0.sample(random)).map_or(1, |poisson| (poisson.sample(random) as u64).max(1))
    }
}

/// Dirichlet-multinomial reads, where some features' shares are multiplied before the reads are drawn.
pub(super) struct Urn {
    /// Each changed feature, with the law of its unnormalised share.
    changed: Vec<(usize, Gamma<f64>)>,
    /// The law of the other features' total.
    rest: Gamma<f64>,
    rest_concentration: f64,
    labels: WeightedAliasIndex<f64>,
}

impl Urn {
    /// `changes` are features with their log fold changes.
    pub fn new(community: &Community, changes: &[(usize, f64)]) -> Result<Self> {
        let mut parameters: Vec<f64> = community.shares.iter().map(|share| share * community.concentration()).collect();
        let take = |&(feature, effect): &(usize, f64)| {
            Ok((feature, Gamma::new(std::mem::take(&mut parameters[feature]), effect.exp()).map_err(undrawable)?))
        };
        let changed = changes.iter().map(take).collect::<Result<_>>()?;
        let rest_concentration = parameters.iter().sum();
        let rest = Gamma::new(rest_concentration, 1.0).map_err(undrawable)?;
        Ok(Self { changed, rest, rest_concentration, labels: WeightedAliasIndex::new(parameters).map_err(undrawable)? })
    }

    /// The features that get any of the `reads`, ascending, with their counts.
    pub fn draw(&self, mut reads: u64, random: &mut Random) -> Vec<(usize, f64)> {
        let mut counts = Vec::new();
        let mut mass = self.rest.sample(random);
        let mut chances = Vec::new();
        for (feature, law) in &self.changed {
            let own = law.sample(random);
            mass += own;
            chances.push((*feature, own / mass));
        }
        for (feature, chance) in chances.into_iter().rev() {
            let count = binomial(reads, chance, random);
            reads -= count;
            counts.extend((count > 0).then_some((feature, count as f64)));
        }
        // Stick-breaking: the next read takes a Beta(1, concentration) share of the others with it, to a feature drawn
        // by its mean share. That is Pólya's urn, so the counts are exactly Dirichlet-multinomial.
        while reads > 0 {
            let share = -((1.0 - random.random::<f64>()).ln() / self.rest_concentration).exp_m1();
            let count = 1 + binomial(reads - 1, share, random);
            reads -= count;
            counts.push((self.labels.sample(random), count as f64));
        }
        counts.sort_unstable_by_key(|&(feature, _)| feature);
        let merged = |run: &[(usize, f64)]| (run[0].0, run.iter().map(|&(_, count)| count).sum());
        counts.chunk_by(|left, right| left.0 == right.0).map(merged).collect()
    }
}
