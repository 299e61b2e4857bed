//! Hits that rest on the same evidence, and how to describe them.

use std::fmt::{self, Display, Formatter};

use serde::{Serialize, Serializer};

use super::OutcomeResults;
use crate::{
    data::Feature,
    error::{Result, quoted},
    inference::taxa,
    numeric::PValue,
};

/// Hits that rest on the same evidence. They are near each other, but need not be all the tips under one node.
///
/// It prints as a line for the reader of a log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Clade {
    /// As in [`Test::clade`](crate::Test::clade): from 1, in the order of the clades' smallest p-values.
    pub number: usize,
    /// The largest contributor to the strongest hit. Rarely, it is no hit itself.
    pub lead_id: String,
    /// The lowest name in the lead's lineage.
    pub lead_taxon: Option<String>,
    /// The lead's own [effect](crate::Effect::estimate).
    pub lead_effect: f64,
    /// The lowest taxon that holds at least 90% of the hits that have a lineage.
    pub taxon: Option<String>,
    /// The smallest p-value.
    #[serde(rename = "log10_p", serialize_with = "as_log10")]
    pub p_value: PValue,
    /// All its hits.
    pub hits: Directions,
    /// Those that are [hits by themselves](crate::Test::is_hit_by_itself).
    pub hits_by_themselves: Directions,
}

/// Features counted by the sign of their own effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Directions {
    /// More abundant in the cases, or where the outcome is larger.
    pub higher: usize,
    /// The others.
    pub lower: usize,
}

impl Directions {
    /// Both together.
    pub fn total(self) -> usize {
        self.higher + self.lower
    }
}

fn as_log10<S: Serializer>(p_value: &PValue, serializer: S) -> Result<S::Ok, S::Error> {
    p_value.log10().serialize(serializer)
}

impl OutcomeResults {
    /// The hits in clades, the strongest first. Each clade is described only when the iterator reaches it.
    pub fn clades(&self) -> impl ExactSizeIterator<Item = Clade> {
        let grouping = &self.discoveries.grouping;
        let mut hits = vec![Vec::new(); grouping.leads.len()];
        self.hit_features().into_iter().for_each(|hit| hits[grouping.of_hit[&hit] as usize].push(hit));
        hits.into_iter().enumerate().map(|(index, hits)| self.clade(index, &hits))
    }

    fn clade(&self, index: usize, hits: &[Feature]) -> Clade {
        let (lead, lineages) = (self.discoveries.grouping.leads[index], &self.shared.lineages);
        let evidence = &self.evidence.features;
        let count = |is_counted: &dyn Fn(Feature) -> bool| {
            let counted = hits.iter().filter(|&&hit| is_counted(hit));
            let higher = counted.clone().filter(|&&hit| evidence[hit].effect.estimate > 0.0).count();
            Directions { higher, lower: counted.count() - higher }
        };
        Clade {
            number: index + 1,
            lead_id: self.shared.analysis.study.feature_ids[lead].clone(),
            lead_taxon: lineages[lead].as_deref().and_then(|lineage| taxa::name(&taxa::ranks(lineage))),
            lead_effect: evidence[lead].effect.estimate,
            taxon: taxa::lowest_common(hits.iter().filter_map(|&hit| lineages[hit].as_deref())),
            p_value: evidence[hits[0]].combined.p_value(),
            hits: count(&|_| true),
            hits_by_themselves: count(&|hit| self.is_hit_by_itself(hit)),
        }
    }
}

impl Display for Clade {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (Self { number, p_value, .. }, hits) = (self, self.hits.total());
        write!(out, "{number}. p = {p_value:.2}, {hits} {}", if hits == 1 { "hit" } else { "hits" })?;
        self.taxon.iter().try_for_each(|taxon| write!(out, " in {taxon}"))?;
        if hits > 1 {
            write!(out, " ({} higher, {} lower)", self.hits.higher, self.hits.lower)?;
        }
        write!(out, "; lead {}", quoted(&self.lead_id))?;
        let other_taxon = self.lead_taxon.iter().find(|_| self.lead_taxon != self.taxon);
        other_taxon.iter().try_for_each(|taxon| write!(out, " ({taxon})"))?;
        out.write_str(if self.lead_effect > 0.0 { ", higher" } else { ", lower" })
    }
}
