//! A whole run, from data in memory to results.

use std::ops::ControlFlow;

use super::{
    MatrixKind, Options, OutcomeSummary, Results, SampleMatrix, Settings, Setup, Sink, Summary, kernel, plan::Plan,
};
use crate::{
    cohort::Model,
    data::{DistanceMatrix, FeatureTable, Metadata, Taxonomy, Tree, ids::first_duplicate},
    engine::Compute,
    error::{Error, Result, quoted},
    monitor::{Listener, Monitor, Progress, Stage},
    neighbours::{Neighbours, Relatedness},
};

/// Tests every feature of a table for association with an outcome. See the [crate's example](crate).
#[must_use = "nothing is tested until `run` is called"]
pub struct Post<'a> {
    table: &'a FeatureTable,
    metadata: &'a Metadata,
    pub(crate) model: Model,
    pub(crate) more_outcomes: Vec<String>,
    pub(crate) relatedness: Relatedness<'a>,
    pub(crate) taxonomy: Option<&'a Taxonomy>,
    pub(crate) options: Options,
    pub(crate) listener: Option<Box<Listener<'a>>>,
}

impl<'a> Post<'a> {
    /// Samples are joined by id. Without a [tree](Self::tree) or [distances](Self::distances), each feature is tested alone.
    pub fn new(table: &'a FeatureTable, metadata: &'a Metadata, model: Model) -> Self {
        let (more_outcomes, relatedness, options) = (Vec::new(), Relatedness::None, Options::default());
        Self { table, metadata, model, more_outcomes, relatedness, taxonomy: table.taxonomy(), options, listener: None }
    }

    /// Features borrow from their neighbours in this tree.
    pub fn tree(self, tree: &'a Tree) -> Self {
        Self { relatedness: Relatedness::Tree(tree), ..self }
    }

    /// Features borrow from their neighbours by these distances, in place of a tree.
    pub fn distances(self, distances: &'a DistanceMatrix) -> Self {
        Self { relatedness: Relatedness::Distances(distances), ..self }
    }

    /// Lineages that name the results, and give the clades where there is no tree, in place of the table's own.
    pub fn taxonomy(self, taxonomy: &'a Taxonomy) -> Self {
        Self { taxonomy: Some(taxonomy), ..self }
    }

    /// More columns to test in place of the model's outcome, after it. Continuous ones with the same samples share
    /// most of the work. One whose values cannot be tested is skipped, and named in the [`Summary`].
    pub fn more_outcomes(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.more_outcomes.extend(columns.into_iter().map(Into::into));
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

    /// Runs the tests, and keeps all their results.
    pub fn run(&self) -> Result<Results> {
        let mut outcomes = Vec::new();
        let summary = self.run_into(&mut outcomes)?;
        Ok(Results::new(outcomes, summary))
    }

    /// Runs the tests, and gives each outcome's results to the `sink` while later ones are still being tested.
    ///
    /// ```
    /// use phylopost::{FeatureTable, Metadata, Model, Post, TableFormat, TableWriter};
    ///
    /// let table = FeatureTable::read("examples/study/table.tsv")?;
    /// let metadata = Metadata::read("examples/study/metadata.tsv")?;
    /// let post = Post::new(&table, &metadata, Model::new("group")).more_outcomes(["age", "score"]);
    /// let summary = post.run_into(&mut TableWriter::new(std::io::stdout(), TableFormat::default()))?;
    /// assert_eq!(summary.outcomes.len(), 3);
    /// # Ok::<(), phylopost::Error>(())
    /// ```
    pub fn run_into(&self, sink: &mut dyn Sink) -> Result<Summary> {
        let settings = Settings::new(&self.options, self.relatedness)?;
        settings.on_threads(|| {
            settings.hardware.prepare()?;
            let compute = Compute::new(settings.hardware.clone(), Monitor::new(self.listener.as_deref()));
            let setup = compute.monitor.time(Stage::Study, || self.setup(&settings))?;
            let models = self.models()?;
            let plan = compute.monitor.time(Stage::Study, || Plan::new(&setup, &models))?;

            let (columns, skipped_outcomes, mut outcomes) =
                (plan.layout.column_types(), plan.skipped.clone(), Vec::new());
            plan.carry_out(&setup, &compute, |results| {
                outcomes.push(OutcomeSummary::new(&results));
                sink.take(results)
            })?;
            Ok(Summary {
                version: env!("CARGO_PKG_VERSION"),
                model: self.model.clone(),
                options: self.options.clone(),
                values: setup.inputs.values,
                pseudo_count: self.options.pseudo_count.unwrap_or(setup.inputs.values.usual_pseudo_count()),
                notes: setup.notes,
                skipped_outcomes,
                device: compute.account(),
                outcomes,
                seconds: compute.monitor.seconds(),
                columns,
            })
        })
    }

    /// One feature's local distances between samples at this `c`, or its kernel, on the samples that [`Self::run`] keeps.
    ///
    /// With [`Model::without_outcome`], no sample is dropped for a missing value.
    pub fn kernel(&self, feature_id: &str, c: f64, wanted: MatrixKind) -> Result<SampleMatrix> {
        if self.options.neighbours == Neighbours::Both {
            return Err(Error::Option(
                "a matrix has one kind of neighbour; choose Neighbours::Tree or Neighbours::Coabundance".into(),
            ));
        }
        let options = Options { c: Some(vec![c]), coabundance_c: None, ..self.options.clone() };
        let settings = Settings::new(&options, self.relatedness)?;
        settings.on_threads(|| {
            let setup = self.setup(&settings)?;
            let (columns, filters) = match self.model.outcome {
                Some(_) => setup.comparison(&self.model).map(|(_, key)| (key.columns, key.filters))?,
                None => (setup.roster().columns(&self.model)?, settings.filters),
            };
            let compute = Compute::new(settings.hardware.clone(), Monitor::default());
            kernel::sample_matrix(
                &setup.analysis(&setup.inputs, &columns, filters, None)?.0,
                feature_id,
                wanted,
                &compute,
            )
        })
    }

    /// Refuses, without testing anything, a feature that will have no row for any outcome.
    #[cfg(feature = "cli")]
    pub(crate) fn check_features(&self, ids: &[String]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let setup = self.setup(&Settings::new(&self.options, self.relatedness)?)?;
        let mut known = setup.inputs.table.feature_ids().to_vec();
        if self.more_outcomes.is_empty() {
            let (_, key) = setup.comparison(&self.model)?;
            known = setup
                .analysis(&setup.inputs, &key.columns, key.filters, key.kept_reads.as_ref())?
                .0
                .study
                .feature_ids
                .to_vec();
        }
        match ids.iter().find(|id| !known.contains(id)) {
            Some(id) => Err(Error::Invalid(format!(
                "{} cannot be explained, since it will not be tested; check its id and the filters",
                quoted(id)
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn setup(&self, settings: &Settings) -> Result<Setup<'a>> {
        Setup::new(self.table, self.metadata, self.relatedness, self.taxonomy, settings)
    }

    /// One for each outcome.
    fn models(&self) -> Result<Vec<Model>> {
        let more = self.more_outcomes.iter().map(String::as_str);
        let names: Vec<&str> = [self.model.outcome_name()?].into_iter().chain(more).collect();
        if let Some((repeated, _)) = first_duplicate(names.iter().copied()) {
            return Err(Error::Option(format!("the outcome {} is named twice", quoted(names[repeated]))));
        }
        Ok(names.into_iter().map(|name| Model { outcome: Some(name.to_owned()), ..self.model.clone() }).collect())
    }
}
