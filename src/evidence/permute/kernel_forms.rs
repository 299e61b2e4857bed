//! The statistics v'Kv of kernels that have no factored form, for many residuals.
//!
//! A permutation needs no eigenvalues, so a kernel's negative ones are simply kept.

use std::{collections::HashMap, f64::consts::PI};

use faer::Mat;
use rayon::prelude::*;

use super::{
    Series,
    rounds::{Drawn, Statistics},
};
use crate::{
    data::Feature,
    engine::{Building, Engine, Matrices, defer},
    error::Result,
    model::{Draw, Resampler, Weighting},
    monitor::Monitor,
    neighbours::{Kind, Neighbourhoods, Place},
    numeric::{LARGEST_COMBINED_P, simd::LANES},
};

/// The permutations that put the values of c on one scale. They take the last random streams, which no test reaches.
const PILOT: std::ops::Range<u32> = u32::MAX - 127..u32::MAX;

pub(crate) struct KernelForms<'a> {
    neighbourhoods: &'a Neighbourhoods,
    weighting: &'a Weighting,
    engine: &'a mut dyn Engine,
    monitor: &'a Monitor<'a>,
    /// Permutations that are in no test. They give each statistic its null mean and SD.
    pilot: Vec<Draw>,
    moments: HashMap<(Feature, Place), Moments>,
}

#[derive(Clone, Copy)]
struct Moments {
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

impl<'a> KernelForms<'a> {
    pub fn new(
        neighbourhoods: &'a Neighbourhoods,
        weighting: &'a Weighting,
        resampler: &Resampler<'_>,
        engine: &'a mut dyn Engine,
        monitor: &'a Monitor<'a>,
    ) -> Self {
        let pilot = resampler.draws(PILOT).split_off(1);
        Self { neighbourhoods, weighting, engine, monitor, pilot, moments: HashMap::new() }
    }

    /// v'Kv in each of the `contrasts`, by target and then by c, with one kind of neighbour or alone.
    fn forms(&mut self, kind: Option<&Kind<'_>>, targets: &[Feature], contrasts: &Mat<f32>) -> Result<Vec<Vec<Drawn>>> {
        let Self { neighbourhoods, monitor, .. } = *self;
        let mut forms = vec![Vec::new(); targets.len()];
        let tasks = targets.chunks(LANES).zip(forms.chunks_mut(LANES)).map(|(targets, forms)| {
            defer(move || {
                Building::new(neighbourhoods.whole_tile(kind, targets), move |_, _, values| {
                    for (lane, forms) in forms.iter_mut().enumerate() {
                        forms.push(values.iter().map(|values| values.0[lane]).collect());
                    }
                    monitor.advance(0)
                })
            })
        });
        let metric = neighbourhoods.metric();
        self.engine.build(Matrices { metric, is_centred: true, contrasts: Some(contrasts) }, tasks.collect())?;
        Ok(forms)
    }
}

impl Statistics for KernelForms<'_> {
    fn evaluate(&mut self, features: &[Feature], draws: &[Draw]) -> Result<Vec<Series<Drawn>>> {
        let pilot = if self.moments.is_empty() { &self.pilot[..] } else { &[] };
        let contrasts = contrasts(self.weighting, &draws.iter().chain(pilot).collect::<Vec<_>>());
        let position: HashMap<Feature, usize> = features.iter().copied().zip(0..).collect();

        let (kinds, places) = (self.neighbourhoods.kinds(), self.neighbourhoods.grid().len());
        let mut series =
            vec![Series { combined: vec![0.0; draws.len()], by_c: vec![Vec::new(); places] }; features.len()];
        for kind in [None].into_iter().chain(kinds.iter().map(Some)) {
            let is_wanted = |feature: Feature| position.contains_key(&feature);
            let targets = kind.map_or_else(|| features.to_vec(), |kind| kind.targets(is_wanted));
            for (forms, target) in self.forms(kind, &targets, &contrasts)?.into_iter().zip(targets) {
                for (&place, mut values) in kind.map_or(&[Place::ALONE][..], |kind| &kind.places).iter().zip(forms) {
                    self.moments.entry((target, place)).or_insert_with(|| Moments::of(&values[draws.len()..]));
                    values.truncate(draws.len());
                    series[position[&target]].by_c[place.index()] = values;
                }
            }
        }
        let moments = &self.moments;
        series.par_iter_mut().zip(features).for_each(|(Series { combined, by_c }, &target)| {
            for place in 0..places {
                // Where a feature lacks a kind of neighbour, its test at c = 0 stands in.
                match moments.get(&(target, Place::new(place))) {
                    Some(moments) => by_c[place].iter_mut().for_each(|value| *value = moments.term(*value)),
                    None => by_c[place] = by_c[Place::ALONE.index()].clone(),
                }
                combined.iter_mut().zip(&by_c[place]).for_each(|(mean, term)| *mean += term / places as f32);
            }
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
