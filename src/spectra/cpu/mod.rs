//! The CPU engine: each thread takes a tile, and each vector lane one of its targets.

mod explicit;
mod factored;
mod gram;
mod lanczos;
mod low_rank;
mod shared_abundance;
mod sparse;

use std::cell::RefCell;

use explicit::ExplicitKernels;
use factored::{InFeatureSpace, InSampleSpace, Members, ThroughPanels};
use fearless_simd::{Level, Simd, dispatch};
use lanczos::{Operator, reduce};

use super::{Engine, Factors, GroupId, Judge, KernelForm, Route, Sink, SquareScores, route::TYPICAL_STEPS};
use crate::{
    Metric, Result,
    neighbours::{Kind, Tile},
    null::Projection,
    simd::{LANES, Lanes, add_product},
};

/// The Gram matrix of more neighbours than this is not kept: it would take over 16 MB a thread.
const LARGEST_KEPT_GRAM: usize = 2048;

thread_local! {
    /// Each thread's Lanczos vectors. Fresh memory for each group would cost more than many groups' arithmetic.
    static BASIS: RefCell<Vec<Lanes>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct CpuEngine<'a> {
    pub factors: &'a Factors,
    pub route: Route,
}

/// The forms of the factored route.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Gram,
    FeatureSpace,
    SampleSpace,
}

impl CpuEngine<'_> {
    /// The cheapest factored form for kernels of these `members`, with its estimated cycles for a whole reduction.
    fn cheapest_form(&self, members: &[u32]) -> (Form, f64) {
        let (size, rows) = (members.len() as f64, self.factors.rows as f64);
        let (entries, rank) = (self.factors.entry_count(members) as f64, self.factors.rank() as f64);
        let orthogonalising = TYPICAL_STEPS;
        let through_gram = if members.len() <= LARGEST_KEPT_GRAM { 0.6 * size * size } else { f64::INFINITY };
        let costs = [
            (Form::Gram, through_gram + size * orthogonalising),
            (Form::FeatureSpace, 2.6 * entries + size * (10.0 + 2.0 * rank + orthogonalising) + rows.min(entries)),
            (Form::SampleSpace, 2.6 * entries + size * 8.0 + rows * (4.0 * rank + orthogonalising)),
        ];
        let (form, step) = costs.into_iter().fold(costs[0], |best, next| if next.1 < best.1 { next } else { best });
        (form, TYPICAL_STEPS.min(size) * step + 0.3 * size * size + 0.02 * size * entries)
    }

    fn explicit_cost(&self, size: usize) -> f64 {
        let rows = self.factors.rows.next_multiple_of(LANES) as f64;
        0.35 * rows * (rows + LANES as f64) * size as f64 + TYPICAL_STEPS * rows * (2.0 * rows + TYPICAL_STEPS)
    }

    /// The estimated cycles for some of a tile's groups, on the explicit and on the factored route.
    fn costs(&self, tile: &Tile, groups: &[GroupId]) -> (f64, f64) {
        let sizes = groups.iter().map(|id| tile.groups[id.group].size);
        let factored = sizes.clone().map(|size| self.cheapest_form(&tile.neighbours[..size]).1).sum();
        (sizes.map(|size| self.explicit_cost(size)).sum(), factored)
    }

    /// Roughly how long one core needs for the spectra of every feature, from one tile in 64 and at most 16.
    pub fn estimated_seconds(&self, kind: &Kind<'_>, projection: &Projection) -> f64 {
        let (targets, tile) = (kind.targets(|feature| projection.varies(feature)), kind.tile_maker(projection));
        let tiles = targets.chunks(LANES);
        let stride = tiles.len().div_ceil(16).max(64).min(tiles.len().max(1));
        let cycles = |targets| {
            let tile = [tile(targets)];
            let (explicit, factored) = self.costs(&tile[0], &GroupId::all(&tile));
            explicit.min(factored)
        };
        tiles.skip(stride / 2).step_by(stride).map(cycles).sum::<f64>() * stride as f64 / 3e9
    }

    fn reduce_tile<S: Simd>(
        &self,
        simd: S,
        tile: &Tile,
        groups: &[GroupId],
        basis: &mut Vec<Lanes>,
        is_enough: &mut Judge<'_>,
    ) {
        let factors = self.factors;
        let weights: Vec<Vec<Lanes>> = groups.iter().map(|id| tile.groups[id.group].unit_weights().collect()).collect();
        let members = &tile.neighbours[..weights.last().map_or(0, Vec::len)];
        let mut run = |id: GroupId, operator: &mut dyn Operator, square_trace: Lanes| {
            reduce(simd, operator, square_trace, basis, &mut |reduction| is_enough(id, reduction));
        };

        let (explicit_cost, factored_cost) = self.costs(tile, groups);
        if self.route.is_explicit(factors, explicit_cost, factored_cost) {
            let values = explicit::sample_values(factors, members);
            for (&id, weights) in groups.iter().zip(&weights) {
                let mut kernels = ExplicitKernels::new(simd, factors, &values, weights);
                let square_trace = kernels.square_trace();
                run(id, &mut kernels, square_trace);
            }
            return;
        }

        let forms: Vec<Form> = weights.iter().map(|weights| self.cheapest_form(&members[..weights.len()]).0).collect();
        let through_gram = weights.iter().zip(&forms).filter(|(_, form)| **form == Form::Gram);
        let kept = through_gram.map(|(weights, _)| weights.len()).max().unwrap_or(0);
        let (members, mut by_sample) = (Members::new(factors, members), vec![Lanes::ZERO; factors.rows]);
        let (gram, square_traces) = gram::square_traces(simd, &members, &weights, kept, &mut by_sample);
        for (((&id, weights), form), square_trace) in groups.iter().zip(&weights).zip(forms).zip(square_traces) {
            match form {
                Form::Gram => run(id, &mut ThroughPanels::new(simd, &gram, weights), square_trace),
                Form::FeatureSpace => {
                    run(id, &mut InFeatureSpace::new(simd, &members, weights, &mut by_sample), square_trace)
                }
                Form::SampleSpace => run(id, &mut InSampleSpace::new(simd, &members, weights), square_trace),
            }
        }
    }
}

