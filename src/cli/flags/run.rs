//! The flags of a run.

use crate::{
    data::Rank,
    engine::{Device, Route},
    io::TableOptions,
    neighbours::{Metric, Neighbours},
    numeric::Adjustment,
    run::Options,
    study::Values,
};

#[derive(Clone, clap::Args)]
pub(crate) struct OptionFlags {
    /// Keep features present in at least this share of the kept samples; up to 0.1, or in as many as a small group has
    #[arg(long, help_heading = "Filters", value_name = "X", default_value_t = Options::default().min_prevalence)]
    min_prevalence: f64,

    /// Keep features whose mean share of a sample is at least this
    #[arg(long, help_heading = "Filters", value_name = "X", default_value_t = Options::default().min_abundance)]
    min_abundance: f64,

    /// Keep samples with at least this many reads
    #[arg(long, help_heading = "Filters", value_name = "N", default_value_t = Options::default().min_depth)]
    min_depth: f64,

    /// The grid of neighbourhood widths; 0 is always added (default: 0 to 0.05 by 0.01)
    #[arg(long, help_heading = "Test", value_name = "C,…", value_delimiter = ',')]
    c: Option<Vec<f64>>,

    /// Whom a feature borrows from
    #[arg(long, help_heading = "Test", value_enum, default_value_t)]
    neighbours: Neighbours,

    /// The grid for neighbours by co-abundance (default: 0.25, 0.5, 1)
    #[arg(long, help_heading = "Test", value_name = "C,…", value_delimiter = ',')]
    coabundance_c: Option<Vec<f64>>,

    /// The local distance between samples; all but aitchison are tested by permutation
    #[arg(long, help_heading = "Test", value_enum, default_value_t)]
    metric: Metric,

    /// Use this as s, the SD of the distances (default: from the whole tree)
    #[arg(long, help_heading = "Test", value_name = "X")]
    distance_sd: Option<f64>,

    /// Added before taking logarithms (default: 0.5 for counts, 1e-6 for proportions)
    #[arg(long, help_heading = "Test", value_name = "X")]
    pseudo_count: Option<f64>,

    /// What the table holds (default: told from the table)
    #[arg(long, help_heading = "Test")]
    values: Option<Values>,

    /// Turn the safeguards off, and run the test exactly as in the paper
    #[arg(long, help_heading = "Test")]
    as_published: bool,

    /// Do not thin the deeper samples where depth follows the outcome; rare features may then be false hits
    #[arg(long, help_heading = "Test")]
    keep_all_reads: bool,

    /// How POST's p-values become q-values
    #[arg(long, help_heading = "Test", value_name = "METHOD", value_enum, default_value_t)]
    adjust: Adjustment,

    /// The false discovery rate of the clades and of the features, and the q-value below which POST has a hit
    #[arg(long, help_heading = "Test", value_name = "X", default_value_t = Options::default().alpha)]
    alpha: f64,

    /// Add permutation p-values, from up to this many permutations (default: none, or 9999 for a metric that needs them)
    #[arg(long, help_heading = "Permutations", value_name = "N")]
    permutations: Option<u32>,

    /// Run so many of them on every feature, for family-wise p-values; 0 for none (default: up to 10000 of --permutations)
    #[arg(long, help_heading = "Permutations", value_name = "N")]
    family_wise_permutations: Option<u32>,

    /// The same seed draws the same permutations and made-up outcomes
    #[arg(long, help_heading = "Computing", value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,

    /// Decompose every kernel in full; slow, and for checking
    #[arg(long, help_heading = "Computing")]
    exact: bool,

    /// Where the kernels are reduced
    #[arg(long, help_heading = "Computing", value_enum, default_value_t)]
    device: Device,

    /// How many threads to use (default: all)
    #[arg(long, help_heading = "Computing", value_name = "N")]
    threads: Option<usize>,

    /// The GPUs to share the work among, by their numbers in `phylopost devices` (default: the best one)
    #[arg(long, help_heading = "Computing", value_name = "N,…", value_delimiter = ',')]
    gpus: Option<Vec<usize>>,

    /// The most memory to use on each GPU, in megabytes
    #[arg(long, help_heading = "Computing", value_name = "MB", default_value_t = Options::default().gpu_memory)]
    gpu_memory: f64,

    /// How the kernels are applied
    #[arg(long, help_heading = "Computing", hide_short_help = true, value_enum, default_value_t)]
    route: Route,
}

impl OptionFlags {
    pub fn get(&self) -> Options {
        let Self {
            min_prevalence,
            min_abundance,
            min_depth,
            c,
            neighbours,
            coabundance_c,
            metric,
            distance_sd,
            pseudo_count,
            values,
            as_published,
            keep_all_reads,
            adjust,
            alpha,
            permutations,
            family_wise_permutations,
            seed,
            exact,
            device,
            threads,
            gpus,
            gpu_memory,
            route,
        } = self.clone();
        Options {
            rank: None,
            min_prevalence,
            min_abundance,
            min_depth,
            c,
            neighbours,
            coabundance_c,
            metric,
            distance_sd,
            pseudo_count,
            values,
            as_published,
            keep_all_reads,
            adjust,
            alpha,
            permutations,
            family_wise_permutations,
            seed,
            exact,
            device,
            threads,
            gpus,
            gpu_memory,
            route,
        }
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct TableFlags {
    /// Pool the features to this rank, such as genus; of a table that lists several ranks, read that one
    #[arg(long, help_heading = "Inputs")]
    pub rank: Option<Rank>,

    /// The label of a mothur .shared table, such as 0.03 (default: the first)
    #[arg(long, help_heading = "Inputs")]
    label: Option<String>,

    /// The table's sheet in a workbook, or the metadata's if only that is in one (default: the first with a table)
    #[arg(long, help_heading = "Inputs", value_name = "NAME")]
    sheet: Option<String>,
}

impl TableFlags {
    pub fn get(&self) -> TableOptions {
        let Self { rank, label, sheet } = self.clone();
        TableOptions { rank: rank.map(|rank| rank.name().to_owned()), label, sheet, splits_rank: false }
    }
}
