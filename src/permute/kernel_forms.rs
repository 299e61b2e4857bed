//! The statistics v'Kv of kernels that have no factored form, for many residuals.
//!
//! A permutation needs no eigenvalues, so a kernel's negative ones are simply kept.

use std::{collections::HashMap, f64::consts::PI};

use faer::{Accum, Mat, Par, linalg::matmul::matmul};
use rayon::prelude::*;

use super::{Draw, Statistics};
use crate::{
    Metric, Result,
    monitor::Monitor,
    neighbours::{Kind, Tile, TreeProximity},
    null::Weighting,
    simd::{LANES, Lanes},
    spectra::{Engine, GroupId, KernelForm},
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
    pub engine: &'a dyn Engine,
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

impl KernelForms<'_> {
    /// A column for each draw: its residuals as a contrast of the samples.
    fn contrasts<'d>(&self, draws: impl Iterator<Item = &'d Draw>) -> Mat<f32> {
        let contrast = |draw: &Draw| {
            let scale = f64::from(draw.dispersion).sqrt().recip();
            self.weighting
                .to_samples(&draw.residuals.iter().map(|&residual| scale * f64::from(residual)).collect::<Vec<_>>())
        };
        let columns: Vec<Vec<f64>> = draws.map(contrast).collect();
        Mat::from_fn(columns[0].len(), columns.len(), |row, column| columns[column][row] as f32)
    }

    /// For each test of a tile: its target, its place in the grid, and v'Kv for each of the `contrasts`.
    fn forms(&self, mut tile: Tile, first_place: usize, contrasts: &Mat<f32>) -> Result<Vec<(u32, usize, Vec<f32>)>> {
        if self.metric == Metric::WeightedUnifrac {
            tile.add_branches(self.tree);
        }
        let (tiles, mut forms) = ([tile], Vec::new());
        self.engine.kernels(
            &tiles,
            &GroupId::all(&tiles),
            KernelForm { metric: self.metric, is_centred: true },
            &mut |id, kernels| {
                let targets = &tiles[0].targets;
                for (&target, kernel) in targets.iter().zip(lower_halves(kernels, contrasts.nrows(), targets.len())) {
                    forms.push((target, first_place + id.group, quadratic_forms(&kernel, contrasts)));
                }
                self.monitor.advance(0)
            },
        )?;
        Ok(forms)
    }
}

/// 2 v'Lv for each column v. Whole products of strips of L are twice as quick as one triangular product.
fn quadratic_forms(lower: &Mat<f32>, contrasts: &Mat<f32>) -> Vec<f32> {
    const STRIP: usize = 96;
    const COLUMNS: usize = 256;
    let (mut forms, mut images) = (vec![0.0; contrasts.ncols()], Mat::zeros(STRIP, COLUMNS));
    for (forms, first_column) in forms.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
        for start in (0..lower.nrows()).step_by(STRIP) {
            let end = lower.nrows().min(start + STRIP);
            let (mut images, columns) = (
                images.get_mut(..end - start, ..forms.len()),
                contrasts.get(..end, first_column..first_column + forms.len()),
            );
            matmul(&mut images, Accum::Replace, lower.get(start..end, ..end), columns, 2.0, Par::Seq);
            for (column, form) in forms.iter_mut().enumerate() {
                *form += images.as_ref().col(column).transpose() * columns.get(start.., column);
            }
        }
    }
    forms
}

/// The first lanes' lower triangles L, with half the diagonal, so that v'Kv = 2 v'Lv.
fn lower_halves(kernels: &[Lanes], rows: usize, lanes: usize) -> Vec<Mat<f32>> {
    let mut halves = vec![Mat::zeros(rows, rows); lanes];
    for (column, entries) in kernels.chunks_exact(rows).enumerate() {
        for (lane, half) in halves.iter_mut().enumerate() {
            let lower = &mut half.col_as_slice_mut(column)[column..];
            lower.iter_mut().zip(&entries[column..]).for_each(|(entry, entries)| *entry = entries.0[lane]);
            lower[0] *= 0.5;
        }
    }
    halves
}

impl Statistics for KernelForms<'_> {
    /// The series are the combination, then each place of the grid.
    fn evaluate(&mut self, features: &[u32], draws: &[Draw]) -> Result<Vec<Vec<Vec<f32>>>> {
        let pilot = if self.moments.is_empty() { &self.pilot[..] } else { &[] };
        let contrasts = self.contrasts(draws.iter().chain(pilot));
        let position: HashMap<u32, usize> = features.iter().copied().zip(0..).collect();

        let alone = features.par_chunks(LANES).map(|targets| self.forms(Tile::alone(targets), 0, &contrasts));
        let mut forms: Vec<_> = alone.collect::<Result<_>>()?;
        for kind in self.kinds {
            let targets = kind.targets(|feature| position.contains_key(&(feature as u32)));
            let of_tile =
                |targets| self.forms(Tile::down_to(LEAST_WEIGHT, kind, targets), kind.first_place, &contrasts);
            forms.extend(targets.par_chunks(LANES).with_max_len(1).map(of_tile).collect::<Result<Vec<_>>>()?);
        }

        let places = 1 + self.kinds.iter().map(|kind| kind.bandwidths.len()).sum::<usize>();
        let mut series = vec![vec![Vec::new(); 1 + places]; features.len()];
        for (target, place, mut values) in forms.into_iter().flatten() {
            self.moments.entry((target, place)).or_insert_with(|| Moments::of(&values[draws.len()..]));
            values.truncate(draws.len());
            series[position[&target]][1 + place] = values;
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
}
