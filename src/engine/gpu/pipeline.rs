//! Keeps the cards busy. It fills each slot with as many tasks as fit, and takes the slots in turn: while the host
//! reads one's results and makes its next round or batch, on all threads, the device works on another.
//!
//! The turns are fixed and no sum depends on what shares its batch, so a run's results do not depend on timing.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use rayon::prelude::*;

use super::{
    Cards,
    card::{Card, SLOTS_A_CARD},
    layout::{Layout, Results},
    program::Program,
};
use crate::{
    engine::{Deferred, defer},
    error::{Error, Result},
};

/// A guess at how many tiles fill a batch, until one has shown it.
const FIRST_BATCH: usize = 128;
/// No batch has more, whatever would fit on the device.
pub(super) const MOST_PIECES: usize = 512;

/// A batch while it is made.
pub(super) struct Plan<'a> {
    pub layout: Layout<'a>,
    /// The first round.
    pub program: Program,
    /// The most bytes for any one array.
    pub room: usize,
    /// The most members that any shader loops over.
    pub longest_side: usize,
}

/// One kind of work, in the steps that the pipeline takes.
pub(super) trait Workload: Sync {
    /// What either engine can take up.
    type Task: Send;
    /// A task, with what the GPU knows of it.
    type Piece: Send;
    /// Where a piece lies in its batch.
    type Place: Send;

    /// The most pieces for a batch, which bounds the host's memory.
    fn most_pieces(&self) -> usize {
        MOST_PIECES
    }

    fn prepare(&self, task: Self::Task) -> Self::Piece;

    fn groups_left(task: &mut Self::Task) -> usize;

    fn withdraw(&self, piece: Self::Piece) -> Self::Task;

    /// Makes a piece ask for less at a time, if it can.
    fn narrow(&self, _piece: &mut Self::Piece) -> bool {
        false
    }

    fn lay_out<'a>(&'a self, pieces: &'a [Self::Piece], plan: &mut Plan<'a>) -> Vec<Self::Place>;

    /// A further round, or an empty one if the batch is done.
    fn next_round(&self, _places: &mut [Self::Place]) -> Program {
        Program::default()
    }

    /// Takes a round's results.
    fn receive(&self, piece: &mut Self::Piece, place: &mut Self::Place, results: Results<'_>) -> Result<()>;

    /// After its batch: the piece again if it needs another.
    fn conclude(&self, piece: Self::Piece) -> Result<Option<Self::Piece>>;
}

struct Batch<W: Workload> {
    pieces: Vec<W::Piece>,
    places: Vec<W::Place>,
}

/// Pieces that wait for a batch, and how many of their sort are likely to fill one.
struct Queue<P> {
    pieces: Vec<P>,
    batch_size: usize,
}

/// Adds up the time that any thread spends on the host's part, waiting for the device included.
#[derive(Default)]
struct Clock(AtomicU64);

impl Clock {
    fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = work();
        self.0.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        value
    }
}

