//! The table before any sample or feature is dropped.

use std::borrow::Cow;

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

use super::{Values, depth, depths};
use crate::{
    data::{BySample, FeatureTable, Indexed, Sample, TableColumn},
    error::Result,
    numeric::binomial,
};

/// Past this many reads, chance would change no digit that matters.
const MOST_READS_DRAWN: f64 = 1e12;

/// The table with features as rows, and what is known of it before any sample is dropped.
pub(crate) struct Inputs<'a> {
    pub table: Cow<'a, FeatureTable>,
    /// Each sample's total.
    pub depths: Indexed<TableColumn, f64>,
    pub values: Values,
    /// Each sample's number of reads, unless the table holds proportions that do not show it.
    pub reads: Option<Indexed<TableColumn, f64>>,
}

impl<'a> Inputs<'a> {
    /// The kind of `values` is told from the table unless it is given.
    pub fn new(table: Cow<'a, FeatureTable>, values: Option<Values>) -> Self {
        let depths = depths(&table);
        let found = Values::of(&table, &depths);
        let values = values.unwrap_or(found);
        let reads = if found == Values::Counts { Some(depths.clone()) } else { depth::reads_behind(&table, &depths) };
        Self { table, depths, values, reads }
    }

    /// The sample that each of the table's columns is, if it is among the kept `columns`.
    pub fn samples_at(&self, columns: &BySample<TableColumn>) -> Indexed<TableColumn, Option<Sample>> {
        let mut samples = Indexed::filled(None, self.depths.len());
        columns.enumerate().for_each(|(sample, &column)| samples[column] = Some(sample));
        samples
    }

    /// The share of its reads that each sample must keep for depth not to follow the `outcome`'s regressors, unless it
    /// does not, or the reads are not known.
    pub fn matching_shares(
        &self,
        columns: &BySample<TableColumn>,
        outcome: &DMatrix<f64>,
        design: &DMatrix<f64>,
    ) -> Option<BySample<f64>> {
        let reads = self.reads.as_ref()?;
        depth::matching_shares(&columns.iter().map(|&column| reads[column]).collect::<Vec<_>>(), outcome, design)
    }

    /// Keeps each read with the chance `share(row, sample)`, and none of the other samples' reads.
    ///
    /// A cell's draw depends on the `seed` and on what its row and column hold, not on their order or their names.
    /// Where the reads are not known, the values are scaled.
    pub fn thinned(
        &self,
        columns: &BySample<TableColumn>,
        seed: u64,
        share: impl Fn(usize, Sample) -> f64 + Sync,
    ) -> Result<Inputs<'static>> {
        let (feature_ids, sample_ids) = (self.table.feature_ids(), self.table.sample_ids());
        let samples = self.samples_at(columns);
        let (row_seeds, column_seeds) = self.seeds(&samples);
        let thin_row = |(row, row_seed): (usize, u64)| {
            let thin = |(column, value): (usize, f64)| {
                let sample = samples[column.into()]?;
                let kept = match self.reads_in(column, value) {
                    Some(reads) => surviving(reads, share(row, sample), seed ^ row_seed ^ column_seeds[column]),
                    None => value * share(row, sample),
                };
                (kept > 0.0).then_some((column, kept))
            };
            self.table.values().row(row).iter().filter_map(thin).collect()
        };
        let rows: Vec<Vec<(usize, f64)>> = row_seeds.into_par_iter().enumerate().map(thin_row).collect();
        let table = FeatureTable::from_rows(feature_ids.to_vec(), sample_ids.to_vec(), rows.into_iter().collect())?;
        let depths = depths(&table);
        let reads = self.reads.is_some().then(|| depths.clone());
        Ok(Inputs { table: Cow::Owned(table), depths, values: self.values, reads })
    }

    /// A seed for each row and each column, from the reads of the columns that are `samples`.
    fn seeds(&self, samples: &[Option<Sample>]) -> (Vec<u64>, Vec<u64>) {
        let reads = |row: usize| {
            let kept = self.table.values().row(row).iter().filter(|&(column, _)| samples[column].is_some());
            kept.map(|(column, value)| (column, scrambled(self.reads_in(column, value).unwrap_or(value).to_bits())))
        };
        let rows = 0..self.table.feature_ids().len();
        let mut columns = vec![0_u64; samples.len()];
        rows.clone().flat_map(reads).for_each(|(column, reads)| columns[column] = columns[column].wrapping_add(reads));
        let row_seed =
            |row| reads(row).fold(0_u64, |sum, (column, reads)| sum.wrapping_add(scrambled(reads ^ columns[column])));
        let rows = rows.map(row_seed).collect();
        (told_apart(rows, self.table.feature_ids()), told_apart(columns, self.table.sample_ids()))
    }

    fn reads_in(&self, column: usize, value: f64) -> Option<f64> {
        let (reads, total) = (self.reads.as_ref()?[column.into()], self.depths[column.into()]);
        Some(if reads == total { value } else { (value / total * reads).round() })
    }
}

fn scrambled(bits: u64) -> u64 {
    Xoshiro256PlusPlus::seed_from_u64(bits).random()
}

/// Rows or columns that hold the same must still draw apart, so they are numbered by their ids.
fn told_apart(mut seeds: Vec<u64>, ids: &[String]) -> Vec<u64> {
    let mut order: Vec<(u64, &String, usize)> =
        seeds.iter().zip(ids).enumerate().map(|(index, (&seed, id))| (seed, id, index)).collect();
    order.sort_unstable();
    for same in order.chunk_by(|left, right| left.0 == right.0) {
        (0..).zip(same).for_each(|(number, &(seed, _, index))| seeds[index] = scrambled(seed.wrapping_add(number)));
    }
    seeds
}

/// How many `reads` survive, each with this `chance`. The fraction of an estimated count survives whole or not at all.
fn surviving(reads: f64, chance: f64, seed: u64) -> f64 {
    if chance >= 1.0 || reads > MOST_READS_DRAWN {
        return reads * chance.min(1.0);
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let whole = binomial(reads as u64, chance, &mut random) as f64;
    if random.random::<f64>() < chance { whole + reads.fract() } else { whole }
}
