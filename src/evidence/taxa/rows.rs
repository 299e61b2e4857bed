//! The rows that are tested: every feature, and the pooled reads of each clade.

use std::ops::Range;

use super::{
    Trait,
    pools::{Pool, for_each_clade},
    scale::{Logs, Scale},
};
use crate::{
    data::{ByFeature, Feature, Indexed, index_type},
    neighbours::Hierarchy,
    numeric::{SparseRows, dot},
    study::{Census, Filters, Study, common_rows},
};

/// A row whose angle to one within it is this many radians counts as a test of its own, and a nearer one in proportion.
const DISTINCT_ANGLE: f64 = 0.55;
/// The presence of a taxon that fewer samples lack than this can differ only a little, and mostly by failed samples.
const LEAST_ABSENCE: f64 = 0.2;

index_type! {
    /// A feature, rare or not, in the hierarchy's order. The clades follow, each after those within it.
    Taxon(u32)
}

pub(crate) type ByTaxon<T> = Indexed<Taxon, T>;

/// A study's features and clades. The outcome plays no part.
#[derive(Debug)]
pub(crate) struct Taxa {
    /// One for each feature of the census.
    pub ids: ByTaxon<String>,
    pub facts: ByTaxon<Facts>,
    pub of_feature: ByFeature<Taxon>,
    /// For each taxon, its centred log abundances in the samples that have it.
    logs: SparseRows<f64>,
    pub(super) groups: Vec<Range<usize>>,
    /// The features that stand for the majority.
    pub(super) common: Vec<Taxon>,
    pub(super) richness: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// Its features, as a run of taxa.
    members: Range<usize>,
    /// Where it is one feature that passes the filters.
    pub feature: Option<Feature>,
    /// Whether it passes them.
    pub is_tested: bool,
    pub mean_share: f64,
    /// Of its log abundances.
    variance: f64,
    squares: f64,
    /// For abundance and for presence, how much of a test it adds to those within it, from 0 to 1.
    novelty: [f64; 2],
}

impl Facts {
    pub fn members(&self) -> impl ExactSizeIterator<Item = Taxon> + Clone + use<> {
        self.members.clone().map(Taxon::new)
    }

    pub fn span(&self) -> Range<usize> {
        self.members.clone()
    }

    pub fn novelty(&self, of: Trait) -> f64 {
        let [abundance, presence] = self.novelty;
        match of {
            Trait::Abundance => abundance,
            Trait::Presence => presence,
            Trait::Both => abundance.midpoint(presence),
        }
    }
}

impl Taxa {
    pub fn new(census: &Census, study: &Study, filters: Filters, Hierarchy { order, mut groups }: Hierarchy) -> Self {
        let samples = census.depths.len();
        let is_common = common_rows(&census.values, samples);
        let scale = Scale::new(census, census.values.rows().zip(&is_common).filter(|row| *row.1).map(|row| row.0));
        let mut feature_at = vec![None; order.len()];
        study.census_rows.enumerate().for_each(|(feature, &row)| feature_at[row] = Some(feature));
        let entries_of = |member: usize| census.values.row(order[member]).iter().collect::<Vec<_>>();
        let share_of = |entries: &[(usize, f64)]| {
            entries.iter().map(|&(sample, value)| value / census.depths[sample]).sum::<f64>() / samples as f64
        };

        let (mut facts, mut logs) = (Vec::new(), SparseRows::default());
        let mut of_feature = ByFeature::filled(Taxon::default(), study.feature_ids.len());
        for (member, &row) in order.iter().enumerate() {
            let (entries, feature) = (entries_of(member), feature_at[row]);
            let (Logs { values, squares, variance }, mean_share) = (scale.logs(&entries), share_of(&entries));
            logs.push_row(entries.iter().map(|entry| entry.0).zip(values));
            feature.inspect(|&feature| of_feature[feature] = Taxon::new(member));
            let (members, is_tested) = (member..member + 1, feature.is_some());
            facts.push(Facts { members, feature, is_tested, mean_share, variance, squares, novelty: [1.0; 2] });
        }

        // More than half of the features would be the majority that all else is measured against.
        groups.retain(|group| 2 * group.len() <= order.len());
        let single = |member: usize| Pool {
            members: member..member + 1,
            entries: entries_of(member),
            made: feature_at[order[member]].map(|_| Taxon::new(member)),
        };
        let mut dense = vec![0.0; samples];
        for_each_clade(&groups, samples, single, |members, entries, parts| {
            let mean_share = share_of(entries);
            if !filters.is_prevalent(entries.len(), samples) || mean_share < filters.min_abundance {
                return None;
            }
            let (Logs { values, squares, variance }, taxon) = (scale.logs(entries), Taxon::new(facts.len()));
            logs.push_row(entries.iter().map(|entry| entry.0).zip(values));
            let novelty = novelty(&logs, taxon, parts.iter().filter_map(|part| part.made), &mut dense);
            facts.push(Facts {
                members: members.clone(),
                feature: None,
                is_tested: true,
                mean_share,
                variance,
                squares,
                novelty,
            });
            Some(taxon)
        });

        Self {
            ids: order.iter().map(|&row| census.feature_ids[row].clone()).collect(),
            facts: facts.into(),
            of_feature,
            logs,
            groups,
            common: (0..order.len()).filter(|&member| is_common[order[member]]).map(Taxon::new).collect(),
            richness: scale.richness,
        }
    }

