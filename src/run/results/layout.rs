//! What decides a run's columns. It is known before any outcome is tested.

use crate::{evidence::Schedule, neighbours::Grid};

#[derive(Debug)]
pub(crate) struct Layout {
    pub has_several_outcomes: bool,
    /// Whether some outcome has three or more groups.
    pub has_groups: bool,
    pub has_both_kinds: bool,
    pub permutations: Option<Schedule>,
    pub grid: Grid,
}
