//! A run's progress, and where its time goes.

use std::{
    ops::{ControlFlow, Range},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use serde::{Serialize, Serializer};

use crate::error::{Error, Result};

/// How far the current stage of a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `testing`.
    pub stage: &'static str,
    /// Units of work done.
    pub done: usize,
    /// Units of work in the stage.
    pub total: usize,
}

/// Called from any thread, often. `Break` ends the run with [`Error::Cancelled`].
pub(crate) type Listener<'a> = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync + 'a;

/// Wall-clock seconds by stage, in the order in which the stages began.
#[derive(Clone, Debug, Default)]
pub struct Seconds(Vec<(&'static str, f64)>);

impl Seconds {
    /// Adds to a stage's time.
    pub fn add(&mut self, stage: &'static str, seconds: f64) {
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((stage, seconds)),
        }
    }

    /// Each stage with its seconds.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.0.iter().copied()
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(stage, seconds)| (stage, (seconds * 1e6).round() / 1e6)))
    }
}

/// The stages of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Reading,
    Device,
    Study,
    NullModel,
    Weights,
    Spectra,
    Tails,
    Permutations,
    Discoveries,
    Writing,
    Report,
    Total,
}

impl Stage {
    /// Its key in the summary.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reading => "reading",
            Self::Device => "device",
            Self::Study => "study",
            Self::NullModel => "null_model",
            Self::Weights => "weights",
            Self::Spectra => "spectra",
            Self::Tails => "tails",
            Self::Permutations => "permutations",
            Self::Discoveries => "discoveries",
            Self::Writing => "writing",
            Self::Report => "report",
            Self::Total => "total",
        }
    }
}

/// The stages that take turns with the spectra on each thread, a tile at a time.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    Weights,
    Tails,
}

/// The units of work in a stage that is made of others.
const WHOLE: f64 = 1e6;

#[derive(Default)]
struct Bar {
    label: &'static str,
    done: usize,
    total: usize,
    /// Where many stages are shown as one.
    whole: Option<Whole>,
}

struct Whole {
    label: &'static str,
    /// The share of it that has been shown as done, and the shares between which the current stage lies.
    shown: f64,
    part: Range<f64>,
}

impl Bar {
    fn progress(&mut self) -> Progress {
        let (done, total) = (self.done.min(self.total), self.total);
        let Some(Whole { label, shown, part }) = &mut self.whole else {
            return Progress { stage: self.label, done, total };
        };
        *shown = shown.max(part.start + (part.end - part.start) * done as f64 / total.max(1) as f64);
        Progress { stage: label, done: (*shown * WHOLE).round() as usize, total: WHOLE as usize }
    }
}

#[derive(Default)]
pub(crate) struct Monitor<'a> {
    listener: Option<&'a Listener<'a>>,
    bar: Mutex<Bar>,
    nanoseconds: [AtomicU64; 2],
    seconds: Mutex<Seconds>,
}

impl<'a> Monitor<'a> {
    pub fn new(listener: Option<&'a Listener<'a>>) -> Self {
        Self { listener, ..Self::default() }
    }

    fn bar(&self) -> MutexGuard<'_, Bar> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a stage's progress bar.
    pub fn begin(&self, label: &'static str, total: usize) {
        let mut bar = self.bar();
        (bar.label, bar.done, bar.total) = (label, 0, total);
    }

    /// From here on there is one bar, which each stage moves through its own [part](Self::part).
    pub fn begin_whole(&self, label: &'static str) {
        self.bar().whole = Some(Whole { label, shown: 0.0, part: 0.0..1.0 });
    }

    /// Runs `work` as these `pieces` of the current part, which has `count` of them.
    pub fn part<T>(&self, pieces: Range<usize>, count: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let enter = |part: Range<f64>| self.bar().whole.as_mut().map(|whole| std::mem::replace(&mut whole.part, part));
        let Some(outer) = enter(0.0..0.0) else { return work() };
        let at = |piece: usize| outer.start + (outer.end - outer.start) * piece as f64 / count as f64;
        enter(at(pieces.start)..at(pieces.end));
        self.begin("", 1);
        let value = work()?;
        self.begin("", 1);
        self.advance(1)?;
        enter(outer);
        Ok(value)
    }

    /// Says that the current stage has so much `work` left.
    pub fn foresee(&self, work: usize) {
        let mut bar = self.bar();
        bar.total = bar.done + work;
    }

    /// Reports more work done, and fails if the listener wants to stop.
    pub fn advance(&self, work: usize) -> Result<()> {
        let Some(listener) = self.listener else { return Ok(()) };
        let progress = {
            let mut bar = self.bar();
            bar.done += work;
            bar.progress()
        };
        if listener(progress).is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs a stage on the clock. What its threads [charge](Self::charge) to other work is taken out of its seconds.
    pub fn time<T>(&self, stage: Stage, run: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = run();
        let elapsed = start.elapsed().as_secs_f64();
        let threads = rayon::current_num_threads() as f64;
        let [weights, tails] = [0, 1].map(|work| self.nanoseconds[work].swap(0, Relaxed) as f64 / 1e9 / threads);
        let mut seconds = self.seconds.lock().unwrap_or_else(PoisonError::into_inner);
        if weights > 0.0 {
            seconds.add(Stage::Weights.name(), weights);
            seconds.add(Stage::Tails.name(), tails);
        }
        seconds.add(stage.name(), (elapsed - weights - tails).max(0.0));
        value
    }

    pub fn charge<T>(&self, work: Work, run: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = run();
        self.nanoseconds[work as usize].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        value
    }

    pub fn seconds(&self) -> Seconds {
        self.seconds.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
