//! How often the test errs under null outcomes.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Calibration, NullErrors, ShortcutAccount,
    calibration::{MOST_REPLICATES, Replicate, Tested, same_features},
    shortcut::{Scores, Shortcut},
    tally::{LEVELS, Tally},
};
use crate::{
    data::{ByFeature, Feature},
    engine::{Compute, Device, Hardware},
    error::Result,
    evidence::{TaxonTester, any_difference},
    inference::Lists,
    model::NullModel,
    monitor::Monitor,
    numeric::{PValue, Tails, simd::LANES},
    run::require,
};

/// On so many replicates, about so many features are tested in full as well, to learn the shortcut's error.
const AUDITED_REPLICATES: usize = 4;
const AUDITED_FEATURES: usize = 320;
/// The margin is this plus twice the audit's largest error, as a share of ln p. Past the limit the shortcut is given up.
const LEAST_MARGIN: f64 = 0.05;
const LARGEST_MARGIN: f64 = 0.6;
/// Fewer replicates than this do not repay the shortcut.
const FEWEST_FOR_SHORTCUT: usize = 10;
/// The settings of [`Calibration::null_errors`].
#[derive(Clone, Debug, Serialize)]
pub struct NullCheck {
    /// How many null outcomes to test; 0 leaves this check out
    pub replicates: usize,

    /// Test every feature of every null outcome in full; slow, and for checking the shortcut
    pub no_shortcut: bool,
}

impl Default for NullCheck {
    fn default() -> Self {
        Self { replicates: 1000, no_shortcut: false }
    }
}

/// The p-value of each feature that is tested.
type PValues = ByFeature<Option<PValue>>;

