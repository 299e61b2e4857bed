//! The dispatches of one round, as plain data, with what they cost.

use std::ops::{Add, Range};

use bytemuck::Pod;

use super::shaders::{Shader, Source};

/// The most workgroups along an axis.
const MOST_ALONG_AXIS: usize = 65_535;
/// What a slow, integrated GPU does in a second.
const SLOW_CARD: Cost = Cost { multiply_adds: 2e11, cached_bytes: 1e11, memory_bytes: 2.5e10 };
/// No submission should take that card longer than this. Desktop drivers reset a GPU that is busy for two seconds.
const LONGEST_SUBMISSION_SECONDS: f64 = 0.5;

/// A model of some work.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub multiply_adds: f64,
    /// Loads that other workgroups of the dispatch repeat, so that a cache serves them.
    pub cached_bytes: f64,
    /// Loads and stores that reach the device's memory.
    pub memory_bytes: f64,
}

impl Cost {
    pub fn new(multiply_adds: usize, cached_bytes: usize, memory_bytes: usize) -> Self {
        Self {
            multiply_adds: multiply_adds as f64,
            cached_bytes: cached_bytes as f64,
            memory_bytes: memory_bytes as f64,
        }
    }

    /// The slow card's time. Other cards keep about the same proportions.
    pub fn slow_seconds(self) -> f64 {
        self.multiply_adds / SLOW_CARD.multiply_adds
            + self.cached_bytes / SLOW_CARD.cached_bytes
            + self.memory_bytes / SLOW_CARD.memory_bytes
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            multiply_adds: self.multiply_adds + other.multiply_adds,
            cached_bytes: self.cached_bytes + other.cached_bytes,
            memory_bytes: self.memory_bytes + other.memory_bytes,
        }
    }
}

/// The workgroups that one job needs, and their cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    across: usize,
    deep: usize,
    /// Whether the shader makes do with fewer across, by going on in strides.
    strides: bool,
    cost: Cost,
}

impl Extent {
    pub fn new(across: usize, deep: usize, cost: Cost) -> Self {
        Self { across, deep, strides: false, cost }
    }

    pub fn strided(across: usize, cost: Cost) -> Self {
        Self { across, deep: 1, strides: true, cost }
    }
}

/// A job, and its extent.
pub(super) type Order<J> = (J, Extent);

pub(super) struct Dispatch {
    pub source: Source,
    /// Its window on the Lanczos vectors, if it needs one.
    pub window: Option<usize>,
    pub step: u32,
    pub jobs: Range<u32>,
    pub across: Range<u32>,
    pub deep: Range<u32>,
    pub starts_submission: bool,
}

/// Jobs that a program holds, for dispatches to use more than once.
#[derive(Clone, Copy)]
pub(super) struct JobList {
    source: Source,
    first: u32,
    window: Option<usize>,
}

impl JobList {
    pub fn in_window(self, window: usize) -> Self {
        Self { window: Some(window), ..self }
    }
}

#[derive(Default)]
pub(super) struct Program {
    /// Jobs of all types. Each starts at a multiple of its own size.
    pub jobs: Vec<u8>,
    pub dispatches: Vec<Dispatch>,
    pub cost: Cost,
    /// The slow card's time for the last submission so far.
    submission_seconds: f64,
}

impl Program {
    pub fn list<J: Pod>(&mut self, shader: Shader<J>, jobs: impl IntoIterator<Item = J>) -> JobList {
        let first = self.jobs.len().div_ceil(size_of::<J>());
        self.jobs.resize(first * size_of::<J>(), 0);
        jobs.into_iter().for_each(|job| self.jobs.extend_from_slice(bytemuck::bytes_of(&job)));
        JobList { source: shader.source, first: first as u32, window: None }
    }

    /// Runs the first jobs of a `list`, one for each of the `extents`, in as many dispatches as keep submissions short.
    pub fn dispatch(&mut self, list: JobList, step: usize, extents: impl IntoIterator<Item = Extent>) {
        let (mut first, mut run, mut starts_submission) = (list.first, Vec::new(), false);
        for extent in extents {
            let seconds = extent.cost.slow_seconds();
            let is_long =
                self.submission_seconds > 0.0 && self.submission_seconds + seconds > LONGEST_SUBMISSION_SECONDS;
            if is_long || run.len() == MOST_ALONG_AXIS {
                self.push(list, step, first, &run, starts_submission);
                (first, starts_submission, self.submission_seconds) = (first + run.len() as u32, true, 0.0);
                run.clear();
            }
            self.submission_seconds += seconds;
            self.cost = self.cost + extent.cost;
            run.push(extent);
        }
        self.push(list, step, first, &run, starts_submission);
    }