/// The CPU engine's way to do the same tasks.
pub(super) type OnCpu<'a, 't, T> = dyn FnMut(Vec<Deferred<'t, T>>) -> Result<()> + 'a;

struct Pipeline<'a, 't, W: Workload> {
    workload: &'a W,
    cards: &'a mut Cards,
    on_cpu: &'a mut OnCpu<'a, 't, W::Task>,
    tasks: VecDeque<Deferred<'t, W::Task>>,
    fresh: Queue<W::Piece>,
    /// Pieces that have been in a batch. They take longer than most, so they would hold up the fresh ones.
    again: Queue<W::Piece>,
    /// One for each slot of each card.
    batches: Vec<Option<Batch<W>>>,
    clock: &'a Clock,
}

/// Does the `tasks` on the `cards`. What fits on none, or is left when one fails, goes to the CPU.
pub(super) fn run<'t, W: Workload<Task: 't>>(
    workload: &W,
    cards: &mut Cards,
    tasks: Vec<Deferred<'t, W::Task>>,
    on_cpu: &mut OnCpu<'_, 't, W::Task>,
) -> Result<()> {
    let queue = || Queue { pieces: Vec::new(), batch_size: FIRST_BATCH.min(workload.most_pieces()) };
    let batches = (0..cards.cards.len() * SLOTS_A_CARD).map(|_| None).collect();
    let (tasks, clock) = (tasks.into(), &Clock::default());
    let mut pipeline = Pipeline { workload, cards, on_cpu, tasks, fresh: queue(), again: queue(), batches, clock };
    let waited = pipeline.cards.account.work.waiting_seconds;
    let outcome = pipeline.take_turns();
    let work = &mut pipeline.cards.account.work;
    work.host_seconds += clock.0.load(Relaxed) as f64 / 1e9 - (work.waiting_seconds - waited);
    outcome.or_else(|error| pipeline.cards.give_up(error).and_then(|()| pipeline.finish_on_cpu()))
}

impl<'t, W: Workload<Task: 't>> Pipeline<'_, 't, W> {
    fn is_anything_waiting(&self) -> bool {
        !(self.tasks.is_empty() && self.fresh.pieces.is_empty() && self.again.pieces.is_empty())
    }

    /// Each card's first slot comes before any card's second.
    fn card_and_slot(&self, turn: usize) -> (usize, usize) {
        (turn % self.cards.cards.len(), turn / self.cards.cards.len())
    }

    fn take_turns(&mut self) -> Result<()> {
        while self.is_anything_waiting() || self.batches.iter().any(Option::is_some) {
            for turn in 0..self.batches.len() {
                let done = self.end_round(turn)?;
                // The device gets its next batch before the host sees to the last.
                let started = if self.batches[turn].is_none() { self.start_batch(turn) } else { Ok(()) };
                self.conclude(done)?;
                started?;
            }
        }
        Ok(())
    }

    /// Takes the results of a slot's round and starts its next. Returns the pieces of a batch that is over.
    fn end_round(&mut self, turn: usize) -> Result<Vec<W::Piece>> {
        let ((card, slot), workload, clock) = (self.card_and_slot(turn), self.workload, self.clock);
        let Some(Batch { pieces, places }) = &mut self.batches[turn] else { return Ok(Vec::new()) };
        let (card, work) = (&mut self.cards.cards[card], &mut self.cards.account.work);
        let start = Instant::now();
        clock.time(|| card.slots[slot].wait())?;
        work.waiting_seconds += start.elapsed().as_secs_f64();
        card.slots[slot].read(|results| {
            let receive = |(piece, place)| clock.time(|| workload.receive(piece, place, results));
            pieces.par_iter_mut().zip(&mut *places).with_max_len(1).try_for_each(receive)
        })??;
        let goes_on = clock.time(|| {
            let program = workload.next_round(places);
            Ok::<_, Error>(!program.dispatches.is_empty() && card.submit(slot, None, &program, work)?)
        })?;
        Ok(self.batches[turn].take_if(|_| !goes_on).map(|batch| batch.pieces).unwrap_or_default())
    }

    fn conclude(&mut self, pieces: Vec<W::Piece>) -> Result<()> {
        let (workload, clock) = (self.workload, self.clock);
        let conclude = |piece| clock.time(|| workload.conclude(piece));
        let left: Vec<Option<W::Piece>> =
            pieces.into_par_iter().with_max_len(1).map(conclude).collect::<Result<_>>()?;
        self.again.pieces.extend(left.into_iter().flatten());
        Ok(())
    }

    fn prepare_fresh_pieces(&mut self) {
        let (workload, clock) = (self.workload, self.clock);
        let count = self.fresh.batch_size.saturating_sub(self.fresh.pieces.len()).min(self.tasks.len());
        let tasks: Vec<_> = self.tasks.drain(..count).collect();
        let prepare = |task: Deferred<'t, W::Task>| clock.time(|| workload.prepare(task()));
        self.fresh.pieces.par_extend(tasks.into_par_iter().with_max_len(1).map(prepare));
    }

    fn start_batch(&mut self, turn: usize) -> Result<()> {
        let ((card, slot), workload) = (self.card_and_slot(turn), self.workload);
        let is_fresh_left = !(self.tasks.is_empty() && self.fresh.pieces.is_empty());
        let takes_fresh = is_fresh_left && self.again.pieces.len() < self.again.batch_size;
        if takes_fresh {
            self.prepare_fresh_pieces();
        }
        let queue = if takes_fresh { &mut self.fresh } else { &mut self.again };
        let (card, account) = (&mut self.cards.cards[card], &mut self.cards.account);
        let mut oversized = Vec::new();
        self.batches[turn] = self
            .clock
            .time(|| {
                let Some((count, layout)) = queue.fit(workload, card, slot, &mut oversized) else { return Ok(None) };
                let (plan, places) = plan(workload, &queue.pieces[..count], card, layout);
                let has_started = card.submit(slot, Some(&plan.layout), &plan.program, &mut account.work)?;
                drop(plan);
                account.gpu_batches += usize::from(has_started);
                Ok(has_started.then(|| Batch { pieces: queue.pieces.drain(..count).collect(), places }))
            })
            .inspect_err(|_: &Error| queue.pieces.append(&mut oversized))?;
        if oversized.is_empty() {
            return Ok(());
        }
        let tasks = oversized.into_iter().map(|piece| withdrawn(workload, piece)).collect();
        run_oversized::<W>(self.cards, tasks, self.on_cpu)
    }

    fn finish_on_cpu(self) -> Result<()> {
        let in_batches = self.batches.into_iter().flatten().flat_map(|batch| batch.pieces);
        let begun = in_batches.chain(self.again.pieces).chain(self.fresh.pieces);
        (self.on_cpu)(begun.map(|piece| withdrawn(self.workload, piece)).chain(self.tasks).collect())
    }
}

fn withdrawn<'t, W: Workload<Task: 't>>(workload: &W, piece: W::Piece) -> Deferred<'t, W::Task> {
    let task = workload.withdraw(piece);
    defer(move || task)
}