impl Engine for CpuEngine<'_> {
    fn tiles_per_batch(&self) -> usize {
        1
    }

    fn reduce(&self, tiles: &[Tile], groups: &[GroupId], is_enough: &mut Judge<'_>) -> Result<()> {
        let mut basis = BASIS.take();
        for run in groups.chunk_by(|left, right| left.tile == right.tile) {
            dispatch!(Level::new(), simd => self.reduce_tile(simd, &tiles[run[0].tile], run, &mut basis, is_enough));
        }
        BASIS.set(basis);
        Ok(())
    }

    fn kernels(&self, tiles: &[Tile], groups: &[GroupId], form: KernelForm, sink: &mut Sink<'_>) -> Result<()> {
        let factors = self.factors;
        for &id in groups {
            let (members, group) = (tiles[id.tile].members(), &tiles[id.tile].groups[id.group]);
            let mut entries = dispatch!(Level::new(), simd => match form.metric {
                Metric::Aitchison => {
                    let values = explicit::sample_values(factors, &members[..group.size]);
                    explicit::local_distances(simd, factors.rows, &values, &group.unit_weights().collect::<Vec<_>>())
                }
                metric => shared_abundance::square_distances(simd, factors, members, group, metric),
            });
            if form.is_centred {
                dispatch!(Level::new(), simd => explicit::gower(simd, factors, &mut entries));
            }
            sink(id, &entries)?;
        }
        Ok(())
    }

    fn weighted_sums(
        &self,
        tiles: &[Tile],
        groups: &[GroupId],
        scores: &SquareScores,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        for run in groups.chunk_by(|left, right| left.tile == right.tile) {
            let tile = &tiles[run[0].tile];
            let weights: Vec<Vec<Lanes>> =
                run.iter().map(|id| tile.groups[id.group].unit_weights().collect()).collect();
            let mut sums = vec![vec![[Lanes::ZERO; LANES]; scores.blocks()]; run.len()];
            let mut panel = Vec::new();
            for block in 0..scores.blocks() {
                let squares = scores.block(block);
                panel.clear();
                panel.extend(tile.members().iter().map(|&feature| squares[feature as usize]));
                for (weights, sums) in weights.iter().zip(&mut sums) {
                    dispatch!(Level::new(), simd => add_product(simd, &panel, weights, &mut sums[block]));
                }
            }
            run.iter().zip(sums).try_for_each(|(&id, sums)| sink(id, sums.as_flattened()))?;
        }
        Ok(())
    }
}
