//! The flags of a simulation.

use crate::simulate::{Design, EffectSize, Scenario, Simulation, SyntheticCommunity};

#[derive(Clone, clap::Args)]
pub(crate) struct CommunityFlags {
    /// How many features to invent
    #[arg(long, help_heading = "Community", value_name = "N", default_value_t = SyntheticCommunity::default().features)]
    features: usize,

    /// The SD of the features' log mean abundances
    #[arg(long, help_heading = "Community", value_name = "X", default_value_t = SyntheticCommunity::default().abundance_sd)]
    abundance_sd: f64,

    /// Multiplies every branch length; a smaller tree has larger neighbourhoods
    #[arg(long, help_heading = "Community", value_name = "X", default_value_t = SyntheticCommunity::default().tree_scale)]
    tree_scale: f64,
}

impl CommunityFlags {
    pub fn get(&self) -> SyntheticCommunity {
        let Self { features, abundance_sd, tree_scale } = self.clone();
        SyntheticCommunity { features, abundance_sd, tree_scale }
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct SimulationFlags {
    /// How the outcome and the causal features are linked
    #[arg(long, help_heading = "Study", value_enum, default_value_t)]
    design: Design,

    /// Where the causal features lie, and the signs of their effects
    #[arg(long, help_heading = "Study", value_enum, default_value_t)]
    scenario: Scenario,

    /// The size of the effects
    #[arg(long, help_heading = "Study", value_enum, default_value_t)]
    effect: EffectSize,

    /// How many clusters of the tree hold causal features
    #[arg(long, help_heading = "Study", value_name = "N", default_value_t = Simulation::default().hubs)]
    hubs: usize,

    /// Centre each large hub on any feature of its cluster, and not on the most abundant
    #[arg(long, help_heading = "Study")]
    random_centres: bool,

    /// Let the covariates x1 and x2 of design B act on the outcome
    #[arg(long, help_heading = "Study")]
    confounded: bool,

    /// How many samples to draw
    #[arg(long, help_heading = "Study", value_name = "N", default_value_t = Simulation::default().samples)]
    samples: usize,

    /// The mean number of reads in a sample
    #[arg(long, help_heading = "Study", value_name = "N", default_value_t = Simulation::default().depth)]
    depth: f64,

    /// The same seed gives the same study
    #[arg(long, help_heading = "Study", value_name = "N", default_value_t = Simulation::default().seed)]
    seed: u64,
}

impl SimulationFlags {
    pub fn get(&self) -> Simulation {
        let Self { design, scenario, effect, hubs, random_centres, confounded, samples, depth, seed } = self.clone();
        Simulation { design, scenario, effect, hubs, random_centres, confounded, samples, depth, seed }
    }
}
