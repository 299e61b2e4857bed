//! Power against the number of samples and the size of the effect, for planning a study.

use std::fmt::{self, Display, Formatter};

use rayon::prelude::*;
use serde::Serialize;

use super::{Calibration, ListAccuracy, Planting, PowerCheck, Rate, resample::Resampled};
use crate::{
    error::{Error, Result},
    monitor::Monitor,
    numeric::Significant,
    report::plot::LineChart,
    run::require,
};

/// So many samples may be asked for.
const MOST_SAMPLES: f64 = 20_000.0;
/// Samples on which the model cannot be fitted, as where they have no case, are drawn again up to so many times.
const ATTEMPTS: usize = 20;

/// The settings of [`Calibration::power_by_size`].
#[derive(Clone, Debug, Serialize)]
pub struct SizeCheck {
    /// The numbers of samples
    pub samples: Vec<usize>,
    /// The mean sizes of the effects, in place of [`PowerCheck::effect`]
    pub effects: Vec<f64>,
}

impl SizeCheck {
    /// For these `samples`, with twofold, fourfold and eightfold changes.
    pub fn new(samples: Vec<usize>) -> Self {
        Self { samples, effects: [2.0, 4.0, 8.0].map(f64::ln).into() }
    }

    /// Checks each value without looking at any data. [`Calibration::power_by_size`] does this too.
    pub fn check(&self) -> Result<()> {
        if self.samples.is_empty() || self.effects.is_empty() {
            return Err(Error::Option("SizeCheck::samples and SizeCheck::effects each need a value".into()));
        }
        self.samples
            .iter()
            .try_for_each(|&size| require("SizeCheck::samples", Some(size as f64), 6.0..=MOST_SAMPLES))?;
        self.effects.iter().try_for_each(|&effect| require("PowerCheck::effect", Some(effect), 0.001..=10.0))
    }
}

/// What the two lists find of one effect in so many samples.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct SizePoint {
    /// The number of samples.
    pub samples: usize,
    /// The mean size of the effects.
    pub effect: f64,
    /// The share of the causal features that are named.
    pub feature_power: Rate,
    /// The share of them that lie in a clade that is found.
    pub clade_power: Rate,
    /// The share of the named features that are not causal.
    pub feature_false_share: f64,
    /// The share of the clades that hold no causal feature.
    pub clade_false_share: f64,
}

/// Power at each number of samples and each effect. It prints as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SizeCurves {
    /// Replicates at each point, shared among the scenarios.
    pub replicates: usize,
    /// How many samples the study itself has. Beyond that they are used more than once.
    pub own_samples: usize,
    /// What was changed.
    pub planting: Planting,
    /// By effect, and then by ascending number of samples.
    pub points: Vec<SizePoint>,
}

