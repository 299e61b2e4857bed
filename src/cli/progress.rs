//! A progress bar for long runs.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::monitor::Progress;

/// A shorter run shows no bar.
const PATIENCE: Duration = Duration::from_secs(1);

/// Draws on standard error if that is a terminal, and clears itself when it is dropped.
pub(super) fn bar() -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync {
    let (start, bar) = (Instant::now(), std::sync::OnceLock::new());
    move |progress| {
        if start.elapsed() > PATIENCE {
            let bar = bar.get_or_init(|| {
                let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
                ProgressBar::no_length()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                    .with_finish(ProgressFinish::AndClear)
            });
            bar.set_length(progress.total as u64);
            bar.set_message(progress.stage);
            bar.set_position(progress.done as u64);
        }
        ControlFlow::Continue(())
    }
}
