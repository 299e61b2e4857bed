//! A whole run, from data in memory to results.

use std::{ops::ControlFlow, sync::Arc};

use rayon::prelude::*;

use crate::{
    DistanceMatrix, Error, FeatureTable, MatrixKind, Metadata, Model, Neighbours, Options, OutcomeResults, Progress,
    Result, Results, SampleMatrix, Taxonomy, Tree, Values,
    analysis::{Analysis, Covariates, Relatedness},
    cohort::{self, Cohort, Outcome},
    compute::{Compute, prepare_device},
    error::quoted,
    groups,
    monitor::{Listener, Monitor},
    null::Subjects,
    results::Shared,
    study::{Inputs, Study},
};

/// Tests every feature of a table for association with an outcome. See the [crate's example](crate).
#[must_use = "nothing is tested until `run` is called"]
pub struct Post<'a> {
    table: &'a FeatureTable,
    metadata: &'a Metadata,
    pub(crate) model: Model,
    pub(crate) outcomes: Vec<String>,
    pub(crate) relatedness: Relatedness<'a>,
    taxonomy: Option<&'a Taxonomy>,
    pub(crate) options: Options,
    pub(crate) listener: Option<Box<Listener<'a>>>,
}

impl<'a> Post<'a> {
    /// Samples are joined by id. Without a [tree](Self::tree) or [distances](Self::distances), each feature is tested alone.
    pub fn new(table: &'a FeatureTable, metadata: &'a Metadata, model: Model) -> Self {
        let (outcomes, relatedness, options) = (vec![model.outcome.clone()], Relatedness::None, Options::default());
        Self { table, metadata, model, outcomes, relatedness, taxonomy: table.taxonomy(), options, listener: None }
    }

    /// Features borrow from their neighbours in this tree.
    pub fn tree(self, tree: &'a Tree) -> Self {
        Self { relatedness: Relatedness::Tree(tree), ..self }
    }

    /// Features borrow from their neighbours by these distances, in place of a tree.
    pub fn distances(self, distances: &'a DistanceMatrix) -> Self {
        Self { relatedness: Relatedness::Distances(distances), ..self }
    }

    /// Lineages for the results, in place of the table's own.
    pub fn taxonomy(self, taxonomy: &'a Taxonomy) -> Self {
        Self { taxonomy: Some(taxonomy), ..self }
    }

