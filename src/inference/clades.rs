//! Disjoint clades that differ, with a false discovery rate.
//!
//! Any R clades whose weighted p-values are all under α R / m keep that rate, where m counts every taxon that was
//! tested. So among nested clades that pass, the choice is free, and it goes to those whose features agree best.

use std::{
    cmp::Reverse,
    ops::{Range, RangeInclusive},
};

use super::Rule;
use crate::{
    evidence::{Channel, Own, Taxa, Taxon, TaxonEvidence},
    numeric::{Adjustment, PValue},
};

/// In log likelihood: what a further clade must gain, and what each e-fold of a clade's features must.
const COST_OF_A_CLADE: f64 = 3.0;
const COST_OF_SIZE: f64 = 0.25;
/// A row gets half of a full share of the error rate where a tenth of the samples can show a difference, or else the
/// nearest of these. Without relatives to guide it, one with far fewer cannot pass.
const HALF_SHARE_WITNESSES: RangeInclusive<f64> = 4.0..=20.0;

/// A taxon whose own p-value is under α.
struct Candidate {
    taxon: Taxon,
    own: Own,
    members: Range<usize>,
    /// ln of its p-value in its best channel, times m over its weight.
    ln_scaled: f64,
    merit: f64,
}

impl Candidate {
    /// The false discovery rate at which it passes as one of so many `discoveries`.
    fn among(&self, discoveries: usize) -> PValue {
        PValue::from_ln(self.ln_scaled - (discoveries as f64).ln())
    }
}

/// The discoveries, each with its test and q-value, the smallest p-value first.
pub(super) fn discover(evidence: &TaxonEvidence<'_>, rule: Rule) -> Vec<(Taxon, Own, PValue)> {
    let mut candidates = candidates(evidence, rule);
    candidates.sort_by_key(|candidate| (Reverse(candidate.members.start), candidate.members.end));
    let mut count = candidates.len();
    let chosen = loop {
        candidates.retain(|candidate| rule.accepts(candidate.among(count)));
        let chosen = best_disjoint(&candidates);
        if chosen.len() >= count {
            break chosen;
        }
        count = chosen.len();
    };
    let scaled: Vec<PValue> = chosen.iter().map(|candidate| candidate.among(chosen.len())).collect();
    let found = |(candidate, q_value): (&&Candidate, PValue)| {
        (candidate.taxon, candidate.own, q_value.max(candidate.own.p_value()))
    };
    let mut found: Vec<_> = chosen.iter().zip(Adjustment::Bh.apply(&scaled, 1.0)).map(found).collect();
    found.sort_by(|left, right| left.1.p_value().total_cmp(&right.1.p_value()));
    found
}

fn candidates(evidence: &TaxonEvidence<'_>, rule: Rule) -> Vec<Candidate> {
    let taxa = evidence.taxa;
    let mut tests = 0.0;
    for channel in &evidence.channels {
        for (taxon, _) in channel.deviates.enumerate().filter(|(_, deviate)| deviate.is_some()) {
            tests += weight(taxa, taxon, channel) * taxa.facts[taxon].novelty(channel.tested);
        }
    }
    let candidate = |taxon: Taxon| {
        let own = evidence.own(taxon).filter(|own| rule.accepts(own.p_value()))?;
        let (channel, members) = (&evidence.channels[own.channel], taxa.facts[taxon].span());
        let accord = (channel.accord(members.clone()) * own.deviate.signum()).max(0.0);
        let merit = 0.5 * accord * accord - COST_OF_SIZE * (members.len() as f64).ln() - COST_OF_A_CLADE;
        let ln_scaled =
            evidence.ln_weighted_p(taxon, own, |index| weight(taxa, taxon, &evidence.channels[index]) / tests);
        Some(Candidate { taxon, own, members, ln_scaled, merit: merit.max(1e-3) })
    };
    taxa.facts.positions().filter_map(candidate).collect()
}

/// A taxon's share of the error rate. An effect widens the spread of its abundance, whatever the outcome's order.
fn weight(taxa: &Taxa, taxon: Taxon, channel: &Channel) -> f64 {
    let half_share = (0.1 * taxa.samples() as f64).clamp(*HALF_SHARE_WITNESSES.start(), *HALF_SHARE_WITNESSES.end());
    let reach = (taxa.witnesses(taxon, channel.tested) / half_share).powi(3);
    taxa.variance(taxon, channel.tested) * reach / (1.0 + reach)
}

/// The disjoint `candidates` with the most merit. They come in reverse preorder.
fn best_disjoint(candidates: &[Candidate]) -> Vec<&Candidate> {
    // For each candidate that no other so far holds: its start, the merit of the best choice within it, and where that
    // choice begins.
    let (mut finished, mut chosen) = (Vec::<(usize, f64, usize)>::new(), Vec::new());
    for candidate in candidates {
        let (mut within, mut first) = (0.0, chosen.len());
        while let Some((_, merit, begins)) = finished.pop_if(|(start, ..)| *start < candidate.members.end) {
            (within, first) = (within + merit, begins);
        }
        if candidate.merit > within {
            chosen.truncate(first);
            chosen.push(candidate);
        }
        finished.push((candidate.members.start, candidate.merit.max(within), first));
    }
    chosen
}
