//! What the two lists find of planted effects.

use std::{
    collections::HashSet,
    fmt::{self, Display, Formatter},
};

use serde::Serialize;

use crate::{
    evidence::{Taxa, Taxon},
    inference::Lists,
};

/// One list against the truth, as means over replicates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ListAccuracy {
    /// How many entries it has.
    pub discoveries: f64,
    /// The share of the causal features that lie in one.
    pub covered: f64,
    /// The share of the entries that hold no causal feature.
    pub false_discovery_rate: f64,
}

impl ListAccuracy {
    /// Those of the clades and of the features, for one replicate with these `causal` ids.
    pub(super) fn of(lists: &Lists, taxa: &Taxa, causal: &HashSet<&String>) -> [Self; 2] {
        let clades = lists.clades.iter().map(|clade| clade.taxon).collect();
        let features = lists.features.hits().iter().map(|&feature| taxa.of_feature[feature]).collect();
        [clades, features].map(|found: Vec<Taxon>| {
            let causal_in = |&taxon: &Taxon| {
                taxa.facts[taxon].members().filter(|&member| causal.contains(&taxa.ids[member])).count()
            };
            let counts: Vec<usize> = found.iter().map(causal_in).collect();
            Self {
                discoveries: found.len() as f64,
                covered: counts.iter().sum::<usize>() as f64 / causal.len().max(1) as f64,
                false_discovery_rate: counts.iter().filter(|&&count| count == 0).count() as f64
                    / found.len().max(1) as f64,
            }
        })
    }

    pub(super) fn mean(replicates: impl ExactSizeIterator<Item = Self> + Clone) -> Self {
        let mean = |of: fn(Self) -> f64| replicates.clone().map(of).sum::<f64>() / replicates.len() as f64;
        Self {
            discoveries: mean(|one| one.discoveries),
            covered: mean(|one| one.covered),
            false_discovery_rate: mean(|one| one.false_discovery_rate),
        }
    }
}

impl Display for ListAccuracy {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{:<10.1}{:<9.3}{:.3}", self.discoveries, self.covered, self.false_discovery_rate)
    }
}
