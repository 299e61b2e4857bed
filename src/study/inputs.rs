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
    /// A cell's draw depends only on the `seed` and its two ids, so the order of the rows and columns does not matter.
    /// Where the reads are not known, the values are scaled.
    pub fn thinned(
        &self,
        samples: &[usize],
        seed: u64,
        share: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Inputs<'static>> {
        let (feature_ids, sample_ids) = (self.table.feature_ids(), self.table.sample_ids());
        let mut places = vec![None; sample_ids.len()];
        for (place, &column) in samples.iter().enumerate() {
            places[column] = Some((place, checksum(&sample_ids[column])));
        }
        let thin_row = |(row, id): (usize, &String)| {
            let row_seed = seed ^ checksum(id) << 32;
            let thin = |(column, value): (usize, f64)| {
                let (place, column_seed) = places[column]?;
                let kept = match self.reads_in(column, value) {
                    Some(reads) => surviving(reads, share(row, place), row_seed ^ column_seed),
                    None => value * share(row, place),
                };
                (kept > 0.0).then_some((column, kept))
            };
            self.table.values().row(row).iter().filter_map(thin).collect()
        };
        let rows: Vec<Vec<(usize, f64)>> = feature_ids.par_iter().enumerate().map(thin_row).collect();
        let table = FeatureTable::from_rows(feature_ids.to_vec(), sample_ids.to_vec(), rows.into_iter().collect())?;
        let depths = depths(&table);
        let reads = self.reads.is_some().then(|| depths.clone());
        Ok(Inputs { table: Cow::Owned(table), depths, values: self.values, reads })
    }

    fn reads_in(&self, column: usize, value: f64) -> Option<f64> {
        let (reads, total) = (self.reads.as_ref()?[column], self.depths[column]);
        Some(if reads == total { value } else { (value / total * reads).round() })
    }
}

fn checksum(id: &str) -> u64 {
    let mut checksum = flate2::Crc::new();
    checksum.update(id.as_bytes());
    checksum.sum().into()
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
