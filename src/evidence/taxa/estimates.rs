//! From scores to fold changes, with their standard errors.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{
    Channel, Taxa, Taxon, Trait,
    contrast::Contrast,
    majority::Majority,
    scale::{USUAL_VARIANCE, USUAL_WORTH},
};
use crate::{model::Subjects, numeric::dot};

/// The table of tilts has so many steps each way, which grow from 1/64 to 0.4 of an SD.
const TILT_STEPS: i32 = 64;
/// Past so many degrees of freedom, two terms of its series give Student's quantile to three digits.
const FEW_DF: usize = 6;
pub(super) const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// A log fold change.
pub(super) struct Estimate {
    pub effect: f64,
    /// Half the width of its 95% interval.
    pub margin: f64,
}

/// Estimates for one null model.
pub(super) struct Estimator {
    contrast: Contrast,
    /// Of the abundances.
    majority: Majority,
    /// c'ỹ and ỹ'ỹ.
    response: f64,
    squares: f64,
    tilts: Vec<Tilt>,
    few_quantiles: [f64; FEW_DF],
}

/// ỹ among a taxon's samples, if its chance of being present were in proportion to exp(`effect` · ỹ).
#[derive(Clone, Copy)]
struct Tilt {
    effect: f64,
    mean: f64,
    variance: f64,
    /// That variance with each sample's share squared, by which a taxon that most samples have varies less.
    saturation: f64,
}

impl Tilt {
    fn new(outcome: &[f64], effect: f64) -> Self {
        let top = outcome.iter().map(|value| effect * value).fold(f64::NEG_INFINITY, f64::max);
        let chances: Vec<f64> = outcome.iter().map(|value| (effect * value - top).exp()).collect();
        let total: f64 = chances.iter().sum();
        let mut tilt = Self { effect, mean: dot(&chances, outcome) / total, variance: 0.0, saturation: 0.0 };
        for (chance, value) in chances.iter().zip(outcome) {
            let part = chance / total * (value - tilt.mean).powi(2);
            tilt.variance += part;
            tilt.saturation += part * chance / total;
        }
        tilt
    }

    fn towards(self, other: Self, share: f64) -> Self {
        let mix = |of: fn(Self) -> f64| of(self) + share * (of(other) - of(self));
        let (effect, mean) = (mix(|tilt| tilt.effect), mix(|tilt| tilt.mean));
        Self { effect, mean, variance: mix(|tilt| tilt.variance), saturation: mix(|tilt| tilt.saturation) }
    }

    /// The variance of the sum of ỹ over so many independent `carriers`. The chances may pass 1, so it has a floor.
    fn variance_of_sum(self, carriers: f64) -> f64 {
        (carriers * (self.variance - carriers * self.saturation)).max(0.5 * self.variance)
    }
}

impl Estimator {
    pub fn new(contrast: Contrast, majority: Majority) -> Self {
        let outcome = &contrast.outcome;
        let (response, squares) = (dot(&contrast.weights, outcome), dot(outcome, outcome));
        let sd = (squares / outcome.len() as f64).sqrt();
        let tilt = |step: i32| Tilt::new(outcome, 0.25 * (f64::from(step) / 16.0).sinh() / sd);
        let quantile =
            |df: usize| StudentsT::new(0.0, 1.0, df as f64).map_or(f64::INFINITY, |law| law.inverse_cdf(0.975));
        let (tilts, few_quantiles) =
            ((-TILT_STEPS..=TILT_STEPS).map(tilt).collect(), std::array::from_fn(|df| quantile(df + 1)));
        Self { contrast, majority, response, squares, tilts, few_quantiles }
    }

    /// `channels` are those of this null model, in the order of [`Trait::ALL`]. The `taxon` must have a test of the trait.
    pub fn estimate(
        &self,
        taxa: &Taxa,
        taxon: Taxon,
        of: Trait,
        channels: &[Channel],
        subjects: Option<&Subjects>,
    ) -> Estimate {
        let abundance = || self.abundance(taxa, taxon, &channels[Trait::Abundance as usize], subjects);
        let presence = || self.presence(taxa.carriers(taxon) as f64, taxon, &channels[Trait::Presence as usize]);
        match of {
            Trait::Abundance => abundance(),
            Trait::Presence => presence(),
            Trait::Both => {
                let (abundance, presence) = (abundance(), presence());
                Estimate { effect: abundance.effect + presence.effect, margin: abundance.margin.hypot(presence.margin) }
            }
        }
    }

    /// The slope among the samples that have the taxon, with a sandwich error over them or their subjects.
    fn abundance(&self, taxa: &Taxa, taxon: Taxon, channel: &Channel, subjects: Option<&Subjects>) -> Estimate {
        let (row, Contrast { weights, outcome, .. }) = (taxa.row(taxon, Trait::Abundance), &self.contrast);
        let totals = self.contrast.totals(row.clone());
        let (mean_weight, mean_outcome, response) =
            (totals.mean_weight(), totals.mean_outcome(), totals.abundance_response());
        let effect = channel.scores[taxon].tested / response;
        let slope = effect + self.majority.effect;
        let parts = row.clone().map(|(sample, log)| {
            (sample, (weights[sample] - mean_weight) * (log - slope * (outcome[sample] - mean_outcome)))
        });
        let mut sums = Vec::new();
        match subjects {
            Some(subjects) => subjects.for_each_with_entries(parts, |_, _, parts| sums.push(parts.iter().sum())),
            None => sums.extend(parts.map(|(_, part)| part)),
        }
        // The fit has used up two of them, and what is known of all features takes their place.
        let weight_squares: f64 = row.map(|(sample, _)| (weights[sample] - mean_weight).powi(2)).sum();
        let usual = USUAL_WORTH * USUAL_VARIANCE * weight_squares / sums.len() as f64;
        let variance = (dot(&sums, &sums) + usual) / (response * response) + self.majority.variance;
        Estimate { effect, margin: self.quantile(sums.len()) * variance.sqrt() }
    }

    /// The log-linear slope of prevalence, which for two groups is the log of their ratio. One more carrier, of no
    /// particular outcome, keeps it finite.
    fn presence(&self, carriers: f64, taxon: Taxon, channel: &Channel) -> Estimate {
        let to_sum = self.squares / self.response;
        let mean = channel.scores[taxon].tested * to_sum / (carriers + 1.0);
        let above = self.tilts.partition_point(|tilt| tilt.mean < mean).clamp(1, self.tilts.len() - 1);
        let (low, high, level) = (self.tilts[above - 1], self.tilts[above], self.tilts[TILT_STEPS as usize]);
        let tilt =
            low.towards(high, ((mean - low.mean) / (high.mean - low.mean).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0));
        // How far subjects and covariates change the variance is taken from the null model.
        let design_effect = (channel.geometry.lengths[taxon] * to_sum).powi(2) / level.variance_of_sum(carriers);
        let error = (design_effect * tilt.variance_of_sum(carriers)).sqrt()
            / (carriers * tilt.variance.max(1e-6 * level.variance));
        Estimate { effect: tilt.effect, margin: NORMAL_QUANTILE * error }
    }

    /// Student's, for a 95% interval.
    fn quantile(&self, df: usize) -> f64 {
        let series = NORMAL_QUANTILE + (2.372 + 3.2 / df as f64) / df as f64;
        self.few_quantiles.get(df - 1).copied().unwrap_or(series)
    }
}
