//! A batch's Lanczos steps, a round at a time.

use std::cmp::Reverse;

use super::{
    layout::{ROW, Region, Results},
    members::{Group, ROW_BYTES},
    operators::{Form, Operator, Products},
    outlook::{Outlook, further},
    pipeline::Plan,
    program::{Cost, Extent, JobList, Program},
    shaders::{EXPLICIT_PRODUCT, LANCZOS, LanczosJob, PROBES, ProbesJob, SPARSE_PRODUCT, Vectors},
};
use crate::{
    engine::{
        Reduction, probes,
        reduction::{MOST_STEPS, Probe, RESTART_NOISE},
    },
    model::Factors,
    numeric::simd::{LANES, Lanes},
};

/// The rows of one probe's results.
const PROBE_ROWS: usize = 5;

/// One group's reduction on the device.
pub(super) struct Run {
    /// Which of its tile's groups it is.
    pub group: usize,
    vectors: Vectors,
    window: usize,
    products: Products,
    /// After so many steps every eigenvalue has been found.
    pub dimension: usize,
    /// The most steps that it has room for.
    room: usize,
    /// The steps that it is likely to need, for which the first round waits.
    likely: usize,
    /// The steps that it has taken by the end of the round that is under way.
    pub taken: usize,
    /// What it does in that round, and once that has been judged, in the next.
    pub errand: Errand,
    /// Where its results are.
    pub square_trace: u32,
    tridiagonal: u32,
    probes: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Errand {
    Steps,
    /// A set of probes at so many `steps`, after the `earlier` ones there.
    Probes {
        steps: usize,
        earlier: usize,
    },
    Nothing,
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
        // The probes need two vectors.
        let capacity = room + 3;
        let (window, basis) = plan.layout.claim_basis(capacity * length);
        let vectors = Vectors {
            form: form as u32,
            length: length as u32,
            reach: reach as u32,
            weights: group.weights,
            source,
            image,
            basis,
            capacity: capacity as u32,
            design,
        };
        let [square_trace, tridiagonal, probes] =
            [1, 2 * room + 1, PROBE_ROWS * probes::PROBES].map(|rows| plan.layout.claim_rows(Region::Results, rows));
        let (likely, errand) = (outlook.likely, Errand::Steps);
        Self {
            group: index,
            vectors,
            window,
            products,
            dimension,
            room,
            likely,
            taken: 0,
            errand,
            square_trace,
            tridiagonal,
            probes,
        }
    }

    /// Brings a `reduction` up to so many `steps`.
    pub fn extend(&self, reduction: &mut Reduction, steps: usize, results: Results<'_>) {
        let rows = results.rows(self.tridiagonal + ROW as u32, 2 * steps);
        for &[diagonal, off_diagonal] in &rows.as_chunks().0[reduction.diagonal.len()..] {
            reduction.diagonal.push(Lanes(diagonal));
            reduction.off_diagonal.push(Lanes(off_diagonal));
        }
    }

    /// Whether its steps so far are those of a `reduction` from an earlier batch. On another card they may not be.
    pub fn repeats(&self, reduction: &Reduction, results: Results<'_>) -> bool {
        let steps = results.rows(self.tridiagonal + ROW as u32, 2 * self.taken).as_chunks().0;
        steps.iter().zip(&reduction.diagonal).all(|([found, _], diagonal)| *found == diagonal.0)
    }

    pub fn probes(&self, results: Results<'_>) -> impl Iterator<Item = Probe> {
        results.rows(self.probes, PROBE_ROWS * probes::PROBES).as_chunks().0.iter().map(|rows: &[_; PROBE_ROWS]| {
            let [length, first_along, first_length, second_along, second_length] = rows.map(Lanes);
            Probe { length, images: [[first_along, first_length], [second_along, second_length]] }
        })
    }

    /// Of a shader that takes so many `others` out of a vector.
    fn extent(&self, others: usize) -> Extent {
        // Each is read twice, and the second time the cache may have lost it.
        let length = self.vectors.length as usize;
        Extent::new(ROW, 1, Cost::new(2 * others * length * LANES, 0, (2 * others + 4) * length * ROW_BYTES))
    }
}

/// A run's part in a round: so many products, each followed by a shader for its errand.
struct Part<'a> {
    run: &'a Run,
    /// The Lanczos products of earlier rounds. The random vector's comes before the first step.
    before: usize,
    products: usize,
}

