//! Approximate p-values for many replicates, from the spectra of one.
//!
//! A replicate keeps its own null model, scores and traces. It borrows only the shape of each kernel's spectrum, which
//! changes little from one null outcome to the next, and stretches it to its own spread.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{curve::Curve, places};
use crate::{
    Route,
    analysis::Analysis,
    neighbours::{Kind, Tile},
    null::{NullFit, Projection, Space},
    simd::{LANES, Lanes, add_product},
    spectra::{CpuEngine, Factors, Reduction, Verdict},
    stats::{Spectrum, Tails, cauchy_combination},
    study::{LogAbundances, Study},
};

/// Lanczos steps for each spectrum: enough for errors well below those of the borrowing.
const STEPS: usize = 16;
/// A feature that the lender has lost by thinning needs a spectrum too. It gets back its values times this.
const LOST_FEATURE_SCALE: f64 = 0.3;

/// The spectra of one response's kernels.
pub(super) struct Shortcut<'a> {
    analysis: &'a Analysis,
    kind: &'a Kind<'a>,
    space: &'a Space,
    is_thinned: bool,
    projection: Projection,
    targets: Vec<u32>,
    /// `[tile][lane][c above zero]`.
    shapes: Vec<Vec<Vec<Shape>>>,
}

/// One kernel's spectrum at a trace of 1.
struct Shape {
    curve: Curve,
    /// tr K² is Σ r²|f|⁴, plus this share of what that lacks to 1: the neighbours' mean squared correlation.
    correlation: f64,
    /// Σ r²|f|⁴.
    concentration: f64,
}

impl Shape {
    /// The tails for a kernel like this one but for its `concentration`. The statistic's cube root is nearly normal
    /// (Wilson and Hilferty), so it is moved to the same normal deviate under this kernel.
    fn tails(&self, statistic: f64, concentration: f64, df: f64) -> Tails {
        let root_variance = |concentration: f64| {
            let square_trace = concentration + self.correlation * (1.0 - concentration);
            (2.0 / 9.0 * (square_trace * df - 1.0) / (df + 2.0)).max(1e-9)
        };
        let (own, lent) = (root_variance(concentration), root_variance(self.concentration));
        if (own - lent).abs() < 0.003 * lent {
            return self.curve.tails(statistic);
        }
        let root = 1.0 - lent + ((statistic * df).cbrt() - 1.0 + own) * (lent / own).sqrt();
        // Near zero the cube root is not normal, and a p-value of 1 would cancel the others in the combination.
        self.curve.tails(root.powi(3).max(0.1 * (statistic * df).min(1.0)) / df)
    }
}

/// What the shortcut needs of one response, by feature of the shortcut's study.
pub(super) struct Scores {
    /// u², scaled to the shortcut's degrees of freedom.
    squares: Vec<f32>,
    /// |f|², or 0 where the feature is not tested.
    norms: Vec<f32>,
    /// ln p, or NaN where the feature is not tested: at first that of the single-feature test.
    pub ln_p: Vec<f64>,
}

impl<'a> Shortcut<'a> {
    /// `lender` is the study that goes with the `space`, if it is a thinned one.
    pub fn new(analysis: &'a Analysis, kind: &'a Kind<'a>, space: &'a Space, lender: Option<&Study>) -> Self {
        let thinned = lender.map(|lender| with_all_features(lender, &analysis.study));
        let projection = Projection::new(thinned.as_ref().unwrap_or(&analysis.study.abundances), space);
        let targets = kind.targets(|feature| projection.varies(feature));
        let is_thinned = lender.is_some();
        let mut shortcut = Self { analysis, kind, space, is_thinned, projection, targets, shapes: Vec::new() };
        let (factors, df) = (Factors::new(&shortcut.projection), space.residual_df());
        let norms: Vec<Lanes> =
            shortcut.projection.square_norms.iter().map(|&norm| Lanes([norm as f32; LANES])).collect();
        let shapes = |tile: Tile| {
            let mut shapes: Vec<Vec<(usize, Shape)>> = tile.targets.iter().map(|_| Vec::new()).collect();
            let [traces, squares] = Weights::new(&tile).sums_of_norms(&norms);
            let engine = CpuEngine { factors: &factors, route: Route::Auto };
            engine.reduce_groups(&tile, &tile.all_groups(), &mut |group, reduction: &Reduction| {
                if !reduction.is_complete() && reduction.diagonal.len() < STEPS {
                    return Verdict::MoreSteps;
                }
                let spectrum = reduction.spectra(df);
                for (lane, shapes) in shapes.iter_mut().enumerate() {
                    let concentration = f64::from(squares[group][0].0[lane] / traces[group][0].0[lane].powi(2));
                    let correlated = f64::from(reduction.square_trace.0[lane]) - concentration;
                    let correlation = (correlated / (1.0 - concentration).max(1e-3)).clamp(0.0, 1.0);
                    shapes.push((
                        group,
                        Shape { curve: Curve::new(&spectrum(lane), 1.0 / df as f64), correlation, concentration },
                    ));
                }
                Verdict::Enough
            });
            shapes.iter_mut().for_each(|shapes| shapes.sort_by_key(|&(group, _)| group));
            shapes.into_iter().map(|shapes| shapes.into_iter().map(|(_, shape)| shape).collect()).collect()
        };
        shortcut.shapes = shortcut.tiles().map(shapes).collect();
        shortcut
    }

