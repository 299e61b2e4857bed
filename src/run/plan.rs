//! What a run will test, worked out before any of it is, so that a wrong model fails at once.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;

use super::{
    Comparison, OutcomeResults, Setup, WorkKey,
    results::{Answers, Layout, Shared},
};
use crate::{
    cohort::Model,
    engine::Compute,
    error::{Error, Result, quoted},
    evidence::{Evidence, TaxonTester},
    inference::{Discoveries, Lists},
    model::NullModel,
    monitor::Stage,
    neighbours::Neighbours,
};

/// A run's outcomes with their null models, in batches that share work.
pub(super) struct Plan {
    pub layout: Arc<Layout>,
    /// Each outcome that cannot be tested, with the reason.
    pub skipped: Vec<(String, String)>,
    batches: Vec<Batch>,
}

struct Batch {
    key: WorkKey,
    /// Each with its position in the run.
    comparisons: Vec<(usize, Arc<Comparison>)>,
    null_models: Vec<Vec<NullModel>>,
}

struct Planned {
    comparison: Comparison,
    key: WorkKey,
    null_models: Vec<NullModel>,
}

impl Plan {
    /// `models` has one for each outcome. Those whose values cannot be tested are skipped, unless all are.
    pub fn new(setup: &Setup<'_>, models: &[Model]) -> Result<Self> {
        let attempts: Vec<Result<Vec<Planned>>> = models.par_iter().map(|model| planned(setup, model)).collect();
        let may_skip = attempts.iter().any(Result::is_ok);
        let (mut comparisons, mut skipped) = (Vec::new(), Vec::new());
        for (model, attempt) in models.iter().zip(attempts) {
            let (name, place) = (model.outcome_name()?, format!("outcome {}", quoted(model.outcome_name()?)));
            let named = |error: Error| {
                if models.len() == 1 || error.to_string().starts_with(&place) { error } else { error.at(&place) }
            };
            match attempt.map_err(named) {
                Ok(planned) => comparisons.extend(planned),
                Err(Error::Invalid(reason)) if may_skip && setup.roster().has_outcome(model) => {
                    skipped.push((name.to_owned(), reason))
                }
                Err(error) => return Err(error),
            }
        }
        let layout = Layout {
            has_several_outcomes: comparisons.len() + skipped.len() > 1,
            has_groups: comparisons.iter().any(|planned| !planned.comparison.outcome.parts().is_empty()),
            has_both_kinds: setup.settings.borrowing.neighbours == Neighbours::Both,
            permutations: setup.settings.method.permutations,
            grid: setup.settings.borrowing.grid.clone(),
        };

        let mut batches: Vec<Batch> = Vec::new();
        for (position, Planned { comparison, key, null_models }) in comparisons.into_iter().enumerate() {
            let place = batches.iter().position(|batch| batch.key == key).unwrap_or_else(|| {
                batches.push(Batch { key, comparisons: Vec::new(), null_models: Vec::new() });
                batches.len() - 1
            });
            let batch = &mut batches[place];
            batch.comparisons.push((position, Arc::new(comparison)));
            batch.null_models.push(null_models.into_iter().map(|model| model.sharing(&batch.key.covariates)).collect());
        }
        Ok(Self { layout: Arc::new(layout), skipped, batches })
    }

    /// Tests the outcomes, and hands each to `deliver` as soon as it and all before it are finished.
    pub fn carry_out(
        self,
        setup: &Setup<'_>,
        compute: &Compute<'_>,
        mut deliver: impl FnMut(OutcomeResults) -> Result<()>,
    ) -> Result<()> {
        let (monitor, settings) = (&compute.monitor, &setup.settings);
        let (mut waiting, mut delivered) = (BTreeMap::new(), 0);
        for Batch { key, comparisons, null_models } in self.batches {
            let (analysis, taxa) = monitor.time(Stage::Study, || {
                setup.analysis(&setup.inputs, &key.columns, key.filters, key.kept_reads.as_ref())
            })?;
            let shared = Arc::new(Shared::new(analysis, setup.taxonomy, Arc::clone(&self.layout)));
            let taxon_tester = monitor
                .time(Stage::Discoveries, || TaxonTester::new(&taxa, &key.covariates, null_models.iter().flatten()));
            let conclude = |(index, evidence): (usize, Evidence)| {
                let (position, comparison) = comparisons[index].clone();
                let discoveries = Discoveries::new(&evidence, settings.rule);
                let of_taxa = taxon_tester.test(&null_models[index]);
                let lists = Lists::new(&of_taxa, settings.rule);
                let answers = Answers::new(&of_taxa, lists, comparison.outcome.parts(), setup.taxonomy);
                (position, OutcomeResults { comparison, shared: Arc::clone(&shared), evidence, discoveries, answers })
            };
            let outcomes: Vec<&[NullModel]> = null_models.iter().map(Vec::as_slice).collect();
            shared.analysis.tester(&key.covariates, settings.method, compute).test(&outcomes, |finished| {
                monitor.time(Stage::Discoveries, || waiting.par_extend(finished.into_par_iter().map(conclude)));
                while let Some(results) = waiting.remove(&delivered) {
                    deliver(results)?;
                    delivered += 1;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// A model's own comparison. One of several groups is followed by each level against the reference.
fn planned(setup: &Setup<'_>, model: &Model) -> Result<Vec<Planned>> {
    let plan = |model: &Model| {
        let (mut comparison, key) = setup.comparison(model)?;
        let null_models = comparison.fit(&key.covariates, setup.settings.method.safeguards)?;
        Ok::<_, Error>(Planned { comparison, key, null_models })
    };
    let mut all = vec![plan(model)?];
    let outcome = Arc::clone(&all[0].comparison.outcome);
    if let Some((reference, others)) = outcome.levels().split_first().filter(|_| !outcome.parts().is_empty()) {
        for level in others {
            let name = format!("{}: {level} vs {reference}", model.outcome_name()?);
            let mut pair =
                plan(&model.clone().case(level).reference(reference)).map_err(|error| error.at(quoted(&name)))?;
            pair.comparison.name = name;
            all.push(pair);
        }
    }
    Ok(all)
}
