//! The workload of spectra: statistics, tr K² and Lanczos' method.

use super::{
    kernels::{self, Wanted},
    layout::{Region, Results},
    members::{self, Placed, Reach, Table},
    operators::{self, Form, Operator, Sparsity},
    outlook::{History, Outlook},
    pipeline::{MOST_PIECES, Plan, Workload},
    program::Program,
    scores::{add_square_traces, tracing},
    shaders::{NONE, SQUARE_TRACE, TraceJob, WEIGHTED_SUMS},
    steps::{self, Errand, Run},
    study,
};
use crate::{
    engine::{Matrices, Reducing, Reduction, Route, SquareScores, Verdict, reduction::checkpoints, statistics},
    error::Result,
    model::Factors,
    numeric::simd::Lanes,
};

/// With fewer outcomes, the host takes their statistics sooner than it could send the faint neighbours.
const FEWEST_OUTCOMES: usize = 48;
/// A tile's tests take some kilobytes for each outcome, so a batch has at most so many tiles times outcomes.
const MOST_TILE_OUTCOMES: usize = 48_000;

pub(super) struct Reducer<'a, 't> {
    factors: &'a Factors,
    route: Route,
    /// The most bytes for a batch.
    room: usize,
    scores: &'a SquareScores,
    /// The same by feature, if the device takes the statistics.
    score_table: Option<Vec<f32>>,
    /// The design's basis, with each entry in all four lanes of a quad.
    design: Vec<[f32; 4]>,
    /// One for each value of c.
    histories: Vec<History>,
    task: std::marker::PhantomData<fn() -> Reducing<'t>>,
}

pub(super) struct Piece<'t> {
    task: Reducing<'t>,
    sparsity: Sparsity,
    /// The groups for the next batch.
    open: Vec<usize>,
    /// One for each of the tile's groups.
    progress: Vec<Progress>,
}

#[derive(Default)]
struct Progress {
    /// As far as the inquiry has heard of it.
    reduction: Reduction,
    wants_probes: bool,
    square_trace: Option<Lanes>,
    /// The most steps that have been found too few.
    too_few: usize,
}

#[derive(Default)]
pub(super) struct Place {
    runs: Vec<Run>,
    /// Where each group's statistics are, until they have been read.
    statistics: Vec<u32>,
}