    fn tiles(&self) -> impl IndexedParallelIterator<Item = Tile> {
        self.targets.par_chunks(LANES).with_max_len(1).map(|targets| self.kind.tile(targets, &self.projection))
    }

    /// The scores of a `fit`, on its `own` study if it has one.
    pub fn scores(&self, fit: &NullFit, own: Option<&Analysis>) -> Scores {
        let study = &own.unwrap_or(self.analysis).study;
        let is_same = own.is_none() && !self.is_thinned && fit.space == *self.space;
        let projection = (!is_same).then(|| Projection::new(&study.abundances, &fit.space));
        let projection = projection.as_ref().unwrap_or(&self.projection);
        let (df, features) = (projection.residual_df(), &self.analysis.study.feature_ids);
        let single = Curve::new(&Spectrum::complete(vec![1.0], df), 1.0 / df as f64);
        let scale = df as f64 / self.space.residual_df() as f64;

        let zeros = vec![0.0; features.len()];
        let mut scores = Scores { squares: zeros.clone(), norms: zeros, ln_p: vec![f64::NAN; features.len()] };
        let squares = fit.square_scores(projection, self.analysis.safeguards);
        for ((place, square), &norm) in
            places(&study.feature_ids, features).into_iter().zip(squares).zip(&projection.square_norms)
        {
            let Some(place) = place.filter(|_| norm > 0.0) else { continue };
            (scores.squares[place], scores.norms[place]) = ((scale * square) as f32, norm as f32);
            scores.ln_p[place] = single.tails(square / norm).ln_upper;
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
        let of_tile = |(tile, shapes): (Tile, &Vec<Vec<Shape>>)| {
            let (mut ln_p, mut tails) = (Vec::with_capacity(responses.len() * tile.targets.len()), Vec::new());
            let weights = Weights::new(&tile);
            for (chunk, [squares, norms]) in responses.chunks(LANES).zip(&packed) {
                let (statistics, [traces, squares]) = (weights.sums(squares), weights.sums_of_norms(norms));
                for (response, scores) in chunk.iter().enumerate() {
                    for (lane, (&target, shapes)) in tile.targets.iter().zip(shapes).enumerate() {
                        let single = scores.ln_p[target as usize];
                        if single.is_nan() {
                            ln_p.push(single);
                            continue;
                        }
                        tails.clear();
                        tails.push(Tails::from_upper(single.min(-f64::EPSILON)));
                        for (group, shape) in shapes.iter().enumerate() {
                            let [statistic, trace, square] =
                                [&statistics, &traces, &squares].map(|sums| f64::from(sums[group][response].0[lane]));
                            tails.push(shape.tails(statistic / trace, square / (trace * trace), df));
                        }
                        ln_p.push(cauchy_combination(tails.iter().copied(), self.analysis.safeguards).ln_upper);
                    }
                }
            }
            ln_p
        };
        let by_tile: Vec<Vec<f64>> = self.tiles().zip(&self.shapes).map(of_tile).collect();
        for (targets, ln_p) in self.targets.chunks(LANES).zip(by_tile) {
            for (scores, ln_p) in responses.iter_mut().zip(ln_p.chunks(targets.len())) {
                targets.iter().zip(ln_p).for_each(|(&target, &ln_p)| scores.ln_p[target as usize] = ln_p);
            }
        }
    }
}

/// The `lender`'s log abundances, with a row for each feature of the `whole` study.
fn with_all_features(lender: &Study, whole: &Study) -> LogAbundances {
    let places = places(&whole.feature_ids, &lender.feature_ids);
    let row = |(feature, place): (usize, &Option<usize>)| {
        let (study, row, scale) = place.map_or((whole, feature, LOST_FEATURE_SCALE), |place| (lender, place, 1.0));
        study.abundances.logs.row(row).iter().map(move |(sample, log)| (sample, scale * log))
    };
    LogAbundances {
        logs: places.iter().enumerate().map(row).collect(),
        centre: lender.abundances.centre.clone(),
        is_centred: places.iter().map(|place| place.is_some_and(|place| lender.abundances.is_centred[place])).collect(),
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
        self.tile.members().iter().map(|&feature| values[feature as usize]).collect()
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
