//! Work that leaves the interpreter free, and gives way to Ctrl-C.

use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};

use crate::error::Result;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub(super) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn check(&self) -> ControlFlow<()> {
        if self.0.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// Runs `work` on other threads while this one watches for signals. At one it raises straight away, and the work ends
/// at its next check.
pub(super) fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Cancellation) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    // A pool for each call: the global one would have no threads left in a child that `multiprocessing` forks.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).panic_handler(drop).build();
    let pool = pool.map_err(|error| PyRuntimeError::new_err(format!("threads could not be started: {error}")))?;
    let (cancellation, (sender, receiver)) = (Cancellation::default(), mpsc::channel());
    let watched = cancellation.clone();
    pool.spawn(move || drop(sender.send(work(&watched))));

    py.detach(move || {
        loop {
            match receiver.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
                Ok(result) => return Ok(result?),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("phylopost failed internally; standard error has the cause"));
                }
                Err(RecvTimeoutError::Timeout) => {
                    Python::attach(|py| py.check_signals()).inspect_err(|_| cancellation.0.store(true, Relaxed))?;
                }
            }
        }
    })
}
