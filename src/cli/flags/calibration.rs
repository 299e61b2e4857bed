//! The flags of a calibration.

use crate::{
    calibrate::{NullCheck, Nulls, Planting, PowerCheck},
    simulate::Scenario,
};

#[derive(Clone, clap::Args)]
pub(crate) struct NullCheckFlags {
    /// How many null outcomes to test; 0 leaves this check out
    #[arg(long, help_heading = "Null outcomes", value_name = "N", default_value_t = NullCheck::default().replicates)]
    replicates: usize,
}

impl NullCheckFlags {
    pub fn get(&self) -> NullCheck {
        NullCheck { replicates: self.replicates }
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct NullFlags {
    /// Thin the cases' reads to this share, as if they had been sequenced less deeply
    #[arg(long, help_heading = "Null outcomes", value_name = "X")]
    case_depth: Option<f64>,

    /// How alike a subject's null outcomes are, where the real one varies within subjects
    #[arg(long, help_heading = "Null outcomes", value_name = "X", default_value_t = Nulls::default().subject_correlation)]
    subject_correlation: f64,

    /// Draw outcomes with subject effects, but test the samples as if they were independent
    #[arg(long, help_heading = "Null outcomes")]
    ignore_subjects: bool,
}

impl NullFlags {
    pub fn get(&self) -> Nulls {
        let Self { case_depth, subject_correlation, ignore_subjects } = self.clone();
        Nulls { case_depth, subject_correlation, ignore_subjects }
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct PowerFlags {
    /// How many replicates with planted effects to test in each scenario; 0 leaves this check out
    #[arg(long, help_heading = "Planted effects", value_name = "N", default_value_t = PowerCheck::default().planted)]
    planted: usize,

    /// Where the causal features lie, and the signs of their effects; may be several
    #[arg(
        long,
        help_heading = "Planted effects",
        value_name = "N,…",
        value_delimiter = ',',
        default_value = "1,2,3,4,5"
    )]
    scenarios: Vec<Scenario>,

    /// What is changed
    #[arg(long, help_heading = "Planted effects", value_enum, default_value_t)]
    planting: Planting,

    /// The mean size of the effects
    #[arg(long, help_heading = "Planted effects", value_name = "X", default_value_t = PowerCheck::default().effect)]
    effect: f64,

    /// How many clusters or sets hold causal features
    #[arg(long, help_heading = "Planted effects", value_name = "N", default_value_t = PowerCheck::default().hubs)]
    hubs: usize,
}

impl PowerFlags {
    pub fn get(&self) -> PowerCheck {
        let Self { planted, scenarios, planting, effect, hubs } = self.clone();
        PowerCheck { planted, scenarios, planting, effect, hubs, feature_sets: None }
    }
}
