//! Every taxon's score for one trait, under one null model.

use std::{ops::Range, sync::Arc};

use rayon::prelude::*;

use super::{
    ByTaxon, Taxa, Taxon, Trait,
    geometry::Geometry,
    majority::Majority,
    scores::{Score, Sources},
};
use crate::{data::Feature, model::GUARD_FROM};

pub(crate) struct Channel {
    /// Which of the outcome's null models it is for.
    pub part: usize,
    pub tested: Trait,
    pub(super) geometry: Arc<Geometry>,
    pub(super) scores: ByTaxon<Score>,
    /// The normal deviate with the same tail, for each taxon that is tested and varies.
    pub deviates: ByTaxon<Option<f64>>,
    /// Running totals over the features of their weighted scores, and of those scores' variances.
    totals: Vec<[f64; 2]>,
}

/// What a ring of a feature's relatives says.
pub(crate) struct Ring {
    /// Standard normal under the null, and uncorrelated with the feature's own score.
    pub deviate: f64,
    /// Its mean for a unit effect.
    pub sensitivity: f64,
}

impl Channel {
    pub(super) fn new(
        sources: Sources<'_>,
        part: usize,
        tested: Trait,
        geometry: Arc<Geometry>,
        scores: ByTaxon<Score>,
        majority: Majority,
    ) -> Self {
        let (Sources { taxa, judges, contrast, .. }, lengths) = (sources, &geometry.lengths);
        let usual_slope = if tested == Trait::Presence { 0.0 } else { majority.effect };
        let deviate = |taxon: Taxon| {
            let (score, length, row) = (scores[taxon], lengths[taxon], taxa.row(taxon, tested));
            let standardised = score.tested / score.sd(length).filter(|_| taxa.facts[taxon].is_tested)?;
            if standardised.abs() <= GUARD_FROM {
                return Some(standardised);
            }
            // The score is that of the row less the majority's slope, which may vary far more than the row does.
            let mean = sources.totals[taxon].mean_outcome();
            let row = row.map(|(sample, value)| (sample, value - usual_slope * (contrast.outcome[sample] - mean)));
            let standardised = |own: f64| score.sd(length.max(own)).map_or(0.0, |sd| score.tested / sd);
            let deviates = judges.iter().map(|judge| judge.deviate(row.clone(), standardised));
            deviates.min_by(|left, right| left.abs().total_cmp(&right.abs()))
        };
        let deviates = (0..scores.len()).into_par_iter().map(Taxon::new).map(deviate).collect::<Vec<_>>().into();

        let mut totals = vec![[0.0; 2]];
        for member in taxa.ids.positions() {
            let [score, variance] = totals[member.index()];
            let weight = if lengths[member] > 0.0 { taxa.variance(member, tested).recip() } else { 0.0 };
            totals.push([score + weight * scores[member].linear, variance + (weight * lengths[member]).powi(2)]);
        }
        Self { part, tested, geometry, scores, deviates, totals }
    }

    fn total(&self, members: Range<usize>) -> [f64; 2] {
        [0, 1].map(|total| self.totals[members.end][total] - self.totals[members.start][total])
    }

    /// The deviate for an effect that a run of features share, were they independent. It ranks clades, and tests none.
    pub fn accord(&self, members: Range<usize>) -> f64 {
        let [score, variance] = self.total(members);
        if variance > 0.0 { score / variance.sqrt() } else { 0.0 }
    }

    /// A feature's rings, from the inside out.
    pub fn rings(&self, taxa: &Taxa, feature: Feature) -> impl Iterator<Item = Ring> {
        let taxon = taxa.of_feature[feature];
        let mut inner = self.total(taxa.facts[taxon].span())[0];
        let rings = self.geometry.rings[feature].iter().map(move |shape| {
            let outer = self.total(shape.clade.start as usize..shape.clade.end as usize)[0];
            let score =
                outer - std::mem::replace(&mut inner, outer) - f64::from(shape.own_slope) * self.scores[taxon].linear;
            Ring { deviate: score / f64::from(shape.sd), sensitivity: shape.sensitivity.into() }
        });
        rings.filter(|ring| ring.sensitivity > 0.0)
    }
}
