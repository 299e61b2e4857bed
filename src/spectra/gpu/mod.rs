//! The GPU engine: it sorts groups by route, and cuts them into batches that fit the adapter.

mod adapter;
mod batch;
mod pack;
mod shaders;

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

pub(crate) use adapter::Gpu;
pub use adapter::{Adapter, AdapterKind, adapters};
use batch::Batch;
use pack::{Footprint, Packed, Shape, Task};

use super::{
    CpuEngine, Engine, Factors, GroupId, Judge, KernelForm, MOST_STEPS, Route, Sink, SquareScores, checkpoints,
    route::TYPICAL_STEPS,
};
use crate::{Result, neighbours::Tile};

/// Batches on the device at once, so that it works on one while the host judges another.
const BATCHES_IN_FLIGHT: usize = 3;
/// Room for so many steps serves nearly all groups. The others start again, with room for the most.
const USUAL_STEPS: usize = 64;
/// The steps after which the host looks at a batch. Each look costs a round trip.
const READBACKS: [usize; 10] = [16, 24, 32, 48, USUAL_STEPS, 96, 128, 192, 256, MOST_STEPS];
/// The most workgroups along an axis, and the most iterations after which Mesa's llvmpipe silently ends a thread's loops.
const MOST_ALONG_AXIS: usize = 65_535;

pub(crate) struct GpuEngine<'a> {
    gpu: &'a Gpu,
    factors: &'a Factors,
    route: Route,
    /// The most bytes for one batch.
    budget: u64,
    turns: [Mutex<()>; BATCHES_IN_FLIGHT],
    batches: AtomicUsize,
    oversized: AtomicUsize,
}

impl<'a> GpuEngine<'a> {
    /// `memory` is the most bytes to hold on the device.
    pub fn new(gpu: &'a Gpu, factors: &'a Factors, route: Route, memory: u64) -> Self {
        let budget = memory / BATCHES_IN_FLIGHT as u64;
        Self { gpu, factors, route, budget, turns: Default::default(), batches: 0.into(), oversized: 0.into() }
    }

    /// How many batches have run, and how many groups were left to the CPU because they fit in none.
    pub fn counts(&self) -> (usize, usize) {
        (self.batches.load(Relaxed), self.oversized.load(Relaxed))
    }

    fn wait_for_turn(&self) -> MutexGuard<'_, ()> {
        self.turns[self.batches.fetch_add(1, Relaxed) % BATCHES_IN_FLIGHT]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn fits(&self, footprint: Footprint) -> bool {
        let longest_loop =
            if self.gpu.adapter.kind == AdapterKind::Software { MOST_ALONG_AXIS } else { 8 * MOST_ALONG_AXIS };
        // Shaders index with 32 bits.
        let largest_buffer = self.gpu.adapter.largest_buffer.min(u32::MAX.into());
        footprint.longest_loop <= longest_loop
            && footprint.buffers.iter().all(|&bytes| bytes <= largest_buffer)
            && footprint.buffers.iter().sum::<u64>() <= self.budget
    }

    /// Both routes are bound by loads, so the costs count the rows that a group's threads read.
    fn prefers_explicit(&self, tile: &Tile, id: GroupId) -> bool {
        let (factors, members) = (self.factors, &tile.neighbours[..tile.groups[id.group].size]);
        let (rows, size) = (factors.rows as f64, members.len() as f64);
        let entries = factors.entry_count(members) as f64 + size * factors.rank() as f64;
        let explicit = rows * rows * (size / 20.0 + TYPICAL_STEPS + 4.0 * factors.rank() as f64)
            + 2.0 * rows * TYPICAL_STEPS.powi(2);
        let factored = entries * (size / 32.0 + 3.0 * TYPICAL_STEPS) + 2.0 * size * TYPICAL_STEPS.powi(2);
        let fits = || {
            self.fits(
                Shape { factors, task: Task::Explicit(KernelForm::AITCHISON), steps: USUAL_STEPS }
                    .footprint(tile, &[id]),
            )
        };
        self.route.is_explicit(factors, explicit, factored) && (self.route == Route::Explicit || fits())
    }

    /// Cuts ascending `groups` into batches, and sets aside those that fit in none.
    fn plan(&self, shape: Shape<'_>, tiles: &[Tile], groups: &[GroupId]) -> (Vec<Vec<GroupId>>, Vec<GroupId>) {
        let (mut batches, mut oversized): (Vec<Vec<GroupId>>, _) = (Vec::new(), Vec::new());
        let mut used = Footprint::default();
        for run in groups.chunk_by(|left, right| left.tile == right.tile) {
            let tile = &tiles[run[0].tile];
            for part in run.chunks(if self.fits(shape.footprint(tile, run)) { run.len() } else { 1 }) {
                let needed = shape.footprint(tile, part);
                let together = Footprint {
                    buffers: std::array::from_fn(|index| used.buffers[index] + needed.buffers[index]),
                    ..needed
                };
                match batches.last_mut() {
                    _ if !self.fits(needed) => oversized.extend(part),
                    Some(batch) if self.fits(together) && batch.len() + part.len() <= MOST_ALONG_AXIS => {
                        batch.extend(part);
                        used = together;
                    }
                    _ => {
                        batches.push(part.to_vec());
                        used = needed;
                    }
                }
            }
        }
        self.oversized.fetch_add(oversized.len(), Relaxed);
        (batches, oversized)
    }

