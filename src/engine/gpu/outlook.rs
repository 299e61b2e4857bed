//! How many Lanczos steps to plan for. This decides the time and the memory, and never a result.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::engine::reduction::MOST_STEPS;

/// Of the steps that earlier reductions needed: where a first round ends, and what the room must cover.
const LIKELY_PERCENTILE: usize = 40;
const ROOM_PERCENTILE: usize = 95;
/// Before any has ended. It suits real studies.
const FIRST_OUTLOOK: Outlook = Outlook { likely: 16, room: 56 };

/// How many steps a reduction is likely to need, and how many it gets room for.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    pub likely: usize,
    pub room: usize,
}

impl Outlook {
    /// For a reduction that has already needed so many `steps`, and more.
    pub fn past(steps: usize) -> Self {
        Self { likely: further(steps), room: 2 * steps + 16 }
    }
}

/// Where the round after so many `steps` ends. Each look costs a round trip, and each step too many is wasted.
pub(super) fn further(steps: usize) -> usize {
    (steps + steps / 5).max(steps + 8).next_multiple_of(2)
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
        let (mut total, mut at_most) = (0, Vec::new());
        for count in &self.0 {
            total += count.load(Relaxed);
            at_most.push(total);
        }
        let percentile = |percent: usize| at_most.partition_point(|&seen| 100 * seen < percent * total);
        match total {
            0 => FIRST_OUTLOOK,
            _ => Outlook {
                likely: percentile(LIKELY_PERCENTILE).max(10),
                room: further(percentile(ROOM_PERCENTILE)).max(24),
            },
        }
    }
}
