//! The projected features in float32, as both engines read them.

use crate::{data::SparseRows, null::Projection, study::Study};

/// F = S - B A: sparse, less a term of low rank. See [`Projection`].
#[derive(Debug)]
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
    pub fn new(projection: &Projection) -> Self {
        let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        Self {
            rows: projection.rows(),
            design_rank: projection.design_rank(),
            sparse: projection.sparse.par_map(|_, value| value as f32),
            directions: narrow(projection.directions.transpose().as_slice()),
            columns: narrow(projection.directions.as_slice()),
            loadings: narrow(&projection.loadings),
            row_weights: projection.row_weights.as_deref().map(narrow),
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
    pub fn loadings_of(&self, feature: u32) -> &[f32] {
        &self.loadings[feature as usize * self.rank()..][..self.rank()]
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
    pub fn write_sample_values(&self, feature: u32, values: &mut [f32]) {
        values.fill(0.0);
        self.sparse.row(feature as usize).iter().for_each(|(row, value)| values[row] = value);
        for (column, loading) in self.columns.chunks_exact(self.rows).zip(self.loadings_of(feature)) {
            values.iter_mut().zip(column).for_each(|(value, direction)| *value -= loading * direction);
        }
        values
            .iter_mut()
            .zip(self.row_weights.as_deref().unwrap_or_default())
            .for_each(|(value, weight)| *value /= weight);
    }

    /// How many entries of S the `features` have.
    pub fn entry_count(&self, features: &[u32]) -> usize {
        features.iter().map(|&feature| self.sparse.row(feature as usize).len()).sum()
    }
}
