//! The table before any sample or feature is dropped.

use std::borrow::Cow;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

use super::{depth, depths, kind_of_values};
use crate::{FeatureTable, Options, Result, Values, cohort::Cohort, simulate::binomial};

/// Past this many reads, chance would change no digit that matters.
const MOST_READS_DRAWN: f64 = 1e12;

/// The table with features as rows, and what is known of it before any sample is dropped.
pub(crate) struct Inputs<'a> {
    pub table: Cow<'a, FeatureTable>,
    /// Each sample's total.
    pub depths: Vec<f64>,
    pub values: Values,
    /// Each sample's number of reads, unless the table holds proportions that do not show it.
    pub reads: Option<Vec<f64>>,
}

impl<'a> Inputs<'a> {
    pub fn new(table: Cow<'a, FeatureTable>, options: &Options) -> Self {
        let depths = depths(&table);
        let found = kind_of_values(&table, &depths);
        let values = options.values.unwrap_or(found);
        let reads = if found == Values::Counts { Some(depths.clone()) } else { depth::reads_behind(&table, &depths) };
        Self { table, depths, values, reads }
    }

    /// Sets the share of its reads that each of the `cohort`'s samples keeps, so that depth does not follow the outcome.
    pub fn match_depths(&self, cohort: &mut Cohort, options: &Options) {
        let reads = self.reads.as_ref().filter(|_| !options.as_published && !options.keep_all_reads);
        cohort.kept_reads = reads.and_then(|reads| {
            let reads: Vec<f64> = cohort.samples.iter().map(|&column| reads[column]).collect();
            depth::matching_shares(&reads, &cohort.outcome, &cohort.basis)
        });
        cohort.account.matched_depth_ratio =
            cohort.kept_reads.as_ref().map(|shares| shares.iter().copied().fold(1.0, f64::min).recip());
    }

    /// Keeps each read with the chance `share(row, place in samples)`, and none of the other samples' reads.
    ///
    /// A cell's draw depends on the `seed` and on what its row and column hold, not on their order or their names.
    /// Where the reads are not known, the values are scaled.
    pub fn thinned(
        &self,
        samples: &[usize],
        seed: u64,
        share: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Inputs<'static>> {
        let (feature_ids, sample_ids) = (self.table.feature_ids(), self.table.sample_ids());
        let mut places = vec![None; sample_ids.len()];
        samples.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        let (row_seeds, column_seeds) = self.seeds(&places);
        let thin_row = |(row, row_seed): (usize, u64)| {
            let thin = |(column, value): (usize, f64)| {
                let place = places[column]?;
                let kept = match self.reads_in(column, value) {
                    Some(reads) => surviving(reads, share(row, place), seed ^ row_seed ^ column_seeds[column]),
                    None => value * share(row, place),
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

    /// A seed for each row and each column, from the reads of the samples that have a place.
    fn seeds(&self, places: &[Option<usize>]) -> (Vec<u64>, Vec<u64>) {
        let reads = |row: usize| {
            let kept = self.table.values().row(row).iter().filter(|&(column, _)| places[column].is_some());
            kept.map(|(column, value)| (column, scrambled(self.reads_in(column, value).unwrap_or(value).to_bits())))
        };
        let rows = 0..self.table.feature_ids().len();
        let mut columns = vec![0_u64; places.len()];
        rows.clone().flat_map(reads).for_each(|(column, reads)| columns[column] = columns[column].wrapping_add(reads));
        let row_seed =
            |row| reads(row).fold(0_u64, |sum, (column, reads)| sum.wrapping_add(scrambled(reads ^ columns[column])));
        let rows = rows.map(row_seed).collect();
        (told_apart(rows, self.table.feature_ids()), told_apart(columns, self.table.sample_ids()))
    }

    fn reads_in(&self, column: usize, value: f64) -> Option<f64> {
        let (reads, total) = (self.reads.as_ref()?[column], self.depths[column]);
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
