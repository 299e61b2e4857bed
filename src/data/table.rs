//! The feature table.

use super::{
    Taxonomy,
    ids::{borrowed, check_ids},
    limits,
};
use crate::{
    error::{Result, quoted, refuse},
    numeric::SparseRows,
};

/// Counts or proportions of features (ASVs, OTUs or taxa) in samples. Zeros take no memory.
///
/// ```
/// let table = phylopost::FeatureTable::from_dense(["asv1", "asv2"], ["a", "b", "c"], &[5., 0., 1., 0., 2., 7.])?;
/// assert_eq!(table.transposed().sample_ids(), ["asv1", "asv2"]);
/// # Ok::<(), phylopost::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureTable {
    feature_ids: Vec<String>,
    sample_ids: Vec<String>,
    values: SparseRows<f64>,
    taxonomy: Option<Taxonomy>,
}

impl FeatureTable {
    /// A table from all its values, one feature after another.
    pub fn from_dense(
        feature_ids: impl IntoIterator<Item = impl Into<String>>,
        sample_ids: impl IntoIterator<Item = impl Into<String>>,
        row_major: &[f64],
    ) -> Result<Self> {
        let (feature_ids, sample_ids) = (owned(feature_ids), owned(sample_ids));
        let (features, samples) = (feature_ids.len(), sample_ids.len());
        if features.checked_mul(samples) != Some(row_major.len()) {
            refuse!("{} values do not fill a table of {features} features and {samples} samples", row_major.len());
        }
        let rows = row_major.chunks(samples.max(1));
        let values = rows.map(|row| row.iter().copied().enumerate().filter(|&(_, value)| value != 0.0)).collect();
        Self::from_rows(feature_ids, sample_ids, values)
    }

    /// A table from `(feature, sample, value)` entries in any order. Positions count from 0, and none may come twice.
    pub fn from_triplets(
        feature_ids: impl IntoIterator<Item = impl Into<String>>,
        sample_ids: impl IntoIterator<Item = impl Into<String>>,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let (feature_ids, sample_ids) = (owned(feature_ids), owned(sample_ids));
        let (features, samples) = (feature_ids.len(), sample_ids.len());
        limits::IDS.check(features.max(samples))?;
        let mut sorted = Vec::new();
        for (feature, sample, value) in entries {
            if feature >= features || sample >= samples {
                refuse!("the entry at ({feature}, {sample}) is outside {features} features and {samples} samples");
            }
            if value != 0.0 {
                sorted.push((feature as u32, sample as u32, value));
            }
        }
        sorted.sort_unstable_by_key(|&(feature, sample, _)| (feature, sample));
        let mut rest = sorted.as_slice();
        let rows = (0..features as u32).map(|feature| {
            let row;
            (row, rest) = rest.split_at(rest.iter().take_while(|entry| entry.0 == feature).count());
            row.iter().map(|&(_, sample, value)| (sample as usize, value))
        });
        Self::from_rows(feature_ids, sample_ids, rows.collect())
    }

    /// `values` has a row for each feature, with ascending columns and no zeros.
    pub(crate) fn from_rows(
        feature_ids: Vec<String>,
        sample_ids: Vec<String>,
        values: SparseRows<f64>,
    ) -> Result<Self> {
        check_ids("feature", borrowed(&feature_ids))?;
        check_ids("sample", borrowed(&sample_ids))?;
        limits::ENTRIES.check(values.entry_count())?;
        assert_eq!(values.row_count(), feature_ids.len());
        for (feature, row) in feature_ids.iter().zip(values.rows()) {
            let place = |sample: usize| format!("feature {}, sample {}", quoted(feature), quoted(&sample_ids[sample]));
            if let Some([_, sample]) = row.columns.array_windows().find(|[first, second]| first >= second) {
                refuse!("{} has two values; keep one", place(*sample as usize));
            }
            for (sample, value) in row.iter() {
                check_count(value).map_err(|error| error.at(place(sample)))?;
            }
        }
        Ok(Self { feature_ids, sample_ids, values, taxonomy: None })
    }

    /// The same table with these lineages as its own.
    #[must_use]
    pub fn with_taxonomy(self, taxonomy: Taxonomy) -> Self {
        Self { taxonomy: Some(taxonomy), ..self }
    }

    /// Gives the table a taxonomy from one lineage for each feature, unless all are empty.
    pub(crate) fn with_lineages(self, lineages: Vec<String>) -> Result<Self> {
        if lineages.iter().all(String::is_empty) {
            return Ok(self);
        }
        let taxonomy = Taxonomy::new(self.feature_ids.iter().zip(lineages))?;
        Ok(self.with_taxonomy(taxonomy))
    }

    /// The table of some of its `rows`.
    pub(crate) fn with_rows(&self, rows: &[usize]) -> Result<Self> {
        let ids = rows.iter().map(|&row| self.feature_ids[row].clone()).collect();
        let table = Self::from_rows(
            ids,
            self.sample_ids.clone(),
            rows.iter().map(|&row| self.values.row(row).iter()).collect(),
        )?;
        Ok(Self { taxonomy: self.taxonomy.clone(), ..table })
    }

    /// The same table with other, distinct names for its samples.
    pub(crate) fn with_sample_ids(self, sample_ids: Vec<String>) -> Self {
        Self { sample_ids, ..self }
    }

    /// The ids of the rows.
    pub fn feature_ids(&self) -> &[String] {
        &self.feature_ids
    }

    /// The ids of the columns.
    pub fn sample_ids(&self) -> &[String] {
        &self.sample_ids
    }

    /// The lineages that came with the table.
    pub fn taxonomy(&self) -> Option<&Taxonomy> {
        self.taxonomy.as_ref()
    }

    /// The non-zero values as `(feature, sample, value)`, by feature and then by sample.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.values.rows().enumerate();
        rows.flat_map(|(feature, row)| row.iter().map(move |(sample, value)| (feature, sample, value)))
    }

    /// A row for each feature, with ascending columns and no zeros.
    pub(crate) fn values(&self) -> &SparseRows<f64> {
        &self.values
    }

    /// The table with features and samples swapped.
    #[must_use]
    pub fn transposed(&self) -> Self {
        Self {
            feature_ids: self.sample_ids.clone(),
            sample_ids: self.feature_ids.clone(),
            values: self.values.transposed(self.sample_ids.len()),
            taxonomy: self.taxonomy.clone(),
        }
    }
}

/// Refuses a value that cannot be a count or a proportion.
#[inline]
pub(crate) fn check_count(value: f64) -> Result<()> {
    // Far above any count, and low enough for every sum and square to stay finite.
    const LARGEST: f64 = 1e100;
    match value {
        0.0..=LARGEST => Ok(()),
        ..0.0 => refuse!("the value {value} is negative; give counts or proportions, not transformed values"),
        _ if value.is_nan() => refuse!("the value is missing; write 0 if the feature was not seen"),
        _ => refuse!("the value {value:e} is too large to be a count"),
    }
}

pub(super) fn owned(ids: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    ids.into_iter().map(Into::into).collect()
}
