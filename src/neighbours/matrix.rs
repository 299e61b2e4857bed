//! Distances between features from a user's matrix.

use super::{
    Proximity,
    proximity::{Candidate, features_of_labels},
};
use crate::{
    data::{ByFeature, DistanceMatrix, Feature},
    error::Result,
    numeric::simd::LANES,
};

/// The rows and columns of a distance matrix that belong to the study's features.
#[derive(Debug)]
pub(crate) struct MatrixProximity {
    matrix: DistanceMatrix,
    row_of_feature: ByFeature<usize>,
    order: Vec<Feature>,
}

impl MatrixProximity {
    pub fn new(matrix: &DistanceMatrix, feature_ids: &ByFeature<String>) -> Result<Self> {
        let features = features_of_labels(matrix.ids().iter().map(String::as_str), feature_ids, "distance matrix")?;
        let mut row_of_feature = ByFeature::filled(0, feature_ids.len());
        for (row, feature) in features.iter().enumerate() {
            feature.inspect(|&feature| row_of_feature[feature] = row);
        }

        let mut order: Vec<Feature> = features.into_iter().flatten().collect();
        // Sorted first, so that the order of the file's rows does not matter.
        order.sort_unstable();
        let distance = |from: Feature, to: Feature| matrix.row(row_of_feature[from])[row_of_feature[to]];
        group_by_nearness(&mut order, distance);
        Ok(Self { matrix: matrix.clone(), row_of_feature, order })
    }
}

/// Reorders `features` into runs of [`LANES`]: the first that is left, and those nearest to it.
fn group_by_nearness(features: &mut [Feature], distance: impl Fn(Feature, Feature) -> f64) {
    for start in (0..features.len().saturating_sub(LANES)).step_by(LANES) {
        let seed = features[start];
        let nearer = |&left: &Feature, &right: &Feature| distance(seed, left).total_cmp(&distance(seed, right));
        features[start..].select_nth_unstable_by(LANES, nearer);
    }
}

impl Proximity for MatrixProximity {
    fn order(&self) -> &[Feature] {
        &self.order
    }

    fn around(&self, targets: &[Feature; LANES], radius: f64) -> Vec<Candidate> {
        let rows = targets.map(|target| self.matrix.row(self.row_of_feature[target]));
        let candidate = |&feature: &Feature| {
            let column = self.row_of_feature[feature];
            Candidate { feature, distances: rows.map(|row| row[column]) }
        };
        let is_near = |candidate: &Candidate| candidate.distances.iter().any(|&distance| distance <= radius);
        self.order.iter().map(candidate).filter(is_near).collect()
    }
}
