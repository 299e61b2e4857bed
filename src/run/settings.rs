//! The options once they are checked, in the parts that each layer takes.

use std::ops::RangeInclusive;

use super::Options;
use crate::{
    data::Rank,
    engine::{Device, Hardware},
    error::{Error, Result},
    evidence::{Method, Schedule},
    inference::Rule,
    neighbours::{Borrowing, Grid, LINEAGE_SD, LONGEST_GRID, Metric, Neighbours, Relatedness},
    numeric::Significant,
    study::{Filters, Transform, Values},
};

/// The paper's grid of c.
const DEFAULT_GRID: [f64; 6] = [0.0, 0.01, 0.02, 0.03, 0.04, 0.05];
const DEFAULT_COABUNDANCE_GRID: [f64; 3] = [0.25, 0.5, 1.0];
/// For a metric that has no other p-values.
const DEFAULT_PERMUTATIONS: u32 = 9_999;
const MOST_FAMILY_WISE_BY_DEFAULT: u32 = 10_000;

/// Valid [`Options`], with every default filled in that does not depend on the table.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub rank: Option<Rank>,
    /// Whether the lineages take the tree's place.
    pub borrows_by_lineage: bool,
    pub values: Option<Values>,
    pub min_depth: f64,
    pub matches_depths: bool,
    pub filters: Filters,
    pub filter_follows_groups: bool,
    pub transform: Transform,
    pub borrowing: Borrowing,
    pub method: Method,
    pub rule: Rule,
    pub hardware: Hardware,
    pub threads: Option<usize>,
    pub seed: u64,
}

impl Settings {
    /// Also refuses options that need another kind of `relatedness`.
    pub fn new(options: &Options, relatedness: Relatedness<'_>) -> Result<Self> {
        options.check()?;
        Ok(Self {
            rank: options.rank,
            borrows_by_lineage: options.neighbours == Neighbours::Taxonomy,
            values: options.values,
            min_depth: options.min_depth,
            matches_depths: !options.as_published && !options.keep_all_reads,
            filters: Filters {
                min_prevalence: options.min_prevalence,
                min_abundance: options.min_abundance,
                enough_samples: None,
            },
            filter_follows_groups: !options.as_published && options.min_prevalence <= Options::default().min_prevalence,
            transform: Transform { pseudo_count: options.pseudo_count, is_balanced: !options.as_published },
            borrowing: options.borrowing(relatedness)?,
            method: Method {
                safeguards: !options.as_published,
                is_exact: options.exact,
                permutations: options.schedule(),
            },
            rule: Rule { adjustment: options.adjust, alpha: options.alpha },
            hardware: options.hardware(),
            threads: options.threads,
            seed: options.seed,
        })
    }

    /// Runs `work` on as many threads as asked for.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let Some(threads) = self.threads else { return work() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::Option(format!("{threads} threads could not be started: {error}")))?.install(work)
    }
}

impl Options {
    /// Checks each value without looking at any data. A run does this too.
    pub fn check(&self) -> Result<()> {
        require("Options::min_prevalence", Some(self.min_prevalence), 0.0..=1.0)?;
        require("Options::min_abundance", Some(self.min_abundance), 0.0..=1.0)?;
        require("Options::min_depth", Some(self.min_depth), 0.0..=1e30)?;
        require("Options::distance_sd", self.distance_sd, 1e-30..=1e30)?;
        require("Options::pseudo_count", self.pseudo_count, 1e-30..=1e6)?;
        require("Options::alpha", Some(self.alpha), 1e-300..=1.0)?;
        require("Options::threads", self.threads.map(|threads| threads as f64), 1.0..=4096.0)?;
        require("Options::gpu_memory", Some(self.gpu_memory), 0.01..=1e7)?;
        if let Some(gpus) = &self.gpus {
            if gpus.is_empty() || (1..gpus.len()).any(|index| gpus[..index].contains(&gpus[index])) {
                return Err(Error::Option("Options::gpus takes one or more numbers, each once".into()));
            }
            if self.device == Device::Cpu {
                return Err(Error::Option("Options::gpus has no use with Device::Cpu".into()));
            }
        }
        if self.permutations.is_none() && self.family_wise_permutations.is_some_and(|count| count > 0) {
            return Err(Error::Option("Options::family_wise_permutations needs Options::permutations".into()));
        }
        require("Options::permutations", self.permutations.map(f64::from), 1.0..=1e9)?;
        let most = self.permutations.unwrap_or(0).into();
        require("Options::family_wise_permutations", self.family_wise_permutations.map(f64::from), 0.0..=most)?;
        for (name, grid) in [("Options::c", &self.c), ("Options::coabundance_c", &self.coabundance_c)] {
            grid.iter().flatten().filter(|&&c| c != 0.0).try_for_each(|&c| require(name, Some(c), 1e-30..=1e30))?;
            if grid.as_ref().is_some_and(|grid| grid.len() > LONGEST_GRID) {
                return Err(Error::Option(format!("{name} takes at most {LONGEST_GRID} values")));
            }
        }
        Ok(())
    }

