//! The two lists, with all that is said of their entries.

use rayon::prelude::*;

use super::Clade;
use crate::{
    data::{ByFeature, Taxonomy, lineage},
    evidence::{Difference, Taxon, TaxonEvidence, Trait},
    inference::{Adjusted, FoundClade, Lists},
};

/// Which clades and features differ with one outcome.
#[derive(Debug)]
pub(crate) struct Answers {
    pub clades: Vec<Clade>,
    /// Each feature's own test, and which of the outcome's null models gave it.
    pub differences: ByFeature<Option<(Difference, u16)>>,
    pub features: Adjusted,
    /// The number of each feature's clade.
    pub clade_of: ByFeature<Option<u32>>,
}

impl Answers {
    /// `parts` are the outcome's levels, where each has a null model.
    pub fn new(evidence: &TaxonEvidence<'_>, lists: Lists, parts: &[String], taxonomy: Option<&Taxonomy>) -> Self {
        let taxa = evidence.taxa;
        let difference = |&taxon: &Taxon| {
            evidence.own(taxon).map(|own| (evidence.difference(taxon, own), evidence.channels[own.channel].part as u16))
        };
        let mut clade_of = ByFeature::filled(None, taxa.of_feature.len());
        for (number, found) in (1..).zip(&lists.clades) {
            let features = taxa.facts[found.taxon].members().filter_map(|member| taxa.facts[member].feature);
            features.for_each(|feature| clade_of[feature] = Some(number));
        }
        let describe = |(index, found)| describe(evidence, index + 1, found, parts, taxonomy);
        Self {
            clades: lists.clades.par_iter().enumerate().map(describe).collect(),
            differences: taxa.of_feature.par_iter().map(difference).collect::<Vec<_>>().into(),
            features: lists.features,
            clade_of,
        }
    }
}

fn describe(
    evidence: &TaxonEvidence<'_>,
    number: usize,
    &FoundClade { taxon, own, q_value, direction, lead }: &FoundClade,
    parts: &[String],
    taxonomy: Option<&Taxonomy>,
) -> Clade {
    let taxa = evidence.taxa;
    let (share, lineage) = (|member| taxa.facts[member].mean_share, |member| taxonomy?.lineage(&taxa.ids[member]));
    let mut members: Vec<Taxon> = taxa.facts[taxon].members().collect();
    members.sort_by(|&left, &right| share(right).total_cmp(&share(left)));
    Clade {
        number,
        taxon: lineage::of_majority(members.iter().map(|&member| (lineage(member), share(member)))),
        features: members.len(),
        direction,
        group: parts.get(evidence.channels[own.channel].part).cloned(),
        difference: evidence.difference(taxon, own),
        q_value,
        abundance_p_value: evidence.p_value_of(taxon, own, Trait::Abundance),
        presence_p_value: evidence.p_value_of(taxon, own, Trait::Presence),
        prevalence: taxa.carriers(taxon) as f64 / taxa.samples() as f64,
        lead_id: taxa.ids[lead].clone(),
        lead_taxon: lineage(lead).and_then(lineage::lowest_name),
        members: members.into_iter().map(|member| taxa.ids[member].clone()).collect(),
    }
}
