//! The errors under null outcomes, counted and shown.

use std::{
    f64::consts::LN_10,
    fmt::{self, Display, Formatter},
};

use serde::Serialize;

use crate::{
    inference::{Lists, Rule},
    numeric::{Adjustment, PValue, Significant, sample_sd},
    report::plot::quantile_plot,
};

/// The levels at which type I error is given.
const LEVELS: [f64; 4] = [0.05, 0.01, 0.001, 0.0001];
/// The resolution of the Q-Q plot, which gathers all p-values below 1e-20 in its last step.
const STEPS_PER_DECADE: f64 = 50.0;
const STEPS: usize = 1001;

/// A mean over replicates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// The mean.
    pub share: f64,
    /// Its Monte Carlo standard error.
    pub standard_error: f64,
}

/// The share of null p-values below one level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TypeOneError {
    /// The level, which the share should not exceed.
    pub level: f64,
    /// The share.
    #[serde(flatten)]
    pub rate: Rate,
}

/// The test's errors under null outcomes. It prints as a small table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NullErrors {
    /// How many null outcomes were tested.
    pub replicates: usize,
    /// How many p-values they gave.
    pub tests: u64,
    /// Type I error at 0.05, 0.01, 0.001 and 0.0001.
    pub type_one: Vec<TypeOneError>,
    /// The q-value below which a feature is a discovery.
    pub alpha: f64,
    /// How the q-values were found.
    pub adjustment: Adjustment,
    /// The share of null outcomes for which some clade was found to differ, which should not exceed `alpha`.
    pub any_clade: Rate,
    /// The same for the features by their own tests.
    pub any_feature: Rate,
    /// The same for POST's hits.
    pub any_discovery: Rate,
    /// Which those are, counted from 0.
    pub with_discovery: Vec<usize>,
    /// The points of a Q-Q plot of all p-values: -log10 p as expected, then as observed.
    pub quantiles: Vec<[f64; 2]>,
}

pub(super) struct Tally {
    rule: Rule,
    /// For each replicate, the share of its p-values below each level.
    shares: Vec<[f64; LEVELS.len()]>,
    has_discovery: Vec<bool>,
    has_clade: Vec<bool>,
    has_feature: Vec<bool>,
    /// How many p-values fall in each step of -log10 p.
    histogram: Vec<u64>,
}

impl Tally {
    pub fn new(replicates: usize, rule: Rule) -> Self {
        let shares = vec![[0.0; LEVELS.len()]; replicates];
        let [has_discovery, has_clade, has_feature] = std::array::from_fn(|_| vec![false; replicates]);
        Self { rule, shares, has_discovery, has_clade, has_feature, histogram: vec![0; STEPS] }
    }

    pub fn add(&mut self, replicate: usize, p_values: &[Option<PValue>], lists: &Lists) {
        let tested = p_values.iter().flatten().map(|p_value| p_value.ln());
        let tests = tested.clone().count().max(1) as f64;
        self.shares[replicate] =
            LEVELS.map(f64::ln).map(|level| tested.clone().filter(|&ln_p| ln_p < level).count() as f64 / tests);
        self.has_discovery[replicate] = !self.rule.apply(p_values).hits().is_empty();
        self.has_clade[replicate] = !lists.clades.is_empty();
        self.has_feature[replicate] = !lists.features.hits().is_empty();
        tested.for_each(|ln_p| self.histogram[((-ln_p / LN_10 * STEPS_PER_DECADE) as usize).min(STEPS - 1)] += 1);
    }

    pub fn finish(self) -> NullErrors {
        let type_one = |(place, level): (usize, f64)| TypeOneError {
            level,
            rate: Rate::of(self.shares.iter().map(|shares| shares[place])),
        };
        let total: u64 = self.histogram.iter().sum();
        let (mut quantiles, mut as_small) = (Vec::new(), total);
        for (step, &count) in self.histogram.iter().enumerate().filter(|(_, count)| **count > 0) {
            quantiles.push([(total as f64 / as_small as f64).log10(), step as f64 / STEPS_PER_DECADE]);
            as_small -= count;
        }
        let share_of = |found: &[bool]| Rate::of(found.iter().map(|&found| found.into()));
        NullErrors {
            replicates: self.shares.len(),
            tests: total,
            type_one: LEVELS.into_iter().enumerate().map(type_one).collect(),
            alpha: self.rule.alpha,
            adjustment: self.rule.adjustment,
            any_clade: share_of(&self.has_clade),
            any_feature: share_of(&self.has_feature),
            any_discovery: share_of(&self.has_discovery),
            with_discovery: (0..self.shares.len()).filter(|&replicate| self.has_discovery[replicate]).collect(),
            quantiles,
        }
    }
}

impl NullErrors {
    /// The Q-Q plot, as an SVG document.
    pub fn qq_plot(&self) -> String {
        let name = format!("{} null outcomes", self.replicates);
        let points = self.quantiles.iter().map(|&point| point.into()).collect();
        quantile_plot("P-values under null outcomes", self.tests, &[(&name, points)])
    }
}

impl Rate {
    pub(super) fn of(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let count = values.len() as f64;
        let (sum, squares) = values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        Self { share: sum / count, standard_error: sample_sd(sum, squares, count) / count.sqrt() }
    }
}

impl Display for NullErrors {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Under {} null outcomes", self.replicates)?;
        write!(out, "  {:<28}{:<10}{:<10}standard error", "", "allowed", "found")?;
        let levels = self.type_one.iter().map(|error| (format!("POST's p < {}", error.level), error.level, error.rate));
        let lists = [("clade", self.any_clade), ("feature", self.any_feature), ("POST hit", self.any_discovery)];
        let lists =
            lists.map(|(list, rate)| (format!("any {list} at q < {}", Significant(self.alpha)), self.alpha, rate));
        for (name, allowed, Rate { share, standard_error }) in lists.into_iter().chain(levels) {
            let [shown, found] = [allowed, share].map(|value| format!("{:.3}", Significant(value)));
            write!(out, "\n  {name:<28}{shown:<10}{found:<10}{:.2}", Significant(standard_error))?;
            if share - 3.0 * standard_error > allowed {
                write!(out, "  too high")?;
            }
        }
        Ok(())
    }
}