impl Calibration<'_> {
    /// Plants effects as the `check` says, in so many of the study's samples as each of the `sizes`, and makes the two lists.
    pub fn power_by_size(&self, check: &PowerCheck, sizes: &SizeCheck) -> Result<SizeCurves> {
        check.check()?;
        sizes.check()?;
        let mut samples = sizes.samples.clone();
        samples.sort_unstable();
        samples.dedup();
        let (monitor, replicates) =
            (Monitor::new(self.post.listener.as_deref()), check.planted * check.scenarios.len());
        monitor.begin("planted effects", replicates * samples.iter().sum::<usize>());
        let of_size = |&size: &usize| {
            let replicate = |index: usize| {
                let found = self.plant_in_some(check, &sizes.effects, size, index);
                found
                    .map_err(|error| error.at(format_args!("with {size} samples")))
                    .and_then(|found| monitor.advance(size).map(|()| found))
            };
            (0..replicates).into_par_iter().map(replicate).collect::<Result<Vec<_>>>()
        };
        let found = self.setup.settings.on_threads(|| samples.iter().map(of_size).collect::<Result<Vec<_>>>())?;

        let mut points = Vec::new();
        for (place, &effect) in sizes.effects.iter().enumerate() {
            for (&samples, found) in samples.iter().zip(&found) {
                let of_list = |list: usize| found.iter().map(move |by_effect| by_effect[place][list]);
                let [clade_power, feature_power] = [0, 1].map(|list| Rate::of(of_list(list).map(|one| one.covered)));
                let [clade_false_share, feature_false_share] =
                    [0, 1].map(|list| ListAccuracy::mean(of_list(list)).false_discovery_rate);
                points.push(SizePoint {
                    samples,
                    effect,
                    feature_power,
                    clade_power,
                    feature_false_share,
                    clade_false_share,
                });
            }
        }
        Ok(SizeCurves { replicates, own_samples: self.samples().kept, planting: check.planting, points })
    }

    /// For each of the `effects`, what the lists find in one draw of `size` samples. Only the effect differs among them.
    fn plant_in_some(
        &self,
        check: &PowerCheck,
        effects: &[f64],
        size: usize,
        index: usize,
    ) -> Result<Vec<[ListAccuracy; 2]>> {
        let (scenario, mut random) = (check.scenarios[index % check.scenarios.len()], self.random(size << 32 | index));
        let mut attempt = || {
            let resampled = Resampled::new(self, size, &mut random)?;
            let post = resampled.post(self);
            let own = Calibration::new(&post, self.nulls.clone())?;
            let sites = own.sites(check)?;
            let of_effect = |&effect: &f64| {
                let (check, mut random) = (PowerCheck { effect, ..check.clone() }, random.clone());
                let (causal, replicate) = own.draw_planted(&own.setup, &sites, &check, scenario, &mut random)?;
                let taxa = replicate.analysis.as_ref().map_or(&own.taxa, |(_, taxa)| taxa);
                Ok(own.accuracy_of(&own.lists(taxa, &Default::default(), &replicate.null_models), taxa, &causal))
            };
            effects.iter().map(of_effect).collect::<Result<Vec<_>>>()
        };
        (1..ATTEMPTS).find_map(|_| attempt().ok()).map_or_else(attempt, Ok)
    }
}

impl SizeCurves {
    fn effect_name(&self, effect: f64) -> String {
        match self.planting {
            Planting::Counts => format!("{:.3}-fold", Significant(effect.exp())),
            Planting::Outcome => format!("{:.3} SD", Significant(effect)),
        }
    }

    /// The features' power against the number of samples, with a line for each effect, as an SVG document.
    pub fn plot(&self) -> String {
        let curves = self.points.chunk_by(|left, right| left.samples < right.samples);
        let names: Vec<String> = curves.clone().map(|curve| self.effect_name(curve[0].effect)).collect();
        let line =
            |curve: &[SizePoint]| curve.iter().map(|point| (point.samples as f64, point.feature_power.share)).collect();
        let series: Vec<_> = names.iter().map(String::as_str).zip(curves.map(line)).collect();
        let (title, y_label) = ("Power by the number of samples", "Share of the causal features that are named");
        LineChart { title, x_label: "Samples", y_label, series: &series, level: Some(0.8) }.svg()
    }
}

impl Display for SizeCurves {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Power with planted effects, in {} replicates at each point", self.replicates)?;
        write!(
            out,
            "  effect     samples  features named  (standard error)  in a clade  false features  false clades"
        )?;
        for point in &self.points {
            let (effect, Rate { share, standard_error }) = (self.effect_name(point.effect), point.feature_power);
            write!(
                out,
                "\n  {effect:<10} {:<9}{share:<16.3}{standard_error:<18.3}{:<12.3}{:<16.3}{:.3}",
                point.samples, point.clade_power.share, point.feature_false_share, point.clade_false_share
            )?;
        }
        if self.points.iter().any(|point| point.samples > self.own_samples) {
            write!(
                out,
                "\nBeyond the study's {} samples, each stands for several with outcomes of their own.",
                self.own_samples
            )?;
        }
        Ok(())
    }
}