impl<'a> Reducer<'a, '_> {
    pub fn new(factors: &'a Factors, route: Route, room: usize, scores: &'a SquareScores) -> Self {
        let columns: Vec<(&[Lanes], usize)> =
            scores.blocks().flat_map(|block| (0..block.columns).map(move |lane| (block.squares, lane))).collect();
        let by_feature = || study::by_row(&columns, scores.features, |&(block, lane), feature| block[feature].0[lane]);
        let design = (0..factors.design_rank).flat_map(|column| factors.direction(column)).map(|&entry| [entry; 4]);
        Self {
            factors,
            route,
            room,
            scores,
            score_table: (scores.columns >= FEWEST_OUTCOMES).then(by_feature),
            design: design.collect(),
            histories: (0..crate::neighbours::LONGEST_GRID).map(|_| History::default()).collect(),
            task: Default::default(),
        }
    }

    fn add_statistics<'p>(&'p self, pieces: &'p [Piece<'_>], plan: &mut Plan<'p>, places: &mut [Place]) {
        let lacks = |piece: &Piece<'_>| !piece.task.has_statistics;
        let Some(table) = self.score_table.as_deref().filter(|_| pieces.iter().any(lacks)) else { return };
        let stride = self.scores.columns.div_ceil(4);
        let table = Table { start: plan.layout.give_quads(table), stride, is_by_feature: true };
        let chosen = pieces
            .iter()
            .map(|piece| (&piece.task.tile, if lacks(piece) { piece.task.tile.all_groups() } else { Vec::new() }));
        let mut orders = Vec::new();
        for (groups, place) in members::place(plan, self.factors, chosen, Reach::Neighbours).groups.iter().zip(places) {
            place.statistics =
                groups.iter().map(|_| plan.layout.claim_rows(Region::Results, table.sum_rows())).collect();
            orders
                .extend(groups.iter().zip(&place.statistics).map(|(group, &sums)| group.sums(table, 0..stride, sums)));
        }
        plan.program.run(WEIGHTED_SUMS, &orders);
    }

    /// Places the open groups of the pieces on one route, and none of the others'.
    fn place<'p>(&self, pieces: &'p [Piece<'_>], plan: &mut Plan<'p>, is_explicit: bool) -> Placed {
        let open =
            |piece: &Piece<'_>| if piece.sparsity.is_explicit == is_explicit { piece.open.clone() } else { Vec::new() };
        members::place(plan, self.factors, pieces.iter().map(|piece| (&piece.task.tile, open(piece))), Reach::Members)
    }

    fn add_runs<'p>(&'p self, pieces: &'p [Piece<'_>], plan: &mut Plan<'p>, places: &mut [Place]) {
        let (factors, entries) = (self.factors, self.factors.rows.pow(2));
        let design = plan.layout.give_quads(&self.design[..]);
        let widths = pieces.first().map_or(0, |piece| piece.progress.len());
        let outlooks: Vec<Outlook> = self.histories[..widths].iter().map(History::outlook).collect();
        let outlook = |piece: &Piece<'_>, group: usize| match piece.progress[group].too_few {
            0 => outlooks[group],
            steps => Outlook::past(steps),
        };

        let placed = self.place(pieces, plan, true);
        let (mut wanted, mut tracing_orders) = (Vec::new(), Vec::new());
        for ((piece, groups), place) in pieces.iter().zip(&placed.groups).zip(&mut *places) {
            for (&index, group) in piece.open.iter().zip(groups) {
                let kernels = plan.layout.claim_rows(Region::Quads, entries);
                let operator = (Form::Explicit, Operator::explicit(plan, factors.rows, kernels));
                let run = Run::new(plan, factors, (index, group), operator, design, outlook(piece, index));
                let job = TraceJob {
                    left: kernels,
                    count: entries as u32,
                    members: NONE,
                    first_column: 0,
                    right: kernels,
                    total: run.square_trace,
                };
                wanted.push(Wanted { group, branches: &[], matrices: kernels });
                tracing_orders.push((job, tracing(entries)));
                place.runs.push(run);
            }
        }
        kernels::add(plan, factors, &placed, Matrices::AITCHISON_KERNELS, &wanted);
        plan.program.run(SQUARE_TRACE, &tracing_orders);

        let placed = self.place(pieces, plan, false);
        let tiles = pieces.iter().zip(&placed.groups).map(|(piece, groups)| (&piece.sparsity, &groups[..]));
        let (operators, mut untraced) = (operators::factored(plan, factors, tiles), Vec::new());
        for (((piece, groups), operators), place) in pieces.iter().zip(&placed.groups).zip(operators).zip(places) {
            for ((&index, group), operator) in piece.open.iter().zip(groups).zip(operators) {
                let operator = (piece.sparsity.form(factors, group.size), operator);
                let run = Run::new(plan, factors, (index, group), operator, design, outlook(piece, index));
                if piece.progress[index].square_trace.is_none() {
                    untraced.push((group, run.square_trace));
                }
                place.runs.push(run);
            }
        }
        add_square_traces(plan, factors, &placed, &untraced);
    }

    /// Tells the inquiry of all that a run has found, and gives the run its next errand.
    fn judge(&self, Piece { task, progress, .. }: &mut Piece<'_>, run: &mut Run, results: Results<'_>) {
        let Progress { reduction, wants_probes, square_trace, too_few } = &mut progress[run.group];
        if !run.repeats(reduction, results) {
            (*reduction, *wants_probes) = (Reduction::default(), false);
        }
        reduction.square_trace = *square_trace.get_or_insert_with(|| Lanes(results.rows(run.square_trace, 1)[0]));
        reduction.dimension = run.dimension;
        *too_few = run.taken.max(*too_few);
        let mut has_probes = matches!(run.errand, Errand::Probes { .. });
        run.errand = loop {
            let heard = reduction.diagonal.len();
            let next = checkpoints(run.dimension).find(|&steps| steps > heard).filter(|&steps| steps <= run.taken);
            match (*wants_probes, next) {
                (true, _) if std::mem::take(&mut has_probes) => reduction.add_probes(run.probes(results)),
                (true, _) if heard <= run.taken => {
                    break Errand::Probes { steps: heard, earlier: reduction.fresh_probes().len() };
                }
                (false, Some(steps)) => run.extend(reduction, steps, results),
                _ => break Errand::Steps,
            }
            let verdict = task.inquiry.judge(&task.tile, run.group, reduction);
            *wants_probes = verdict == Verdict::Probes;
            if verdict == Verdict::Enough {
                *too_few = reduction.diagonal.len();
                self.histories[run.group].note(*too_few);
                // Should a check reopen the group, it has to be heard from the start.
                *reduction = Reduction::default();
                break Errand::Nothing;
            }
        };
    }
}

