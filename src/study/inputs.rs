//! The table before any sample or feature is dropped.

use std::borrow::Cow;

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

use super::{
    Values, depth, depths, limit,
    reads::Reads,
    transform::COMMON_PREVALENCE,
    values::{are_alike, check_abundances, has_fraction, may_be_reads},
};
use crate::{
    data::{BySample, FeatureTable, Indexed, Sample, TableColumn},
    error::Result,
    numeric::{SparseRow, binomial, dot, median, sample_sd},
};

/// Past this many reads, chance would change no digit that matters.
const MOST_READS_DRAWN: f64 = 1e12;

/// A sample's smallest values show what one read is worth only if it has so many features.
const FEWEST_FOR_A_LIMIT: f64 = 20.0;
/// A share of a feature's variance. Real studies have up to half of this, and technical replicates about twice as much.
const TOLERATED_LUCK: f64 = 0.2;

/// The table with features as rows, and what is known of it before any sample is dropped.
pub(crate) struct Inputs<'a> {
    pub table: Cow<'a, FeatureTable>,
    /// Each sample's total.
    pub depths: Indexed<TableColumn, f64>,
    pub values: Values,
    /// `None` for proportions that do not show them.
    pub reads: Option<Reads>,
    /// The value that stands for each sample's zeros, where the table came with a pseudo-count.
    pub floors: Option<Indexed<TableColumn, f64>>,
}

impl<'a> Inputs<'a> {
    /// The kind of `values` is told from the table unless it is given.
    pub fn new(table: Cow<'a, FeatureTable>, values: Option<Values>) -> Result<Self> {
        let depths = depths(&table);
        check_abundances(&table, values)?;
        let mut found = Values::of(&table, &depths);
        let mut reads =
            (found == Values::Proportions || has_fraction(&table)).then(|| Reads::behind_shares(&table)).flatten();
        // Counts that each sample has scaled in its own way are shares, whatever they sum to.
        let is_scaled = match &reads {
            Some(reads) => !are_alike(reads.sample_units()),
            None => has_fraction(&table) && !may_be_reads(&table, &depths),
        };
        if is_scaled && shows_units(&table) {
            found = Values::Proportions;
        }
        reads = match found {
            Values::Counts => Some(Reads::of_counts(depths.clone())),
            Values::Proportions => reads.or_else(|| Reads::behind_rates(&table)),
        };
        let floors = limit::floors(&table);
        Ok(Self { table, depths, values: values.unwrap_or(found), reads, floors })
    }

    /// The sample that each of the table's columns is, if it is among the kept `columns`.
    pub fn samples_at(&self, columns: &BySample<TableColumn>) -> Indexed<TableColumn, Option<Sample>> {
        let mut samples = Indexed::filled(None, self.depths.len());
        columns.enumerate().for_each(|(sample, &column)| samples[column] = Some(sample));
        samples
    }

    /// The share of its reads that each sample must keep for depth not to follow the `outcome`'s regressors, unless it
    /// does not.
    pub fn matching_shares(
        &self,
        columns: &BySample<TableColumn>,
        outcome: &DMatrix<f64>,
        design: &DMatrix<f64>,
    ) -> Option<BySample<f64>> {
        let shares = depth::matching_shares(&self.apparent_reads(columns), outcome, design)?;
        depth::is_material(&shares, || self.sensitivity_to_depth(columns)).then_some(shares)
    }

    /// By how many of its SDs the presence of a common feature moves with ln depth, as a root mean square. That is the
    /// share of the samples that have it at their smallest count, or near that.
    fn sensitivity_to_depth(&self, columns: &BySample<TableColumn>) -> f64 {
        let (sample_at, samples) = (self.samples_at(columns), columns.len() as f64);
        let coarseness = self.reads.is_none().then(|| limit::coarseness(&self.table));
        let counts = |row: usize| {
            let unit = coarseness.as_ref().map_or(1.0, |coarseness| coarseness[row]);
            let kept = self.table.values().row(row).iter().filter(|&(column, _)| sample_at[column.into()].is_some());
            kept.map(move |(column, value)| (column, self.count(row, column, value) / unit))
        };
        let (rows, mut smallest) = (0..self.table.feature_ids().len(), vec![f64::INFINITY; sample_at.len()]);
        rows.clone().flat_map(counts).for_each(|(column, count)| smallest[column] = smallest[column].min(count));
        let (mut squares, mut common) = (0.0, 0_u32);
        for row in rows {
            let prevalence = counts(row).count() as f64 / samples;
            if prevalence >= COMMON_PREVALENCE {
                let at_risk =
                    counts(row).map(|(column, count)| (smallest[column] / count).powi(2)).sum::<f64>() / samples;
                squares += at_risk * at_risk / (prevalence * (1.0 - prevalence)).max(0.1);
                common += 1;
            }
        }
        if common == 0 { 1.0 } else { (squares / f64::from(common)).sqrt() }
    }

    /// The reads behind a value, or the value where they are not known.
    fn count(&self, row: usize, column: usize, value: f64) -> f64 {
        self.reads.as_ref().map_or(value, |reads| reads.count(row, column, value))
    }

