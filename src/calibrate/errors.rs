//! How often the test errs under null outcomes.

use std::{
    f64::consts::LN_10,
    fmt::{self, Display, Formatter},
};

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Calibration, MOST_REPLICATES, Replicate, places,
    shortcut::{Scores, Shortcut},
    whole,
};
use crate::{
    Adjustment, Device, Options, PValue, Result, Status,
    analysis::{Analysis, Tested},
    compute::Compute,
    decimal::Significant,
    monitor::Monitor,
    null::{NullFit, Projection},
    options::require,
    plot::quantile_plot,
    simd::LANES,
    stats::{Tails, cauchy_combination, sample_sd},
};

/// The levels at which type I error is given.
const LEVELS: [f64; 4] = [0.05, 0.01, 0.001, 0.0001];
/// On so many replicates, about so many features are tested in full as well, to learn the shortcut's error.
const AUDITED_REPLICATES: usize = 4;
const AUDITED_FEATURES: usize = 320;
/// The margin is this plus twice the audit's largest error, as a share of ln p. Past the limit the shortcut is given up.
const LEAST_MARGIN: f64 = 0.05;
const LARGEST_MARGIN: f64 = 0.6;
/// Fewer replicates than this do not repay the shortcut.
const FEWEST_FOR_SHORTCUT: usize = 10;
/// The resolution of the Q-Q plot, which gathers all p-values below 1e-20 in its last step.
const STEPS_PER_DECADE: f64 = 50.0;
const STEPS: usize = 1001;

/// The settings of [`Calibration::null_errors`].
#[derive(Clone, Debug, Serialize, clap::Args)]
pub struct NullCheck {
    /// How many null outcomes to test; 0 leaves this check out
    #[arg(long, help_heading = "Null outcomes", value_name = "N", default_value_t = Self::default().replicates)]
    pub replicates: usize,

    /// Test every feature of every null outcome in full; slow, and for checking the shortcut
    #[arg(long, help_heading = "Null outcomes")]
    pub no_shortcut: bool,
}

impl Default for NullCheck {
    fn default() -> Self {
        Self { replicates: 1000, no_shortcut: false }
    }
}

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

/// How the shortcut compared with full tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShortcutAccount {
    /// Whether it passed its audit. If not, every replicate was tested in full.
    pub used: bool,
    /// Where errors of this share of ln p could change whether an outcome has a discovery, it was tested in full.
    pub margin: f64,
    /// How many p-values below 0.05 were found both ways.
    pub compared: usize,
    /// The largest error among them, as a share of ln p.
    pub largest_error: f64,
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
    /// The share of null outcomes with any discovery, which should not exceed `alpha`.
    pub any_discovery: Rate,
    /// Which those are, counted from 0.
    pub with_discovery: Vec<usize>,
    /// The points of a Q-Q plot of all p-values: -log10 p as expected, then as observed.
    pub quantiles: Vec<[f64; 2]>,
    /// The account of the shortcut, if it was tried.
    pub shortcut: Option<ShortcutAccount>,
}

/// ln p of each feature, and NaN for one that is not tested.
type LnP = Vec<f64>;

