//! The reads behind a table's values. Shares still show them, as whole multiples of what one read is worth.

use super::values::depths;
use crate::{
    data::{FeatureTable, Indexed, TableColumn},
    numeric::{SparseRows, median, quantile},
};

/// Only values up to so many reads are checked, since files round the others.
const MOST_READS_CHECKED: f64 = 200.0;
/// A unit needs so many values to bear it out.
const FEWEST_CHECKED: usize = 4;
const POLISHING_ROUNDS: usize = 8;
/// The features that show what a read is worth are in at least so many samples, and at most that share of them.
const FEWEST_CARRIERS: usize = 5;
const LARGEST_PREVALENCE: f64 = 0.8;

/// A read is worth its sample's unit times its feature's.
pub(crate) struct Reads {
    /// Each sample's number of reads.
    pub totals: Indexed<TableColumn, f64>,
    /// `None` where the values are the reads, whole or estimated.
    sample_units: Option<Vec<f64>>,
    /// `None` where they are all 1. In TPM they follow the features' lengths.
    feature_units: Option<Vec<f64>>,
}

impl Reads {
    pub fn of_counts(totals: Indexed<TableColumn, f64>) -> Self {
        Self { totals, sample_units: None, feature_units: None }
    }

    /// Where nine in ten samples still show their unit.
    pub fn behind_shares(table: &FeatureTable) -> Option<Self> {
        let by_sample = table.values().transposed(table.sample_ids().len());
        let units: Vec<Result<f64, f64>> = by_sample.rows().map(|sample| unit_of(sample.values.to_vec())).collect();
        let is_shown = 10 * units.iter().filter(|unit| unit.is_err()).count() <= units.len();
        is_shown.then(|| Self::new(table, units.into_iter().map(|(Ok(unit) | Err(unit))| unit).collect(), None))
    }

    /// The same where the features have units too. The rare ones show both, since a quarter of their values are one read.
    pub fn behind_rates(table: &FeatureTable) -> Option<Self> {
        let (values, samples) = (table.values(), table.sample_ids().len());
        let is_rare =
            |carriers: usize| (FEWEST_CARRIERS..=(LARGEST_PREVALENCE * samples as f64) as usize).contains(&carriers);
        let rare: SparseRows<f64> = values.rows().filter(|row| is_rare(row.len())).map(|row| row.iter()).collect();
        let one_read = |rows: &SparseRows<f64>, others: &[f64]| -> Vec<f64> {
            rows.rows().map(|row| quantile(row.iter().map(|(other, value)| value / others[other]), 0.2)).collect()
        };
        let by_sample = rare.transposed(samples);
        let mut sample_units = one_read(&by_sample, &vec![1.0; rare.row_count()]);
        for _ in 0..POLISHING_ROUNDS {
            sample_units = one_read(&by_sample, &one_read(&rare, &sample_units));
        }
        let usual = median(sample_units.iter().copied().filter(|unit| unit.is_finite()));
        sample_units.iter_mut().filter(|unit| unit.is_nan()).for_each(|unit| *unit = usual);

        let in_units =
            values.rows().map(|row| row.iter().map(|(sample, value)| value / sample_units[sample]).collect());
        let units: Vec<Option<f64>> = in_units.map(step_of).collect();
        let shown: Vec<f64> =
            values.rows().zip(&units).filter_map(|(row, unit)| unit.filter(|_| is_rare(row.len()))).collect();
        if shown.len() < 20 || 10 * shown.len() < 8 * rare.row_count() {
            return None;
        }
        // One or two values fit any unit.
        let usual = median(shown);
        let believed = values.rows().zip(units).map(|(row, unit)| unit.filter(|_| row.len() > 2).unwrap_or(usual));
        Some(Self::new(table, sample_units, Some(believed.collect())))
    }

    fn new(table: &FeatureTable, sample_units: Vec<f64>, feature_units: Option<Vec<f64>>) -> Self {
        let mut totals = Indexed::filled(0.0, sample_units.len());
        let reads = Self { totals: Indexed::default(), sample_units: Some(sample_units), feature_units };
        table
            .entries()
            .for_each(|(row, column, value)| totals[TableColumn::new(column)] += reads.count(row, column, value));
        Self { totals, ..reads }
    }

    /// Those of a `table` whose values are reads times [`Self::feature_unit`].
    pub fn after_thinning(&self, table: &FeatureTable) -> Self {
        match &self.feature_units {
            None => Self::of_counts(depths(table)),
            Some(units) => Self::new(table, vec![1.0; self.totals.len()], Some(units.clone())),
        }
    }

    pub fn sample_units(&self) -> &[f64] {
        self.sample_units.as_deref().unwrap_or_default()
    }

    pub fn feature_unit(&self, row: usize) -> f64 {
        self.feature_units.as_ref().map_or(1.0, |units| units[row])
    }

    pub fn count(&self, row: usize, column: usize, value: f64) -> f64 {
        self.sample_units
            .as_ref()
            .map_or(value, |units| (value / units[column] / self.feature_unit(row)).round().max(1.0))
    }
}

/// What the `values` are whole multiples of, or else the smallest of them. Denoisers drop singletons, so that may be
/// several reads.
fn unit_of(mut values: Vec<f64>) -> Result<f64, f64> {
    values.sort_by(f64::total_cmp);
    let smallest = values.first().copied().unwrap_or(1.0);
    (1..=10).find_map(|count| common_unit(&values, smallest / f64::from(count))).ok_or(smallest)
}

/// The same for one feature's `values`, all of which may be many reads. Then the smallest step between them shows it.
fn step_of(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let steps = values.array_windows().filter(|&&[low, high]| high > low * (1.0 + 0.5 / MOST_READS_CHECKED));
    let smallest = steps.map(|[low, high]| high - low).fold(*values.first()?, f64::min);
    (1..=2).find_map(|count| common_unit(&values, smallest / f64::from(count)))
}

/// The `unit`, refined, if the small ones of the `ascending` values are whole multiples of it.
fn common_unit(ascending: &[f64], mut unit: f64) -> Option<f64> {
    let largest = MOST_READS_CHECKED * unit;
    if ascending.iter().take(FEWEST_CHECKED).any(|&value| value >= largest) {
        return None;
    }
    for value in ascending.iter().take_while(|&&value| value < largest) {
        let multiple = (value / unit).round();
        if (value / unit - multiple).abs() > 0.1 {
            return None;
        }
        unit = value / multiple;
    }
    Some(unit)
}
