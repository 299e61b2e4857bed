//! Distances between features from a user's matrix.

use super::{Candidate, Proximity, match_labels};
use crate::{DistanceMatrix, Result, simd::LANES, stats::sample_sd};

/// The rows and columns of a distance matrix that belong to the study's features.
#[derive(Debug)]
pub(crate) struct MatrixProximity {
    matrix: DistanceMatrix,
    row_of_feature: Vec<usize>,
    order: Vec<u32>,
    distance_sd: f64,
}

impl MatrixProximity {
    pub fn new(matrix: &DistanceMatrix, feature_ids: &[String]) -> Result<Self> {
        let features = match_labels(matrix.ids().iter().map(String::as_str), feature_ids, "distance matrix")?;
        let mut row_of_feature = vec![0; feature_ids.len()];
        let (mut sum, mut squares) = (0.0, 0.0);
        for (row, feature) in features.iter().enumerate() {
            feature.inspect(|&feature| row_of_feature[feature as usize] = row);
            sum += matrix.row(row).iter().sum::<f64>();
            squares += crate::stats::dot(matrix.row(row), matrix.row(row));
        }
        let distance_sd = sample_sd(sum, squares, (features.len() as f64).powi(2));

        let mut order: Vec<u32> = features.into_iter().flatten().collect();
        // Sorted first, so that the order of the file's rows does not matter.
        order.sort_unstable();
        let distance = |from: u32, to: u32| matrix.row(row_of_feature[from as usize])[row_of_feature[to as usize]];
        group_by_nearness(&mut order, distance);
        Ok(Self { matrix: matrix.clone(), row_of_feature, order, distance_sd })
    }
}

/// Reorders `features` into runs of [`LANES`]: the first that is left, and those nearest to it.
fn group_by_nearness(features: &mut [u32], distance: impl Fn(u32, u32) -> f64) {
    for start in (0..features.len().saturating_sub(LANES)).step_by(LANES) {
        let seed = features[start];
        let nearer = |&left: &u32, &right: &u32| distance(seed, left).total_cmp(&distance(seed, right));
        features[start..].select_nth_unstable_by(LANES, nearer);
    }
}

impl Proximity for MatrixProximity {
    fn order(&self) -> &[u32] {
        &self.order
    }

    fn distance_sd(&self) -> f64 {
        self.distance_sd
    }

    fn around(&self, targets: &[u32; LANES], radius: f64) -> Vec<Candidate> {
        let rows = targets.map(|target| self.matrix.row(self.row_of_feature[target as usize]));
        let candidate = |&feature: &u32| {
            let column = self.row_of_feature[feature as usize];
            Candidate { feature, distances: rows.map(|row| row[column]) }
        };
        let is_near = |candidate: &Candidate| candidate.distances.iter().any(|&distance| distance <= radius);
        self.order.iter().map(candidate).filter(is_near).collect()
    }
}
