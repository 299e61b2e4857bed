//! Samples that share subjects, cages, households or pairs.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::data::Sample;

/// Which samples belong together.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subjects {
    of_sample: Arc<[u32]>,
    samples: Arc<[Vec<usize>]>,
}

impl Subjects {
    /// From each sample's subject. `None` where no two samples share one.
    pub fn new(codes: &[u32]) -> Option<Self> {
        let mut order: Vec<usize> = (0..codes.len()).collect();
        order.sort_by_key(|&sample| codes[sample]);
        let samples: Arc<[Vec<usize>]> = order.chunk_by(|&a, &b| codes[a] == codes[b]).map(<[usize]>::to_vec).collect();
        let mut of_sample = vec![0; codes.len()];
        for (subject, samples) in (0..).zip(samples.iter()) {
            samples.iter().for_each(|&sample| of_sample[sample] = subject);
        }
        (samples.len() < codes.len()).then(|| Self { of_sample: of_sample.into(), samples })
    }

    /// So many samples, of which no two belong together.
    pub fn one_each(samples: usize) -> Self {
        Self { of_sample: (0..samples as u32).collect(), samples: (0..samples).map(|sample| vec![sample]).collect() }
    }

    pub fn count(&self) -> usize {
        self.samples.len()
    }

    pub fn samples_of(&self, subject: usize) -> &[usize] {
        &self.samples[subject]
    }

    /// Each subject's samples.
    pub fn groups(&self) -> &[Vec<usize>] {
        &self.samples
    }

    pub fn of_sample(&self, sample: Sample) -> usize {
        self.of_sample[sample.index()] as usize
    }

    pub fn of_each_sample(&self) -> impl Iterator<Item = usize> {
        self.of_sample.iter().map(|&subject| subject as usize)
    }

    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        let mean =
            |samples: &Vec<usize>| samples.iter().map(|&sample| values[sample]).sum::<f64>() / samples.len() as f64;
        self.samples.iter().map(mean).collect()
    }

    /// An orthogonal split: each subject's mean times √size, and the departures from its mean.
    pub fn split(&self, values: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let parts = |(subject, mean): (usize, f64)| {
            let samples = self.samples_of(subject);
            (mean * (samples.len() as f64).sqrt(), samples.iter().map(|&sample| values[sample] - mean).collect())
        };
        self.means(values).into_iter().enumerate().map(parts).unzip()
    }

    /// Visits each subject that has some of the ascending sparse `entries`, with its mean and all its samples' values.
    pub fn for_each_with_entries(
        &self,
        entries: impl Iterator<Item = (usize, f64)>,
        mut visit: impl FnMut(usize, f64, &[f64]),
    ) {
        let mut entries: Vec<(usize, f64)> = entries.collect();
        entries.sort_by_key(|&(sample, _)| self.of_sample[sample]);
        let mut values = Vec::new();
        for run in entries.chunk_by(|a, b| self.of_sample[a.0] == self.of_sample[b.0]) {
            let subject = self.of_sample(run[0].0.into());
            let mut present = run.iter().peekable();
            let value = |&sample: &usize| present.next_if(|entry| entry.0 == sample).map_or(0.0, |entry| entry.1);
            values.clear();
            values.extend(self.samples[subject].iter().map(value));
            visit(subject, values.iter().sum::<f64>() / values.len() as f64, &values);
        }
    }

    pub fn is_constant_within(&self, values: &[f64]) -> bool {
        self.samples.iter().all(|samples| samples.iter().all(|&sample| values[sample] == values[samples[0]]))
    }

    /// Each subject's first value.
    pub fn firsts<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.samples.iter().map(|samples| values[samples[0]]).collect()
    }

    /// For each subject and column, the sum over its samples with these `weights`.
    pub fn sums_of_columns(&self, weights: &[f64], columns: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(self.count(), columns.ncols(), |subject, column| {
            self.samples[subject].iter().map(|&sample| weights[sample] * columns[(sample, column)]).sum()
        })
    }
}
