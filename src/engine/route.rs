//! The ways to apply a kernel.

use serde::Serialize;

use crate::model::Factors;

/// How the kernels are applied. All routes give the same p-values, to the stated accuracy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// The cheaper for each group of tests
    #[default]
    Auto,
    /// Build each n × n kernel from its local distances
    Explicit,
    /// Apply F diag(r) F' without forming it
    Factored,
}

/// A typical number of Lanczos steps, for cost estimates.
pub(super) const TYPICAL_STEPS: f64 = 24.0;

impl Route {
    /// Whether to take the explicit route, given each route's estimated cost. It needs a diagonal weighting.
    pub(super) fn is_explicit(self, factors: &Factors, explicit_cost: f64, factored_cost: f64) -> bool {
        factors.row_weights.is_some()
            && (self == Self::Explicit || (self == Self::Auto && explicit_cost < factored_cost))
    }
}
