//! q = Σ r_l u_l² for many outcomes or permutations, and the Cauchy terms of the permutations.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::{
    data::Feature,
    engine::{Combining, Permutations, SquareScores, Term, tasks::ScoreBlock},
    model::{Caps, Draw, Factors},
    neighbours::Tile,
    numeric::{
        ABREAST,
        simd::{LANES, Lanes, add_product},
    },
};

/// q over the trace, by group and then by column of the `scores`, from all the weights that the `tile` has.
pub(crate) fn statistics(tile: &Tile, scores: &SquareScores) -> Vec<Vec<Lanes>> {
    let mut statistics = vec![Vec::with_capacity(scores.columns); tile.groups.len()];
    let mut summer = Summer::new(tile, scores);
    for block in scores.blocks() {
        summer.sum(block, |group, found| statistics[group].extend_from_slice(found));
    }
    statistics
}

/// Takes one tile's statistics, a block of scores at a time.
struct Summer<'a> {
    tile: &'a Tile,
    /// Each neighbour, with its place in the tile.
    places: Vec<(Feature, u32)>,
    panel: Vec<Lanes>,
}

impl<'a> Summer<'a> {
    fn new(tile: &'a Tile, scores: &SquareScores) -> Self {
        let reach = tile.groups.last().map_or(0, |widest| widest.weights.len());
        let mut places: Vec<(Feature, u32)> = tile.neighbours[..reach].iter().copied().zip(0..).collect();
        if scores.columns > LANES {
            // So many scores are not in the cache, and the processor fetches ahead only where they are read in order.
            places.sort_unstable();
        }
        Self { tile, places, panel: vec![Lanes::ZERO; reach] }
    }

    /// Gives `receive` each group, with its statistic for each of the block's columns.
    fn sum(&mut self, ScoreBlock { squares, columns }: ScoreBlock<'_>, mut receive: impl FnMut(usize, &[Lanes])) {
        dispatch!(Level::new(), simd => gather(simd, squares, &self.places, &mut self.panel));
        for (index, group) in self.tile.groups.iter().enumerate() {
            let mut sums = [Lanes::ZERO; LANES];
            dispatch!(Level::new(), simd => {
                match columns {
                    1 => sums[0] = first_column_sums(simd, &self.panel, &group.weights),
                    _ => add_product(simd, &self.panel, &group.weights, &mut sums),
                }
                for sum in &mut sums[..columns] {
                    sum.store(sum.load(simd) / group.trace.load(simd));
                }
            });
            receive(index, &sums[..columns]);
        }
    }
}

#[simd]
fn gather<S: Simd>(simd: S, squares: &[Lanes], places: &[(Feature, u32)], panel: &mut [Lanes]) {
    for &(feature, place) in places {
        panel[place as usize].store(squares[feature.index()].load(simd));
    }
}

/// The first of [`add_product`]'s sixteen sums, which is all that a run with one outcome needs.
#[simd]
fn first_column_sums<S: Simd>(simd: S, panel: &[Lanes], weights: &[Lanes]) -> Lanes {
    let mut sums = f32x16::splat(simd, 0.0);
    for (squares, weights) in panel.iter().zip(weights) {
        sums = weights.load(simd).mul_add(squares.0[0], sums);
    }
    sums.into()
}

pub(super) fn permuted_scores(factors: &Factors, permutations: &Permutations<'_>) -> SquareScores {
    let (features, draws) = (factors.sparse.row_count(), permutations.draws);
    let mut values = vec![Lanes::ZERO; draws.len().div_ceil(LANES) * features];
    values.par_chunks_mut(features).zip(draws.par_chunks(LANES)).for_each(|(squares, draws)| {
        dispatch!(Level::new(), simd => square_scores(simd, factors, permutations.caps, draws, squares));
    });
    SquareScores { values, features, columns: draws.len() }
}

/// The `tasks` are near each other in the tree, so each block of `scores` comes from memory once for them all.
pub(super) fn combine(tasks: &mut [Combining<'_>], scores: &SquareScores, largest_p: f64) {
    let mut sums = vec![vec![Lanes::ZERO; scores.columns]; tasks.len()];
    let mut summers: Vec<Vec<Summer<'_>>> =
        tasks.iter().map(|task| task.tiles.iter().map(|tile| Summer::new(tile, scores)).collect()).collect();
    for (first, block) in (0..).step_by(LANES).zip(scores.blocks()) {
        for ((task, summers), sums) in tasks.iter().zip(&mut summers).zip(&mut sums) {
            let mut terms = &task.terms[..];
            for summer in summers {
                summer.sum(block, |group, found| {
                    dispatch!(Level::new(), simd => add_cotangents(simd, &terms[group], found, largest_p, &mut sums[first..]));
                });
                terms = &terms[summer.tile.groups.len()..];
            }
        }
    }
    tasks.iter_mut().zip(sums).for_each(|(task, sums)| task.set_sums(bytemuck::cast_slice(&sums)));
}

/// Every feature's u² for up to sixteen `draws`, one in each lane.
#[simd]
fn square_scores<S: Simd>(simd: S, factors: &Factors, caps: Option<&[Caps]>, draws: &[Draw], squares: &mut [Lanes]) {
    let draw = |lane: usize| &draws[lane.min(draws.len() - 1)];
    let residuals: Vec<Lanes> = (0..factors.rows).map(|row| Lanes::from_fn(|lane| draw(lane).residuals[row])).collect();
    let scale = Lanes::from_fn(|lane| draw(lane).dispersion.recip()).load(simd);

    factors.products(simd, &residuals, squares);
    for (feature, square) in squares.iter_mut().enumerate() {
        let product = square.load(simd);
        let uncapped = product * product * scale;
        square.store(match caps {
            Some(caps) => caps[feature].apply(product, uncapped),
            None => uncapped,
        });
    }
}

#[simd]
fn add_cotangents<S: Simd>(simd: S, term: &Term, statistics: &[Lanes], largest_p: f64, sums: &mut [Lanes]) {
    let [lower, upper] = &term.curves;
    for (statistics, sums) in statistics.chunks(ABREAST).zip(sums.chunks_mut(ABREAST)) {
        let [mut low, mut high] = [[f64x8::splat(simd, 0.0); ABREAST]; 2];
        for (index, statistics) in statistics.iter().enumerate() {
            (low[index], high[index]) = statistics.load(simd).widen();
        }
        let (low, high) = (lower.cotangents(low, largest_p), upper.cotangents(high, largest_p));
        for (index, sum) in sums[..statistics.len()].iter_mut().enumerate() {
            let cotangents: f32x16<S> = low[index].narrow(high[index]);
            sum.store(cotangents.mul_add(term.shares.load(simd), sum.load(simd)));
        }
    }
}
