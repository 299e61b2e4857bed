//! What a run will test, worked out before any of it is, so that a wrong model fails at once.

use std::sync::Arc;

use rayon::prelude::*;

use super::{OutcomeResults, Setup, results::Layout, setup::Planned, stream::Stream};
use crate::{
    cohort::Model,
    engine::Compute,
    error::{Error, Result, quoted},
    evidence::outcomes_at_once,
    monitor::Stage,
    neighbours::Neighbours,
};

/// A run's outcomes. Only the first block's null models are kept, so that memory does not grow with the others.
pub(super) struct Plan<'a> {
    pub layout: Arc<Layout>,
    /// Each outcome that cannot be tested, with the reason.
    pub skipped: Vec<(String, String)>,
    comparisons: usize,
    first_block: Vec<Planned>,
    later: Vec<&'a Model>,
}

impl<'a> Plan<'a> {
    /// `models` has one for each outcome. Those whose values cannot be tested are skipped, unless all are.
    pub fn new(setup: &Setup<'_>, models: &'a [Model]) -> Result<Self> {
        let (mut first_block, mut later, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        let (mut comparisons, mut has_groups) = (0, false);
        for (index, block) in models.chunks(block_size(setup)).enumerate() {
            let attempts: Vec<Result<Vec<Planned>>> = block.par_iter().map(|model| planned(setup, model)).collect();
            for (model, attempt) in block.iter().zip(attempts) {
                let (name, place) = (model.outcome_name()?, format!("outcome {}", quoted(model.outcome_name()?)));
                let named = |error: Error| {
                    if models.len() == 1 || error.to_string().starts_with(&place) { error } else { error.at(&place) }
                };
                let planned = match attempt.map_err(named) {
                    Ok(planned) => planned,
                    Err(Error::Invalid(reason)) if setup.roster().has_outcome(model) => {
                        skipped.push((name.to_owned(), reason));
                        continue;
                    }
                    Err(error) => return Err(error),
                };
                comparisons += planned.len();
                has_groups |= planned.iter().any(|planned| !planned.comparison.outcome.parts().is_empty());
                if index == 0 { first_block.extend(planned) } else { later.push(model) }
            }
        }
        if let Some((_, reason)) = skipped.first().filter(|_| comparisons == 0) {
            return Err(Error::Invalid(reason.clone()));
        }
        let layout = Layout {
            has_several_outcomes: comparisons + skipped.len() > 1,
            has_groups,
            has_both_kinds: setup.settings.borrowing.neighbours == Neighbours::Both,
            permutations: setup.settings.method.permutations,
            grid: setup.settings.borrowing.grid.clone(),
        };
        Ok(Self { layout: Arc::new(layout), skipped, comparisons, first_block, later })
    }

    /// Tests the outcomes, and hands each to `deliver` as soon as it and all before it are finished.
    pub fn carry_out(
        self,
        setup: &Setup<'_>,
        compute: &Compute<'_>,
        mut deliver: impl FnMut(OutcomeResults) -> Result<()>,
    ) -> Result<()> {
        let mut stream = Stream::new(setup, compute, self.layout, self.comparisons);
        stream.test(self.first_block, &mut deliver)?;
        for models in self.later.chunks(block_size(setup)) {
            let plan = || models.par_iter().map(|model| planned(setup, model)).collect::<Result<Vec<_>>>();
            stream.test(compute.monitor.time(Stage::Study, plan)?.into_iter().flatten().collect(), &mut deliver)?;
        }
        Ok(())
    }
}

fn block_size(setup: &Setup<'_>) -> usize {
    outcomes_at_once(setup.inputs.table.feature_ids().len())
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
