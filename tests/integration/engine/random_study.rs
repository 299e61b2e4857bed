//! Small random studies, whose parts a test can reorder or distort.

use phylopost::{DistanceMatrix, FeatureTable, Metadata, Model, Options, Post, Results, Tree};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

#[derive(Clone)]
pub struct RandomStudy {
    /// A row for each feature.
    pub counts: Vec<Vec<f64>>,
    /// The tree without a root: each node's neighbours and branch lengths. The features are the first nodes.
    pub branches: Vec<Vec<(usize, f64)>>,
    pub root: usize,
    pub outcome: Vec<f64>,
    pub covariate: Vec<f64>,
    pub sample_order: Vec<usize>,
    pub feature_order: Vec<usize>,
    pub rng: ChaCha8Rng,
}

impl RandomStudy {
    /// Odd seeds give a binary outcome.
    pub fn new(seed: u64, samples: usize, features: usize) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let outcome: Vec<f64> = (0..samples)
            .map(|sample| if seed % 2 == 1 { f64::from(sample % 3 == 0) } else { -rng.random::<f64>().ln() })
            .collect();
        let row = |feature: usize| {
            let (prevalence, effect) = (rng.random::<f64>().powi(2), if feature.is_multiple_of(7) { 1.0 } else { 0.0 });
            let count = |(sample, outcome): (usize, &f64)| {
                let is_present = sample == feature % samples || feature < 3 || rng.random_bool(prevalence);
                f64::from(is_present) * (4.0 * rng.random::<f64>() + effect * outcome).exp().round()
            };
            outcome.iter().enumerate().map(count).collect()
        };
        let counts = (0..features).map(row).collect();

        let mut branches = vec![Vec::new(); features];
        let mut clades: Vec<usize> = (0..features).collect();
        while clades.len() > 1 {
            let parent = branches.len();
            branches.push(Vec::new());
            for _ in 0..rng.random_range(2..4).min(clades.len()) {
                let (child, length) =
                    (clades.swap_remove(rng.random_range(0..clades.len())), 0.12 * rng.random::<f64>().powi(3));
                branches[parent].push((child, length));
                branches[child].push((parent, length));
            }
            clades.push(parent);
        }
        let covariate = (0..samples).map(|_| rng.random()).collect();
        let (sample_order, feature_order) = ((0..samples).collect(), (0..features).collect());
        Self { counts, branches, root: clades[0], outcome, covariate, sample_order, feature_order, rng }
    }

    pub fn shuffle(&mut self) {
        self.sample_order.shuffle(&mut self.rng);
        self.feature_order.shuffle(&mut self.rng);
        self.branches.iter_mut().for_each(|branches| branches.shuffle(&mut self.rng));
    }

    pub fn set_lengths(&mut self, length: f64) {
        self.branches.iter_mut().flatten().for_each(|branch| branch.1 = length);
    }

    fn newick(&self, node: usize, from: usize) -> String {
        if node < self.counts.len() {
            return format!("f{node}");
        }
        let children = self.branches[node].iter().filter(|branch| branch.0 != from);
        format!(
            "({})",
            children
                .map(|&(child, length)| format!("{}:{length}", self.newick(child, node)))
                .collect::<Vec<_>>()
                .join(",")
        )
    }

    pub fn tree(&self) -> Tree {
        Tree::from_newick(&format!("{};", self.newick(self.root, usize::MAX))).unwrap()
    }

    /// To every feature.
    pub fn distances_from(&self, start: usize) -> impl Iterator<Item = f64> + use<> {
        let (mut distances, mut stack) = (vec![0.0; self.branches.len()], vec![(start, usize::MAX)]);
        while let Some((node, from)) = stack.pop() {
            for &(next, length) in self.branches[node].iter().filter(|branch| branch.0 != from) {
                distances[next] = distances[node] + length;
                stack.push((next, node));
            }
        }
        distances.into_iter().take(self.counts.len())
    }

    pub fn distances(&self) -> DistanceMatrix {
        let features = 0..self.counts.len();
        let distances = features.clone().flat_map(|feature| self.distances_from(feature)).collect();
        DistanceMatrix::new(features.map(|feature| format!("f{feature}")), distances).unwrap()
    }

    pub fn table(&self) -> FeatureTable {
        let cells = |&feature: &usize| self.sample_order.iter().map(move |&sample| self.counts[feature][sample]);
        let values: Vec<f64> = self.feature_order.iter().flat_map(cells).collect();
        let ids =
            |prefix: char, order: &[usize]| order.iter().map(|index| format!("{prefix}{index}")).collect::<Vec<_>>();
        FeatureTable::from_dense(ids('f', &self.feature_order), ids('s', &self.sample_order), &values).unwrap()
    }

    pub fn metadata(&self) -> Metadata {
        let metadata = Metadata::new((0..self.outcome.len()).map(|sample| format!("s{sample}"))).unwrap();
        metadata.with_numbers("y", self.outcome.clone()).unwrap().with_numbers("x", self.covariate.clone()).unwrap()
    }

    pub fn run(&self, options: &Options) -> Results {
        Post::new(&self.table(), &self.metadata(), model()).tree(&self.tree()).options(options.clone()).run().unwrap()
    }
}

pub fn model() -> Model {
    Model::new("y").covariates("x")
}

/// Every feature, on a grid that reaches from a few neighbours to nearly all.
pub fn options() -> Options {
    Options { min_prevalence: 0.0, c: Some(vec![0.01, 0.1, 1.0]), device: phylopost::Device::Cpu, ..Options::default() }
}
