//! The Dirichlet-multinomial distribution that counts are drawn from.

use rayon::prelude::*;
use serde::Serialize;
use statrs::function::gamma::{digamma, ln_gamma};

use super::phylogeny;
use crate::{
    data::{FeatureTable, Taxonomy, Tree},
    error::{Error, Result, refuse},
    numeric::{SparseRow, SparseRows, normal, random},
    run::require,
    study::Values,
    study::depths,
};

/// From nearly multinomial counts to a few features a sample.
const DISPERSIONS: std::ops::RangeInclusive<f64> = 1e-6..=0.5;

/// Features with their mean shares π, their over-dispersion θ, and their tree.
#[derive(Clone, Debug)]
pub struct Community {
    feature_ids: Vec<String>,
    pub(super) shares: Vec<f64>,
    dispersion: f64,
    tree: Tree,
    taxonomy: Option<Taxonomy>,
}

/// The shape of an invented [`Community`].
#[derive(Clone, Debug, Serialize)]
pub struct SyntheticCommunity {
    /// How many features to invent
    pub features: usize,

    /// The SD of the features' log mean abundances
    pub abundance_sd: f64,

    /// Multiplies every branch length; a smaller tree has larger neighbourhoods
    pub tree_scale: f64,
}

impl Default for SyntheticCommunity {
    fn default() -> Self {
        Self { features: 400, abundance_sd: 1.5, tree_scale: 1.0 }
    }
}

impl Community {
    /// Log-normal shares on a random tree, with invented lineages that follow it. θ is 4 over the number of features,
    /// and at most 0.1.
    pub fn synthetic(shape: &SyntheticCommunity, seed: u64) -> Result<Self> {
        require("SyntheticCommunity::features", Some(shape.features as f64), 4.0..=2e6)?;
        require("SyntheticCommunity::abundance_sd", Some(shape.abundance_sd), 0.0..=10.0)?;
        require("SyntheticCommunity::tree_scale", Some(shape.tree_scale), 1e-6..=1e6)?;
        let mut random = random(seed, 0);
        let width = shape.features.to_string().len();
        let feature_ids: Vec<String> = (1..=shape.features).map(|number| format!("asv{number:0width$}")).collect();
        let mut weights: Vec<f64> =
            feature_ids.iter().map(|_| (shape.abundance_sd * normal(&mut random)).exp()).collect();
        // Denoisers number their features from the most abundant.
        weights.sort_by(|left, right| right.total_cmp(left));
        let (tree, taxonomy) = phylogeny::invent(&feature_ids, shape.tree_scale, &mut random)?;
        let dispersion = (4.0 / shape.features as f64).min(0.1);
        Ok(Self { feature_ids, shares: normalised(weights), dispersion, tree, taxonomy: Some(taxonomy) })
    }

    /// The maximum-likelihood fit to a table of counts: to its `most_abundant` features, or to all that have reads.
    pub fn fit(table: &FeatureTable, tree: Tree, most_abundant: Option<usize>) -> Result<Self> {
        require("Community::with_most-abundant", most_abundant.map(|count| count as f64), 4.0..=1e7)?;
        if Values::of(table, &depths(table)) == Values::Proportions {
            refuse!("the table holds proportions, and a Dirichlet-multinomial can be fitted only to counts");
        }
        let totals: Vec<f64> = table.values().rows().map(|row| row.values.iter().sum()).collect();
        let mut kept: Vec<usize> = (0..totals.len()).filter(|&feature| totals[feature] > 0.0).collect();
        kept.sort_by(|&left, &right| totals[right].total_cmp(&totals[left]));
        kept.truncate(most_abundant.unwrap_or(usize::MAX));
        if kept.len() < 4 || table.sample_ids().len() < 2 {
            refuse!("a community can be fitted only to a table of at least 2 samples and 4 features with reads");
        }
        let counts: SparseRows<f64> = kept.iter().map(|&feature| table.values().row(feature).iter()).collect();
        let parameters = dirichlet_parameters(&counts, table.sample_ids().len());
        let dispersion = (1.0 + parameters.iter().sum::<f64>()).recip().clamp(*DISPERSIONS.start(), *DISPERSIONS.end());
        let feature_ids = kept.iter().map(|&feature| table.feature_ids()[feature].clone()).collect();
        Ok(Self { feature_ids, shares: normalised(parameters), dispersion, tree, taxonomy: table.taxonomy().cloned() })
    }

