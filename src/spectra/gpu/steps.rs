//! A batch's Lanczos steps, a round at a time.

use std::{
    cmp::Reverse,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{
    layout::{ROW, Region, Results},
    members::{Group, ROW_BYTES},
    operators::{Form, Operator, Products},
    pipeline::Plan,
    program::{Cost, Extent, Program},
    shaders::{EXPLICIT_PRODUCT, LANCZOS, LanczosJob, SPARSE_PRODUCT},
};
use crate::{
    simd::{LANES, Lanes},
    spectra::{Factors, MOST_STEPS, RESTART_NOISE, Reduction},
};

/// The random vector, and its image, come before the first step.
const STARTING_STAGES: usize = 2;

/// One group's reduction on the device.
pub(super) struct Run {
    /// Which of its tile's groups it is.
    pub group: usize,
    job: LanczosJob,
    products: Products,
    /// After so many steps every eigenvalue has been found.
    pub dimension: usize,
    /// The most steps that it has room for.
    pub room: usize,
    /// The steps that it is likely to need, for which the first round waits.
    likely: usize,
    /// The steps that it has taken by the end of the round that is under way.
    pub taken: usize,
    pub is_open: bool,
    /// The row for tr K².
    pub square_trace: u32,
}

/// How many steps a reduction is likely to need, and how many it gets room for.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    likely: usize,
    room: usize,
}

impl Outlook {
    /// For a reduction that has already needed so many `steps`, and more.
    pub fn past(steps: usize) -> Self {
        Self { likely: further(steps), room: 2 * steps + 16 }
    }
}

/// Where the round after so many `steps` ends. Each look costs a round trip, and each step too many is wasted.
fn further(steps: usize) -> usize {
    (steps + steps / 5).max(steps + 6).next_multiple_of(2)
}

/// How many steps the reductions at one value of c have needed so far.
pub(super) struct History(Vec<AtomicUsize>);

impl Default for History {
    fn default() -> Self {
        Self((0..=MOST_STEPS).map(|_| AtomicUsize::new(0)).collect())
    }
}

impl History {
    pub fn note(&self, steps: usize) {
        self.0[steps.min(MOST_STEPS)].fetch_add(1, Relaxed);
    }

    /// A reduction that outgrows its room starts again with more, so that should be rare.
    pub fn outlook(&self) -> Outlook {
        let counts: Vec<usize> = self.0.iter().map(|count| count.load(Relaxed)).collect();
        let total: usize = counts.iter().sum();
        let percentile = |percent: usize| {
            let mut seen = 0;
            counts
                .iter()
                .take_while(|&&count| {
                    seen += count;
                    100 * seen < percent * total
                })
                .count()
        };
        match total {
            0 => Outlook { likely: 16, room: 56 },
            _ => Outlook { likely: percentile(40).max(10), room: further(percentile(95)).max(24) },
        }
    }
}

impl Run {
    /// `design` is where the design's basis is.
    pub fn new(
        plan: &mut Plan<'_>,
        factors: &Factors,
        (index, group): (usize, &Group),
        (form, Operator { source, image, products }): (Form, Operator),
        design: u32,
        outlook: Outlook,
    ) -> Self {
        let (length, reach, dimension) = match form {
            Form::AmongMembers => (group.size, group.reach, group.size),
            _ => (factors.rows, 0, factors.rows - factors.design_rank),
        };
        let room = outlook.room.min(dimension).min(MOST_STEPS);
        let job = LanczosJob {
            form: form as u32,
            length: length as u32,
            reach: reach as u32,
            weights: group.weights,
            source,
            image,
            basis: plan.layout.claim_rows(Region::Steps, (room + 1) * length),
            capacity: room as u32 + 1,
            design,
            tridiagonal: plan.layout.claim_rows(Region::Results, 2 * room + 1),
            restart_noise: RESTART_NOISE,
        };
        let square_trace = plan.layout.claim_rows(Region::Results, 1);
        Self {
            group: index,
            job,
            products,
            dimension,
            room,
            likely: outlook.likely,
            taken: 0,
            is_open: true,
            square_trace,
        }
    }

    /// Brings a `reduction` up to so many `steps`.
    pub fn extend(&self, reduction: &mut Reduction, steps: usize, results: Results<'_>) {
        let rows = results.rows(self.job.tridiagonal + ROW as u32, 2 * steps);
        for step in rows[2 * reduction.diagonal.len()..].chunks_exact(2) {
            reduction.diagonal.push(Lanes(step[0]));
            reduction.off_diagonal.push(Lanes(step[1]));
        }
    }

    fn extent(&self, stage: usize) -> Extent {
        // Each earlier vector is read twice, and the second time the cache may have lost it.
        let (length, vectors) = (self.job.length as usize, 2 * stage.saturating_sub(1));
        Extent::new(ROW, 1, Cost::new(length * vectors * LANES, 0, length * (vectors + 4) * ROW_BYTES))
    }
}

/// Adds the next round of the `runs` that are open and have room, if there are any.
pub(super) fn add_round<'a>(program: &mut Program, runs: impl Iterator<Item = &'a mut Run>) {
    let mut runs: Vec<&mut Run> = runs.filter(|run| run.is_open && run.taken < run.room).collect();
    let Some(taken) = runs.first().map(|run| run.taken) else { return };
    let end = match taken {
        0 => runs.iter().map(|run| run.likely).sum::<usize>().div_ceil(runs.len()).next_multiple_of(2),
        _ => further(taken),
    };
    runs.iter_mut().for_each(|run| run.taken = end.min(run.room));
    // Those that stop early come last, so that each dispatch takes the first jobs of one list.
    runs.sort_by_key(|run| Reverse(run.taken));

    let (mut sparse, mut explicit) = (Vec::new(), Vec::new());
    for run in &runs {
        match &run.products {
            Products::Sparse(orders) => sparse.push((run.taken, orders)),
            Products::Explicit(order) => explicit.push((run.taken, order)),
        }
    }
    let sparse_lists = [0, 1].map(|half| program.list(SPARSE_PRODUCT, sparse.iter().map(|(_, orders)| orders[half].0)));
    let explicit_list = program.list(EXPLICIT_PRODUCT, explicit.iter().map(|(_, order)| order.0));
    let lanczos_list = program.list(LANCZOS, runs.iter().map(|run| run.job));

    let first_stage = if taken == 0 { 0 } else { taken + STARTING_STAGES };
    for stage in first_stage..runs[0].taken + STARTING_STAGES {
        let takes_part = |steps: usize| stage < steps + STARTING_STAGES;
        if stage > 0 {
            for (half, list) in sparse_lists.into_iter().enumerate() {
                program.dispatch(
                    list,
                    stage,
                    sparse.iter().take_while(|run| takes_part(run.0)).map(|run| run.1[half].1),
                );
            }
            program.dispatch(
                explicit_list,
                stage,
                explicit.iter().take_while(|run| takes_part(run.0)).map(|run| run.1.1),
            );
        }
        let extents = runs.iter().take_while(|run| takes_part(run.taken)).map(|run| run.extent(stage));
        program.dispatch(lanczos_list, stage, extents);
    }
}