impl<'t> Workload for Reducer<'_, 't> {
    type Task = Reducing<'t>;
    type Piece = Piece<'t>;
    type Place = Place;

    fn most_pieces(&self) -> usize {
        (MOST_TILE_OUTCOMES / self.scores.columns.max(1)).clamp(16, MOST_PIECES)
    }

    fn prepare(&self, mut task: Reducing<'t>) -> Piece<'t> {
        if self.score_table.is_none() {
            task.set_statistics(statistics(&task.tile, self.scores));
        }
        Piece {
            sparsity: Sparsity::new(self.factors, &task.tile, self.route, self.room),
            open: task.inquiry.open_groups(&task.tile),
            progress: task.tile.groups.iter().map(|_| Progress::default()).collect(),
            task,
        }
    }

    fn groups_left(task: &mut Reducing<'t>) -> usize {
        task.inquiry.open_groups(&task.tile).len()
    }

    fn withdraw(&self, piece: Piece<'t>) -> Reducing<'t> {
        piece.task
    }

    fn narrow(&self, Piece { task, open, .. }: &mut Piece<'t>) -> bool {
        if !task.has_statistics {
            task.set_statistics(statistics(&task.tile, self.scores));
            return true;
        }
        open.truncate(open.len() / 2);
        !open.is_empty()
    }

    fn lay_out<'a>(&'a self, pieces: &'a [Piece<'t>], plan: &mut Plan<'a>) -> Vec<Place> {
        let mut places: Vec<Place> = pieces.iter().map(|_| Place::default()).collect();
        self.add_statistics(pieces, plan, &mut places);
        self.add_runs(pieces, plan, &mut places);
        steps::add_round(&mut plan.program, places.iter_mut().flat_map(|place| &mut place.runs));
        places
    }

    fn next_round(&self, places: &mut [Place]) -> Program {
        let mut program = Program::default();
        steps::add_round(&mut program, places.iter_mut().flat_map(|place| &mut place.runs));
        program
    }

    fn receive(&self, piece: &mut Piece<'t>, place: &mut Place, results: Results<'_>) -> Result<()> {
        if !place.statistics.is_empty() {
            let statistics = place.statistics.drain(..).map(|start| results.lanes(start, self.scores.columns));
            piece.task.set_statistics(statistics.collect());
        }
        place
            .runs
            .iter_mut()
            .filter(|run| run.errand != Errand::Nothing)
            .for_each(|run| self.judge(piece, run, results));
        Ok(())
    }

    fn conclude(&self, mut piece: Piece<'t>) -> Result<Option<Piece<'t>>> {
        let Reducing { tile, inquiry, .. } = &mut piece.task;
        piece.open = inquiry.open_groups(tile);
        if piece.open.is_empty() { inquiry.finish(tile).map(|()| None) } else { Ok(Some(piece)) }
    }
}
