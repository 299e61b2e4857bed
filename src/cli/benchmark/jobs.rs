//! The benchmark's simulated jobs: for each kind, a ladder of sizes.

use serde::Serialize;

use crate::{
    cohort::Model,
    engine::{Device, Job},
    error::Result,
    neighbours::Metric,
    numeric::{normal, random},
    run::{Options, Post, Results},
    simulate::{Community, SimulatedStudy, Simulation, Simulator, SyntheticCommunity},
};

/// About so many times as long as the rung before.
pub(super) const GROWTH: f64 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Spectra,
    Outcomes,
    Permutations,
    BrayCurtis,
    WeightedUnifrac,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Size {
    pub samples: usize,
    pub features: usize,
    /// The share of the counts that are not zero.
    pub density: f64,
    pub outcomes: usize,
    pub permutations: Option<u32>,
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Spectra, Self::Outcomes, Self::Permutations, Self::BrayCurtis, Self::WeightedUnifrac];

    /// The stage whose speed `auto` learns from this kind.
    pub(super) fn teaches(self) -> Option<Job> {
        match self {
            Self::Spectra => Some(Job::Spectra),
            Self::Permutations => Some(Job::Permutations),
            Self::BrayCurtis => Some(Job::Metric),
            Self::Outcomes | Self::WeightedUnifrac => None,
        }
    }

    /// The first rung is small enough for a software adapter.
    pub(super) fn ladder(self) -> Vec<Size> {
        let size = |samples, features, density| Size { samples, features, density, outcomes: 1, permutations: None };
        let many = |samples, features, density, outcomes| Size { outcomes, ..size(samples, features, density) };
        let permuted =
            |samples, features, density, count| Size { permutations: Some(count), ..size(samples, features, density) };
        match self {
            Self::Spectra => vec![
                size(40, 200, 0.2),
                size(250, 3_000, 0.06),
                size(500, 6_000, 0.05),
                size(800, 12_000, 0.03),
                size(1_400, 24_000, 0.015),
                size(2_500, 45_000, 0.01),
            ],
            Self::Outcomes => vec![
                many(40, 200, 0.2, 50),
                many(200, 1_000, 0.1, 100),
                many(400, 3_000, 0.05, 200),
                many(600, 6_000, 0.04, 500),
            ],
            Self::Permutations => vec![
                permuted(40, 200, 0.2, 300),
                permuted(200, 2_000, 0.08, 2_000),
                permuted(400, 4_000, 0.05, 6_000),
                permuted(600, 8_000, 0.03, 20_000),
                permuted(1_000, 16_000, 0.02, 40_000),
            ],
            Self::BrayCurtis | Self::WeightedUnifrac => vec![
                permuted(30, 48, 0.4, 200),
                permuted(150, 128, 0.4, 1_000),
                permuted(250, 256, 0.3, 1_500),
                permuted(400, 384, 0.3, 2_500),
                permuted(600, 512, 0.3, 5_000),
            ],
        }
    }
}

/// A study, and how it is to be tested.
pub(super) struct Trial {
    community: Community,
    study: SimulatedStudy,
    more_outcomes: Vec<String>,
    options: Options,
}

impl Trial {
    pub fn new(kind: Kind, size: Size) -> Result<Self> {
        let simulation = Simulation { samples: size.samples, ..Simulation::default() };
        let shape = SyntheticCommunity { features: size.features, ..SyntheticCommunity::default() };
        let community = Community::synthetic(&shape, simulation.seed)?.with_density(size.density, simulation.depth)?;
        let mut study = Simulator::new(&community, simulation)?.draw(0)?;
        // Only continuous outcomes share their spectra.
        let more_outcomes: Vec<String> = (1..size.outcomes).map(|number| format!("outcome{number}")).collect();
        for (stream, name) in (0..).zip(&more_outcomes) {
            let mut random = random(0, stream);
            study.metadata = study.metadata.with_numbers(name, (0..size.samples).map(|_| normal(&mut random)))?;
        }
        study.model = Model::new("score").covariates("age + sex");
        let metric = match kind {
            Kind::BrayCurtis => Metric::BrayCurtis,
            Kind::WeightedUnifrac => Metric::WeightedUnifrac,
            _ => Metric::Aitchison,
        };
        let (permutations, family_wise_permutations) = (size.permutations, size.permutations);
        let options =
            Options { min_prevalence: 0.0, metric, permutations, family_wise_permutations, ..Options::default() };
        Ok(Self { community, study, more_outcomes, options })
    }

    /// On the GPU of this number, or on the CPU.
    pub fn run(&self, gpu: Option<usize>) -> Result<Results> {
        let device = if gpu.is_some() { Device::Gpu } else { Device::Cpu };
        Post::new(&self.study.table, &self.study.metadata, self.study.model.clone())
            .tree(self.community.tree())
            .more_outcomes(&self.more_outcomes)
            .options(Options { device, gpus: gpu.map(|number| vec![number]), ..self.options.clone() })
            .run()
    }
}