    /// Each sample's reads, or where they are not known, as many as would make its smallest share one of them.
    pub fn apparent_reads(&self, columns: &BySample<TableColumn>) -> Vec<f64> {
        if let Some(reads) = &self.reads {
            return columns.iter().map(|&column| reads.totals[column]).collect();
        }
        let smallest = limit::smallest_values(&self.table);
        columns.iter().map(|&column| (self.depths[column] / smallest[column]).min(MOST_READS_DRAWN)).collect()
    }

    /// Whether the apparent reads are near the real ones. With few features they only follow them.
    pub fn shows_depths(&self) -> bool {
        self.reads.is_some() || shows_units(&self.table)
    }

    /// Whether the samples' numbers of features follow the `outcome`'s regressors. Among technical replicates that
    /// shows a difference in depth far sooner than the smallest shares do.
    pub fn richness_follows(
        &self,
        columns: &BySample<TableColumn>,
        outcome: &DMatrix<f64>,
        design: &DMatrix<f64>,
    ) -> bool {
        let mut richness = vec![0.0; self.depths.len()];
        let seen = self.table.entries().filter(|&(_, column, value)| {
            self.floors.as_ref().is_none_or(|floors| value > floors[TableColumn::new(column)])
        });
        seen.for_each(|(_, column, _)| richness[column] += 1.0);
        let kept: Vec<f64> = columns.iter().map(|column| richness[column.index()]).collect();
        depth::matching_shares(&kept, outcome, design).is_some()
    }

    /// Whether the usual common feature owes much of its variance to the luck of sequencing, as among technical
    /// replicates. `reads` are the [apparent](Self::apparent_reads) ones.
    pub fn varies_by_luck(&self, columns: &BySample<TableColumn>, reads: &[f64]) -> bool {
        let (sample_at, samples) = (self.samples_at(columns), columns.len() as f64);
        let one_read = median(reads.iter().copied()).recip();
        let owed_to_luck = |(row, coarseness): (SparseRow<'_, f64>, f64)| {
            let kept = row.iter().filter(|&(column, _)| sample_at[column.into()].is_some());
            let shares: Vec<f64> = kept.map(|(column, value)| value / self.depths[column.into()]).collect();
            let sum = shares.iter().sum();
            let variance = sample_sd(sum, dot(&shares, &shares), samples).powi(2);
            (shares.len() as f64 >= COMMON_PREVALENCE * samples)
                .then_some(coarseness * one_read * sum / samples / variance)
        };
        median(self.table.values().rows().zip(limit::coarseness(&self.table)).filter_map(owed_to_luck)) > TOLERATED_LUCK
    }

    /// The table in which each sample keeps this share of its reads. Where those are not known, all samples get the
    /// detection limit of the shallower ones.
    pub fn matched(&self, columns: &BySample<TableColumn>, shares: &BySample<f64>) -> Result<Inputs<'static>> {
        if self.reads.is_some() {
            return self.thinned(columns, 0, |_, sample| shares[sample]);
        }
        let apparent = self.apparent_reads(columns);
        let shallow = median(apparent.iter().zip(shares.iter()).map(|(reads, share)| reads * share));
        let table = limit::censored(&self.table, shallow.recip())?;
        Ok(Inputs { depths: depths(&table), table: Cow::Owned(table), values: self.values, reads: None, floors: None })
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
                let kept = match &self.reads {
                    Some(reads) => {
                        let seed = seed ^ row_seed ^ column_seeds[column];
                        surviving(reads.count(row, column, value), share(row, sample), seed) * reads.feature_unit(row)
                    }
                    None => value * share(row, sample),
                };
                (kept > 0.0).then_some((column, kept))
            };
            self.table.values().row(row).iter().filter_map(thin).collect()
        };
        let rows: Vec<Vec<(usize, f64)>> = row_seeds.into_par_iter().enumerate().map(thin_row).collect();
        let table = FeatureTable::from_rows(feature_ids.to_vec(), sample_ids.to_vec(), rows.into_iter().collect())?;
        let depths = depths(&table);
        let reads = self.reads.as_ref().map(|reads| reads.after_thinning(&table));
        Ok(Inputs { table: Cow::Owned(table), depths, values: self.values, reads, floors: None })
    }

    /// A seed for each row and each column, from the reads of the columns that are `samples`.
    fn seeds(&self, samples: &[Option<Sample>]) -> (Vec<u64>, Vec<u64>) {
        let reads = |row: usize| {
            let kept = self.table.values().row(row).iter().filter(|&(column, _)| samples[column].is_some());
            kept.map(move |(column, value)| (column, scrambled(self.count(row, column, value).to_bits())))
        };
        let rows = 0..self.table.feature_ids().len();
        let mut columns = vec![0_u64; samples.len()];
        rows.clone().flat_map(reads).for_each(|(column, reads)| columns[column] = columns[column].wrapping_add(reads));
        let row_seed =
            |row| reads(row).fold(0_u64, |sum, (column, reads)| sum.wrapping_add(scrambled(reads ^ columns[column])));
        let rows = rows.map(row_seed).collect();
        (told_apart(rows, self.table.feature_ids()), told_apart(columns, self.table.sample_ids()))
    }
}

/// A few values fit any unit.
fn shows_units(table: &FeatureTable) -> bool {
    table.values().entry_count() as f64 >= FEWEST_FOR_A_LIMIT * table.sample_ids().len() as f64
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