    fn borrowing(&self, relatedness: Relatedness<'_>) -> Result<Borrowing> {
        let by_lineage = self.neighbours == Neighbours::Taxonomy;
        let is_related = by_lineage || !matches!(relatedness, Relatedness::None);
        if self.metric == Metric::WeightedUnifrac && by_lineage {
            return Err(Error::Option(
                "Metric::WeightedUnifrac needs branch lengths, which Neighbours::Taxonomy lacks".into(),
            ));
        }
        if self.metric == Metric::WeightedUnifrac && !matches!(relatedness, Relatedness::Tree(_)) {
            return Err(Error::Option("Metric::WeightedUnifrac needs Post::tree".into()));
        }
        if self.neighbours == Neighbours::Both && !is_related {
            return Err(Error::Option("Neighbours::Both needs Post::tree or Post::distances".into()));
        }
        let (c, coabundance_c) = (self.c.as_deref(), self.coabundance_c.as_deref());
        let tree = if is_related { c.unwrap_or(&DEFAULT_GRID) } else { &[] };
        let (tree, coabundance) = match self.neighbours {
            Neighbours::Tree | Neighbours::Taxonomy => (tree, &[][..]),
            Neighbours::Coabundance => (&[][..], coabundance_c.or(c).unwrap_or(&DEFAULT_COABUNDANCE_GRID)),
            Neighbours::Both => (tree, coabundance_c.unwrap_or(&DEFAULT_COABUNDANCE_GRID)),
        };
        Ok(Borrowing {
            neighbours: if by_lineage { Neighbours::Tree } else { self.neighbours },
            grid: Grid::new(&above_zero(tree), &above_zero(coabundance)),
            checks_scale: c.is_none(),
            distance_sd: self.distance_sd.or(by_lineage.then_some(LINEAGE_SD)),
            metric: self.metric,
        })
    }

    /// The permutations that are asked for, or that the metric needs.
    pub(crate) fn schedule(&self) -> Option<Schedule> {
        let permutations = self.permutations.or((self.metric != Metric::Aitchison).then_some(DEFAULT_PERMUTATIONS))?;
        let by_default = self.permutations.unwrap_or(0).min(MOST_FAMILY_WISE_BY_DEFAULT);
        Some(Schedule {
            permutations,
            family_wise: self.family_wise_permutations.unwrap_or(by_default),
            seed: self.seed,
        })
    }

    pub(crate) fn hardware(&self) -> Hardware {
        let gpu_memory = (self.gpu_memory * 1e6) as usize;
        Hardware { device: self.device, gpus: self.gpus.clone(), gpu_memory, route: self.route }
    }
}

fn above_zero(grid: &[f64]) -> Vec<f64> {
    let mut grid: Vec<f64> = grid.iter().copied().filter(|&c| c > 0.0).collect();
    grid.sort_by(f64::total_cmp);
    grid.dedup();
    grid
}

/// Refuses a setting's value, if it has one, outside `range`. `path` is its name in Rust, such as `Options::alpha`.
pub(crate) fn require(path: &str, value: Option<f64>, range: RangeInclusive<f64>) -> Result<()> {
    let Some(value) = value.filter(|value| !range.contains(value)) else { return Ok(()) };
    let [start, end] = [*range.start(), *range.end()].map(Significant);
    Err(Error::Option(format!("{path} must be from {start} to {end}, not {value}")))
}
