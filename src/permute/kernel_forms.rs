//! The statistics v'Kv of kernels that have no factored form, for many residuals.
//!
//! A permutation needs no eigenvalues, so a kernel's negative ones are simply kept.

use std::{collections::HashMap, f64::consts::PI};

use faer::Mat;
use rayon::prelude::*;

use super::Statistics;
use crate::{
    Metric, Result,
    monitor::Monitor,
    neighbours::{Kind, Tile, TreeProximity},
    null::{Draw, Weighting},
    simd::LANES,
    spectra::{Building, Engine, Matrices, defer},
    stats::LARGEST_COMBINED_P,
};

/// With these metrics a lighter feature is not in the neighbourhood. Bray-Curtis is a ratio, so without a limit the
/// distance between two samples that lack the near features would be set by the remotest ones.
pub(crate) const LEAST_WEIGHT: f64 = 1e-6;

pub(super) struct KernelForms<'a> {
    pub metric: Metric,
    pub kinds: &'a [Kind<'a>],
    /// For UniFrac.
    pub tree: Option<&'a TreeProximity>,
    pub weighting: &'a Weighting,
    pub engine: &'a mut dyn Engine,
    pub monitor: &'a Monitor<'a>,
    /// Permutations that are in no test. They give each statistic its null mean and SD.
    pub pilot: Vec<Draw>,
    /// Those, by feature and place in the grid.
    pub moments: HashMap<(u32, usize), Moments>,
}

#[derive(Clone, Copy)]
pub(super) struct Moments {
    mean: f64,
    sd: f64,
}

impl Moments {
    fn of(values: &[f32]) -> Self {
        use statrs::statistics::Statistics as _;
        let values = || values.iter().map(|&value| f64::from(value));
        Self { mean: values().mean(), sd: values().std_dev() }
    }

    /// About cot(π p), were the statistic a scaled χ² with these moments. Permutation makes any such term valid; this
    /// one gives each c a like weight.
    fn term(self, statistic: f32) -> f32 {
        if self.sd <= 1e-6 * self.mean.abs() {
            return 0.0;
        }
        let variation = (self.sd / self.mean.abs()).min(2_f64.sqrt());
        let root = (1.0 + (f64::from(statistic) - self.mean) / self.sd * variation).cbrt();
        let deviate = (root - 1.0) * 3.0 / variation + variation / 3.0;
        let ln_odds = 1.6 * deviate + 0.07 * deviate.powi(3);
        (2.0 * ln_odds.clamp((1.0 - LARGEST_COMBINED_P).ln(), 80.0).sinh() / PI) as f32
    }
}

/// A column for each draw: its residuals as a contrast of the samples.
fn contrasts(weighting: &Weighting, draws: &[&Draw]) -> Mat<f32> {
    let contrast = |draw: &&Draw| {
        let scale = f64::from(draw.dispersion).sqrt().recip();
        weighting.to_samples(&draw.residuals.iter().map(|&residual| scale * f64::from(residual)).collect::<Vec<_>>())
    };
    let columns: Vec<Vec<f64>> = draws.par_iter().map(contrast).collect();
    Mat::from_fn(columns[0].len(), columns.len(), |row, column| columns[column][row] as f32)
}

impl KernelForms<'_> {
    /// v'Kv for each of the `contrasts`, for the `targets` with one kind of neighbour or alone: `[target][c][contrast]`.
    fn forms(&mut self, kind: Option<&Kind<'_>>, targets: &[u32], contrasts: &Mat<f32>) -> Result<Vec<Vec<Vec<f32>>>> {
        let Self { metric, tree, monitor, .. } = *self;
        let mut forms = vec![Vec::new(); targets.len()];
        let tasks = targets.chunks(LANES).zip(forms.chunks_mut(LANES)).map(|(targets, forms)| {
            defer(move || {
                let mut tile =
                    kind.map_or_else(|| Tile::alone(targets), |kind| Tile::down_to(LEAST_WEIGHT, kind, targets));
                if metric == Metric::WeightedUnifrac {
                    tile.add_branches(tree);
                }
                Building::new(tile, move |_, _, values| {
                    for (lane, forms) in forms.iter_mut().enumerate() {
                        forms.push(values.iter().map(|values| values.0[lane]).collect());
                    }
                    monitor.advance(0)
                })
            })
        });
        self.engine.build(Matrices { metric, is_centred: true, contrasts: Some(contrasts) }, tasks.collect())?;
        Ok(forms)
    }
}

impl Statistics for KernelForms<'_> {
    /// The series are the combination, then each place of the grid.
    fn evaluate(&mut self, features: &[u32], draws: &[Draw]) -> Result<Vec<Vec<Vec<f32>>>> {
        let pilot = if self.moments.is_empty() { &self.pilot[..] } else { &[] };
        let contrasts = contrasts(self.weighting, &draws.iter().chain(pilot).collect::<Vec<_>>());
        let position: HashMap<u32, usize> = features.iter().copied().zip(0..).collect();

        let places = 1 + self.kinds.iter().map(|kind| kind.bandwidths.len()).sum::<usize>();
        let mut series = vec![vec![Vec::new(); 1 + places]; features.len()];
        for kind in [None].into_iter().chain(self.kinds.iter().map(Some)) {
            let is_wanted = |feature: usize| position.contains_key(&(feature as u32));
            let targets = kind.map_or_else(|| features.to_vec(), |kind| kind.targets(is_wanted));
            for (forms, target) in self.forms(kind, &targets, &contrasts)?.into_iter().zip(targets) {
                for (place, mut values) in (kind.map_or(0, |kind| kind.first_place)..).zip(forms) {
                    self.moments.entry((target, place)).or_insert_with(|| Moments::of(&values[draws.len()..]));
                    values.truncate(draws.len());
                    series[position[&target]][1 + place] = values;
                }
            }
        }
        let moments = &self.moments;
        series.par_iter_mut().zip(features).for_each(|(series, &target)| {
            let mut combined = vec![0.0; draws.len()];
            for place in 0..places {
                // Where a feature lacks a kind of neighbour, its test at c = 0 stands in.
                match moments.get(&(target, place)) {
                    Some(moments) => series[1 + place].iter_mut().for_each(|value| *value = moments.term(*value)),
                    None => series[1 + place] = series[1].clone(),
                }
                combined.iter_mut().zip(&series[1 + place]).for_each(|(mean, term)| *mean += term / places as f32);
            }
            series[0] = combined;
        });
        Ok(series)
    }

    fn first_round(&self) -> usize {
        256
    }

    fn most_draws(&self) -> usize {
        self.engine.most_draws().saturating_sub(self.pilot.len())
    }
}
