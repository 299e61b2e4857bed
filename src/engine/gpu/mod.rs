//! The GPU engine.
//!
//! `reducing`, `combining` and `building` are the three workloads. Each lays a batch of tiles out in the device's
//! memory and lists the dispatches for it, with the parts in `members`, `scores`, `kernels`, `operators` and `steps`.
//! The `pipeline` sends those batches through the `slot`s of each `card`.

mod adapter;
mod building;
mod card;
mod cards;
mod combining;
mod device;
mod kernels;
mod layout;
mod members;
mod operators;
mod outlook;
mod pipeline;
mod program;
mod reducing;
mod scores;
mod shaders;
mod slot;
mod steps;
mod study;
#[cfg(test)]
pub(super) mod tests;

pub use adapter::adapters;
use card::Card;
pub(super) use cards::Cards;
use device::Gpu;
use pipeline::{OnCpu, Workload};

use super::{Building, Combining, CpuEngine, Deferred, Engine, Matrices, Permutations, Reducing, Route, SquareScores};
use crate::error::Result;

/// Opens the GPUs of these `numbers` for the rest of the process.
pub(super) fn prepare(numbers: &[usize]) -> Result<()> {
    numbers.iter().try_for_each(|&number| Gpu::shared(number).map(drop))
}

/// Opens a GPU afresh and closes it, so that this can be timed.
pub(crate) fn open_and_close(number: usize) -> Result<()> {
    Gpu::open(number).map(drop)
}

impl Cards {
    /// Does the `work` on the factors of the `cpu`'s engine.
    pub fn run<T>(&mut self, cpu: CpuEngine<'_>, work: impl FnOnce(&mut dyn Engine) -> Result<T>) -> Result<T> {
        work(&mut GpuEngine::new(self, cpu)?)
    }
}

struct GpuEngine<'a> {
    cards: &'a mut Cards,
    /// For what the cards cannot do.
    cpu: CpuEngine<'a>,
    route: Route,
    holds_study: bool,
}

impl<'a> GpuEngine<'a> {
    /// An engine with the factors and the route of the `cpu`'s.
    fn new(cards: &'a mut Cards, cpu: CpuEngine<'a>) -> Result<Self> {
        let holds_study = cards.load(cpu).or_else(|error| cards.give_up(error).map(|()| false))?;
        Ok(Self { cards, cpu: CpuEngine { route: Route::Auto, ..cpu }, route: cpu.route, holds_study })
    }

    /// The smallest of the cards' values for some limit.
    fn limit(&self, of: impl Fn(&Card) -> usize) -> usize {
        self.cards.cards.iter().map(of).min().unwrap_or(0)
    }

    fn run<'t, W: Workload<Task: 't>>(
        &mut self,
        workload: impl FnOnce() -> W,
        tasks: Vec<Deferred<'t, W::Task>>,
        on_cpu: &mut OnCpu<'_, 't, W::Task>,
    ) -> Result<()> {
        if self.cards.account.failure.is_some() {
            return on_cpu(tasks);
        }
        if !self.holds_study {
            return pipeline::run_oversized::<W>(self.cards, tasks, on_cpu);
        }
        pipeline::run(&workload(), self.cards, tasks, on_cpu)
    }
}

impl Engine for GpuEngine<'_> {
    fn reduce(&mut self, scores: &SquareScores, tasks: Vec<Deferred<'_, Reducing<'_>>>) -> Result<()> {
        let (mut cpu, route, room) = (self.cpu, self.route, self.limit(Card::room));
        let factors = cpu.factors;
        self.run(|| reducing::Reducer::new(factors, route, room, scores), tasks, &mut |left| cpu.reduce(scores, left))
    }

    fn combine(&mut self, permutations: &Permutations<'_>, tasks: Vec<Deferred<'_, Combining<'_>>>) -> Result<()> {
        let (mut cpu, factors) = (self.cpu, self.cpu.factors);
        self.run(|| combining::Combiner::new(factors, permutations), tasks, &mut |left| cpu.combine(permutations, left))
    }

    fn build(&mut self, matrices: Matrices<'_>, tasks: Vec<Deferred<'_, Building<'_>>>) -> Result<()> {
        let (mut cpu, factors) = (self.cpu, self.cpu.factors);
        self.run(|| building::Builder::new(factors, matrices), tasks, &mut |left| cpu.build(matrices, left))
    }

    /// The draws take half of an upload at most, and their scores a third of a batch.
    fn most_draws(&self) -> usize {
        if !self.holds_study || self.cards.account.failure.is_some() {
            return self.cpu.most_draws();
        }
        let factors = self.cpu.factors;
        let features = factors.sparse.row_count();
        (self.limit(|card| card.limits().upload) / 2 / factors.rows).min(self.limit(Card::room) / 3 / features) / 4
    }

    fn lends_whole_kernels(&self) -> bool {
        let factors = self.cpu.factors;
        factors.row_weights.is_some()
            && factors.rows.pow(2) * members::ROW_BYTES < self.limit(|card| card.limits().download)
    }
}