    /// More columns to test in place of the model's outcome, after it. Continuous ones with the same samples share
    /// most of the work.
    pub fn more_outcomes(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.outcomes.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Replaces the default options.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Calls `listener` often, from any thread. If it breaks, the run ends with [`Error::Cancelled`].
    pub fn on_progress(self, listener: impl Fn(Progress) -> ControlFlow<()> + Sync + Send + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Runs the tests.
    pub fn run(&self) -> Result<Results> {
        self.options.check()?;
        self.options.on_threads(|| {
            prepare_device(&self.options)?;
            let compute = Compute::new(&self.options, Monitor::new(self.listener.as_deref()));
            let inputs = compute.monitor.time("study", || self.inputs())?;
            let comparisons = compute.monitor.time("study", || self.comparisons(&inputs))?;

            let mut by_samples: Vec<Vec<(usize, (String, Cohort))>> = Vec::new();
            for (index, (name, cohort)) in comparisons.into_iter().enumerate() {
                match by_samples.iter_mut().find(|others| others[0].1.1.has_same_reads(&cohort)) {
                    Some(others) => others.push((index, (name, cohort))),
                    None => by_samples.push(vec![(index, (name, cohort))]),
                }
            }
            let mut outcomes = Vec::new();
            for comparisons in by_samples {
                let (indices, comparisons): (Vec<usize>, _) = comparisons.into_iter().unzip();
                outcomes.extend(indices.into_iter().zip(self.test_on_same_samples(&inputs, comparisons, &compute)?));
            }
            outcomes.sort_by_key(|&(index, _)| index);
            let outcomes = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
            Ok(Results::new(outcomes, &self.model, &self.options, inputs.values, &compute))
        })
    }

    /// One feature's local distances between samples at this `c`, or its kernel, on the samples that [`Self::run`] keeps.
    ///
    /// With a model whose outcome is `""`, no sample is dropped for a missing value.
    pub fn kernel(&self, feature_id: &str, c: f64, wanted: MatrixKind) -> Result<SampleMatrix> {
        if self.options.neighbours == Neighbours::Both {
            return Err(Error::Option(
                "a matrix has one kind of neighbour; choose --neighbours tree or coabundance".into(),
            ));
        }
        let options = Options { c: Some(vec![c]), coabundance_c: None, ..self.options.clone() };
        options.check()?;
        options.on_threads(|| {
            let inputs = self.inputs()?;
            let samples = match self.model.outcome.as_str() {
                "" => cohort::select(
                    inputs.table.sample_ids(),
                    &inputs.depths,
                    self.metadata,
                    &self.model,
                    self.min_depth(&inputs),
                )?,
                _ => self.cohort(&inputs, &self.model)?.samples,
            };
            let study = Study::new(&inputs.table, &inputs.depths, &samples, inputs.values, &options)?;
            Analysis::new(study, self.relatedness, &options)?.sample_matrix(
                feature_id,
                wanted,
                &Compute::new(&options, Monitor::default()),
            )
        })
    }

    fn min_depth(&self, inputs: &Inputs<'_>) -> f64 {
        if inputs.values == Values::Counts { self.options.min_depth } else { 0.0 }
    }

    pub(crate) fn inputs(&self) -> Result<Inputs<'a>> {
        Ok(Inputs::new(cohort::oriented(self.table, self.metadata)?, &self.options))
    }

    pub(crate) fn cohort(&self, inputs: &Inputs<'_>, model: &Model) -> Result<Cohort> {
        let mut cohort =
            cohort::assemble(inputs.table.sample_ids(), &inputs.depths, self.metadata, model, self.min_depth(inputs))?;
        inputs.match_depths(&mut cohort, &self.options);
        Ok(cohort)
    }

    pub(crate) fn analysis(&self, inputs: &Inputs<'_>, cohort: &Cohort) -> Result<Analysis> {
        let samples = &cohort.samples;
        let thinned = cohort.kept_reads.as_ref().map(|shares| inputs.thinned(samples, 0, |_, sample| shares[sample]));
        let thinned = thinned.transpose()?;
        let inputs = thinned.as_ref().unwrap_or(inputs);
        let study = Study::new(&inputs.table, &inputs.depths, samples, inputs.values, &self.options)?;
        Analysis::new(study, self.relatedness, &self.options)
    }

    /// Each outcome with its name. One of several groups is followed by each level against the reference.
    fn comparisons(&self, inputs: &Inputs<'_>) -> Result<Vec<(String, Cohort)>> {
        let mut seen = std::collections::HashSet::new();
        if let Some(repeated) = self.outcomes.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::Option(format!("the outcome {} is named twice", quoted(repeated))));
        }
        let of_outcome = |name: &String| {
            let model = Model { outcome: name.clone(), ..self.model.clone() };
            let named = |error: Error| {
                if self.outcomes.len() > 1 { error.at(format!("outcome {}", quoted(name))) } else { error }
            };
            let cohort = self.cohort(inputs, &model).map_err(named)?;
            let mut comparisons = Vec::new();
            if let Outcome::Groups { levels, .. } = &cohort.outcome {
                for level in &levels[1..] {
                    let name = format!("{name}: {level} vs {}", levels[0]);
                    let pair = self.cohort(inputs, &model.clone().case(level).reference(&levels[0]));
                    comparisons.push((name.clone(), pair.map_err(|error| error.at(quoted(&name)))?));
                }
            }
            comparisons.insert(0, (name.clone(), cohort));
            Ok(comparisons)
        };
        // Collected whole, so that the first error is the same whatever the number of threads.
        let comparisons: Vec<Result<Vec<_>>> = self.outcomes.par_iter().map(of_outcome).collect();
        Ok(comparisons.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn test_on_same_samples(
        &self,
        inputs: &Inputs<'_>,
        comparisons: Vec<(String, Cohort)>,
        compute: &Compute<'_>,
    ) -> Result<Vec<OutcomeResults>> {
        let first = &comparisons[0].1;
        let analysis = compute.monitor.time("study", || self.analysis(inputs, first))?;
        let subjects = first.subjects.as_deref().and_then(Subjects::new);
        let responses = comparisons
            .iter()
            .map(|(_, cohort)| groups::responses(&cohort.outcome, &first.basis))
            .collect::<Result<Vec<_>>>()?;
        let covariates = Covariates { design: &first.basis, subjects: subjects.as_ref() };
        let mut tested = analysis.test(&responses.concat(), covariates, compute)?.into_iter();

        compute.monitor.time("adjustment", || {
            let tested: Vec<Vec<_>> =
                responses.iter().map(|parts| tested.by_ref().take(parts.len()).collect()).collect();
            let shared = Arc::new(Shared::new(analysis, self.taxonomy, &self.options));
            let results = |((name, cohort), parts)| OutcomeResults::new(name, cohort, parts, Arc::clone(&shared));
            Ok(comparisons.into_par_iter().zip(tested).map(results).collect())
        })
    }
}
