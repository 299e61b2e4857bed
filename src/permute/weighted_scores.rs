//! The Aitchison kernel's combined statistic for many residuals: q = Σ r_l u_l² is one matrix product for all of them.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{
    Draw, Statistics,
    curve::{Curve, Curves},
};
use crate::{
    Result,
    monitor::Monitor,
    neighbours::{Kind, Tile},
    null::{Caps, Law, Projection},
    simd::{LANES, Lanes},
    spectra::{Engine, GroupId, SquareScores},
    stats::{LARGEST_COMBINED_P, Spectrum},
};

/// The tails only weigh the values of c against each other, so a fixed number of Lanczos steps will do.
const STEPS: usize = 16;

pub(super) struct WeightedScores<'a> {
    projection: &'a Projection,
    kinds: &'a [Kind<'a>],
    engine: &'a dyn Engine,
    monitor: &'a Monitor<'a>,
    /// Each feature's tail guard, unless the safeguards are off.
    caps: Option<Vec<Caps>>,
    /// The tail at c = 0, of u² / |f|².
    single: Curves,
    /// `[kind][feature][c]`, empty for a feature that is not tested with that kind of neighbour.
    curves: Vec<Vec<Vec<Curve>>>,
}

impl<'a> WeightedScores<'a> {
    /// `guard` is the residuals' law, where the safeguards are on.
    pub fn new(
        projection: &'a Projection,
        kinds: &'a [Kind<'a>],
        guard: Option<&Law>,
        engine: &'a dyn Engine,
        monitor: &'a Monitor<'a>,
    ) -> Result<Self> {
        let features = projection.square_norms.len();
        let caps =
            guard.map(|law| (0..features).into_par_iter().map(|feature| Caps::new(projection, law, feature)).collect());
        let single = Curve::new(&Spectrum::complete(vec![1.0], projection.residual_df()));
        let mut this =
            Self { projection, kinds, engine, monitor, caps, single: Curves::new([&single; 8]), curves: Vec::new() };
        for kind in kinds {
            let mut curves = vec![Vec::new(); features];
            for (target, found) in
                this.by_batch(kind, |feature| projection.varies(feature), |tiles| this.fit_curves(tiles))?
            {
                curves[target as usize] = found;
            }
            this.curves.push(curves);
        }
        Ok(this)
    }

    /// Runs `work` on batches of tiles of the wanted features. It returns something for each target.
    fn by_batch<T: Send>(
        &self,
        kind: &Kind<'_>,
        is_wanted: impl Fn(usize) -> bool,
        work: impl Fn(&[Tile]) -> Result<Vec<Vec<T>>> + Sync,
    ) -> Result<Vec<(u32, T)>> {
        let (targets, tile) = (kind.targets(is_wanted), kind.tile_maker(self.projection));
        let batch = |targets: &[u32]| {
            self.monitor.advance(0)?;
            work(&targets.chunks(LANES).map(&tile).collect::<Vec<_>>())
        };
        let batches: Vec<_> = targets
            .par_chunks(LANES * self.engine.tiles_per_batch())
            .with_max_len(1)
            .map(batch)
            .collect::<Result<_>>()?;
        Ok(targets.iter().copied().zip(batches.into_iter().flatten().flatten()).collect())
    }

    fn fit_curves(&self, tiles: &[Tile]) -> Result<Vec<Vec<Vec<Curve>>>> {
        let blank = |tile: &Tile| vec![vec![Curve::default(); tile.groups.len()]; tile.targets.len()];
        let mut curves: Vec<_> = tiles.iter().map(blank).collect();
        self.engine.reduce(tiles, &GroupId::all(tiles), &mut |id, reduction| {
            let is_enough = reduction.diagonal.len() >= STEPS || reduction.is_complete();
            if is_enough {
                let spectrum = reduction.spectra(self.projection.residual_df());
                curves[id.tile]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, curves)| curves[id.group] = Curve::new(&spectrum(lane)));
            }
            is_enough
        })?;
        Ok(curves)
    }

    fn largest_p(&self) -> f64 {
        if self.caps.is_some() { LARGEST_COMBINED_P } else { 1.0 - 1e-9 }
    }

    /// For each target of the `tiles`, the sum over c of cot(π p_c) in each draw.
    fn sums_over_c(&self, tiles: &[Tile], curves: &[Vec<Curve>], scores: &SquareScores) -> Result<Vec<Vec<Vec<f32>>>> {
        let mut sums = vec![vec![Lanes::ZERO; scores.blocks() * LANES]; tiles.len()];
        self.engine.weighted_sums(tiles, &GroupId::all(tiles), scores, &mut |id, statistics| {
            let targets = &tiles[id.tile].targets;
            let curve = |lane: usize| &curves[targets[lane.min(targets.len() - 1)] as usize][id.group];
            let halves = [0, 8].map(|first| Curves::new(std::array::from_fn(|lane| curve(first + lane))));
            dispatch!(Level::new(), simd => add_cotangents(simd, [&halves[0], &halves[1]], statistics, self.largest_p(), &mut sums[id.tile]));
            Ok(())
        })?;
        let by_target = |(tile, sums): (&Tile, Vec<Lanes>)| {
            (0..tile.targets.len()).map(|lane| sums.iter().map(|sums| sums.0[lane]).collect()).collect()
        };
        Ok(tiles.iter().zip(sums).map(by_target).collect())
    }
}

