//! The account of a run, as a few lines for its user.

use std::fmt::{self, Display, Formatter};

use super::{NeighbourhoodSize, OutcomeSummary, Summary};
use crate::{
    neighbours::{Metric, NOTABLE_WEIGHT, Neighbours},
    numeric::Significant,
    run::topic::{self, Topic},
    study::{FeatureAccount, Values},
};

/// Of many outcomes, the account names so many.
const OUTCOMES_NAMED: usize = 12;

impl Display for Summary {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(first) = self.outcomes.first() else { return Ok(()) };
        let mut topics = self.tested(first);
        topics.push(self.devices());
        topic::write_all(out, &topics)?;

        write!(out, "\nHits at q < {}:", Significant(self.options.alpha))?;
        if self.outcomes.len() == 1 {
            write!(out, " {}", first.hits)?;
            if first.neighbourhoods.len() > 1 {
                write!(out, " (testing each feature alone finds {})", first.single_hits)?;
            }
            if self.groups_hits(first) && first.clades > 0 {
                let cut = if first.clades > first.top_clades.len() { ". The strongest:" } else { "" };
                write!(out, "\nClades of hits that rest on the same evidence: {}{cut}", first.clades)?;
                first.top_clades.iter().try_for_each(|clade| write!(out, "\n  {clade}"))?;
            }
            return Ok(());
        }
        let mut outcomes: Vec<&OutcomeSummary> = self.outcomes.iter().collect();
        if outcomes.len() > OUTCOMES_NAMED && outcomes.iter().all(|outcome| outcome.hits == 0) {
            return write!(out, " none in any of the {} outcomes", outcomes.len());
        }
        if outcomes.len() > OUTCOMES_NAMED {
            outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.hits));
            let with_hits = outcomes.partition_point(|outcome| outcome.hits > 0);
            write!(out, " some in {with_hits} of {} outcomes, and the most in", outcomes.len())?;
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

    /// What was tested and what was dropped.
    pub(crate) fn tested(&self, outcome: &OutcomeSummary) -> Vec<Topic> {
        let mut topics = Vec::from(outcome.samples.topics());
        topics.push(self.features(&outcome.features));
        topics.extend(neighbourhoods(outcome));
        topics.extend(self.permutations(outcome));
        if self.options.as_published {
            let lead = "off. As published, POST makes false discoveries on rare features and unequal depths";
            topics.push(Topic::new("Safeguards", lead));
        }
        topics
    }

    fn features(&self, features: &FeatureAccount) -> Topic {
        let values = if self.values == Values::Counts { "counts" } else { "proportions" };
        let [prevalence, abundance] =
            [self.options.min_prevalence, self.options.min_abundance].map(|share| Significant(100.0 * share));
        let reasons = [
            (features.absent, "dropped", "that no kept sample has".to_owned()),
            (features.below_prevalence, "dropped", format!("present in under {prevalence}% of the samples")),
            (features.below_abundance, "dropped", format!("with a mean abundance under {abundance}%")),
            (features.not_in_tree, "tested", "alone, since they are not in the tree".to_owned()),
            (features.no_variation, "left", "untested, since the covariates explain all their variation".to_owned()),
        ];
        let reasons = reasons.iter().filter(|reason| reason.0 > 0);
        Topic::new("Features", format!("kept {} of the table's {}, read as {values}", features.kept, features.in_table))
            .with(reasons.map(|(count, verb, reason)| format!("{verb} {count} {reason}")))
    }

    fn permutations(&self, outcome: &OutcomeSummary) -> Option<Topic> {
        let most = self.options.schedule()?.permutations;
        let floor = Significant(1.0 / f64::from(most + 1));
        let role = if self.options.metric == Metric::Aitchison { "" } else { ", which give this metric its p-values" };
        let needed = outcome.features.kept as f64 / self.options.alpha;
        let lead = format!("up to {most}{role}; {} features are at the floor, p = {floor:.2}", outcome.at_floor);
        let advice = format!("a lone hit among so many features needs {needed:.0} permutations");
        Some(Topic::new("Permutations", lead).with((f64::from(most) < needed).then_some(advice)))
    }

    fn devices(&self) -> Topic {
        let device = &self.device;
        let names: Vec<&str> =
            device.adapter.iter().chain(&device.more_adapters).map(|adapter| &*adapter.name).collect();
        let lead = match names[..] {
            [] => format!("CPU, {} thread{}", device.threads, if device.threads == 1 { "" } else { "s" }),
            _ => format!("GPU, {}", names.join(" and ")),
        };
        let hint = "if this machine has a GPU, run `phylopost devices --benchmark` once so that large jobs can use it";
        let oversized =
            format!("{} groups of tests did not fit the GPU's memory, and ran on the CPU", device.oversized_groups);
        Topic::new("Device", lead)
            .with(device.lacks_speeds.then_some(hint))
            .with((device.oversized_groups > 0).then_some(oversized))
            .with(device.gpu_failure.iter().map(|failure| format!("finished on the CPU after {failure}")))
    }
}

fn neighbourhoods(outcome: &OutcomeSummary) -> Vec<Topic> {
    if outcome.neighbourhoods.len() == 1 {
        return vec![Topic::new("Neighbours", "none, so each feature is tested alone")];
    }
    let of_kind = |sizes: &[NeighbourhoodSize]| {
        let NeighbourhoodSize { kind, c, mean_neighbours } = sizes[sizes.len() - 1];
        match (outcome.distance_sd.filter(|_| kind == Some(Neighbours::Tree)), mean_neighbours) {
            (Some(sd), ..0.01) => {
                let lead = format!("next to nothing is borrowed, even at c = {c}, so this is the single-feature test.");
                Topic::new("Neighbours", lead).with([format!(
                    "The SD of the distances is {:.3}; the default grid suits about 0.2 to 0.7. Rescale them, or widen \
                     the grid of c",
                    Significant(sd)
                )])
            }
            (sd, mean) => Topic::new(
                if sd.is_some() { "Neighbours" } else { "Neighbours by co-abundance" },
                format!(
                    "at the widest, c = {c}, a feature borrows from {mean:.1} others on average (weight over {NOTABLE_WEIGHT})"
                ),
            ),
        }
    };
    outcome.neighbourhoods[1..].chunk_by(|left, right| left.kind == right.kind).map(of_kind).collect()
}
