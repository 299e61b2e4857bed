//! Approximate p-values for many replicates, from the spectra of one.
//!
//! A replicate keeps its own null model, scores and traces. It borrows only the shape of each kernel's spectrum, which
//! changes little from one null outcome to the next, and stretches it to its own spread.

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::calibration::same_features;
use crate::{
    data::{ByFeature, Feature},
    engine::{CpuEngine, Reduction, Route, Verdict},
    model::{NullModel, Projection, Space},
    neighbours::{Kind, Tile, fill_lanes},
    numeric::{
        Curve, Curves, PValue, Spectrum, Tails, cauchy_combination,
        simd::{LANES, Lanes, add_product},
    },
    study::{LogAbundances, Study},
};

/// Lanczos steps for each spectrum: enough for errors well below those of the borrowing.
const STEPS: usize = 16;
/// A feature that the lender has lost by thinning needs a spectrum too. It gets back its values times this.
const LOST_FEATURE_SCALE: f64 = 0.3;

/// The spectra of one response's kernels.
pub(super) struct Shortcut<'a> {
    study: &'a Study,
    safeguards: bool,
    kind: &'a Kind<'a>,
    space: &'a Space,
    is_thinned: bool,
    projection: Projection,
    targets: Vec<Feature>,
    /// For each tile, one for each c above zero.
    shapes: Vec<Vec<Shapes>>,
}

/// The spectra of a group's kernels, each at a trace of 1.
struct Shapes {
    curves: [Curves; 2],
    spreads: [Spread; LANES],
}

#[derive(Clone, Copy)]
struct Spread {
    /// tr K² is Σ r²|f|⁴, plus this share of what that lacks to 1: the neighbours' mean squared correlation.
    correlation: f64,
    /// Σ r²|f|⁴.
    concentration: f64,
}

impl Spread {
    /// What a `statistic` of a kernel like this one, but for its `concentration`, is worth under this one. Its cube root
    /// is nearly normal (Wilson and Hilferty), so it keeps its normal deviate.
    fn moved(self, statistic: f64, concentration: f64, df: f64) -> f64 {
        let root_variance = |concentration: f64| {
            let square_trace = concentration + self.correlation * (1.0 - concentration);
            (2.0 / 9.0 * (square_trace * df - 1.0) / (df + 2.0)).max(1e-9)
        };
        let (own, lent) = (root_variance(concentration), root_variance(self.concentration));
        if (own - lent).abs() < 0.003 * lent {
            return statistic;
        }
        let root = 1.0 - lent + ((statistic * df).cbrt() - 1.0 + own) * (lent / own).sqrt();
        // Near zero the cube root is not normal, and a p-value of 1 would cancel the others in the combination.
        root.powi(3).max(0.1 * (statistic * df).min(1.0)) / df
    }
}

/// Each lane's p-value.
fn read_off(curves: &[Curves; 2], statistics: [f64; LANES]) -> [PValue; LANES] {
    let halves: [[f64; 8]; 2] = bytemuck::cast(statistics);
    let ln_p = [0, 1].map(|half| curves[half].ln_p_of(halves[half]));
    bytemuck::cast::<_, [f64; LANES]>(ln_p).map(PValue::from_ln)
}

/// What the shortcut needs of one response, by feature of the shortcut's study.
pub(super) struct Scores {
    /// u², scaled to the shortcut's degrees of freedom.
    squares: ByFeature<f32>,
    /// |f|², or 0 where the feature is not tested.
    norms: ByFeature<f32>,
    /// At first those of the single-feature tests.
    pub p_values: ByFeature<Option<PValue>>,
}

