//! Each taxon's scores, less what the majority of the features share.

use rayon::prelude::*;

use super::{
    ByTaxon, Taxa, Taxon, Trait,
    contrast::{Contrast, Totals},
    majority::{Majority, Vote},
};
use crate::{
    model::{Judge, NullModel},
    numeric::dot,
};

/// Added to a row's sum of squares. Otherwise one that barely varies, as at the detection limit, would differ from the
/// majority by not following it.
const LEAST_SQUARES: f64 = 0.5;

/// What scores are made from.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub taxa: &'a Taxa,
    pub model: &'a NullModel,
    pub judges: &'a [Judge<'a>],
    pub contrast: &'a Contrast,
    pub totals: &'a ByTaxon<Totals>,
}

#[derive(Clone, Copy)]
pub(super) struct Score {
    /// s'c less the majority's part. These can be added up.
    pub linear: f64,
    /// As far as that is believed.
    pub tested: f64,
    /// What its null variance has beyond |f|², or `None` where it cannot be tested.
    further_variance: Option<f64>,
}

impl Score {
    /// The null SD, for a row whose |f| is `length`.
    pub fn sd(self, length: f64) -> Option<f64> {
        self.further_variance.filter(|_| length > 0.0).map(|variance| (length * length + variance).sqrt())
    }
}

/// Against the most usual fold change, which is returned too.
pub(super) fn of_abundance(sources: Sources<'_>, lengths: &ByTaxon<f64>) -> (ByTaxon<Score>, Majority) {
    let Sources { taxa, model, totals, .. } = sources;
    let vote = |totals: &Totals| Vote { score: totals.abundance_score, response: totals.abundance_response() };
    let votes: ByTaxon<Vote> = totals.iter().map(vote).collect();
    let majority = majority(taxa, &votes, lengths, [f64::NEG_INFINITY, f64::INFINITY]);
    let score = |(taxon, &Vote { score, response }): (Taxon, &Vote)| {
        let mut outcomes = taxa.row(taxon, Trait::Presence).map(|(sample, _)| model.response()[sample]);
        let has_comparison =
            response > 0.0 && outcomes.next().is_some_and(|first| outcomes.any(|other| other != first));
        let further =
            || lengths[taxon].powi(2) * LEAST_SQUARES / taxa.squares(taxon) + response * response * majority.variance;
        let linear = score - majority.effect * response;
        Score { linear, tested: linear, further_variance: (has_comparison && lengths[taxon] > 0.0).then(further) }
    };
    (votes.enumerate().map(score).collect(), majority)
}

/// Where some samples show more features than others, a row moves as far as it follows richness among samples with like
/// outcomes. A difference counts only as far as it holds both with and without the most usual such move.
///
/// That move is as large as the one in richness at most, or as the `usual` rise in shares, by which the features that
/// stood still are seen more often.
pub(super) fn of_presence(sources: Sources<'_>, lengths: &ByTaxon<f64>, usual: Majority) -> ByTaxon<Score> {
    let Sources { taxa, totals, contrast: Contrast { weights, outcome, .. }, .. } = sources;
    let vote = |totals: &Totals| Vote { score: totals.presence_score, response: totals.slope_on_richness };
    let votes: ByTaxon<Vote> = totals.iter().map(vote).collect();
    let (observed, implied) = (dot(&taxa.richness, weights), usual.effect * dot(outcome, weights));
    let majority = majority(taxa, &votes, lengths, [observed.min(implied).min(0.0), observed.max(implied).max(0.0)]);
    let score = |(&Vote { score, response }, &length): (&Vote, &f64)| {
        let linear = score - majority.effect * response;
        Score {
            linear,
            tested: linear.max(score.min(0.0)).min(score.max(0.0)),
            further_variance: (length > 0.0).then_some(0.0),
        }
    };
    votes.iter().zip(lengths.iter()).map(score).collect()
}

pub(super) fn of_both(taxa: &Taxa, abundance: &ByTaxon<Score>, presence: &ByTaxon<Score>) -> ByTaxon<Score> {
    let score = |taxon: Taxon| {
        let (abundance, presence, worth) = (abundance[taxon], presence[taxon], taxa.worth_of_presence(taxon));
        Score {
            linear: abundance.linear + worth * presence.linear,
            tested: abundance.tested + worth * presence.tested,
            further_variance: presence.further_variance.and(abundance.further_variance),
        }
    };
    abundance.positions().map(score).collect()
}

pub(super) fn totals(taxa: &Taxa, contrast: &Contrast) -> ByTaxon<Totals> {
    let of_taxon = |taxon: usize| contrast.totals(taxa.row(Taxon::new(taxon), Trait::Abundance));
    (0..taxa.facts.len()).into_par_iter().map(of_taxon).collect::<Vec<_>>().into()
}

fn majority(taxa: &Taxa, votes: &ByTaxon<Vote>, lengths: &ByTaxon<f64>, limits: [f64; 2]) -> Majority {
    let standardised = |&taxon: &Taxon| Vote {
        score: votes[taxon].score / lengths[taxon],
        response: votes[taxon].response / lengths[taxon],
    };
    Majority::of(taxa.common.iter().filter(|&&taxon| lengths[taxon] > 0.0).map(standardised).collect(), limits)
}
