//! F = P D Z, kept sparse.

use std::sync::OnceLock;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{
    Factors, Space,
    packed::Packed,
    projector::{square_norm, write_dense},
};
use crate::{
    data::{ByFeature, Feature},
    numeric::{SparseRows, dot, project_off},
    study::LogAbundances,
};

/// A feature has no variation left where |f| is at most this share of |z|.
const NO_VARIATION: f64 = 1e-4;
/// A feature is stored whole where its sparse form would cancel by more than this, and cost float32 its digits.
const LARGEST_CANCELLATION: f64 = 16.0;

/// Feature l is f_l = s_l - B a_l, where s_l is sparse and B has few columns.
#[derive(Debug)]
pub(crate) struct Projection {
    /// s_l.
    pub sparse: SparseRows<f64>,
    /// B: the weighted design's basis Q, then g, the weighted and projected centre.
    pub directions: DMatrix<f64>,
    /// For each feature, a_l = (Q's_l, c_l), where c_l is 1 if it is centred; then g's_l - c_l |g|² / 2.
    pub loadings: Vec<f64>,
    /// |f_l|², or 0 where no variation is left.
    pub square_norms: ByFeature<f64>,
    pub total_square_norm: f64,
    /// D, where it is diagonal.
    pub row_weights: Option<Vec<f64>>,
    factors: OnceLock<Factors>,
}

impl Projection {
    pub fn new(abundances: &LogAbundances, space: &Space) -> Self {
        let centre = project_off(&space.basis, &space.weighting.apply(&abundances.centre));
        let centre_norm = dot(&centre, &centre);
        let mut directions = space.basis.clone();
        directions.extend([DVector::from(centre)]);
        let (packed, design_rank) = (Packed::new(&directions), space.basis.ncols());
        let raw_norms = abundances.square_norms();

        let mut loadings = vec![0.0; raw_norms.len() * (design_rank + 2)];
        let project = |(feature, loadings): (usize, &mut [f64])| {
            let mut entries = space.weighting.apply_sparse(abundances.logs.row(feature).iter());
            let sparse_norm = square_norm(&entries);
            packed.write_loadings(&entries, loadings);
            let centred = f64::from(u8::from(abundances.is_centred[feature]));
            let mut along_centre = std::mem::replace(&mut loadings[design_rank], centred) - 0.5 * centred * centre_norm;
            let explained = dot(&loadings[..design_rank], &loadings[..design_rank]);
            let mut square_norm = sparse_norm - explained - 2.0 * centred * along_centre;

            // The second bound is for a z that is itself rounding error, as where all centred features are alike.
            if square_norm <= (NO_VARIATION.powi(2) * raw_norms[feature]).max(1e-13 * sparse_norm) {
                loadings.fill(0.0);
                return (Vec::new(), 0.0);
            }
            if sparse_norm + centred * centre_norm > LARGEST_CANCELLATION * square_norm {
                let mut dense = vec![0.0; directions.nrows()];
                write_dense(&directions, loadings, entries.into_iter(), &mut dense);
                (square_norm, along_centre) =
                    (dot(&dense, &dense), dot(&dense, directions.column(design_rank).as_slice()));
                entries = dense.into_iter().enumerate().collect();
                loadings.fill(0.0);
            }
            loadings[design_rank + 1] = along_centre;
            (entries, square_norm)
        };
        let (features, square_norms): (Vec<_>, Vec<f64>) =
            loadings.par_chunks_mut(design_rank + 2).enumerate().map(project).unzip();
        let row_weights = space.weighting.row_weights().map(<[f64]>::to_vec);
        let (sparse, total_square_norm) = (features.into_iter().collect(), square_norms.iter().sum());
        let (square_norms, factors) = (square_norms.into(), OnceLock::new());
        Self { sparse, directions, loadings, square_norms, total_square_norm, row_weights, factors }
    }

    /// The same in float32.
    pub fn factors(&self) -> &Factors {
        // Made outside the lock, since a thread that waits for others may take up work that asks for them again.
        self.factors.get().unwrap_or_else(|| {
            let factors = Factors::new(&self.sparse, &self.directions, &self.loadings, self.row_weights.as_deref());
            self.factors.get_or_init(|| factors)
        })
    }

    pub fn rows(&self) -> usize {
        self.directions.nrows()
    }

    pub fn design_rank(&self) -> usize {
        self.directions.ncols() - 1
    }

    pub fn residual_df(&self) -> usize {
        self.rows() - self.design_rank()
    }

    pub fn varies(&self, feature: Feature) -> bool {
        self.square_norms[feature] > 0.0
    }

    pub fn loadings_of(&self, feature: Feature) -> &[f64] {
        let rank = self.design_rank() + 2;
        &self.loadings[feature.index() * rank..][..rank]
    }

    /// Writes f_l.
    pub fn write_dense(&self, feature: Feature, dense: &mut [f64]) {
        write_dense(&self.directions, self.loadings_of(feature), self.sparse.row(feature).iter(), dense);
    }

    /// F'v.
    pub fn products(&self, vector: &[f64]) -> Vec<f64> {
        let components = self.directions.tr_mul(&DVector::from_column_slice(vector));
        let product = |feature: Feature| {
            let own: f64 = self.sparse.row(feature).iter().map(|(row, value)| value * vector[row]).sum();
            own - dot(components.as_slice(), self.loadings_of(feature))
        };
        self.square_norms.positions().map(product).collect()
    }
}
