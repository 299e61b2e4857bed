//! How a run is done. The command's flags come from the same definition.

use serde::Serialize;

use crate::{Adjustment, Error, Result, Route, permute::Plan};

/// The paper's grid of c.
const DEFAULT_GRID: [f64; 6] = [0.0, 0.01, 0.02, 0.03, 0.04, 0.05];
const DEFAULT_COABUNDANCE_GRID: [f64; 3] = [0.25, 0.5, 1.0];
pub(crate) const LONGEST_GRID: usize = 100;

/// The settings of a run. Start from the defaults:
///
/// ```
/// use phylopost::{Adjustment, Options};
///
/// let options = Options { min_prevalence: 0.0, adjust: Adjustment::Holm, ..Options::default() };
/// ```
#[derive(Clone, Debug, Serialize, clap::Args)]
pub struct Options {
    /// Keep features present in at least this share of the kept samples
    #[arg(long, help_heading = "Filters", value_name = "X", default_value_t = Self::default().min_prevalence)]
    pub min_prevalence: f64,

    /// Keep features whose mean share of a sample is at least this
    #[arg(long, help_heading = "Filters", value_name = "X", default_value_t = Self::default().min_abundance)]
    pub min_abundance: f64,

    /// Keep samples with at least this many reads
    #[arg(long, help_heading = "Filters", value_name = "N", default_value_t = Self::default().min_depth)]
    pub min_depth: f64,

    /// The grid of neighbourhood widths; 0 is always added (default: 0 to 0.05 by 0.01)
    #[arg(long, help_heading = "Test", value_name = "C,…", value_delimiter = ',')]
    pub c: Option<Vec<f64>>,

    /// Whom a feature borrows from
    #[arg(long, help_heading = "Test", value_enum, default_value_t)]
    pub neighbours: Neighbours,

    /// The grid for neighbours by co-abundance (default: 0.25, 0.5, 1)
    #[arg(long, help_heading = "Test", value_name = "C,…", value_delimiter = ',')]
    pub coabundance_c: Option<Vec<f64>>,

    /// The local distance between samples; all but aitchison are tested by permutation
    #[arg(long, help_heading = "Test", value_enum, default_value_t)]
    pub metric: Metric,

    /// Use this as s, the SD of the distances (default: from the whole tree)
    #[arg(long, help_heading = "Test", value_name = "X")]
    pub distance_sd: Option<f64>,

    /// Added before taking logarithms (default: 0.5 for counts, 1e-6 for proportions)
    #[arg(long, help_heading = "Test", value_name = "X")]
    pub pseudo_count: Option<f64>,

    /// What the table holds (default: told from the table)
    #[arg(long, help_heading = "Test")]
    pub values: Option<Values>,

    /// Turn the safeguards off, and run the test exactly as in the paper
    #[arg(long, help_heading = "Test")]
    pub as_published: bool,

    /// Do not thin the deeper samples where depth follows the outcome; rare features may then be false hits
    #[arg(long, help_heading = "Test")]
    pub keep_all_reads: bool,

    /// How p-values become q-values
    #[arg(long, help_heading = "Test", value_name = "METHOD", value_enum, default_value_t)]
    pub adjust: Adjustment,

    /// A feature is a hit where its q-value is below this
    #[arg(long, help_heading = "Test", value_name = "X", default_value_t = Self::default().alpha)]
    pub alpha: f64,

    /// Add permutation p-values, from up to this many permutations (default: none, or 9999 for a metric that needs them)
    #[arg(long, help_heading = "Permutations", value_name = "N")]
    pub permutations: Option<u32>,

    /// Run so many of them on every feature, for family-wise p-values; 0 for none (default: up to 10000 of --permutations)
    #[arg(long, help_heading = "Permutations", value_name = "N")]
    pub family_wise_permutations: Option<u32>,

    /// The same seed draws the same permutations and made-up outcomes
    #[arg(long, help_heading = "Computing", value_name = "N", default_value_t = Self::default().seed)]
    pub seed: u64,

    /// Decompose every kernel in full; slow, and for checking
    #[arg(long, help_heading = "Computing")]
    pub exact: bool,

    /// Where the kernels are reduced
    #[arg(long, help_heading = "Computing", value_enum, default_value_t)]
    pub device: Device,

    /// How many threads to use (default: all)
    #[arg(long, help_heading = "Computing", value_name = "N")]
    pub threads: Option<usize>,

    /// The GPUs to share the work among, by their numbers in `phylopost devices` (default: the best one)
    #[arg(long, help_heading = "Computing", value_name = "N,…", value_delimiter = ',')]
    pub gpus: Option<Vec<usize>>,

    /// The most memory to use on each GPU, in megabytes
    #[arg(long, help_heading = "Computing", value_name = "MB", default_value_t = Self::default().gpu_memory)]
    pub gpu_memory: f64,

    /// How the kernels are applied
    #[arg(long, help_heading = "Computing", hide_short_help = true, value_enum, default_value_t)]
    pub route: Route,
}

