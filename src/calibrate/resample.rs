//! A smaller or a larger study like the user's own, made of its samples.

use rand::seq::SliceRandom;

use super::Calibration;
use crate::{
    cohort::{Model, keyed_for},
    data::{Cells, Column, FeatureTable, Metadata, Sample},
    error::Result,
    model::Subjects,
    neighbours::{Metric, Neighbours},
    numeric::{Random, SparseRows},
    run::{Options, Post},
};

pub(super) struct Resampled {
    table: FeatureTable,
    metadata: Metadata,
}

impl Resampled {
    /// Whole subjects at random, until there are `size` samples. None comes again before all have come.
    pub fn new(study: &Calibration<'_>, size: usize, random: &mut Random) -> Result<Self> {
        let (table, columns) = (&*study.setup.inputs.table, &study.key.columns);
        let subjects = study.comparison.subjects.clone().unwrap_or_else(|| Subjects::one_each(columns.len()));
        let (mut picked, mut units, mut order) = (Vec::new(), Vec::new(), Vec::new());
        while picked.len() < size {
            if order.is_empty() {
                order.extend(0..subjects.count());
                order.shuffle(random);
            }
            let (unit, samples) = (picked.len() as f64, subjects.samples_of(order.pop().unwrap_or(0)));
            picked.extend(samples.iter().map(|&sample| columns[Sample::new(sample)].index()).take(size - picked.len()));
            units.resize(picked.len(), unit);
        }

        let ids: Vec<String> = (0..size).map(|sample| format!("resampled {sample}")).collect();
        let by_sample = table.values().transposed(table.sample_ids().len());
        let values: SparseRows<f64> = picked.iter().map(|&column| by_sample.row(column).iter()).collect();
        let features = table.feature_ids().to_vec();
        let metadata = keyed_for(table.sample_ids(), study.setup.metadata)?;
        let rows: Vec<usize> =
            picked.iter().filter_map(|&column| metadata.row_of(&table.sample_ids()[column])).collect();
        let units = study.samples().subject_column.clone().map(|name| Column { name, cells: Cells::Numbers(units) });
        Ok(Self {
            metadata: metadata.picked(&rows, &ids, units)?,
            table: FeatureTable::from_rows(features.clone(), ids, values.transposed(features.len()))?,
        })
    }

    /// The `study`'s run on these samples, which have passed its conditions. Only the two lists will be made.
    pub fn post<'a>(&'a self, study: &'a Calibration<'_>) -> Post<'a> {
        let model = Model { only: Vec::new(), conditions: Vec::new(), ..study.post.model.clone() };
        let options = Options {
            rank: None,
            c: Some(vec![0.0]),
            neighbours: Neighbours::Tree,
            metric: Metric::Aitchison,
            distance_sd: study.setup.settings.borrowing.distance_sd,
            values: Some(study.setup.inputs.values),
            threads: None,
            ..study.post.options.clone()
        };
        let mut post = Post::new(&self.table, &self.metadata, model).options(options);
        post.relatedness = study.setup.relatives.relatedness();
        post.taxonomy = study.setup.taxonomy.as_deref();
        post
    }
}