    /// Reduces a batch, reporting the checkpoints past `heard`, and returns the groups that want more steps than fit.
    fn reduce_batch(
        &self,
        shape: Shape<'_>,
        tiles: &[Tile],
        groups: &[GroupId],
        heard: usize,
        is_enough: &mut Judge<'_>,
    ) -> Result<Vec<GroupId>> {
        // Packed only in its turn, so that the host holds no more batches than the device.
        let _turn = self.wait_for_turn();
        let packed = Packed::new(shape, tiles, groups);
        let batch = Batch::upload(self.gpu, shape, &packed)?;
        let mut open = packed.jobs;
        let jobs = |open: &[(GroupId, shaders::Job)]| open.iter().map(|&(_, job)| job).collect::<Vec<_>>();
        batch.start(&jobs(&open));

        let mut taken = 0;
        for steps in READBACKS.into_iter().filter(|&steps| steps > heard && steps <= shape.steps) {
            batch.advance(&jobs(&open), taken..steps);
            let results = batch.read_results()?;
            open.retain(|(id, job)| {
                let due = checkpoints(job.dimension as usize).filter(|&due| due > taken.max(heard) && due <= steps);
                !{ due }.any(|due| is_enough(*id, &batch.reduction(&results, job, due)))
                    && job.dimension as usize > steps
            });
            taken = steps;
            if open.is_empty() {
                break;
            }
        }
        Ok(open.into_iter().map(|(id, _)| id).collect())
    }

    /// [`Engine::kernels`], but it returns the groups that fit in no batch.
    pub fn kernels_that_fit(
        &self,
        tiles: &[Tile],
        groups: &[GroupId],
        form: KernelForm,
        sink: &mut Sink<'_>,
    ) -> Result<Vec<GroupId>> {
        let shape = Shape { factors: self.factors, task: Task::Explicit(form), steps: 0 };
        if self.factors.row_weights.is_none() {
            return Ok(groups.to_vec());
        }
        let (batches, oversized) = self.plan(shape, tiles, groups);
        for groups in batches {
            let packed = Packed::new(shape, tiles, &groups);
            let turn = self.wait_for_turn();
            let batch = Batch::upload(self.gpu, shape, &packed)?;
            batch.build_kernels(&packed.bare_jobs(), form);
            let kernels = packed.jobs.iter().map(|(_, job)| batch.read_kernels(job)).collect::<Result<Vec<_>>>()?;
            drop((batch, turn));
            groups.into_iter().zip(kernels).try_for_each(|(id, kernels)| sink(id, &kernels))?;
        }
        Ok(oversized)
    }

    fn cpu(&self) -> CpuEngine<'_> {
        CpuEngine { factors: self.factors, route: Route::Auto }
    }
}

impl Engine for GpuEngine<'_> {
    fn tiles_per_batch(&self) -> usize {
        32
    }

    fn reduce(&self, tiles: &[Tile], groups: &[GroupId], is_enough: &mut Judge<'_>) -> Result<()> {
        let (explicit, factored): (Vec<GroupId>, _) =
            groups.iter().partition(|&&id| self.prefers_explicit(&tiles[id.tile], id));
        for (task, mut open) in [(Task::Explicit(KernelForm::AITCHISON), explicit), (Task::Factored, factored)] {
            for (heard, steps) in [(0, USUAL_STEPS), (USUAL_STEPS, MOST_STEPS)] {
                let shape = Shape { factors: self.factors, task, steps };
                let (batches, oversized) = self.plan(shape, tiles, &std::mem::take(&mut open));
                for groups in batches {
                    open.extend(self.reduce_batch(shape, tiles, &groups, heard, is_enough)?);
                }
                self.cpu().reduce(tiles, &oversized, is_enough)?;
            }
        }
        Ok(())
    }

    fn kernels(&self, tiles: &[Tile], groups: &[GroupId], form: KernelForm, sink: &mut Sink<'_>) -> Result<()> {
        let oversized = self.kernels_that_fit(tiles, groups, form, sink)?;
        self.cpu().kernels(tiles, &oversized, form, sink)
    }

    fn weighted_sums(
        &self,
        tiles: &[Tile],
        groups: &[GroupId],
        scores: &SquareScores,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let shape = Shape { factors: self.factors, task: Task::Sums(scores), steps: 0 };
        if !self.fits(Footprint { buffers: [0, 0, 0, 0, size_of_val(&scores.values[..]) as u64], longest_loop: 0 }) {
            self.oversized.fetch_add(groups.len(), Relaxed);
            return self.cpu().weighted_sums(tiles, groups, scores, sink);
        }
        let (batches, oversized) = self.plan(shape, tiles, groups);
        for groups in batches {
            let packed = Packed::new(shape, tiles, &groups);
            let turn = self.wait_for_turn();
            let batch = Batch::upload(self.gpu, shape, &packed)?;
            batch.find_sums(&packed.bare_jobs());
            let results = batch.read_results()?;
            drop(turn);
            packed.jobs.iter().try_for_each(|(id, job)| sink(*id, batch.parts(&results, job)))?;
        }
        self.cpu().weighted_sums(tiles, &oversized, scores, sink)
    }
}