impl Default for Options {
    fn default() -> Self {
        Self {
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

/// What a table's numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Values {
    /// Reads, whole or estimated
    Counts,
    /// Shares of each sample, or percentages
    Proportions,
}

/// Whom a feature borrows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Neighbours {
    /// Its relatives in the tree or distance matrix
    #[default]
    Tree,
    /// Features whose abundance follows its own; needs no tree
    Coabundance,
    /// Each kind in turn, combined
    Both,
}

/// The distance between two samples within a neighbourhood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Euclidean on log ratios, as in the paper
    #[default]
    Aitchison,
    /// Bray-Curtis on proportions
    BrayCurtis,
    /// Weighted UniFrac on proportions, not normalised
    WeightedUnifrac,
}

/// Where the kernels are reduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// A GPU where the speeds that `phylopost devices --benchmark` has measured favour it, otherwise the CPU
    #[default]
    Auto,
    /// The CPU
    Cpu,
    /// Any adapter, even a software one, or an error
    Gpu,
}

impl Options {
    /// Checks each value without looking at any data. A run does this too.
    pub fn check(&self) -> Result<()> {
        require("min-prevalence", Some(self.min_prevalence), 0.0..=1.0)?;
        require("min-abundance", Some(self.min_abundance), 0.0..=1.0)?;
        require("min-depth", Some(self.min_depth), 0.0..=1e30)?;
        require("distance-sd", self.distance_sd, 1e-30..=1e30)?;
        require("pseudo-count", self.pseudo_count, 1e-30..=1e6)?;
        require("alpha", Some(self.alpha), 1e-300..=1.0)?;
        require("threads", self.threads.map(|threads| threads as f64), 1.0..=4096.0)?;
        require("gpu-memory", Some(self.gpu_memory), 0.01..=1e7)?;
        if let Some(gpus) = &self.gpus {
            if gpus.is_empty() || (1..gpus.len()).any(|index| gpus[..index].contains(&gpus[index])) {
                return Err(Error::Option("--gpus takes one or more numbers, each once".into()));
            }
            if self.device == Device::Cpu {
                return Err(Error::Option("--gpus has no use with --device cpu".into()));
            }
        }
        if self.permutations.is_none() && self.family_wise_permutations.is_some_and(|count| count > 0) {
            return Err(Error::Option("--family-wise-permutations needs --permutations".into()));
        }
        require("permutations", self.permutations.map(f64::from), 1.0..=1e9)?;
        require(
            "family-wise-permutations",
            self.family_wise_permutations.map(f64::from),
            0.0..=self.permutations.unwrap_or(0).into(),
        )?;
        for (name, grid) in [("c", &self.c), ("coabundance-c", &self.coabundance_c)] {
            grid.iter().flatten().filter(|&&c| c != 0.0).try_for_each(|&c| require(name, Some(c), 1e-30..=1e30))?;
            if grid.as_ref().is_some_and(|grid| grid.len() > LONGEST_GRID) {
                return Err(Error::Option(format!("--{name} takes at most {LONGEST_GRID} values")));
            }
        }
        Ok(())
    }

    /// The values of c above 0 for neighbours in the tree, ascending.
    pub(crate) fn tree_grid(&self) -> Vec<f64> {
        above_zero(self.c.as_deref().unwrap_or(&DEFAULT_GRID))
    }

    /// The same for neighbours by co-abundance, for which `c` serves too where they are the only kind.
    pub(crate) fn coabundance_grid(&self) -> Vec<f64> {
        let only_grid = self.c.as_deref().filter(|_| self.neighbours == Neighbours::Coabundance);
        above_zero(self.coabundance_c.as_deref().or(only_grid).unwrap_or(&DEFAULT_COABUNDANCE_GRID))
    }

    /// What is added to a table's values of this `kind`.
    pub(crate) fn pseudo_count_for(&self, kind: Values) -> f64 {
        self.pseudo_count.unwrap_or(if kind == Values::Counts { 0.5 } else { 1e-6 })
    }

    /// The permutations that are asked for, or that the metric needs.
    pub(crate) fn permutation_plan(&self) -> Option<Plan> {
        let permutations = self.permutations.or((self.metric != Metric::Aitchison).then_some(9_999))?;
        let family_wise = self.family_wise_permutations.unwrap_or(self.permutations.unwrap_or(0).min(10_000));
        Some(Plan { permutations, family_wise, seed: self.seed })
    }

    /// Runs `work` on as many threads as asked for.
    pub(crate) fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let Some(threads) = self.threads else { return work() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::Option(format!("{threads} threads could not be started: {error}")))?.install(work)
    }
}

fn above_zero(grid: &[f64]) -> Vec<f64> {
    let mut grid: Vec<f64> = grid.iter().copied().filter(|&c| c > 0.0).collect();
    grid.sort_by(f64::total_cmp);
    grid.dedup();
    grid
}

/// Refuses an option's value, if it has one, outside `range`.
pub(crate) fn require(name: &str, value: Option<f64>, range: std::ops::RangeInclusive<f64>) -> Result<()> {
    let Some(value) = value.filter(|value| !range.contains(value)) else { return Ok(()) };
    let [start, end] = [*range.start(), *range.end()].map(crate::decimal::Significant);
    Err(Error::Option(format!("--{name} must be from {start} to {end}, not {value}")))
}
