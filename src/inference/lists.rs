//! The two lists that a user can report: clades, and single features.

use serde::Serialize;

use super::{Adjusted, Rule, clades, features};
use crate::{
    evidence::{Own, Taxon, TaxonEvidence},
    numeric::PValue,
};

/// Which way a feature or clade differs: in the cases, or where the outcome is larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// More abundant, or more often present.
    Higher,
    /// Less so.
    Lower,
    /// A clade differs one way as a whole, and holds a feature that was found to differ the other way.
    Mixed,
}

impl Direction {
    pub(crate) fn of(effect: f64) -> Self {
        if effect > 0.0 { Self::Higher } else { Self::Lower }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::Mixed => "mixed",
        }
    }
}

/// One outcome's two lists. Each has its own false discovery rate.
pub(crate) struct Lists {
    /// The smallest p-value first.
    pub clades: Vec<FoundClade>,
    pub features: Adjusted,
}

pub(crate) struct FoundClade {
    pub taxon: Taxon,
    pub own: Own,
    pub q_value: PValue,
    pub direction: Direction,
    /// The member that is furthest that way, from among those that pass the filters if any does.
    pub lead: Taxon,
}

impl Lists {
    /// Of the `rule`, only its level counts.
    pub fn new(evidence: &TaxonEvidence<'_>, rule: Rule) -> Self {
        let (features, clades) = rayon::join(|| features::q_values(evidence), || clades::discover(evidence, rule));
        let (features, facts) = (rule.hits_among(features), &evidence.taxa.facts);
        let describe = |(taxon, own, q_value): (Taxon, Own, PValue)| {
            let (channel, members) = (&evidence.channels[own.channel], facts[taxon].members());
            let is_opposed = |member: Taxon| {
                let found = facts[member].feature.filter(|&feature| features.is_hit(feature)).and(evidence.own(member));
                found.is_some_and(|its| {
                    evidence.channels[its.channel].part == channel.part && its.deviate * own.deviate < 0.0
                })
            };
            let direction = if members.clone().any(is_opposed) { Direction::Mixed } else { Direction::of(own.deviate) };
            let standing = |member: Taxon| {
                let accord = channel.accord(facts[member].span()) * own.deviate;
                (facts[member].is_tested && accord > 0.0, accord)
            };
            let lead = members.reduce(|lead, next| if standing(next) > standing(lead) { next } else { lead });
            FoundClade { taxon, own, q_value, direction, lead: lead.unwrap_or(taxon) }
        };
        Self { clades: clades.into_iter().map(describe).collect(), features }
    }
}
