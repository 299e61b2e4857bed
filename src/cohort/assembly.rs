//! The steps from the metadata to a cohort.

use super::{
    Covariate, Design, DroppedSamples, Model, OutcomeValues,
    grouping::{Groupings, Groups, repeats, times},
    join,
    question::Question,
    selection::Selection,
    variable::Samples,
};
use crate::{
    data::{BySample, Indexed, Metadata, TableColumn},
    error::{Result, refuse},
};

/// The fewest residual degrees of freedom that a model may leave.
pub(crate) const FEWEST_DF: usize = 4;

/// The samples that a model is tested on, with their outcome and covariates.
pub(crate) struct Cohort {
    /// Ascending.
    pub columns: BySample<TableColumn>,
    pub design: Design,
    pub subjects: Option<Groups>,
    /// Where the model has none: a column that looks like repeated subjects, and how many it has.
    pub possible_subjects: Option<(String, usize)>,
    /// With subjects: the covariate that says when each sample was taken, if one does.
    pub times: Option<Covariate>,
    pub outcome: OutcomeValues,
    pub dropped: Vec<DroppedSamples>,
}

/// All the samples that a model can draw on.
#[derive(Clone, Copy)]
pub(crate) struct Roster<'a> {
    pub table_ids: &'a [String],
    pub depths: &'a Indexed<TableColumn, f64>,
    pub metadata: &'a Metadata,
    pub min_depth: f64,
    /// The columns whose names suggest subjects.
    pub subject_like: &'a [String],
}

impl<'a> Roster<'a> {
    /// Joins the table's samples to the metadata, drops those that cannot be used, and codes the covariates.
    pub fn cohort(self, model: &Model) -> Result<Cohort> {
        let metadata = &*join::keyed_for(self.table_ids, self.metadata)?;
        let mut formula = model.formula()?;
        let question = Question::find(metadata, model)?;
        question.fit_into(&mut formula)?;
        let covariates = formula.variables.iter().map(|variable| metadata.column(&variable.column));
        let covariates = covariates.collect::<Result<Vec<_>>>()?;
        let groupings = Groupings::find(metadata, model, &formula)?;

        let mut selection = self.selection(metadata, model)?;
        let used: Vec<_> = question.columns.iter().chain(&covariates).copied().chain(groupings.columns()).collect();
        used.iter().for_each(|column| selection.drop_missing(column));
        question.drop_other_levels(&mut selection)?;
        check_degrees_of_freedom(&selection, 1)?;

        let rows = selection.rows();
        let kept = Samples { metadata, rows: &rows };
        let design = Design::build(&formula, &covariates, kept)?;
        check_degrees_of_freedom(&selection, design.rank())?;
        let subjects = groupings.read(kept)?;
        let unused = self.subject_like.iter().filter(|&name| used.iter().all(|column| column.name != *name));
        let possible = unused.filter_map(|name| Some((name.clone(), repeats(metadata.column(name).ok()?, kept)?)));
        Ok(Cohort {
            columns: selection.columns(),
            design,
            outcome: question.read(kept)?,
            possible_subjects: possible.take_while(|_| subjects.is_none()).next(),
            times: subjects.as_ref().and_then(|subjects| times(&covariates, subjects, kept)),
            subjects,
            dropped: selection.dropped,
        })
    }

    /// Whether the metadata has the columns that the model's outcome names.
    pub fn has_outcome(self, model: &Model) -> bool {
        Question::find(self.metadata, model).is_ok()
    }

    /// The table's columns that the metadata lists and the model's conditions keep, whatever their outcome.
    pub fn columns(self, model: &Model) -> Result<BySample<TableColumn>> {
        let metadata = &*join::keyed_for(self.table_ids, self.metadata)?;
        let columns = self.selection(metadata, model)?.columns();
        if columns.len() < 2 {
            refuse!("fewer than two samples are left; check Model::only and Options::min_depth");
        }
        Ok(columns)
    }

    fn selection(self, metadata: &'a Metadata, model: &Model) -> Result<Selection<'a>> {
        let mut selection = Selection::join(self.table_ids, metadata);
        selection.keep_only(&model.only)?;
        model.conditions.iter().try_for_each(|condition| selection.keep_where(condition))?;
        selection.drop_shallow(self.depths, self.min_depth);
        Ok(selection)
    }
}

fn check_degrees_of_freedom(selection: &Selection<'_>, rank: usize) -> Result<()> {
    let samples = selection.kept.len();
    if samples < rank + FEWEST_DF {
        refuse!(
            "{samples} samples and {rank} model columns (with the intercept) leave {} residual degrees of freedom, and \
             at least {FEWEST_DF} are needed; use more samples or fewer covariates{}",
            samples.saturating_sub(rank),
            selection.dropped.iter().map(|dropped| format!("\n  {dropped}")).collect::<String>()
        );
    }
    Ok(())
}
