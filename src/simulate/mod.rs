//! Simulated studies with known effects, after the two designs of the POST paper.

mod community;
mod files;
mod hubs;
mod medoids;
mod outcomes;
mod phylogeny;
mod reads;

pub use community::{Community, SyntheticCommunity};
pub use hubs::Scenario;
pub(crate) use hubs::{MOST_HUBS, Sites};
pub(crate) use outcomes::weighted_counts;
use rayon::prelude::*;
use reads::{Depths, Urn};
use serde::Serialize;

use crate::{
    cohort::Model,
    data::{FeatureTable, Metadata, limits},
    error::Result,
    neighbours::TreeProximity,
    numeric::random,
    numeric::{SparseRows, normal},
    run::require,
};

/// How a study is drawn from a [`Community`]. The defaults are the paper's.
#[derive(Clone, Debug, Serialize)]
pub struct Simulation {
    /// How the outcome and the causal features are linked
    pub design: Design,

    /// Where the causal features lie, and the signs of their effects
    pub scenario: Scenario,

    /// The size of the effects
    pub effect: EffectSize,

    /// How many clusters of the tree hold causal features
    pub hubs: usize,

    /// Centre each large hub on any feature of its cluster, and not on the most abundant
    pub random_centres: bool,

    /// Let the covariates x1 and x2 of design B act on the outcome
    pub confounded: bool,

    /// How many samples to draw
    pub samples: usize,

    /// The mean number of reads in a sample
    pub depth: f64,

    /// The same seed gives the same study
    pub seed: u64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            design: Design::default(),
            scenario: Scenario::default(),
            effect: EffectSize::default(),
            hubs: 8,
            random_centres: false,
            confounded: false,
            samples: 100,
            depth: 10_000.0,
            seed: 1,
        }
    }
}

/// How the outcome and the causal features are linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Design {
    /// Half the samples are cases, and their counts are multiplied by exp(β)
    #[default]
    A,
    /// As A, but the reads are drawn after the fold change, as in a sequencer
    AResampled,
    /// A normal outcome whose mean follows the causal counts
    BContinuous,
    /// A binary outcome whose log odds follow the causal counts
    BBinary,
}

/// The size ν of the effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EffectSize {
    /// Every β is 0
    None,
    /// 1 in design A; 0.2 for B's continuous outcome and 0.3 for its binary one
    Small,
    /// 2 in design A; 0.5 for B's continuous outcome and 1 for its binary one
    #[default]
    Large,
}

impl Simulation {
    /// Checks each value without looking at any data. [`Simulator::new`] does this too.
    pub fn check(&self) -> Result<()> {
        require("Simulation::samples", Some(self.samples as f64), 6.0..=1e6)?;
        require("Simulation::depth", Some(self.depth), 1.0..=1e8)?;
        require("Simulation::hubs", Some(self.hubs as f64), 1.0..=MOST_HUBS)
    }

    /// The mean and SD of a causal feature's β, before its sign.
    fn effect_law(&self) -> (f64, f64) {
        match (self.design, self.effect) {
            (_, EffectSize::None) => (0.0, 0.0),
            (Design::A | Design::AResampled, EffectSize::Small) => (1.0, 1.0),
            (Design::A | Design::AResampled, EffectSize::Large) => (2.0, 1.0),
            (Design::BContinuous, EffectSize::Small) => (0.2, 0.04),
            (Design::BContinuous, EffectSize::Large) => (0.5, 0.1),
            (Design::BBinary, EffectSize::Small) => (0.3, 0.06),
            (Design::BBinary, EffectSize::Large) => (1.0, 0.2),
        }
    }
}

/// Draws any number of studies from one community.
///
/// ```
/// use phylopost::{Community, Post, Simulation, Simulator, SyntheticCommunity};
///
/// let community = Community::synthetic(&SyntheticCommunity::default(), 1)?;
/// let study = Simulator::new(&community, Simulation::default())?.draw(0)?;
/// let results = Post::new(&study.table, &study.metadata, study.model.clone()).tree(community.tree()).run()?;
///
/// let strongest = results.rows().next().expect("some feature was tested");
/// assert!(study.causal_features().any(|id| id == strongest.feature_id));
/// # Ok::<(), phylopost::Error>(())
/// ```
#[derive(Debug)]
pub struct Simulator<'a> {
    community: &'a Community,
    simulation: Simulation,
    sites: Sites,
}

