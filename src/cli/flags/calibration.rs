//! The flags of a calibration.

use std::path::PathBuf;

use crate::{
    calibrate::{NullCheck, Nulls, Planting, PowerCheck, SizeCheck},
    error::{Error, Result},
    simulate::Scenario,
};

#[derive(Clone, clap::Args)]
pub(crate) struct CalibrationFlags {
    /// How many null outcomes to test; 0 leaves this check out (default: 1000, or 0 with --samples)
    #[arg(long, help_heading = "Null outcomes", value_name = "N")]
    replicates: Option<usize>,

    #[command(flatten)]
    nulls: NullFlags,

    #[command(flatten)]
    power: PowerFlags,

    /// Draw the hubs from these sets and not from the tree: a table of feature ids and their sets, with a heading
    #[arg(long, help_heading = "Planted effects", value_name = "FILE")]
    pub feature_sets: Option<PathBuf>,
}

/// The checks that are asked for.
pub(crate) struct Checks {
    pub nulls: Nulls,
    pub null_check: Option<NullCheck>,
    pub power_check: PowerCheck,
    /// With these, the planted effects are shown by the number of samples, and not by c.
    pub sizes: Option<SizeCheck>,
}

impl CalibrationFlags {
    /// Refuses what can be refused without any file.
    pub fn get(&self) -> Result<Checks> {
        let PowerFlags { planted, scenarios, planting, effect, hubs, samples } = self.power.clone();
        let usual = PowerCheck::default();
        let power_check = PowerCheck {
            planted,
            scenarios,
            planting,
            hubs,
            effect: effect.first().copied().unwrap_or(usual.effect),
            ..usual
        };
        let sizes = samples
            .map(SizeCheck::new)
            .map(|usual| if effect.is_empty() { usual } else { SizeCheck { effects: effect.clone(), ..usual } });
        let replicates = self.replicates.unwrap_or(if sizes.is_some() { 0 } else { NullCheck::default().replicates });
        if replicates == 0 && planted == 0 {
            return Err(Error::Option("--replicates and --planted are both 0, so there is nothing to check".into()));
        }
        if effect.len() > 1 && sizes.is_none() {
            return Err(Error::Option("--effect takes several values only with --samples".into()));
        }
        let nulls = self.nulls.get();
        nulls.check()?;
        (planted > 0 || sizes.is_some()).then(|| power_check.check()).transpose()?;
        sizes.as_ref().map(SizeCheck::check).transpose()?;
        Ok(Checks { nulls, null_check: (replicates > 0).then_some(NullCheck { replicates }), power_check, sizes })
    }
}

#[derive(Clone, clap::Args)]
struct NullFlags {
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
    fn get(&self) -> Nulls {
        let Self { case_depth, subject_correlation, ignore_subjects } = self.clone();
        Nulls { case_depth, subject_correlation, ignore_subjects }
    }
}

#[derive(Clone, clap::Args)]
struct PowerFlags {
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

    /// The effects' mean natural log fold change, or SDs with --planting outcome (default: 1); with --samples, several (default: ln 2, ln 4 and ln 8)
    #[arg(long, help_heading = "Planted effects", value_name = "X,…", value_delimiter = ',')]
    effect: Vec<f64>,

    /// Give the power of the two lists at these numbers of samples, for planning a study
    #[arg(long, help_heading = "Planted effects", value_name = "N,…", value_delimiter = ',')]
    samples: Option<Vec<usize>>,

    /// How many clusters or sets hold causal features
    #[arg(long, help_heading = "Planted effects", value_name = "N", default_value_t = PowerCheck::default().hubs)]
    hubs: usize,
}
