//! A progress bar for long runs.

use std::{
    ops::ControlFlow,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::monitor::Progress;

/// A shorter run shows no bar, and a younger stage no time left.
const PATIENCE: Duration = Duration::from_secs(1);

struct Display {
    start: Instant,
    stage: &'static str,
    stage_start: Instant,
    bar: Option<ProgressBar>,
}

/// Draws on standard error if that is a terminal, and clears itself when it is dropped.
pub(super) fn bar() -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync {
    let display = Mutex::new(Display { start: Instant::now(), stage: "", stage_start: Instant::now(), bar: None });
    move |progress| {
        display.lock().unwrap_or_else(PoisonError::into_inner).show(progress);
        ControlFlow::Continue(())
    }
}

impl Display {
    fn show(&mut self, Progress { stage, done, total }: Progress) {
        if std::mem::replace(&mut self.stage, stage) != stage {
            self.stage_start = Instant::now();
        }
        if self.start.elapsed() < PATIENCE {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}%{msg}");
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(total as u64);
        bar.set_prefix(stage);
        let left = time_left(self.stage_start.elapsed(), done, total);
        bar.set_message(left.map(|left| format!(", {} left", HumanDuration(left))).unwrap_or_default());
        bar.set_position(done as u64);
    }
}

/// At the whole stage's mean speed. Its pieces come in no order of cost, so the latest ones say no more than the others.
fn time_left(spent: Duration, done: usize, total: usize) -> Option<Duration> {
    let left = spent.as_secs_f64() * total.saturating_sub(done) as f64 / done as f64;
    Duration::try_from_secs_f64(left).ok().filter(|_| spent >= PATIENCE)
}
