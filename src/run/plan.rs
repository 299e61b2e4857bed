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
    batches: Vec<Batch>,
}

struct Batch {
    key: WorkKey,
    /// Each with its position in the run.
    comparisons: Vec<(usize, Arc<Comparison>)>,
    null_models: Vec<Vec<NullModel>>,
}

impl Plan {
    /// `models` has one for each outcome.
    pub fn new(setup: &Setup<'_>, models: &[Model]) -> Result<Self> {
        let comparisons = first_error(models.par_iter().map(|model| comparisons(setup, model, models.len() > 1)))?;
        let comparisons: Vec<(Comparison, WorkKey)> = comparisons.into_iter().flatten().collect();
        let layout = Layout {
            has_several_outcomes: comparisons.len() > 1,
            has_groups: comparisons.iter().any(|(comparison, _)| !comparison.outcome.parts().is_empty()),
            has_both_kinds: setup.settings.borrowing.neighbours == Neighbours::Both,
            permutations: setup.settings.method.permutations,
            grid: setup.settings.borrowing.grid.clone(),
        };

        let mut sets: Vec<(WorkKey, Vec<(usize, Comparison)>)> = Vec::new();
        for (position, (comparison, key)) in comparisons.into_iter().enumerate() {
            match sets.iter_mut().find(|(shared, _)| *shared == key) {
                Some((_, comparisons)) => comparisons.push((position, comparison)),
                None => sets.push((key, vec![(position, comparison)])),
            }
        }
        let mut batches = Vec::new();
        for (key, mut comparisons) in sets {
            let safeguards = setup.settings.method.safeguards;
            let null_models =
                first_error(comparisons.par_iter_mut().map(|(_, own)| own.fit(&key.covariates, safeguards)))?;
            let comparisons = comparisons.into_iter().map(|(position, own)| (position, Arc::new(own))).collect();
            batches.push(Batch { key, comparisons, null_models });
        }
        Ok(Self { layout: Arc::new(layout), batches })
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
            let (analysis, taxa) =
                monitor.time(Stage::Study, || setup.analysis(&setup.inputs, &key.columns, key.kept_reads.as_ref()))?;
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
fn comparisons(setup: &Setup<'_>, model: &Model, is_one_of_many: bool) -> Result<Vec<(Comparison, WorkKey)>> {
    let name = model.outcome_name()?;
    let named = |error: Error| if is_one_of_many { error.at(format!("outcome {}", quoted(name))) } else { error };
    let mut comparisons = vec![setup.comparison(model).map_err(named)?];
    let outcome = Arc::clone(&comparisons[0].0.outcome);
    if let Some((reference, others)) = outcome.levels().split_first().filter(|_| !outcome.parts().is_empty()) {
        for level in others {
            let name = format!("{name}: {level} vs {reference}");
            let pair = setup.comparison(&model.clone().case(level).reference(reference));
            let (pair, key) = pair.map_err(|error| error.at(quoted(&name)))?;
            comparisons.push((Comparison { name, ..pair }, key));
        }
    }
    Ok(comparisons)
}

/// Collects all the `results` first, so that the error is the same whatever the number of threads.
fn first_error<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