    /// The same community with another θ. A larger one gives sparser tables.
    pub fn with_dispersion(self, dispersion: f64) -> Result<Self> {
        require("Community::with_dispersion", Some(dispersion), DISPERSIONS)?;
        Ok(Self { dispersion, ..self })
    }

    /// The same community with the θ at which this share of the counts is not zero, in samples of `depth` reads.
    pub fn with_density(mut self, density: f64, depth: f64) -> Result<Self> {
        let mut density_at = |dispersion: f64| {
            self.dispersion = dispersion;
            self.density(depth)
        };
        let (mut low, mut high) = DISPERSIONS.into_inner();
        let reach = density_at(high)..=density_at(low);
        if !reach.contains(&density) {
            return Err(Error::Option(format!(
                "at a depth of {depth}, Community::with_density can be from {:.6} to {:.6}; a larger Simulation::depth allows a larger one",
                reach.start(),
                reach.end()
            )));
        }
        while high > 1.001 * low {
            let middle = (low * high).sqrt();
            (low, high) = if density_at(middle) > density { (middle, high) } else { (low, middle) };
        }
        Ok(self)
    }

    /// The ids of the features, the most abundant first.
    pub fn feature_ids(&self) -> &[String] {
        &self.feature_ids
    }

    /// θ, the correlation between two reads of one sample.
    pub fn dispersion(&self) -> f64 {
        self.dispersion
    }

    /// The tree. That of a fitted community keeps all its tips, since pruning would change s.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The lineages: invented, or those of the fitted table.
    pub fn taxonomy(&self) -> Option<&Taxonomy> {
        self.taxonomy.as_ref()
    }

    /// The sum of the Dirichlet's parameters.
    pub(super) fn concentration(&self) -> f64 {
        (1.0 - self.dispersion) / self.dispersion
    }

    /// The expected share of the features that a sample of `depth` reads holds.
    pub(super) fn density(&self, depth: f64) -> f64 {
        let ln_rising = |base: f64| ln_gamma(base + depth) - ln_gamma(base);
        let (total, ln_all) = (self.concentration(), ln_rising(self.concentration()));
        let presence = |share: &f64| -(ln_rising(total * (1.0 - share).max(1e-12)) - ln_all).exp_m1();
        self.shares.iter().map(presence).sum::<f64>() / self.shares.len() as f64
    }
}

fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// Iterates the likelihood equations to their fixed point. Zeros drop out of them, so the work is sparse.
fn dirichlet_parameters(counts: &SparseRows<f64>, samples: usize) -> Vec<f64> {
    let mut depths = vec![0.0; samples];
    counts.rows().flat_map(SparseRow::iter).for_each(|(sample, count)| depths[sample] += count);
    let rise = |base: f64, counts: &[f64]| {
        counts.iter().map(|count| digamma(base + count)).sum::<f64>() - counts.len() as f64 * digamma(base)
    };
    let mut parameters: Vec<f64> = counts.rows().map(|row| row.len() as f64 / samples as f64).collect();
    for _ in 0..2_000 {
        let total: f64 = parameters.iter().sum();
        let common = rise(total, &depths);
        let update = |(feature, parameter): (usize, &mut f64)| {
            *parameter = (*parameter * rise(*parameter, counts.row(feature).values) / common).max(1e-12);
        };
        parameters.par_iter_mut().enumerate().for_each(update);
        if (parameters.iter().sum::<f64>() - total).abs() < 1e-8 * total {
            break;
        }
    }
    parameters
}
