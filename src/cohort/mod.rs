//! From a table's samples, their metadata and a model to the outcome and design that are tested.

mod account;
mod design;
mod formula;
mod join;
mod logistic;
mod model;
mod outcome;
mod selection;
#[cfg(test)]
mod tests;
mod variable;

use nalgebra::DMatrix;

pub use account::{DroppedSamples, OutcomeCoding, SampleAccount};
use design::Design;
pub(crate) use join::oriented;
pub(crate) use logistic::logistic_fit;
pub use model::Model;
pub(crate) use outcome::Outcome;
use outcome::OutcomeColumn;
use selection::Selection;
use variable::Samples;

use crate::data::Metadata;
use crate::error::{Result, refuse};

/// The fewest residual degrees of freedom that a model may leave.
const FEWEST_DF: usize = 4;

/// The samples that a model is tested on, with their outcome and covariates.
#[derive(Clone, Debug)]
pub(crate) struct Cohort {
    /// The table's columns that are kept, ascending.
    pub samples: Vec<usize>,
    pub outcome: Outcome,
    /// n × rank, orthonormal. It spans the intercept and the covariates, and its first column is constant.
    pub basis: DMatrix<f64>,
    /// Each sample's subject, counted from 0.
    pub subjects: Option<Vec<u32>>,
    /// The share of its reads that each sample keeps, where depths are matched.
    pub kept_reads: Option<Vec<f64>>,
    pub account: SampleAccount,
}

impl Cohort {
    pub fn has_same_reads(&self, other: &Self) -> bool {
        self.samples == other.samples && self.kept_reads == other.kept_reads
    }
}

/// Joins the table's samples to the metadata, drops those that cannot be used, and codes the model.
///
/// `depths` are the table's column totals.
pub(crate) fn assemble(
    table_sample_ids: &[String],
    depths: &[f64],
    metadata: &Metadata,
    model: &Model,
    min_depth: f64,
) -> Result<Cohort> {
    let metadata = &*join::keyed_for(table_sample_ids, metadata)?;
    let formula = model.formula()?;
    let outcome_column = OutcomeColumn::find(metadata, model)?;
    let covariates = formula.variables.iter().map(|variable| metadata.column(&variable.column));
    let covariates = covariates.collect::<Result<Vec<_>>>()?;
    let subject = model.subject.as_deref().map(|name| metadata.column(name)).transpose()?;

    let mut selection = Selection::join(table_sample_ids, metadata);
    selection.keep_only(&model.only)?;
    selection.drop_shallow(depths, min_depth);
    for column in [outcome_column.column].into_iter().chain(covariates.iter().copied()).chain(subject) {
        selection.drop_missing(column);
    }
    outcome_column.drop_other_levels(&mut selection)?;
    let (samples, rows): (Vec<usize>, Vec<usize>) = selection.kept.iter().copied().unzip();
    let too_few = |rank: usize| {
        refuse!(
            "{} samples and {rank} model columns (with the intercept) leave {} residual degrees of freedom, and at \
             least {FEWEST_DF} are needed; use more samples or fewer covariates{}",
            rows.len(),
            rows.len().saturating_sub(rank),
            selection.dropped.iter().map(|dropped| format!("\n  {dropped}")).collect::<String>()
        )
    };
    if rows.len() <= FEWEST_DF {
        return too_few(1);
    }

    let kept = Samples { metadata, rows: &rows };
    let design = Design::build(&formula, &covariates, kept)?;
    if rows.len() < design.rank() + FEWEST_DF {
        return too_few(design.rank());
    }
    let (outcome, coding) = outcome_column.code(kept, &design)?;
    let subjects = subject.map(|column| kept.labels(column)).transpose()?;
    let account = SampleAccount {
        in_table: table_sample_ids.len(),
        in_metadata: metadata.sample_ids().len(),
        kept: samples.len(),
        dropped: selection.dropped,
        outcome: model.outcome.clone(),
        coding,
        covariates: design.used,
        dropped_covariates: design.dropped,
        residual_df: samples.len() - design.basis.ncols(),
        subjects: subjects.as_ref().map(|subjects| subjects.levels.len()),
        matched_depth_ratio: None,
    };
    let subjects = subjects.map(|subjects| subjects.codes);
    Ok(Cohort { samples, outcome, basis: design.basis, subjects, kept_reads: None, account })
}

/// The table's columns that the metadata lists and the model's conditions keep, whatever their outcome.
pub(crate) fn select(
    table_sample_ids: &[String],
    depths: &[f64],
    metadata: &Metadata,
    model: &Model,
    min_depth: f64,
) -> Result<Vec<usize>> {
    let metadata = &*join::keyed_for(table_sample_ids, metadata)?;
    let mut selection = Selection::join(table_sample_ids, metadata);
    selection.keep_only(&model.only)?;
    selection.drop_shallow(depths, min_depth);
    if selection.kept.len() < 2 {
        refuse!("fewer than two samples are left; check --where and --min-depth");
    }
    Ok(selection.kept.iter().map(|&(column, _)| column).collect())
}