/// One simulated study, with the truth about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SimulatedStudy {
    /// The counts, with a row for each of the community's features.
    pub table: FeatureTable,
    /// Design A has `group`, `score`, `age`, `sex` and `subject`; design B has `group` or `score`, `x1` and `x2`.
    pub metadata: Metadata,
    /// The model that the design calls for.
    pub model: Model,
    /// β of each row of the table, which is 0 unless the feature is causal.
    pub effects: Vec<f64>,
}

impl SimulatedStudy {
    /// The ids of the features with an effect.
    pub fn causal_features(&self) -> impl Iterator<Item = &str> {
        let features = self.table.feature_ids().iter().zip(&self.effects);
        features.filter(|(_, effect)| **effect != 0.0).map(|(id, _)| id.as_str())
    }
}

impl<'a> Simulator<'a> {
    /// Clusters the community's tree, once for all replicates.
    pub fn new(community: &'a Community, simulation: Simulation) -> Result<Self> {
        simulation.check()?;
        let cells = simulation.samples as f64 * community.shares.len() as f64;
        limits::ENTRIES.check((community.density(simulation.depth) * cells) as u64)?;
        let proximity = TreeProximity::new(community.tree(), &community.feature_ids().to_vec().into())?;
        let sites = Sites::clusters(Box::new(proximity), &community.shares, simulation.hubs);
        let sites = if simulation.random_centres { sites } else { sites.centred_on_most_abundant(&community.shares) };
        Ok(Self { community, simulation, sites })
    }

    /// One study. Each `replicate` has its own hubs, effects, counts and outcome.
    pub fn draw(&self, replicate: u32) -> Result<SimulatedStudy> {
        let Simulation { design, scenario, hubs, confounded, samples, seed, .. } = self.simulation;
        let first_stream = (u64::from(replicate) + 1) << 32;
        let mut random = random(seed, first_stream);

        let (mean, sd) = self.simulation.effect_law();
        let signs = self.sites.draw(scenario, hubs, &mut random);
        let causal: Vec<(usize, f64)> =
            signs.into_iter().map(|(feature, sign)| (feature, sign * mean + sd * normal(&mut random))).collect();
        let mut effects = vec![0.0; self.community.shares.len()];
        causal.iter().for_each(|&(feature, effect)| effects[feature] = effect);

        let counts = self.counts(&causal, &effects, first_stream + 1)?;
        let width = samples.to_string().len();
        let sample_ids: Vec<String> = (1..=samples).map(|number| format!("sample{number:0width$}")).collect();
        let metadata = Metadata::new(&sample_ids)?;
        let (metadata, model) = match design {
            Design::A | Design::AResampled => outcomes::case_control(metadata, &mut random)?,
            Design::BContinuous | Design::BBinary => {
                outcomes::from_counts(metadata, &counts, &causal, design, confounded, &mut random)?
            }
        };
        let table = FeatureTable::from_rows(self.community.feature_ids().to_vec(), sample_ids, counts)?;
        Ok(SimulatedStudy { table, metadata, model, effects })
    }

    /// A row for each feature.
    fn counts(&self, causal: &[(usize, f64)], effects: &[f64], first_stream: u64) -> Result<SparseRows<f64>> {
        let Simulation { design, samples, depth, seed, .. } = self.simulation;
        let (depths, plain) = (Depths::new(depth)?, Urn::new(self.community, &[])?);
        let changed = (design == Design::AResampled).then(|| Urn::new(self.community, causal)).transpose()?;
        let draw = |sample: usize| {
            let (mut random, is_case) = (random(seed, first_stream + sample as u64), outcomes::is_case(sample));
            let urn = changed.as_ref().filter(|_| is_case).unwrap_or(&plain);
            let mut counts = urn.draw(depths.draw(&mut random), &mut random);
            if design == Design::A && is_case {
                counts.iter_mut().for_each(|(feature, count)| *count = (*count * effects[*feature].exp()).round());
                counts.retain(|&(_, count)| count > 0.0);
            }
            counts
        };
        let by_sample: Vec<Vec<(usize, f64)>> = (0..samples).into_par_iter().map(draw).collect();
        Ok(by_sample.into_iter().collect::<SparseRows<f64>>().transposed(effects.len()))
    }
}
