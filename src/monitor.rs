//! A run's progress, and where its time goes.

use std::{
    ops::ControlFlow,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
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

#[derive(Default)]
pub(crate) struct Monitor<'a> {
    listener: Option<&'a Listener<'a>>,
    stage: Mutex<(&'static str, usize)>,
    done: AtomicUsize,
    nanoseconds: [AtomicU64; 2],
    seconds: Mutex<Seconds>,
}

impl<'a> Monitor<'a> {
    pub fn new(listener: Option<&'a Listener<'a>>) -> Self {
        Self { listener, ..Self::default() }
    }

    /// Starts a progress bar with this `label`.
    pub fn begin(&self, label: &'static str, total: usize) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (label, total);
        self.done.store(0, Relaxed);
    }

    /// Reports more work done, and fails if the listener wants to stop.
    pub fn advance(&self, work: usize) -> Result<()> {
        let Some(listener) = self.listener else { return Ok(()) };
        let done = self.done.fetch_add(work, Relaxed) + work;
        let (stage, total) = *self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        if listener(Progress { stage, done: done.min(total), total }).is_break() {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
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