impl Calibration<'_> {
    /// Tests null outcomes, and counts the errors.
    pub fn null_errors(&self, check: &NullCheck) -> Result<NullErrors> {
        require("NullCheck::replicates", Some(check.replicates as f64), 2.0..=MOST_REPLICATES)?;
        let settings = &self.setup.settings;
        settings.on_threads(|| {
            let monitor = self.monitor("null outcomes", check.replicates);
            let mut tally = Tally::new(check.replicates, settings.rule);
            // Thinning can lift a feature over the abundance filter, where the shortcut has no spectrum for it.
            let is_worth_trying = !(check.no_shortcut
                || settings.method.is_exact
                || settings.filters.min_abundance > 0.0 && self.nulls.case_depth.is_some())
                && check.replicates >= FEWEST_FOR_SHORTCUT;
            let shortcut =
                if is_worth_trying { self.try_shortcut(check.replicates, &mut tally, &monitor)? } else { None };
            if !shortcut.is_some_and(|account| account.used) {
                let replicates = (0..check.replicates).map(|index| Ok((index, self.null_replicate(index)?)));
                let receive = |&index: &usize, tested: Tested<'_>| {
                    tally.add(index, &tested.evidence.combined_p_values(), &tested.lists);
                };
                self.test_in_full(&self.analysis, replicates, &monitor, receive)?;
            }
            Ok(tally.finish(shortcut))
        })
    }

    fn null_replicate(&self, index: usize) -> Result<Replicate> {
        let mut random = self.random(index);
        self.sequence(&self.setup, self.draw(None, &mut random)?, None, &mut random)
    }

    /// Fills the `tally`, unless the shortcut does not apply or fails its audit.
    fn try_shortcut(&self, count: usize, tally: &mut Tally, monitor: &Monitor<'_>) -> Result<Option<ShortcutAccount>> {
        let kinds = self.analysis.neighbourhoods.kinds();
        let ([kind], None) = (&kinds[..], self.setup.settings.method.permutations) else {
            return Ok(None);
        };
        // An outcome of its own lends the spectra, so that no replicate is favoured.
        let lender = self.null_replicate(usize::MAX)?;
        if NullModel::are_orthogonal(&lender.null_models, &self.key.covariates) {
            return Ok(None);
        }
        let thinned = lender.analysis.as_ref().filter(|_| self.nulls.case_depth.is_some()).map(|(own, _)| &own.study);
        let shortcuts = lender.null_models.iter().map(|model| {
            Shortcut::new(&self.analysis.study, kind, model.space(), thinned, self.setup.settings.method.safeguards)
        });
        let shortcuts: Vec<_> = shortcuts.collect();

        let taxon_tester = TaxonTester::new(&self.taxa, &self.key.covariates, lender.null_models.iter());
        let screen = |block| self.screen(&shortcuts, &taxon_tester, block, monitor);

        let mut account = ShortcutAccount::default();
        for (index, (mut p_values, _)) in screen(0..AUDITED_REPLICATES)?.into_iter().enumerate() {
            account.note(self.retest(index, &audited(kind.proximity.order(), index), &mut p_values)?);
        }
        account.margin = LEAST_MARGIN + 2.0 * account.largest_error;
        account.used = account.margin <= LARGEST_MARGIN;
        if !account.used {
            return Ok(Some(account));
        }
        for start in (0..count).step_by(self.block_size()) {
            let block = start..count.min(start + self.block_size());
            let screened = screen(block.clone())?;
            let settle = |(index, (mut p_values, lists)): (usize, (PValues, Lists))| {
                let errors = self.retest(index, &self.in_doubt(&p_values, account.margin), &mut p_values)?;
                monitor.advance(1).map(|()| (p_values, lists, errors))
            };
            let settled = block.clone().into_par_iter().zip(screened).map(settle).collect::<Result<Vec<_>>>()?;
            for (index, (p_values, lists, errors)) in block.zip(settled) {
                tally.add(index, &p_values, &lists);
                account.note(errors);
            }
        }
        Ok(Some(account))
    }

    /// The shortcut's p-values for a `block` of replicates, with their lists, which need no shortcut.
    fn screen(
        &self,
        shortcuts: &[Shortcut<'_>],
        taxon_tester: &TaxonTester<'_>,
        block: std::ops::Range<usize>,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<(PValues, Lists)>> {
        let scores_of = |index: usize| {
            monitor.advance(0)?;
            let Replicate { null_models, analysis, .. } = self.null_replicate(index)?;
            let scores = |(shortcut, model): (&Shortcut<'_>, &NullModel)| {
                shortcut.scores(model, analysis.as_ref().map(|(own, _)| &own.study))
            };
            let evidence = match &analysis {
                Some((_, taxa)) => TaxonTester::new(taxa, &self.key.covariates, [].iter()).test(&null_models),
                None => taxon_tester.test(&null_models),
            };
            let lists = Lists::new(&evidence, self.setup.settings.rule);
            Ok((shortcuts.iter().zip(&null_models).map(scores).collect(), lists))
        };
        let (mut by_replicate, lists): (Vec<Vec<Scores>>, Vec<Lists>) =
            block.into_par_iter().map(scores_of).collect::<Result<_>>()?;
        let mut parts: Vec<Vec<Scores>> = by_replicate.iter().map(|_| Vec::new()).collect();
        for shortcut in shortcuts {
            let mut responses: Vec<Scores> = by_replicate.iter_mut().map(|scores| scores.remove(0)).collect();
            shortcut.combine(&mut responses);
            parts.iter_mut().zip(responses).for_each(|(parts, scores)| parts.push(scores));
        }
        Ok(parts
            .into_par_iter()
            .map(|parts| p_values_of(&parts, self.setup.settings.method.safeguards))
            .zip(lists)
            .collect())
    }

    /// The features that may be discoveries within the `margin`, unless one is sure to be.
    fn in_doubt(&self, p_values: &PValues, margin: f64) -> Vec<Feature> {
        let found = |power: f64| {
            let moved = p_values.iter().map(|p_value| p_value.map(|p_value| PValue::from_ln(p_value.ln() * power)));
            self.setup.settings.rule.apply(&moved.collect::<Vec<_>>()).hits().to_vec()
        };
        let possible = found(1.0 / (1.0 - margin));
        if !possible.is_empty() && found(1.0 / (1.0 + margin)).is_empty() { possible } else { Vec::new() }
    }

    /// Replaces the `wanted` features' p-values by those of full tests. Returns the errors of the small ones.
    fn retest(&self, index: usize, wanted: &[Feature], p_values: &mut PValues) -> Result<Vec<f64>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let mut is_wanted = ByFeature::filled(false, p_values.len());
        wanted.iter().for_each(|&feature| is_wanted[feature] = true);
        let (replicate, settings) = (self.null_replicate(index)?, &self.setup.settings);
        let analysis = replicate.analysis.as_ref().map_or(&self.analysis, |(own, _)| own);
        // Retests run side by side, and on a GPU each would claim all the memory that is allowed.
        let compute = Compute::new(Hardware { device: Device::Cpu, ..settings.hardware.clone() }, Monitor::default());
        let shared = same_features(&analysis.study.feature_ids, &self.analysis.study.feature_ids);
        let as_wanted = |own: Feature| shared[own.index()].filter(|&feature| is_wanted[feature]);
        let tester = analysis.tester(&self.key.covariates, settings.method, &compute);
        let evidence = tester.test_some(&replicate.null_models, &|own| as_wanted(own).is_some())?;

        let mut errors = Vec::new();
        for (own, &full) in evidence.combined_p_values().enumerate() {
            let Some(feature) = as_wanted(own) else { continue };
            let Some((screened, full)) = std::mem::replace(&mut p_values[feature], full).zip(full) else { continue };
            if full.value().min(screened.value()) < LEVELS[0] {
                errors.push((screened.ln() - full.ln()).abs() / full.ln().abs().max(1.0));
            }
        }
        Ok(errors)
    }
}

/// An outcome's p-values from the scores of its null models.
fn p_values_of(parts: &[Scores], capped: bool) -> PValues {
    if let [only] = parts {
        return only.p_values.clone();
    }
    let tails = |p_value: PValue| Tails::from_upper(p_value.ln().min(-f64::EPSILON));
    let combined = |feature| any_difference(parts.iter().map(|part| part.p_values[feature].map(tails)), capped);
    parts[0].p_values.positions().map(|feature| combined(feature).map(Tails::p_value)).collect()
}

/// The features of a `replicate`'s audit. Whole tiles are taken, since they cost no more than one feature.
fn audited(order: &[Feature], replicate: usize) -> Vec<Feature> {
    let stride = order.len().div_ceil(AUDITED_FEATURES).max(1);
    order.chunks(LANES).skip(replicate * stride / AUDITED_REPLICATES).step_by(stride).flatten().copied().collect()
}
