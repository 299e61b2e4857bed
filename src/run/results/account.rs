//! The account of a run, as a few lines for its user.

use std::{
    cmp::Reverse,
    fmt::{self, Display, Formatter},
};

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
        match &self.outcomes[..] {
            [only] => topics.extend(self.answers(only)),
            _ => topics.push(self.answers_by_outcome()),
        }
        topics.extend(self.skipped());
        topics.push(Topic::new("Reference", format!("\"higher\" means higher {}", self.reference())));
        topics.push(self.hits());
        topic::write_all(out, &topics)
    }
}

impl Summary {
    fn rate(&self) -> String {
        format!("at a false discovery rate of {}%", Significant(100.0 * self.options.alpha))
    }

    fn answers(&self, outcome: &OutcomeSummary) -> [Topic; 2] {
        let lead = |count: usize, shown: usize| match count {
            0 => format!("none {}", self.rate()),
            _ if count > shown => format!("{count} {}. The strongest:", self.rate()),
            _ => format!("{count} {}", self.rate()),
        };
        let OutcomeSummary { top_clades, top_features, wording, .. } = outcome;
        [
            Topic::new("Clades that differ", lead(outcome.clades, top_clades.len()))
                .with(top_clades.iter().map(|clade| format!("{}. {}", clade.number, clade.sentence(wording)))),
            Topic::new("Features that differ", lead(outcome.named_features, top_features.len()))
                .with(top_features.iter().map(|feature| feature.sentence(wording))),
        ]
    }

    fn answers_by_outcome(&self) -> Topic {
        let (mut outcomes, mut lead) = (Vec::from_iter(&self.outcomes), format!("{} for each outcome", self.rate()));
        if outcomes.len() > OUTCOMES_NAMED {
            outcomes.retain(|outcome| outcome.clades + outcome.named_features > 0);
            outcomes.sort_by_key(|outcome| Reverse(outcome.discoveries()));
            let most = if outcomes.is_empty() { "" } else { ", and the most in" };
            lead = format!("{lead}, some in {} of the {}{most}", outcomes.len(), self.outcomes.len());
        }
        let mut topic = Topic::new("Clades and features that differ", lead);
        for outcome in outcomes.into_iter().take(OUTCOMES_NAMED) {
            let OutcomeSummary { outcome: name, clades, named_features, samples, .. } = outcome;
            topic
                .details
                .push(format!("{name} ({} samples): clades {clades}, features {named_features}", samples.kept));
            topic
                .details
                .extend(outcome.top_clades.first().map(|clade| format!("  {}", clade.sentence(&outcome.wording))));
        }
        topic
    }

    fn skipped(&self) -> Option<Topic> {
        let reasons = self.skipped_outcomes.iter().take(OUTCOMES_NAMED).map(|(_, reason)| reason);
        let lead = format!("{}, which cannot be tested", self.skipped_outcomes.len());
        (!self.skipped_outcomes.is_empty()).then(|| Topic::new("Outcomes skipped", lead).with(reasons))
    }

    /// What "higher" is relative to.
    fn reference(&self) -> String {
        let relative = "relative to the typical feature, since sequencing measures only shares";
        match &self.outcomes[..] {
            [only] => format!("{}, {relative}", only.wording.comparison(None)),
            _ => format!("in the cases or as the outcome rises, {relative}"),
        }
    }

    fn hits(&self) -> Topic {
        let (level, hits) =
            (Significant(self.options.alpha), self.outcomes.iter().map(|outcome| outcome.hits).sum::<usize>());
        let over = if self.outcomes.len() > 1 { " over all the outcomes" } else { "" };
        let meaning = match self.outcomes[0].neighbourhoods.len() {
            1 => "from each feature's log abundance alone, zeros included",
            _ => "each a feature whose neighbourhood is associated, though the feature itself need not be",
        };
        Topic::new(
            "POST hits",
            if hits == 0 { format!("none at q < {level}") } else { format!("{hits} at q < {level}{over}, {meaning}") },
        )
    }

    /// What was tested and what was dropped.
    pub(crate) fn tested(&self, outcome: &OutcomeSummary) -> Vec<Topic> {
        let mut topics: Vec<Topic> = self.notes.iter().map(|note| Topic::new("Inputs", note)).collect();
        topics.extend(outcome.samples.topics());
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
        let enough = features.lowered_prevalence.map_or_else(
            || format!("{prevalence}% of the samples"),
            |count| format!("{count} samples, by the size of the smallest group"),
        );
        let unplaced = Significant(100.0 * features.share_not_in_tree);
        let reasons = [
            (features.absent, "dropped", "that no kept sample has".to_owned()),
            (features.lost_in_thinning, "dropped", "that were lost in thinning the deeper samples".to_owned()),
            (features.below_prevalence, "dropped", format!("present in under {enough}")),
            (features.below_abundance, "dropped", format!("with a mean abundance under {abundance}%")),
            (
                features.not_in_tree,
                "tested",
                format!("alone, since they are not in the tree; they have {unplaced:.3}% of the reads"),
            ),
            (features.no_variation, "left", "untested, since the covariates explain all their variation".to_owned()),
        ];
        let reasons = reasons.iter().filter(|reason| reason.0 > 0);
        let (kept, all, pseudo_count) = (features.kept, features.in_table, Significant(self.pseudo_count));
        Topic::new(
            "Features",
            format!("kept {kept} of the table's {all}, read as {values}, with a pseudo-count of {pseudo_count}"),
        )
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