/// Adds the next round of the `runs`, if any has an errand and room for it.
pub(super) fn add_round<'a>(program: &mut Program, runs: impl Iterator<Item = &'a mut Run>) {
    let part = |run: &'a mut Run| {
        let before = if run.taken == 0 { 0 } else { run.taken + 1 };
        let products = match run.errand {
            Errand::Probes { .. } => 2 * probes::PROBES,
            Errand::Steps if run.taken < run.room => {
                run.taken = if run.taken == 0 { run.likely } else { further(run.taken) }.min(run.room);
                run.taken + 1 - before
            }
            Errand::Steps | Errand::Nothing => return None,
        };
        Some(Part { run, before, products })
    };
    let mut parts: Vec<Part<'_>> = runs.filter_map(part).collect();
    // Those that stop early come last, so that each dispatch takes the first jobs of one list.
    parts.sort_by_key(|part| Reverse(part.products));

    let (mut sparse, mut explicit, mut windows) = (Vec::new(), Vec::new(), Vec::<Errands<'_>>::new());
    for part @ &Part { run, before, .. } in &parts {
        match &run.products {
            Products::Sparse(orders) => sparse.push((part, orders)),
            Products::Explicit(order) => explicit.push((part, order)),
        }
        windows.resize_with(windows.len().max(run.window + 1), Errands::default);
        let (vectors, errands) = (run.vectors, &mut windows[run.window]);
        if let Errand::Probes { steps, earlier } = run.errand {
            let [steps, first_probe, taken] = [steps, earlier, run.taken].map(|count| count as u32);
            errands.probing.push((part, ProbesJob { vectors, steps, first_probe, taken, results: run.probes }));
        } else {
            let job = LanczosJob {
                vectors,
                products: before as u32,
                tridiagonal: run.tridiagonal,
                restart_noise: RESTART_NOISE,
            };
            errands.stepping.push((part, job));
        }
    }
    let sparse_lists = [0, 1].map(|half| program.list(SPARSE_PRODUCT, sparse.iter().map(|(_, orders)| orders[half].0)));
    let explicit_list = program.list(EXPLICIT_PRODUCT, explicit.iter().map(|(_, order)| order.0));
    let lists: Vec<_> = windows.iter().enumerate().map(|(window, errands)| errands.list(program, window)).collect();

    for stage in 0..=parts.first().map_or(0, |longest| longest.products) {
        if stage > 0 {
            for (half, list) in sparse_lists.into_iter().enumerate() {
                program.dispatch(list, stage, at_stage(&sparse, stage).map(|(_, orders)| orders[half].1));
            }
            program.dispatch(explicit_list, stage, at_stage(&explicit, stage).map(|(_, order)| order.1));
        }
        windows.iter().zip(&lists).for_each(|(errands, &lists)| errands.dispatch(program, lists, stage));
    }
}

/// The jobs that follow the products, for the runs of one window.
#[derive(Default)]
struct Errands<'p> {
    stepping: Vec<(&'p Part<'p>, LanczosJob)>,
    probing: Vec<(&'p Part<'p>, ProbesJob)>,
}

impl Errands<'_> {
    fn list(&self, program: &mut Program, window: usize) -> [JobList; 2] {
        let stepping = program.list(LANCZOS, self.stepping.iter().map(|&(_, job)| job));
        [stepping, program.list(PROBES, self.probing.iter().map(|&(_, job)| job))].map(|list| list.in_window(window))
    }

    fn dispatch(&self, program: &mut Program, [stepping, probing]: [JobList; 2], stage: usize) {
        // A batch's runs all start together, with a random vector. Later rounds start with a product.
        let steps = at_stage(&self.stepping, stage).take_while(|(part, _)| stage > 0 || part.before == 0);
        program.dispatch(
            stepping,
            stage,
            steps.map(|(part, _)| part.run.extent((part.before + stage).saturating_sub(1))),
        );
        let others = |job: &ProbesJob| if stage.is_multiple_of(2) { job.steps as usize } else { 0 };
        program.dispatch(
            probing,
            stage,
            at_stage(&self.probing, stage).map(|(part, job)| part.run.extent(others(job))),
        );
    }
}

fn at_stage<'a, 'p, T>(parts: &'a [(&'p Part<'p>, T)], stage: usize) -> impl Iterator<Item = &'a (&'p Part<'p>, T)> {
    parts.iter().take_while(move |(part, _)| stage <= part.products)
}
