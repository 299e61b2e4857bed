//! The account of a run, as data and as a few lines for its user.

use std::fmt::{self, Display, Formatter};

use serde::{Serialize, Serializer};

use super::OutcomeResults;
use crate::{
    Clade, DeviceAccount, FeatureAccount, Metric, Model, Neighbours, Options, PValue, SampleAccount, Seconds, Values,
    decimal::Significant, neighbours::NOTABLE_WEIGHT,
};

/// Of many outcomes, the printed account names so many.
const OUTCOMES_NAMED: usize = 12;
/// The account describes so many clades of an outcome.
const TOP_CLADES: usize = 5;

/// The account of a run. It serialises to the JSON of `--summary`, and prints as the lines that end a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The version of phylopost.
    pub version: &'static str,
    /// The model as given.
    pub model: Model,
    /// The options in effect.
    pub options: Options,
    /// What the table was taken to hold.
    pub values: Values,
    /// Where the kernels were reduced.
    pub device: DeviceAccount,
    /// One for each of [`Results::outcomes`](super::Results::outcomes), and at least one.
    pub outcomes: Vec<OutcomeSummary>,
    /// Where the time went.
    pub seconds: Seconds,
}

/// The account of one outcome.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutcomeSummary {
    /// See [`OutcomeResults::name`].
    pub outcome: String,
    /// The samples, and the coding of the model.
    pub samples: SampleAccount,
    /// The features.
    pub features: FeatureAccount,
    /// s, unless each feature was tested alone.
    pub distance_sd: Option<f64>,
    /// One for each c.
    pub neighbourhoods: Vec<NeighbourhoodSize>,
    /// Features with a q-value below alpha.
    pub hits: usize,
    /// The same for the single-feature test.
    pub single_hits: usize,
    /// Features that no permutation matched, so that their permutation p-value is the smallest possible.
    pub at_floor: usize,
    /// How many clades the hits fall in.
    pub clades: usize,
    /// The strongest five of those.
    pub top_clades: Vec<Clade>,
}

/// How much is borrowed at one value of c.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct NeighbourhoodSize {
    /// The kind of neighbour, or `None` at c = 0.
    pub kind: Option<Neighbours>,
    /// The value of c.
    pub c: f64,
    /// The mean number of other features with a weight over 0.1.
    pub mean_neighbours: f64,
}

impl OutcomeSummary {
    pub(super) fn new(results: &OutcomeResults) -> Self {
        let analysis = &results.shared.analysis;
        let sizes = analysis.grid.iter().zip(&results.tested.mean_neighbours);
        let level = PValue::new(results.shared.alpha);
        Self {
            outcome: results.name.clone(),
            samples: results.cohort.account.clone(),
            features: FeatureAccount {
                no_variation: results.order.len() - results.q_values.len(),
                ..analysis.study.account.clone()
            },
            distance_sd: analysis.distance_sd,
            neighbourhoods: sizes
                .enumerate()
                .map(|(place, (&c, &mean_neighbours))| NeighbourhoodSize {
                    kind: analysis.neighbours_at(place),
                    c,
                    mean_neighbours,
                })
                .collect(),
            hits: results.hits().len(),
            at_floor: results.tested.permutations.iter().flatten().filter(|test| test.is_at_floor).count(),
            single_hits: results.q_values.iter().filter(|[_, single]| *single < level).count(),
            clades: results.grouping.leads.len(),
            top_clades: results.clades().take(TOP_CLADES).collect(),
        }
    }
}

impl Serialize for Summary {
    /// The first outcome's account stands at the top, so that the usual run reads flat. Any others follow.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Layout<'a> {
            version: &'a str,
            model: &'a Model,
            options: &'a Options,
            values: Values,
            device: &'a DeviceAccount,
            #[serde(flatten)]
            first: Option<&'a OutcomeSummary>,
            more_outcomes: &'a [OutcomeSummary],
            seconds: &'a Seconds,
        }
        let Self { version, model, options, values, device, outcomes, seconds } = self;
        let (first, more_outcomes) = (outcomes.first(), outcomes.get(1..).unwrap_or_default());
        Layout { version, model, options, values: *values, device, first, more_outcomes, seconds }.serialize(serializer)
    }
}

impl Display for Summary {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(first) = self.outcomes.first() else { return Ok(()) };
        self.write_tested(out, first)?;
        self.write_device(out)?;

        write!(out, "Hits at q < {}:", Significant(self.options.alpha))?;
        if self.outcomes.len() == 1 {
            write!(out, " {}", first.hits)?;
            if first.neighbourhoods.len() > 1 {
                write!(out, " (testing each feature alone finds {})", first.single_hits)?;
            }
            if self.groups_hits(first) {
                write_clades(out, first)?;
            }
            return Ok(());
        }
        let mut outcomes: Vec<&OutcomeSummary> = self.outcomes.iter().collect();
        if outcomes.len() > OUTCOMES_NAMED && outcomes.iter().all(|outcome| outcome.hits == 0) {
            return write!(out, " none in any of the {} outcomes", outcomes.len());
        }
        if outcomes.len() > OUTCOMES_NAMED {
            outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.hits));
            write!(
                out,
                " some in {} of {} outcomes, and the most in",
                outcomes.partition_point(|outcome| outcome.hits > 0),
                outcomes.len()
            )?;
        }
        let line = |outcome: &&OutcomeSummary| {
            write!(out, "\n  {}: {} ({} samples)", outcome.outcome, outcome.hits, outcome.samples.kept)?;
            let top = outcome.top_clades.first().filter(|_| self.groups_hits(outcome));
            top.iter().try_for_each(|clade| write!(out, "\n    clade {clade}"))
        };
        outcomes.iter().take(OUTCOMES_NAMED).try_for_each(line)
    }
}