impl<'a> Shortcut<'a> {
    /// `lender` is the study that goes with the `space`, if it is a thinned one.
    pub fn new(
        study: &'a Study,
        kind: &'a Kind<'a>,
        space: &'a Space,
        lender: Option<&Study>,
        safeguards: bool,
    ) -> Self {
        let thinned = lender.map(|lender| with_all_features(lender, study));
        let projection = Projection::new(thinned.as_ref().unwrap_or(&study.abundances), space);
        let targets = kind.targets(|feature| projection.varies(feature));
        let is_thinned = lender.is_some();
        let mut shortcut = Self { study, safeguards, kind, space, is_thinned, projection, targets, shapes: Vec::new() };
        let (factors, df) = (shortcut.projection.factors(), space.residual_df());
        let norms: Vec<Lanes> =
            shortcut.projection.square_norms.iter().map(|&norm| Lanes([norm as f32; LANES])).collect();
        let shapes = |tile: Tile| {
            let [traces, squares] = Weights::new(&tile).sums_of_norms(&norms);
            let (engine, mut shapes) = (CpuEngine { factors, route: Route::Auto }, BTreeMap::new());
            engine.reduce_groups(&tile, &tile.all_groups(), &mut |group, reduction: &Reduction| {
                if !reduction.is_complete() && reduction.diagonal.len() < STEPS {
                    return Verdict::MoreSteps;
                }
                let spectrum = reduction.spectra(df);
                let curves: [Curve; LANES] = std::array::from_fn(|lane| Curve::new(&spectrum(lane)));
                let spreads = std::array::from_fn(|lane| {
                    let concentration = f64::from(squares[group][0].0[lane] / traces[group][0].0[lane].powi(2));
                    let correlated = f64::from(reduction.square_trace.0[lane]) - concentration;
                    Spread {
                        correlation: (correlated / (1.0 - concentration).max(1e-3)).clamp(0.0, 1.0),
                        concentration,
                    }
                });
                shapes.insert(group, Shapes { curves: Curves::pair(|lane| &curves[lane]), spreads });
                Verdict::Enough
            });
            shapes.into_values().collect()
        };
        shortcut.shapes = shortcut.tiles().map(shapes).collect();
        shortcut
    }

    fn tiles(&self) -> impl IndexedParallelIterator<Item = Tile> {
        self.targets.par_chunks(LANES).with_max_len(1).map(|targets| self.kind.tile(targets, &self.projection))
    }

    /// The scores of a `model`, on its `own` study if it has one.
    pub fn scores(&self, model: &NullModel, own: Option<&Study>) -> Scores {
        let study = own.unwrap_or(self.study);
        let is_same = own.is_none() && !self.is_thinned && model.space() == self.space;
        let projection = (!is_same).then(|| Projection::new(&study.abundances, model.space()));
        let projection = projection.as_ref().unwrap_or(&self.projection);
        let (df, features) = (projection.residual_df(), &self.study.feature_ids);
        let scale = df as f64 / self.space.residual_df() as f64;

        let zeros = ByFeature::filled(0.0, features.len());
        let mut scores =
            Scores { squares: zeros.clone(), norms: zeros, p_values: ByFeature::filled(None, features.len()) };
        let (squares, norms) =
            (model.square_scores(&study.abundances, projection, self.safeguards), &projection.square_norms);
        let shared = same_features(&study.feature_ids, features);
        let tested: Vec<Feature> = norms.positions().filter(|&own| projection.varies(own)).collect();
        let single = Curve::new(&Spectrum::complete(vec![1.0], df));
        let single = Curves::pair(|_| &single);
        for tested in tested.chunks(LANES) {
            let p_values = read_off(&single, fill_lanes(tested).map(|own| squares[own] / norms[own]));
            for (&own, p_value) in tested.iter().zip(p_values) {
                let Some(feature) = shared[own.index()] else { continue };
                (scores.squares[feature], scores.norms[feature]) = ((scale * squares[own]) as f32, norms[own] as f32);
                scores.p_values[feature] = Some(p_value);
            }
        }
        scores
    }

