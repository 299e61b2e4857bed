//! From a run's inputs to what is tested: a comparison for each outcome, and a study for each set of samples.

use std::sync::Arc;

use super::{SampleAccount, Settings};
use crate::{
    cohort::{Cohort, Model, Roster, named_like_subjects, oriented},
    data::{BySample, FeatureTable, Metadata, TableColumn, Taxonomy},
    engine::Compute,
    error::{Result, quoted},
    evidence::{Method, Taxa, Tester},
    model::{Covariates, NullModel, Outcome, Subjects, code_outcome, level_sizes},
    neighbours::{Hierarchy, Neighbourhoods, Relatedness},
    study::{Census, Inputs, Study, Values},
};

/// A run's inputs and settings.
pub(crate) struct Setup<'a> {
    pub inputs: Inputs<'a>,
    pub metadata: &'a Metadata,
    pub relatedness: Relatedness<'a>,
    pub taxonomy: Option<&'a Taxonomy>,
    pub settings: Settings,
    subject_like: Vec<String>,
}

/// The samples, reads and design of a test. Outcomes with equal keys share their study and its projections.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WorkKey {
    pub columns: BySample<TableColumn>,
    /// The share of its reads that each sample keeps, where depths are matched.
    pub kept_reads: Option<BySample<f64>>,
    pub covariates: Covariates,
}

/// One outcome, as it is tested.
#[derive(Debug)]
pub(crate) struct Comparison {
    /// The outcome's column, or `column: level vs reference`.
    pub name: String,
    pub outcome: Arc<dyn Outcome>,
    pub account: SampleAccount,
}

/// A study with its neighbourhoods: all that does not depend on the outcome.
#[derive(Debug)]
pub(crate) struct Analysis {
    pub study: Study,
    pub neighbourhoods: Neighbourhoods,
}

impl<'a> Setup<'a> {
    pub fn new(
        table: &'a FeatureTable,
        metadata: &'a Metadata,
        relatedness: Relatedness<'a>,
        taxonomy: Option<&'a Taxonomy>,
        settings: &Settings,
    ) -> Result<Self> {
        let inputs = Inputs::new(oriented(table, metadata)?, settings.values);
        Ok(Self {
            inputs,
            metadata,
            relatedness,
            taxonomy,
            settings: settings.clone(),
            subject_like: named_like_subjects(metadata),
        })
    }

    pub fn roster(&self) -> Roster<'_> {
        let Inputs { table, depths, values, .. } = &self.inputs;
        let min_depth = if *values == Values::Counts { self.settings.min_depth } else { 0.0 };
        Roster {
            table_ids: table.sample_ids(),
            depths,
            metadata: self.metadata,
            min_depth,
            subject_like: &self.subject_like,
        }
    }

    pub fn comparison(&self, model: &Model) -> Result<(Comparison, WorkKey)> {
        let Cohort { columns, design, subjects, possible_subjects, outcome, dropped } = self.roster().cohort(model)?;
        let (name, residual_df) = (model.outcome_name()?.to_owned(), columns.len() - design.rank());
        let outcome =
            code_outcome(outcome, &design).map_err(|error| error.at(format_args!("outcome {}", quoted(&name))))?;
        let covariates = Covariates::new(design.basis, subjects.as_ref().and_then(|ids| Subjects::new(&ids.codes)));
        let mut key = WorkKey { columns, kept_reads: None, covariates };
        key.kept_reads = self.matching_shares(&self.inputs, &key, &*outcome);
        let account = SampleAccount {
            in_table: self.inputs.depths.len(),
            in_metadata: self.metadata.sample_ids().len(),
            kept: key.columns.len(),
            dropped,
            outcome: name.clone(),
            coding: outcome.coding(),
            covariates: design.used,
            dropped_covariates: design.dropped,
            residual_df,
            null_model: String::new(),
            subjects: subjects.as_ref().map(|groups| groups.count),
            subject_column: subjects.map(|groups| groups.name),
            subjects_by_group: key
                .covariates
                .subjects
                .as_ref()
                .map(|subjects| count_by_group(subjects, &*outcome))
                .unwrap_or_default(),
            possible_subjects,
            matched_depth_ratio: key
                .kept_reads
                .as_ref()
                .map(|shares| shares.iter().copied().fold(1.0, f64::min).recip()),
        };
        Ok((Comparison { name, outcome, account }, key))
    }

    /// The shares of their reads in these `inputs` that the `key`'s samples keep, where depth follows the `outcome`.
    pub fn matching_shares(&self, inputs: &Inputs<'_>, key: &WorkKey, outcome: &dyn Outcome) -> Option<BySample<f64>> {
        let shares = || inputs.matching_shares(&key.columns, &outcome.regressors(), key.covariates.design());
        self.settings.matches_depths.then(shares).flatten()
    }

    /// The study of some `columns` of these `inputs`, with so much of their reads, and its taxa.
    pub fn analysis(
        &self,
        inputs: &Inputs<'_>,
        columns: &BySample<TableColumn>,
        kept_reads: Option<&BySample<f64>>,
    ) -> Result<(Analysis, Taxa)> {
        let Settings { filters, transform, ref borrowing, .. } = self.settings;
        let thinned = kept_reads.map(|shares| inputs.thinned(columns, 0, |_, sample| shares[sample])).transpose()?;
        let census = Census::new(thinned.as_ref().unwrap_or(inputs), columns);
        let mut study = Study::new(&census, filters, transform)?;
        let hierarchy = || Hierarchy::new(&census.feature_ids, self.relatedness.tree(), self.taxonomy);
        let (neighbourhoods, taxa) = rayon::join(
            || Neighbourhoods::new(&study, self.relatedness, borrowing),
            || Taxa::new(&census, &study, filters, hierarchy()),
        );
        let neighbourhoods = neighbourhoods?;
        study.account.not_in_tree = neighbourhoods.unplaced_count();
        Ok((Analysis { study, neighbourhoods }, taxa))
    }
}

/// How many subjects have a sample in each of the `outcome`'s groups.
fn count_by_group(subjects: &Subjects, outcome: &dyn Outcome) -> Vec<(String, usize)> {
    if outcome.groups().is_empty() {
        return Vec::new();
    }
    let mut pairs: Vec<(usize, usize)> =
        subjects.of_each_sample().zip(outcome.values().iter().map(|&place| place as usize)).collect();
    pairs.sort_unstable();
    pairs.dedup();
    level_sizes(outcome.groups(), &pairs.into_iter().map(|(_, place)| place as f64).collect::<Vec<_>>())
}

impl Comparison {
    /// Fits the null models, and enters them in the account.
    pub fn fit(&mut self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        let models = self.outcome.null_models(covariates, safeguards)?;
        (self.account.null_model, self.account.residual_df) =
            (models[0].description(), models[0].space().residual_df());
        Ok(models)
    }
}

impl Analysis {
    pub fn tester<'a>(&'a self, covariates: &'a Covariates, method: Method, compute: &'a Compute<'a>) -> Tester<'a> {
        Tester { study: &self.study, neighbourhoods: &self.neighbourhoods, covariates, method, compute }
    }
}
