//! q = Σ r_l u_l² for many outcomes or permutations, and the Cauchy terms of the permutations.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::{
    engine::{Combining, Permutations, SquareScores, Term},
    model::{Caps, Draw, Factors},
    neighbours::Tile,
    numeric::simd::{LANES, Lanes, add_product},
};

/// q over the trace, by group and then by column of the `scores`, from all the weights that the `tile` has.
pub(crate) fn statistics(tile: &Tile, scores: &SquareScores) -> Vec<Vec<Lanes>> {
    let reach = tile.groups.last().map_or(0, |widest| widest.weights.len());
    let mut statistics = vec![Vec::with_capacity(scores.columns); tile.groups.len()];
    let mut panel = Vec::with_capacity(reach);
    for (block, squares) in scores.blocks().enumerate() {
        let columns = LANES.min(scores.columns - block * LANES);
        panel.clear();
        panel.extend(tile.neighbours[..reach].iter().map(|&feature| squares[feature.index()]));
        for (group, statistics) in tile.groups.iter().zip(&mut statistics) {
            let mut sums = [Lanes::ZERO; LANES];
            dispatch!(Level::new(), simd => match columns {
                1 => sums[0] = first_column_sums(simd, &panel, &group.weights),
                _ => add_product(simd, &panel, &group.weights, &mut sums),
            });
            let over_trace = |sum: &Lanes| Lanes::from_fn(|lane| sum.0[lane] / group.trace.0[lane]);
            statistics.extend(sums[..columns].iter().map(over_trace));
        }
    }
    statistics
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

pub(super) fn combine(task: &mut Combining<'_>, scores: &SquareScores, largest_p: f64) {
    let mut sums = vec![Lanes::ZERO; scores.columns];
    for (statistics, term) in task.tiles.iter().flat_map(|tile| statistics(tile, scores)).zip(&task.terms) {
        dispatch!(Level::new(), simd => add_cotangents(simd, term, &statistics, largest_p, &mut sums));
    }
    task.set_sums(bytemuck::cast_slice(&sums));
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
    for (statistics, sum) in statistics.iter().zip(sums) {
        let (low, high): (f64x8<S>, f64x8<S>) = statistics.load(simd).widen();
        let cotangents: f32x16<S> = lower.cotangents(low, largest_p).narrow(upper.cotangents(high, largest_p));
        sum.store(cotangents.mul_add(term.shares.load(simd), sum.load(simd)));
    }
}