impl Calibration<'_> {
    /// Tests null outcomes, and counts the errors.
    pub fn null_errors(&self, check: &NullCheck) -> Result<NullErrors> {
        require("replicates", Some(check.replicates as f64), 2.0..=MOST_REPLICATES)?;
        let options = &self.post.options;
        options.on_threads(|| {
            let monitor = self.monitor("null outcomes", check.replicates);
            let mut tally = Tally::new(check.replicates, options);
            // Thinning can lift a feature over the abundance filter, where the shortcut has no spectrum for it.
            let is_worth_trying =
                !(check.no_shortcut || options.exact || options.min_abundance > 0.0 && self.nulls.case_depth.is_some())
                    && check.replicates >= FEWEST_FOR_SHORTCUT;
            let shortcut = if is_worth_trying { self.try_shortcut(&mut tally, &monitor)? } else { None };
            if !shortcut.is_some_and(|account| account.used) {
                let replicates = (0..check.replicates).map(|index| Ok((index, self.null_replicate(index)?)));
                let receive = |index, _: &Analysis, tested| tally.add(index, &ln_p_of(&tested));
                self.test_in_full(&self.analysis, replicates, &monitor, receive)?;
            }
            Ok(tally.finish(shortcut))
        })
    }

    fn null_replicate(&self, index: usize) -> Result<Replicate> {
        let mut random = self.random(index);
        self.sequence(self.draw(None, &mut random)?, None, &mut random)
    }

    /// Fills the `tally`, unless the shortcut does not apply or fails its audit.
    fn try_shortcut(&self, tally: &mut Tally<'_>, monitor: &Monitor<'_>) -> Result<Option<ShortcutAccount>> {
        let kinds = self.analysis.kinds();
        let ([kind], None) = (&kinds[..], self.analysis.permutations) else {
            return Ok(None);
        };
        let count = tally.shares.len();
        // An outcome of its own lends the spectra, so that no replicate is favoured.
        let lender = self.null_replicate(usize::MAX)?;
        let thinned = lender.analysis.as_ref().filter(|_| self.nulls.case_depth.is_some()).map(|own| &own.study);
        let shortcuts = lender.fits.iter().map(|fit| Shortcut::new(&self.analysis, kind, &fit.space, thinned));
        let shortcuts: Vec<_> = shortcuts.collect();

        let mut account = ShortcutAccount::default();
        for (index, mut ln_p) in self.screen(&shortcuts, 0..AUDITED_REPLICATES, monitor)?.into_iter().enumerate() {
            account.note(self.retest(index, &audited(kind.proximity.order(), ln_p.len(), index), &mut ln_p)?);
        }
        account.margin = LEAST_MARGIN + 2.0 * account.largest_error;
        account.used = account.margin <= LARGEST_MARGIN;
        if !account.used {
            return Ok(Some(account));
        }
        for start in (0..count).step_by(self.block_size()) {
            let block = start..count.min(start + self.block_size());
            let screened = self.screen(&shortcuts, block.clone(), monitor)?;
            let settle = |(index, mut ln_p): (usize, LnP)| {
                let errors = self.retest(index, &self.in_doubt(&ln_p, account.margin), &mut ln_p)?;
                monitor.advance(1).map(|()| (ln_p, errors))
            };
            let settled = block.clone().into_par_iter().zip(screened).map(settle).collect::<Result<Vec<_>>>()?;
            for (index, (ln_p, errors)) in block.zip(settled) {
                tally.add(index, &ln_p);
                account.note(errors);
            }
        }
        Ok(Some(account))
    }

    /// The shortcut's p-values for a `block` of replicates.
    fn screen(
        &self,
        shortcuts: &[Shortcut<'_>],
        block: std::ops::Range<usize>,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<LnP>> {
        let scores_of = |index: usize| {
            monitor.advance(0)?;
            let Replicate { fits, analysis, .. } = self.null_replicate(index)?;
            let scores = |(shortcut, fit): (&Shortcut<'_>, &NullFit)| shortcut.scores(fit, analysis.as_ref());
            Ok(shortcuts.iter().zip(&fits).map(scores).collect())
        };
        let mut by_replicate: Vec<Vec<Scores>> = block.into_par_iter().map(scores_of).collect::<Result<_>>()?;
        let mut parts: Vec<Vec<LnP>> = vec![Vec::new(); by_replicate.len()];
        for shortcut in shortcuts {
            let mut responses: Vec<Scores> = by_replicate.iter_mut().map(|scores| scores.remove(0)).collect();
            shortcut.combine(&mut responses);
            parts.iter_mut().zip(responses).for_each(|(parts, scores)| parts.push(scores.ln_p));
        }
        Ok(parts.into_par_iter().map(|parts| any_difference(parts, self.analysis.safeguards)).collect())
    }

    /// The features that may be discoveries within the `margin`, unless one is sure to be.
    fn in_doubt(&self, ln_p: &[f64], margin: f64) -> Vec<bool> {
        let Options { adjust, alpha, .. } = self.post.options;
        let found = |factor: f64| discoveries(&ln_p.iter().map(|ln_p| ln_p * factor).collect::<LnP>(), adjust, alpha);
        let possible = found(1.0 / (1.0 - margin));
        if possible.contains(&true) && !found(1.0 / (1.0 + margin)).contains(&true) { possible } else { Vec::new() }
    }

    /// Replaces the wanted features' `ln_p` by those of full tests. Returns the errors of the small ones.
    fn retest(&self, index: usize, is_wanted: &[bool], ln_p: &mut [f64]) -> Result<Vec<f64>> {
        if is_wanted.is_empty() {
            return Ok(Vec::new());
        }
        let replicate = self.null_replicate(index)?;
        let analysis = replicate.analysis.as_ref().unwrap_or(&self.analysis);
        // Retests run side by side, and on a GPU each would claim all the memory that is allowed.
        let compute = Compute::new(&Options { device: Device::Cpu, ..self.post.options.clone() }, Monitor::default());
        let places = places(&analysis.study.feature_ids, &self.analysis.study.feature_ids);
        let wanted_place = |feature: usize| places[feature].filter(|&place| is_wanted[place]);
        let test = |fit: &NullFit| {
            let projection = Projection::new(&analysis.study.abundances, &fit.space);
            analysis.test_targets(&projection, &[fit], &|feature| wanted_place(feature).is_some(), &compute)
        };
        let parts = replicate.fits.iter().map(test).collect::<Result<Vec<_>>>()?;

        let tested = whole(parts.into_iter().flatten().collect(), analysis);
        let mut errors = Vec::new();
        for (feature, full) in ln_p_of(&tested).into_iter().enumerate() {
            let Some(place) = wanted_place(feature) else { continue };
            let screened = std::mem::replace(&mut ln_p[place], full);
            if full.min(screened) < LEVELS[0].ln() {
                errors.push((screened - full).abs() / full.abs().max(1.0));
            }
        }
        Ok(errors)
    }
}

impl ShortcutAccount {
    fn note(&mut self, errors: Vec<f64>) {
        self.compared += errors.len();
        self.largest_error = errors.into_iter().fold(self.largest_error, f64::max);
    }
}

/// Whether each feature is in a `replicate`'s audit. Whole tiles are taken, since they cost no more than one feature.
fn audited(order: &[u32], features: usize, replicate: usize) -> Vec<bool> {
    let stride = order.len().div_ceil(AUDITED_FEATURES).max(1);
    let mut is_audited = vec![false; features];
    let tiles = order.chunks(LANES).skip(replicate * stride / AUDITED_REPLICATES).step_by(stride);
    tiles.flatten().for_each(|&feature| is_audited[feature as usize] = true);
    is_audited
}

fn ln_p_of(tested: &Tested) -> LnP {
    let evidence = tested.evidence.iter();
    evidence
        .map(|evidence| if evidence.status == Status::NoVariation { f64::NAN } else { evidence.combined.ln_upper })
        .collect()
}

/// An outcome's p-values from those of its responses, as in [`crate::groups::any_difference`].
fn any_difference(mut parts: Vec<LnP>, capped: bool) -> LnP {
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let combined = |feature: usize| {
        let tested = parts.iter().map(|ln_p| ln_p[feature]).filter(|ln_p| !ln_p.is_nan());
        let tails: Vec<Tails> = tested.map(|ln_p| Tails::from_upper(ln_p.min(-f64::EPSILON))).collect();
        if tails.is_empty() { f64::NAN } else { cauchy_combination(tails.into_iter(), capped).ln_upper }
    };
    (0..parts[0].len()).map(combined).collect()
}

/// Whether each feature's q-value is below `alpha`.
fn discoveries(ln_p: &[f64], adjustment: Adjustment, alpha: f64) -> Vec<bool> {
    let tested: Vec<PValue> = ln_p.iter().filter(|ln_p| !ln_p.is_nan()).map(|&ln_p| PValue::from_ln(ln_p)).collect();
    let (mut q_values, level) = (adjustment.apply(&tested, alpha).into_iter(), PValue::new(alpha));
    ln_p.iter().map(|ln_p| !ln_p.is_nan() && q_values.next().is_some_and(|q_value| q_value < level)).collect()
}

struct Tally<'a> {
    options: &'a Options,
    /// For each replicate, the share of its p-values below each level.
    shares: Vec<[f64; LEVELS.len()]>,
    has_discovery: Vec<bool>,
    /// How many p-values fall in each step of -log10 p.
    histogram: Vec<u64>,
}

impl<'a> Tally<'a> {
    fn new(replicates: usize, options: &'a Options) -> Self {
        let shares = vec![[0.0; LEVELS.len()]; replicates];
        Self { options, shares, has_discovery: vec![false; replicates], histogram: vec![0; STEPS] }
    }

    fn add(&mut self, replicate: usize, ln_p: &[f64]) {
        let tested = ln_p.iter().filter(|ln_p| !ln_p.is_nan());
        let tests = tested.clone().count().max(1) as f64;
        self.shares[replicate] =
            LEVELS.map(f64::ln).map(|level| ln_p.iter().filter(|&&ln_p| ln_p < level).count() as f64 / tests);
        self.has_discovery[replicate] = discoveries(ln_p, self.options.adjust, self.options.alpha).contains(&true);
        tested.for_each(|ln_p| self.histogram[((-ln_p / LN_10 * STEPS_PER_DECADE) as usize).min(STEPS - 1)] += 1);
    }

    fn finish(self, shortcut: Option<ShortcutAccount>) -> NullErrors {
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
        NullErrors {
            replicates: self.shares.len(),
            tests: total,
            type_one: LEVELS.into_iter().enumerate().map(type_one).collect(),
            alpha: self.options.alpha,
            adjustment: self.options.adjust,
            any_discovery: Rate::of(self.has_discovery.iter().map(|&found| found.into())),
            with_discovery: (0..self.shares.len()).filter(|&replicate| self.has_discovery[replicate]).collect(),
            quantiles,
            shortcut,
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
    fn of(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let count = values.len() as f64;
        let (sum, squares) = values.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        Self { share: sum / count, standard_error: sample_sd(sum, squares, count) / count.sqrt() }
    }
}

impl Display for NullErrors {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Under {} null outcomes", self.replicates)?;
        write!(out, "  {:<28}{:<10}{:<10}standard error", "", "allowed", "found")?;
        let levels = self.type_one.iter().map(|error| (format!("p < {}", error.level), error.level, error.rate));
        let any = (format!("any discovery at q < {}", Significant(self.alpha)), self.alpha, self.any_discovery);
        for (name, allowed, Rate { share, standard_error }) in levels.chain([any]) {
            let [shown, found] = [allowed, share].map(|value| format!("{:.3}", Significant(value)));
            write!(out, "\n  {name:<28}{shown:<10}{found:<10}{:.2}", Significant(standard_error))?;
            if share - 3.0 * standard_error > allowed {
                write!(out, "  too high")?;
            }
        }
        Ok(())
    }
}
