//! How a run is done, as the caller says it.

use serde::Serialize;

use crate::{
    data::Rank,
    engine::{Device, Route},
    neighbours::{Metric, Neighbours},
    numeric::Adjustment,
    study::Values,
};

/// The settings of a run. Start from the defaults:
///
/// ```
/// use phylopost::{Adjustment, Options};
///
/// let options = Options { min_prevalence: 0.0, adjust: Adjustment::Holm, ..Options::default() };
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Options {
    /// Pool the features to this rank first
    pub rank: Option<Rank>,

    /// Keep features present in at least this share of the kept samples; up to 0.1, or in as many as a small group has
    pub min_prevalence: f64,

    /// Keep features whose mean share of a sample is at least this
    pub min_abundance: f64,

    /// Keep samples with at least this many reads
    pub min_depth: f64,

    /// The grid of neighbourhood widths; 0 is always added (default: 0 to 0.05 by 0.01)
    pub c: Option<Vec<f64>>,

    /// Whom a feature borrows from
    pub neighbours: Neighbours,

    /// The grid for neighbours by co-abundance (default: 0.25, 0.5, 1)
    pub coabundance_c: Option<Vec<f64>>,

    /// The local distance between samples; all but aitchison are tested by permutation
    pub metric: Metric,

    /// Use this as s, the SD of the distances (default: from the whole tree)
    pub distance_sd: Option<f64>,

    /// Added before taking logarithms (default: 0.5 for counts, 1e-6 for proportions)
    pub pseudo_count: Option<f64>,

    /// What the table holds (default: told from the table)
    pub values: Option<Values>,

    /// Turn the safeguards off, and run the test exactly as in the paper
    pub as_published: bool,

    /// Do not thin the deeper samples where depth follows the outcome; rare features may then be false hits
    pub keep_all_reads: bool,

    /// How POST's p-values become q-values
    pub adjust: Adjustment,

    /// The false discovery rate of the clades and of the features, and the q-value below which POST has a hit
    pub alpha: f64,

    /// Add permutation p-values, from up to this many permutations (default: none, or 9999 for a metric that needs them)
    pub permutations: Option<u32>,

    /// Run so many of them on every feature, for family-wise p-values; 0 for none (default: up to 10000 of `permutations`)
    pub family_wise_permutations: Option<u32>,

    /// The same seed draws the same permutations and made-up outcomes
    pub seed: u64,

    /// Decompose every kernel in full; slow, and for checking
    pub exact: bool,

    /// Where the kernels are reduced
    pub device: Device,

    /// How many threads to use (default: all)
    pub threads: Option<usize>,

    /// The GPUs to share the work among, by their numbers in `phylopost devices` (default: the best one)
    pub gpus: Option<Vec<usize>>,

    /// The most memory to use on each GPU, in megabytes
    pub gpu_memory: f64,

    /// How the kernels are applied
    pub route: Route,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            rank: None,
            min_prevalence: 0.1,
            min_abundance: 0.0,
            min_depth: 1.0,
            c: None,
            neighbours: Neighbours::default(),
            coabundance_c: None,
            metric: Metric::default(),
            distance_sd: None,
            pseudo_count: None,
            values: None,
            as_published: false,
            keep_all_reads: false,
            adjust: Adjustment::default(),
            alpha: 0.05,
            permutations: None,
            family_wise_permutations: None,
            seed: 1,
            exact: false,
            device: Device::default(),
            threads: None,
            gpus: None,
            gpu_memory: 2000.0,
            route: Route::default(),
        }
    }
}
