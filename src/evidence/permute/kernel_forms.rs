//! The statistics v'Kv of kernels that have no factored form, for many residuals.
//!
//! A permutation needs no eigenvalues, so a kernel's negative ones are simply kept.

use std::{collections::HashMap, f64::consts::PI};

use faer::Mat;
use rayon::prelude::*;

use super::{
    Series,
    rounds::{Drawn, Statistics, threshold},
};
use crate::{
    data::Feature,
    engine::{Building, Engine, Matrices, defer},
    error::Result,
    model::{Draw, Resampler, Weighting},
    monitor::Monitor,
    neighbours::{Kind, Neighbourhoods, Place, Tile},
    numeric::{
        LARGEST_COMBINED_P,
        simd::{LANES, Lanes},
    },
};

/// The permutations that put the values of c on one scale. They take the last random streams, which no test reaches.
const PILOT: std::ops::Range<u32> = u32::MAX - 127..u32::MAX;

/// A term under this share of the observed combination may be rough, where that is so large that a negative one cannot
/// cancel it.
const MINOR_SHARE: f32 = 0.05;
const LARGE_COMBINATION: f32 = 30.0;

pub(crate) struct KernelForms<'a> {
    neighbourhoods: &'a Neighbourhoods,
    weighting: &'a Weighting,
    engine: &'a mut dyn Engine,
    monitor: &'a Monitor<'a>,
    /// Permutations that are in no test. They give each statistic its null mean and SD.
    pilot: Vec<Draw>,
    moments: HashMap<(Feature, Place), Moments>,
    /// Each feature's terms for the observed residuals, from the first round.
    observed: HashMap<Feature, Series<f32>>,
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
        let odds = ln_odds.clamp((1.0 - LARGEST_COMBINED_P).ln(), 80.0).exp();
        ((odds - odds.recip()) / PI) as f32
    }

    /// A statistic under which all fall short of this `term`.
    fn short_of(self, term: f32) -> f32 {
        let [mut low, mut high] = [0.0, 100.0].map(|sds| (self.mean + sds * self.sd) as f32);
        if self.term(low) >= term {
            return f32::NEG_INFINITY;
        }
        for _ in 0..16 {
            let middle = low.midpoint(high);
            (low, high) = if self.term(middle) < term { (middle, high) } else { (low, middle) };
        }
        low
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
        Self { neighbourhoods, weighting, engine, monitor, pilot, moments: HashMap::new(), observed: HashMap::new() }
    }

    /// The least statistic at a place that bears on any of a feature's `open` counts.
    fn floor(&self, feature: Feature, place: Place, open: &Series<bool>) -> f32 {
        let (observed, mut least) = (&self.observed[&feature], f32::INFINITY);
        if open.by_c[place.index()] {
            least = threshold(observed.by_c[place.index()]);
        }
        if open.combined && observed.combined < LARGE_COMBINATION {
            return f32::NEG_INFINITY;
        } else if open.combined {
            least = least.min(MINOR_SHARE * observed.combined);
        }
        if least == f32::INFINITY { least } else { self.moments[&(feature, place)].short_of(least) }
    }

    /// v'Kv in each of the `contrasts`, by target and then by c, with one kind of neighbour or alone. The `floors` are in
    /// the same order.
    fn forms(
        &mut self,
        kind: Option<&Kind<'_>>,
        targets: &[Feature],
        floors: &[Vec<f32>],
        contrasts: &Mat<f32>,
    ) -> Result<Vec<Vec<Drawn>>> {
        let Self { neighbourhoods, monitor, .. } = *self;
        let mut forms = vec![Vec::new(); targets.len()];
        let tiles = targets.chunks(LANES).zip(floors.chunks(LANES)).zip(forms.chunks_mut(LANES));
        let tasks = tiles.map(|((targets, floors), forms)| {
            let of_group = |group| Lanes::from_fn(|lane| floors.get(lane).map_or(0.0, |floors| floors[group]));
            let floors = (0..floors[0].len()).map(of_group).collect();
            let receive = move |_: &Tile, _, values: &[Lanes]| {
                for (lane, forms) in forms.iter_mut().enumerate() {
                    forms.push(values.iter().map(|values| values.0[lane]).collect());
                }
                monitor.advance(forms.len() * values.len() / neighbourhoods.grid().len())
            };
            defer(move || Building::new(neighbourhoods.whole_tile(kind, targets), receive).with_floors(floors))
        });
        let metric = neighbourhoods.metric();
        self.engine.build(Matrices { metric, is_centred: true, contrasts: Some(contrasts) }, tasks.collect())?;
        Ok(forms)
    }
}

impl Statistics for KernelForms<'_> {
    fn evaluate(&mut self, features: &[Feature], open: &[Series<bool>], draws: &[Draw]) -> Result<Vec<Series<Drawn>>> {
        let pilot = if self.moments.is_empty() { &self.pilot[..] } else { &[] };
        let contrasts = contrasts(self.weighting, &draws.iter().chain(pilot).collect::<Vec<_>>());
        let position: HashMap<Feature, usize> = features.iter().copied().zip(0..).collect();

        let (kinds, places) = (self.neighbourhoods.kinds(), self.neighbourhoods.grid().len());
        let mut series =
            vec![Series { combined: vec![0.0; draws.len()], by_c: vec![Vec::new(); places] }; features.len()];
        for kind in [None].into_iter().chain(kinds.iter().map(Some)) {
            let is_wanted = |feature: Feature| position.contains_key(&feature);
            let targets = kind.map_or_else(|| features.to_vec(), |kind| kind.targets(is_wanted));
            let own_places = kind.map_or(&[Place::ALONE][..], |kind| &kind.places);
            let floor = |target, place| {
                open.get(position[&target]).map_or(f32::NEG_INFINITY, |open| self.floor(target, place, open))
            };
            let floors = targets.iter().map(|&target| own_places.iter().map(|&place| floor(target, place)).collect());
            let forms = self.forms(kind, &targets, &floors.collect::<Vec<_>>(), &contrasts)?;
            for (forms, target) in forms.into_iter().zip(targets) {
                for (&place, mut values) in own_places.iter().zip(forms) {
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
        for (&feature, series) in features.iter().zip(&series) {
            self.observed.entry(feature).or_insert_with(|| series.map(|terms| terms[0]));
        }
        Ok(series)
    }

    /// Few, since each round builds the kernels again.
    fn rounds(&self) -> (usize, usize) {
        (256, 8)
    }

    fn most_draws(&self) -> usize {
        self.engine.most_draws().saturating_sub(self.pilot.len())
    }
}
