//! All of an outcome's channels, and each taxon's test from them.

use std::{
    f64::consts::LN_2,
    sync::{Arc, OnceLock},
};

use super::{
    Channel, Difference, Taxa, Taxon, Trait,
    contrast::Contrast,
    estimates::{Estimate, Estimator, NORMAL_QUANTILE},
    geometry::Geometry,
    scores::{self, Sources},
};
use crate::{
    model::{Covariates, NullModel, Projector, Space, Subjects},
    numeric::{PValue, deviate_of, two_sided},
};

/// The intervals are at 1 less this.
const INTERVAL_LEVEL: f64 = 0.05;
/// A p-value near 1 would imply an endless interval.
const LEAST_DEVIATE: f64 = 1.0;

/// Tests outcomes on one study's taxa.
pub(crate) struct TaxonTester<'a> {
    taxa: &'a Taxa,
    covariates: &'a Covariates,
    unweighted: &'a Geometries,
}

/// What the null models that weigh all samples alike share, once one of them has needed it.
#[derive(Default)]
pub(crate) struct Geometries(OnceLock<[Arc<Geometry>; 3]>);

/// One outcome's tests of all the taxa.
pub(crate) struct TaxonEvidence<'a> {
    pub taxa: &'a Taxa,
    /// One for each of the outcome's null models and each trait.
    pub channels: Vec<Channel>,
    estimators: Vec<Estimator>,
    subjects: Option<&'a Subjects>,
}

/// A taxon's own test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Own {
    /// The channel with the strongest evidence, and the deviate there.
    pub channel: usize,
    pub deviate: f64,
    /// How many channels have a test of it.
    tests: usize,
}

impl Own {
    pub fn p_value(self) -> PValue {
        two_sided(self.deviate).as_least_of(self.tests)
    }
}

impl<'a> TaxonTester<'a> {
    pub fn new(taxa: &'a Taxa, covariates: &'a Covariates, unweighted: &'a Geometries) -> Self {
        Self { taxa, covariates, unweighted }
    }

    fn geometries(&self, space: &Space) -> [Arc<Geometry>; 3] {
        let make = || Geometry::of_each_trait(self.taxa, &Projector::new(space)).map(Arc::new);
        if *space != *self.covariates.unweighted {
            return make();
        }
        // Made outside the lock, since a thread that waits for others may take up work that asks for them again.
        let made = self.unweighted.0.get().cloned().unwrap_or_else(make);
        self.unweighted.0.get_or_init(|| made).clone()
    }

    pub fn test(&self, models: &[NullModel]) -> TaxonEvidence<'a> {
        let Self { taxa, covariates, .. } = *self;
        let (mut channels, mut estimators) = (Vec::new(), Vec::new());
        for (part, model) in models.iter().enumerate() {
            let (judges, contrast) = (model.judges(), Contrast::new(model, covariates, &taxa.richness));
            let (geometries, totals) = (self.geometries(model.space()), scores::totals(taxa, &contrast));
            let sources = Sources { taxa, model, judges: &judges, contrast: &contrast, totals: &totals };
            let lengths = |of: Trait| &geometries[of as usize].lengths;
            let (abundance, majority) = scores::of_abundance(sources, lengths(Trait::Abundance));
            let presence = scores::of_presence(sources, lengths(Trait::Presence), majority);
            let both = scores::of_both(taxa, &abundance, &presence);
            for ((tested, geometry), scores) in Trait::ALL.into_iter().zip(geometries).zip([abundance, presence, both])
            {
                channels.push(Channel::new(sources, part, tested, geometry, scores, majority));
            }
            estimators.push(Estimator::new(contrast, majority));
        }
        TaxonEvidence { taxa, channels, estimators, subjects: covariates.subjects.as_ref() }
    }
}

impl TaxonEvidence<'_> {
    /// `None` for a taxon that fails the filters, or that varies in no way that can be tested.
    pub fn own(&self, taxon: Taxon) -> Option<Own> {
        let tests = self.channels.iter().filter(|channel| channel.deviates[taxon].is_some()).count();
        let (channel, deviate) =
            self.contenders(taxon).reduce(|best, next| if next.1.abs() > best.1.abs() { next } else { best })?;
        Some(Own { channel, deviate, tests })
    }

    /// ln of the least of p over `weight(channel)`, among the channels that say what a taxon's `own` test says. The
    /// strongest may have next to no weight, as presence has for a taxon that one sample lacks.
    pub fn ln_weighted_p(&self, taxon: Taxon, own: Own, weight: impl Fn(usize) -> f64) -> f64 {
        let agrees = |&(index, deviate): &(usize, f64)| {
            self.channels[index].part == self.channels[own.channel].part && deviate * own.deviate >= 0.0
        };
        let ln_weighted = |(index, deviate): (usize, f64)| two_sided(deviate).ln() - weight(index).ln();
        self.contenders(taxon).filter(agrees).map(ln_weighted).fold(f64::INFINITY, f64::min)
    }

    /// The channels that may give a taxon's test, with its deviates. Both traits count together only where they agree.
    fn contenders(&self, taxon: Taxon) -> impl Iterator<Item = (usize, f64)> {
        self.channels.iter().enumerate().filter_map(move |(index, channel)| {
            let score = |of: Trait| self.of_part(channel.part)[of as usize].scores[taxon].tested;
            let may_lead = channel.tested != Trait::Both || score(Trait::Abundance) * score(Trait::Presence) > 0.0;
            Some((index, channel.deviates[taxon].filter(|_| may_lead)?))
        })
    }

    /// The p-value of one trait alone, for the null model in which the taxon's evidence is strongest.
    pub fn p_value_of(&self, taxon: Taxon, own: Own, tested: Trait) -> Option<PValue> {
        self.of_part(self.channels[own.channel].part)[tested as usize].deviates[taxon].map(two_sided)
    }

    /// The interval is the estimate's usual one, unless that and the test disagree about zero. Then it is the one that
    /// the p-value implies.
    pub fn difference(&self, taxon: Taxon, own: Own) -> Difference {
        let (Channel { part, tested, .. }, p_value) = (&self.channels[own.channel], own.p_value());
        let Estimate { effect, margin } =
            self.estimators[*part].estimate(self.taxa, taxon, *tested, self.of_part(*part), self.subjects);
        let agrees = (margin < effect.abs()) == (p_value < PValue::new(INTERVAL_LEVEL));
        let implied = || effect.abs() * NORMAL_QUANTILE / deviate_of(p_value).max(LEAST_DEVIATE);
        let margin = if agrees { margin } else { implied() };
        let [effect_low, effect, effect_high] = [effect - margin, effect, effect + margin].map(|value| value / LN_2);
        Difference { p_value, differs_in: *tested, effect, effect_low, effect_high }
    }

    fn of_part(&self, part: usize) -> &[Channel] {
        &self.channels[part * Trait::ALL.len()..][..Trait::ALL.len()]
    }
}