    pub fn samples(&self) -> usize {
        self.richness.len()
    }

    /// How many samples have a taxon.
    pub fn carriers(&self, taxon: Taxon) -> usize {
        self.logs.row(taxon).len()
    }

    /// A taxon's value of a trait in each sample that has it. Elsewhere it is zero.
    pub(super) fn row(&self, taxon: Taxon, of: Trait) -> impl Iterator<Item = (usize, f64)> + Clone {
        let [slope, level] = match of {
            Trait::Abundance => [1.0, 0.0],
            Trait::Presence => [0.0, 1.0],
            Trait::Both => [1.0, self.worth_of_presence(taxon)],
        };
        self.logs.row(taxon).iter().map(move |(sample, log)| (sample, slope * log + level))
    }

    /// The log abundance that being present counts as, so that the two have a like say.
    pub(super) fn worth_of_presence(&self, taxon: Taxon) -> f64 {
        (self.facts[taxon].variance / self.absence(taxon).max(LEAST_ABSENCE)).sqrt()
    }

    fn absence(&self, taxon: Taxon) -> f64 {
        1.0 - self.carriers(taxon) as f64 / self.samples() as f64
    }

    /// The sum of squares of its log abundances.
    pub(super) fn squares(&self, taxon: Taxon) -> f64 {
        self.facts[taxon].squares
    }

    /// About how many samples can show a difference in a trait.
    pub fn witnesses(&self, taxon: Taxon, of: Trait) -> f64 {
        let (carriers, absence) = (self.carriers(taxon) as f64, self.absence(taxon));
        match of {
            Trait::Abundance => carriers - 1.0,
            Trait::Presence | Trait::Both => carriers * absence * (absence / LEAST_ABSENCE).min(1.0),
        }
    }

    /// The variance of one sample's value, by which rows are weighted in a sum.
    pub fn variance(&self, taxon: Taxon, of: Trait) -> f64 {
        if of == Trait::Presence { 1.0 } else { self.facts[taxon].variance }
    }

    /// About the deviate that a log fold change of 1 for each SD of the outcome would give.
    pub fn sensitivity(&self, taxon: Taxon, of: Trait) -> f64 {
        (self.witnesses(taxon, of) / self.variance(taxon, of)).sqrt()
    }
}

/// For abundance and for presence, from the smallest angle between a clade's row and those of its tested `parts`. `dense` is all zeros.
fn novelty(logs: &SparseRows<f64>, clade: Taxon, parts: impl Iterator<Item = Taxon>, dense: &mut [f64]) -> [f64; 2] {
    let (own, mut nearest) = (logs.row(clade), [0.0_f64; 2]);
    let (own_squares, own_odds) = (dot(own.values, own.values), own.len() as f64 / (dense.len() - own.len()) as f64);
    own.iter().for_each(|(sample, log)| dense[sample] = log);
    for part in parts.map(|part| logs.row(part)) {
        let product: f64 = part.iter().map(|(sample, log)| log * dense[sample]).sum();
        let odds = part.len() as f64 / (dense.len() - part.len()) as f64;
        // Where a row does not vary the cosine is NaN, which `max` passes over.
        nearest[0] = nearest[0].max(product / (own_squares * dot(part.values, part.values)).sqrt());
        nearest[1] = nearest[1].max((odds / own_odds).sqrt());
    }
    own.iter().for_each(|(sample, _)| dense[sample] = 0.0);
    nearest.map(|cosine| (cosine.min(1.0).acos() / DISTINCT_ANGLE).min(1.0))
}