    /// Replaces the single-feature p-values by POST's.
    pub fn combine(&self, responses: &mut [Scores]) {
        // Side by side, sixteen responses make one matrix product.
        let lanes = |part: fn(&Scores) -> &[f32], responses: &[Scores]| -> Vec<Lanes> {
            let of_feature =
                |feature| Lanes::from_fn(|lane| responses.get(lane).map_or(0.0, |scores| part(scores)[feature]));
            (0..self.projection.square_norms.len()).map(of_feature).collect()
        };
        let packed: Vec<[Vec<Lanes>; 2]> = responses
            .par_chunks(LANES)
            .map(|chunk| [lanes(|scores| &scores.squares, chunk), lanes(|scores| &scores.norms, chunk)])
            .collect();
        let df = self.space.residual_df() as f64;
        let tails = |p_value: PValue| Tails::from_upper(p_value.ln().min(-f64::EPSILON));
        let of_tile = |(tile, shapes): (Tile, &Vec<Shapes>)| {
            let (weights, mut combined) =
                (Weights::new(&tile), Vec::with_capacity(responses.len() * tile.targets.len()));
            let (mut by_group, mut parts) = (Vec::new(), Vec::new());
            for (chunk, [squares, norms]) in responses.chunks(LANES).zip(&packed) {
                let (statistics, [traces, squares]) = (weights.sums(squares), weights.sums_of_norms(norms));
                for (response, scores) in chunk.iter().enumerate() {
                    by_group.clear();
                    for (group, Shapes { curves, spreads }) in shapes.iter().enumerate() {
                        let moved = |lane: usize| {
                            let [statistic, trace, square] =
                                [&statistics, &traces, &squares].map(|sums| f64::from(sums[group][response].0[lane]));
                            spreads[lane].moved(statistic / trace, square / (trace * trace), df)
                        };
                        by_group.push(read_off(curves, std::array::from_fn(moved)));
                    }
                    for (lane, &target) in tile.targets.iter().enumerate() {
                        combined.push(scores.p_values[target].map(|single| {
                            parts.clear();
                            parts.extend(
                                [single].into_iter().chain(by_group.iter().map(|lanes| lanes[lane])).map(tails),
                            );
                            cauchy_combination(parts.iter().copied(), self.safeguards).p_value()
                        }));
                    }
                }
            }
            combined
        };
        let by_tile: Vec<Vec<Option<PValue>>> = self.tiles().zip(&self.shapes).map(of_tile).collect();
        for (targets, combined) in self.targets.chunks(LANES).zip(by_tile) {
            for (scores, combined) in responses.iter_mut().zip(combined.chunks(targets.len())) {
                targets.iter().zip(combined).for_each(|(&target, &p_value)| scores.p_values[target] = p_value);
            }
        }
    }
}

/// The `lender`'s log abundances, with a row for each feature of the `whole` study.
fn with_all_features(lender: &Study, whole: &Study) -> LogAbundances {
    let places = same_features(&whole.feature_ids, &lender.feature_ids);
    let row = |(feature, place): (usize, &Option<Feature>)| {
        let (study, row, scale) =
            place.map_or((whole, Feature::new(feature), LOST_FEATURE_SCALE), |place| (lender, place, 1.0));
        study.abundances.logs.row(row).iter().map(move |(sample, log)| (sample, scale * log))
    };
    LogAbundances {
        logs: places.iter().enumerate().map(row).collect(),
        centre: lender.abundances.centre.clone(),
        is_centred: places
            .iter()
            .map(|place| place.is_some_and(|place| lender.abundances.is_centred[place.index()]))
            .collect(),
    }
}

/// Sums over each target's neighbours, as `[c above zero][response][target]`.
type Sums = Vec<[Lanes; LANES]>;

/// A tile's weights r, and their squares.
struct Weights<'a> {
    tile: &'a Tile,
    squares: Vec<Vec<Lanes>>,
}

impl<'a> Weights<'a> {
    fn new(tile: &'a Tile) -> Self {
        let squares = tile.groups.iter().map(|group| group.weights[..group.size].iter().map(square).collect());
        Self { tile, squares: squares.collect() }
    }

    fn of_members(&self, values: &[Lanes]) -> Vec<Lanes> {
        self.tile.members().iter().map(|&feature| values[feature.index()]).collect()
    }

    /// Σ r · value, from each feature's value for sixteen responses.
    fn sums(&self, values: &[Lanes]) -> Sums {
        let near = self.of_members(values);
        self.tile.groups.iter().map(|group| product(&near, &group.weights[..group.size])).collect()
    }

    /// Σ r|f|² and Σ r²|f|⁴.
    fn sums_of_norms(&self, norms: &[Lanes]) -> [Sums; 2] {
        let near: Vec<Lanes> = self.of_members(norms).iter().map(square).collect();
        [self.sums(norms), self.squares.iter().map(|weights| product(&near, weights)).collect()]
    }
}

/// A square too small to matter becomes 0, since subnormal numbers are slow.
fn square(values: &Lanes) -> Lanes {
    Lanes(values.0.map(|value| if value > 1e-9 { value * value } else { 0.0 }))
}

fn product(values: &[Lanes], weights: &[Lanes]) -> [Lanes; LANES] {
    let mut sums = [Lanes::ZERO; LANES];
    dispatch!(Level::new(), simd => add_product(simd, &values[..weights.len()], weights, &mut sums));
    sums
}
