//! Each feature's q-value: its own test, with more of the error rate where an effect was likely beforehand.

use rayon::prelude::*;

use super::{
    guide::{bayes_factors, relatives_state},
    priors::{self, Candidate},
};
use crate::{
    data::{ByFeature, Feature},
    evidence::{Channel, Taxa, Taxon, TaxonEvidence},
    numeric::{Adjustment, PValue},
};

/// A row with so many samples that can show a difference gets half of a full share of the error rate. One with far
/// fewer cannot reach a small p-value.
const HALF_SHARE_WITNESSES: f64 = 6.0;

/// By Benjamini and Hochberg's rule with weights, where each direction in each channel has a weight of its own. No
/// q-value is below its p-value.
pub(super) fn q_values(evidence: &TaxonEvidence<'_>) -> ByFeature<Option<PValue>> {
    let taxa = evidence.taxa;
    let weights: Vec<ByFeature<[f64; 2]>> =
        evidence.channels.par_iter().map(|channel| weights(taxa, channel)).collect();
    let total: f64 = weights.iter().flat_map(|weights| weights.as_flattened()).sum();

    let tested: Vec<_> =
        taxa.of_feature.enumerate().filter_map(|(feature, &taxon)| Some((feature, evidence.own(taxon)?))).collect();
    let weighted = tested.iter().map(|&(feature, own)| {
        let scale = 2.0 * tested.len() as f64 / total;
        let weight = |channel: usize| scale * weights[channel][feature][usize::from(own.deviate < 0.0)];
        PValue::from_ln(evidence.ln_weighted_p(taxa.of_feature[feature], own, weight))
    });
    let mut q_values = ByFeature::filled(None, taxa.of_feature.len());
    for (&(feature, own), q_value) in tested.iter().zip(Adjustment::Bh.apply(&weighted.collect::<Vec<_>>(), 1.0)) {
        q_values[feature] = Some(q_value.max(own.p_value()));
    }
    q_values
}

/// Each feature's weights for a rise and for a fall.
fn weights(taxa: &Taxa, channel: &Channel) -> ByFeature<[f64; 2]> {
    let (mut rings, tested) = (Vec::new(), channel.tested);
    let candidate = |(feature, &taxon): (Feature, &Taxon)| {
        let bayes_factors = bayes_factors(tested, channel.deviates[taxon]?, taxa.sensitivity(taxon, tested));
        rings.clear();
        rings.extend(channel.rings(taxa, feature));
        let (relatives, spread) = (relatives_state(tested, &rings), taxa.variance(taxon, tested));
        Some((feature, Candidate { relatives, bayes_factors, spread }))
    };
    let (features, candidates): (Vec<Feature>, Vec<Candidate>) =
        taxa.of_feature.enumerate().filter_map(candidate).unzip();
    let mut weights = ByFeature::filled([0.0; 2], taxa.of_feature.len());
    for (feature, odds) in features.into_iter().zip(priors::odds(&candidates)) {
        let reach = (taxa.witnesses(taxa.of_feature[feature], tested) / HALF_SHARE_WITNESSES).powi(2);
        weights[feature] = odds.map(|odds| odds * reach / (1.0 + reach));
    }
    weights
}
