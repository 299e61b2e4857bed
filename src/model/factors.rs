//! The projected features in float32, as both engines read them.

use fearless_simd::{f32x16, prelude::*};
use nalgebra::DMatrix;

use crate::{
    data::Feature,
    numeric::{SparseRows, simd::Lanes},
    study::Study,
};

/// F = S - B A: sparse, less a term of low rank. See [`Projection`](super::Projection).
#[derive(Clone, Debug)]
pub(crate) struct Factors {
    /// n.
    pub rows: usize,
    /// p, the number of columns of the design.
    pub design_rank: usize,
    /// A row for each feature.
    pub sparse: SparseRows<f32>,
    /// B, with p + 1 entries for each of the n rows: the design's orthonormal basis Q, then the projected centre.
    pub directions: Vec<f32>,
    /// B again, column by column.
    columns: Vec<f32>,
    /// p + 2 entries for each feature: its column of A, then one more for [`Self::partner`].
    pub loadings: Vec<f32>,
    /// D, the diagonal that weights the samples, if the weighting is diagonal.
    pub row_weights: Option<Vec<f32>>,
}

impl Factors {
    pub(super) fn new(
        sparse: &SparseRows<f64>,
        directions: &DMatrix<f64>,
        loadings: &[f64],
        row_weights: Option<&[f64]>,
    ) -> Self {
        let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        Self {
            rows: directions.nrows(),
            design_rank: directions.ncols() - 1,
            sparse: sparse.par_map(|_, value| value as f32),
            directions: narrow(directions.transpose().as_slice()),
            columns: narrow(directions.as_slice()),
            loadings: narrow(loadings),
            row_weights: row_weights.map(narrow),
        }
    }

    /// The samples' proportions as they are, with a design that only centres.
    pub fn of_proportions(study: &Study) -> Self {
        let (rows, features) = (study.depths.len(), study.feature_ids.len());
        let constant = (rows as f32).sqrt().recip();
        Self {
            rows,
            design_rank: 1,
            sparse: study.values.par_map(|sample, value| (value / study.depths[sample]) as f32),
            directions: [constant, 0.0].repeat(rows),
            columns: [vec![constant; rows], vec![0.0; rows]].concat(),
            loadings: vec![0.0; 3 * features],
            row_weights: Some(vec![1.0; rows]),
        }
    }

    /// How many loadings each feature has.
    pub fn rank(&self) -> usize {
        self.design_rank + 2
    }

    #[inline]
    pub fn loadings_of(&self, feature: Feature) -> &[f32] {
        &self.loadings[feature.index() * self.rank()..][..self.rank()]
    }

    #[inline]
    pub fn directions_of(&self, row: usize) -> &[f32] {
        &self.directions[row * (self.design_rank + 1)..][..=self.design_rank]
    }

    /// A column of B.
    pub fn direction(&self, column: usize) -> &[f32] {
        &self.columns[column * self.rows..][..self.rows]
    }

    /// f_i'f_j = s_i's_j - Σ_k loadings_i[k] · loadings_j[partner(k)]. The last two are each other's partner.
    #[inline]
    pub fn partner(&self, index: usize) -> usize {
        if index < self.design_rank { index } else { 2 * self.design_rank + 1 - index }
    }

    /// Writes D⁻¹f_l: the feature's log abundances less what the covariates explain, between which distances are taken.
    pub fn write_sample_values(&self, feature: Feature, values: &mut [f32]) {
        values.fill(0.0);
        self.sparse.row(feature).iter().for_each(|(row, value)| values[row] = value);
        for (column, loading) in self.columns.chunks_exact(self.rows).zip(self.loadings_of(feature)) {
            values.iter_mut().zip(column).for_each(|(value, direction)| *value -= loading * direction);
        }
        values
            .iter_mut()
            .zip(self.row_weights.as_deref().unwrap_or_default())
            .for_each(|(value, weight)| *value /= weight);
    }

    /// F'v, feature by feature, for sixteen `vectors` that are orthogonal to the design. Of the low-rank term that leaves
    /// only the centre.
    #[inline(always)]
    pub fn products<S: Simd>(&self, simd: S, vectors: &[Lanes], products: &mut [Lanes]) {
        let mut along_centre = f32x16::splat(simd, 0.0);
        for (vector, &direction) in vectors.iter().zip(self.direction(self.design_rank)) {
            along_centre = vector.load(simd).mul_add(direction, along_centre);
        }
        for (feature, product) in products.iter_mut().enumerate() {
            let mut sum = along_centre * -self.loadings_of(Feature::new(feature))[self.design_rank];
            for (row, value) in self.sparse.row(feature).iter() {
                sum = vectors[row].load(simd).mul_add(value, sum);
            }
            product.store(sum);
        }
    }

    /// How many entries of S the `features` have.
    pub fn entry_count(&self, features: &[Feature]) -> usize {
        features.iter().map(|&feature| self.sparse.row(feature).len()).sum()
    }
}
