//! The F test of one feature against several orthogonal columns, as `anova` gives it.

use rayon::prelude::*;

use super::Evidence;
use crate::{
    data::{ByFeature, Feature},
    model::Projection,
    numeric::{Spectrum, Tails},
};

/// One sample can be extreme in all the columns at once, which the guard of each does not see. So a feature needs to be
/// spread over the samples: its Σ f⁴/|f|⁴ may pass that of normal values by this.
const TOLERATED_CONCENTRATION: f64 = 0.05;

/// The tails of the features that have such a test. The `parts` share their `projection`.
pub(super) fn tails(parts: &[Evidence], projection: &Projection, safeguards: bool) -> ByFeature<Option<Tails>> {
    let (rows, spectrum) = (projection.rows(), Spectrum::complete(vec![1.0; parts.len()], projection.residual_df()));
    let tails = |dense: &mut Vec<f64>, feature: Feature| {
        let square_norm = projection.square_norms[feature];
        projection.write_dense(feature, dense);
        let concentration = dense.iter().map(|value| (value * value / square_norm).powi(2)).sum::<f64>();
        let is_spread = !safeguards || concentration < 3.0 / rows as f64 + TOLERATED_CONCENTRATION;
        let explained: f64 = parts.iter().map(|part| f64::from(part.square_scores[0][feature])).sum();
        (projection.varies(feature) && is_spread && parts.len() < projection.residual_df())
            .then(|| spectrum.tail(explained / square_norm).tails)
    };
    let features = (0..projection.square_norms.len()).into_par_iter().map(Feature::new);
    features.map_init(|| vec![0.0; rows], tails).collect::<Vec<_>>().into()
}