    /// Runs jobs that are needed once.
    pub fn run<J: Pod>(&mut self, shader: Shader<J>, orders: &[Order<J>]) {
        let list = self.list(shader, orders.iter().map(|order| order.0));
        self.dispatch(list, 0, orders.iter().map(|order| order.1));
    }

    fn push(&mut self, list: JobList, step: usize, first: u32, extents: &[Extent], starts_submission: bool) {
        let Some(mut across) = extents.iter().map(|extent| extent.across).max() else { return };
        if extents[0].strides {
            // Fewer workgroups would find nothing to do, and none has more than a few strides to take.
            let mean = extents.iter().map(|extent| extent.across).sum::<usize>().div_ceil(extents.len());
            across = mean.max(across.div_ceil(8)).min(MOST_ALONG_AXIS);
        }
        let deep = extents.iter().map(|extent| extent.deep).max().unwrap_or(1);

        // One job may be too long by itself, or too wide for an adapter. Its parts need not cost alike.
        let seconds = if let [only] = extents { only.cost.slow_seconds() } else { 0.0 };
        let is_long = seconds > LONGEST_SUBMISSION_SECONDS && !extents[0].strides;
        let parts = if is_long { (2.0 * seconds / LONGEST_SUBMISSION_SECONDS).ceil() as usize } else { 1 };
        let [across_parts, deep_parts] = if across >= deep { [parts, 1] } else { [1, parts] };
        for across in cut(across, across_parts) {
            for deep in cut(deep, deep_parts) {
                let is_first = across.start == 0 && deep.start == 0;
                self.dispatches.push(Dispatch {
                    source: list.source,
                    window: list.window,
                    step: step as u32,
                    jobs: first..first + extents.len() as u32,
                    across: across.clone(),
                    deep,
                    starts_submission: if is_first { starts_submission } else { is_long },
                });
            }
        }
    }
}

/// So many workgroups in up to so many `parts`, or in more if an adapter's limit asks for it.
fn cut(workgroups: usize, parts: usize) -> impl Iterator<Item = Range<u32>> {
    let length = workgroups.div_ceil(parts).clamp(1, MOST_ALONG_AXIS);
    (0..workgroups).step_by(length).map(move |first| first as u32..(first + length).min(workgroups) as u32)
}

#[cfg(test)]
mod tests {
    use super::{
        super::shaders::{GOWER, GowerJob},
        *,
    };

    #[test]
    fn long_work_is_cut_into_short_submissions_that_miss_no_job() {
        let fifth_of_a_second = Cost { multiply_adds: SLOW_CARD.multiply_adds / 5.0, ..Cost::default() };
        let orders = [(GowerJob::default(), Extent::new(3, 1, fifth_of_a_second)); 3];
        let mut program = Program::default();
        program.run(GOWER, &orders);
        program.run(GOWER, &orders);
        let runs: Vec<_> = program.dispatches.iter().map(|run| (run.jobs.clone(), run.starts_submission)).collect();
        assert_eq!(runs, [(0..2, false), (2..3, true), (3..4, false), (4..6, true)]);
    }

    #[test]
    fn a_job_that_is_too_long_or_too_wide_runs_in_parts() {
        let parts = |across: usize, deep: usize, seconds: f64| {
            let cost = Cost { multiply_adds: SLOW_CARD.multiply_adds * seconds, ..Cost::default() };
            let mut program = Program::default();
            program.run(GOWER, &[(GowerJob::default(), Extent::new(across, deep, cost))]);
            program.dispatches.into_iter().map(|run| (run.across, run.deep, run.starts_submission)).collect::<Vec<_>>()
        };
        assert_eq!(parts(8, 2, 0.7), [(0..3, 0..2, false), (3..6, 0..2, true), (6..8, 0..2, true)]);
        assert_eq!(parts(1, 2, 9.0), [(0..1, 0..1, false), (0..1, 1..2, true)]);
        assert_eq!(parts(70_000, 1, 0.0), [(0..65_535, 0..1, false), (65_535..70_000, 0..1, false)]);
    }
}