impl Statistics for WeightedScores<'_> {
    fn evaluate(&mut self, features: &[u32], draws: &[Draw]) -> Result<Vec<Vec<Vec<f32>>>> {
        let count = self.projection.square_norms.len();
        let mut squares = vec![Lanes::ZERO; draws.len().div_ceil(LANES) * count];
        squares.par_chunks_mut(count).zip(draws.par_chunks(LANES)).for_each(|(squares, draws)| {
            dispatch!(Level::new(), simd => square_scores(simd, self.projection, self.caps.as_deref(), draws, squares));
        });
        let scores = SquareScores::new(squares, count);

        let alone = |&feature: &u32| {
            let scale = self.projection.square_norms[feature as usize].recip() as f32;
            let share = |block: usize| Lanes(scores.block(block)[feature as usize].0.map(|square| square * scale));
            let shares: Vec<Lanes> = (0..scores.blocks()).map(share).collect();
            let mut sums = vec![Lanes::ZERO; shares.len()];
            dispatch!(Level::new(), simd => add_cotangents(simd, [&self.single; 2], &shares, self.largest_p(), &mut sums));
            bytemuck::cast_slice(&sums)[..draws.len()].to_vec()
        };
        let single: Vec<Vec<f32>> = features.par_iter().map(alone).collect();

        let mut position = vec![None; count];
        features.iter().enumerate().for_each(|(index, &feature)| position[feature as usize] = Some(index));
        let (mut totals, mut terms) = (single.clone(), vec![1; features.len()]);
        for (kind, curves) in self.kinds.iter().zip(&self.curves) {
            for (target, sums) in self.by_batch(
                kind,
                |feature| position[feature].is_some(),
                |tiles| self.sums_over_c(tiles, curves, &scores),
            )? {
                let Some(index) = position[target as usize] else { continue };
                totals[index].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                terms[index] += kind.bandwidths.len();
            }
        }
        // Where a feature lacks a kind of neighbour, its test at c = 0 stands in for those values of c.
        let places = 1 + self.kinds.iter().map(|kind| kind.bandwidths.len()).sum::<usize>();
        let mean = |((totals, single), terms): ((Vec<f32>, Vec<f32>), usize)| {
            vec![
                totals
                    .iter()
                    .zip(single)
                    .map(|(total, single)| (total + (places - terms) as f32 * single) / places as f32)
                    .collect(),
            ]
        };
        Ok(totals.into_par_iter().zip(single).zip(terms).map(mean).collect())
    }

    fn first_round(&self) -> usize {
        1024
    }
}

/// Every feature's u² for up to sixteen `draws`, one in each lane.
#[simd]
fn square_scores<S: Simd>(
    simd: S,
    projection: &Projection,
    caps: Option<&[Caps]>,
    draws: &[Draw],
    squares: &mut [Lanes],
) {
    let draw = |lane: usize| &draws[lane.min(draws.len() - 1)];
    let residuals: Vec<Lanes> =
        (0..projection.rows()).map(|row| Lanes::from_fn(|lane| draw(lane).residuals[row])).collect();
    let scale = Lanes::from_fn(|lane| draw(lane).dispersion.recip()).load(simd);

    // The residuals are orthogonal to the design, so of the low-rank term only the centre is left.
    let centre = projection.design_rank();
    let mut along_centre = f32x16::splat(simd, 0.0);
    for (residual, &direction) in residuals.iter().zip(projection.directions.column(centre).as_slice()) {
        along_centre = residual.load(simd).mul_add(direction as f32, along_centre);
    }
    for (feature, square) in squares.iter_mut().enumerate() {
        let mut product = along_centre * -projection.loadings_of(feature)[centre] as f32;
        for (row, value) in projection.sparse.row(feature).iter() {
            product = residuals[row].load(simd).mul_add(value as f32, product);
        }
        let uncapped = product * product * scale;
        square.store(match caps {
            Some(caps) => caps[feature].apply(product, uncapped),
            None => uncapped,
        });
    }
}

/// `curves` are those of the lower and the upper eight lanes.
#[simd]
fn add_cotangents<S: Simd>(simd: S, curves: [&Curves; 2], statistics: &[Lanes], largest_p: f64, sums: &mut [Lanes]) {
    for (statistics, sum) in statistics.iter().zip(sums) {
        let (low, high): (f64x8<S>, f64x8<S>) = statistics.load(simd).widen();
        sum.store(sum.load(simd) + curves[0].cotangents(low, largest_p).narrow(curves[1].cotangents(high, largest_p)));
    }
}