impl Summary {
    /// Whether features borrow, and statistics split into their shares. Otherwise each hit is a clade by itself.
    pub(crate) fn groups_hits(&self, outcome: &OutcomeSummary) -> bool {
        outcome.neighbourhoods.len() > 1 && self.options.metric == Metric::Aitchison
    }

    /// What was tested and what was dropped: lines of `Topic: text`, each with its details indented below.
    pub(crate) fn write_tested(&self, out: &mut Formatter<'_>, outcome: &OutcomeSummary) -> fmt::Result {
        writeln!(out, "{}", outcome.samples)?;
        self.write_features(out, &outcome.features)?;
        write_neighbourhoods(out, outcome)?;
        if let Some(plan) = self.options.permutation_plan() {
            let (most, floor) = (plan.permutations, Significant(1.0 / f64::from(plan.permutations + 1)));
            let role =
                if self.options.metric == Metric::Aitchison { "" } else { ", which give this metric its p-values" };
            writeln!(
                out,
                "Permutations: up to {most}{role}; {} features are at the floor, p = {floor:.2}",
                outcome.at_floor
            )?;
            let needed = outcome.features.kept as f64 / self.options.alpha;
            if f64::from(most) < needed {
                writeln!(out, "  a lone hit among so many features needs --permutations {needed:.0}")?;
            }
        }
        if self.options.as_published {
            writeln!(
                out,
                "Safeguards: off. As published, POST makes false discoveries on rare features and unequal depths"
            )?;
        }
        Ok(())
    }

    fn write_features(&self, out: &mut Formatter<'_>, features: &FeatureAccount) -> fmt::Result {
        let values = if self.values == Values::Counts { "counts" } else { "proportions" };
        writeln!(out, "Features: kept {} of the table's {}, read as {values}", features.kept, features.in_table)?;
        let percent = |share: f64| Significant(100.0 * share);
        let reasons = [
            (features.absent, "dropped", "that no kept sample has".to_owned()),
            (
                features.below_prevalence,
                "dropped",
                format!("present in under {}% of the samples", percent(self.options.min_prevalence)),
            ),
            (
                features.below_abundance,
                "dropped",
                format!("with a mean abundance under {}%", percent(self.options.min_abundance)),
            ),
            (features.not_in_tree, "tested", "alone, since they are not in the tree".to_owned()),
            (features.no_variation, "left", "untested, since the covariates explain all their variation".to_owned()),
        ];
        reasons
            .iter()
            .filter(|reason| reason.0 > 0)
            .try_for_each(|(count, verb, reason)| writeln!(out, "  {verb} {count} {reason}"))
    }

    fn write_device(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let device = &self.device;
        match &device.adapter {
            Some(adapter) => {
                let names: Vec<&str> =
                    [adapter].into_iter().chain(&device.more_adapters).map(|adapter| &*adapter.name).collect();
                writeln!(out, "Device: GPU, {}", names.join(" and "))?
            }
            None => {
                writeln!(out, "Device: CPU, {} thread{}", device.threads, if device.threads == 1 { "" } else { "s" })?
            }
        }
        if device.lacks_speeds {
            writeln!(
                out,
                "  if this machine has a GPU, run `phylopost devices --benchmark` once so that large jobs can use it"
            )?;
        }
        if device.oversized_groups > 0 {
            writeln!(
                out,
                "  {} groups of tests did not fit the GPU's memory, and ran on the CPU",
                device.oversized_groups
            )?;
        }
        device.gpu_failure.iter().try_for_each(|failure| writeln!(out, "  finished on the CPU after {failure}"))
    }
}

fn write_clades(out: &mut Formatter<'_>, outcome: &OutcomeSummary) -> fmt::Result {
    if outcome.clades > 0 {
        let cut = if outcome.clades > TOP_CLADES { ". The strongest:" } else { "" };
        write!(out, "\nClades of hits that rest on the same evidence: {}{cut}", outcome.clades)?;
    }
    outcome.top_clades.iter().try_for_each(|clade| write!(out, "\n  {clade}"))
}

fn write_neighbourhoods(out: &mut Formatter<'_>, outcome: &OutcomeSummary) -> fmt::Result {
    if outcome.neighbourhoods.len() == 1 {
        return writeln!(out, "Neighbours: none, so each feature is tested alone");
    }
    for sizes in outcome.neighbourhoods[1..].chunk_by(|left, right| left.kind == right.kind) {
        let NeighbourhoodSize { kind, c, mean_neighbours } = sizes[sizes.len() - 1];
        match (outcome.distance_sd.filter(|_| kind == Some(Neighbours::Tree)), mean_neighbours) {
            (Some(sd), ..0.01) => writeln!(
                out,
                "Neighbours: next to nothing is borrowed, even at c = {c}, so this is the single-feature test.\n  The SD of the \
                 distances is {:.3}; the default grid suits about 0.2 to 0.7. Rescale them, or widen --c",
                Significant(sd)
            )?,
            (sd, mean) => writeln!(
                out,
                "Neighbours{}: at the widest, c = {c}, a feature borrows from {mean:.1} others on average (weight over {NOTABLE_WEIGHT})",
                if sd.is_some() { "" } else { " by co-abundance" }
            )?,
        }
    }
    Ok(())
}