/// Leaves `tasks` that fit on no card to the CPU, and counts their groups.
pub(super) fn run_oversized<'t, W: Workload<Task: 't>>(
    cards: &mut Cards,
    tasks: Vec<Deferred<'t, W::Task>>,
    on_cpu: &mut OnCpu<'_, 't, W::Task>,
) -> Result<()> {
    let (groups, groups_left) = (Arc::new(AtomicUsize::new(0)), W::groups_left as fn(&mut W::Task) -> usize);
    let counted = |task: Deferred<'t, W::Task>| {
        let groups = Arc::clone(&groups);
        defer(move || {
            let mut task = task();
            groups.fetch_add(groups_left(&mut task), Relaxed);
            task
        })
    };
    on_cpu(tasks.into_iter().map(counted).collect())?;
    cards.account.oversized_groups += groups.load(Relaxed);
    Ok(())
}

fn plan<'a, W: Workload>(
    workload: &'a W,
    pieces: &'a [W::Piece],
    card: &Card,
    layout: Layout<'a>,
) -> (Plan<'a>, Vec<W::Place>) {
    let mut plan = Plan { layout, program: Program::default(), room: card.room(), longest_side: 0 };
    let places = workload.lay_out(pieces, &mut plan);
    (plan, places)
}

impl<P> Queue<P> {
    /// Finds how many of the first pieces fit in a slot, and an empty layout with room for them. Sets aside those that
    /// do not fit even alone.
    fn fit<'a, W: Workload<Piece = P>>(
        &mut self,
        workload: &W,
        card: &Card,
        slot: usize,
        oversized: &mut Vec<P>,
    ) -> Option<(usize, Layout<'a>)> {
        let mut count = self.batch_size.min(self.pieces.len());
        while count > 0 {
            let (trial, _) = plan(workload, &self.pieces[..count], card, Layout::trial(card.largest_array()));
            let can_run = trial.longest_side <= card.longest_side();
            let share = card.slots[slot].needs(Some(&trial.layout), &trial.program).share_of(card.limits());
            let share = share.max(trial.layout.fullest_array()).max(if can_run { 0.0 } else { 2.0 });
            // The tables that a batch shares do not shrink in proportion, so this aims a little low.
            let likely = (0.97 * count as f64 / share) as usize;
            if share <= 1.0 {
                self.batch_size = likely.clamp(count, 4 * count).min(workload.most_pieces());
                return Some((count, Layout::following(&trial.layout)));
            }
            drop(trial);
            if count > 1 {
                count = likely.max(1);
            } else if !workload.narrow(&mut self.pieces[0]) {
                oversized.push(self.pieces.remove(0));
                count = self.pieces.len().min(1);
                // Enough to keep every thread busy, if the next ones are as large.
                self.batch_size = FIRST_BATCH.min(workload.most_pieces());
            }
        }
        None
    }
}
