//! What is tested: a column, or a term that is made from columns.

use super::{
    coding::{Coding, Variable},
    formula::Formula,
    model::Model,
    outcome::{OutcomeColumn, OutcomeValues},
    selection::Selection,
    variable::Samples,
    words::Words,
};
use crate::{
    data::{Column, Metadata, limits},
    error::{Error, Result, quoted, refuse},
};

/// The model's outcome, with the columns that it reads.
pub(super) struct Question<'a> {
    model: &'a Model,
    asked: Asked,
    /// One for each variable.
    pub columns: Vec<&'a Column>,
}

enum Asked {
    /// One variable, or the interaction of several.
    Term(Vec<Variable>),
    /// Its columns are the time and the status. The `event` is a level of that, if the term names one.
    Survival { event: Option<String> },
}

impl<'a> Question<'a> {
    /// A column whose name looks like a term is still that column.
    pub fn find(metadata: &'a Metadata, model: &'a Model) -> Result<Self> {
        let text = model.outcome_name()?;
        let plain =
            |name: &str, coding| (vec![name.to_owned()], Asked::Term(vec![Variable { column: name.into(), coding }]));
        let (names, asked) = match text.strip_prefix("factor(").and_then(|rest| rest.strip_suffix(')')) {
            _ if metadata.has_column(text) || !text.contains(['(', ':', '*', '+', '`']) => plain(text, Coding::AsIs),
            Some(inner) if metadata.has_column(inner) => plain(inner, Coding::Factor { reference: None }),
            _ => parse(text).map_err(|error| {
                let no_column = metadata.column(text).err().map(|error| error.to_string()).unwrap_or_default();
                Error::Invalid(format!("{no_column}. Nor is it a term that can be tested: {error}"))
            })?,
        };
        Ok(Self { model, asked, columns: names.iter().map(|name| metadata.column(name)).collect::<Result<_>>()? })
    }

    /// Adds an interaction's margins to the covariates, and refuses covariates that would adjust the outcome away.
    pub fn fit_into(&self, formula: &mut Formula) -> Result<()> {
        let Asked::Term(variables) = &self.asked else { return Ok(()) };
        let [only] = &variables[..] else { return formula.add_margins(variables) };
        let column_of = |&variable: &usize| formula.variables[variable].column.as_str();
        let mut interactions = formula.terms.iter().filter(|term| term.len() > 1);
        if let Some(term) = interactions.find(|term| term.iter().any(|variable| column_of(variable) == only.column)) {
            let term = term.iter().map(column_of).collect::<Vec<_>>().join(":");
            refuse!(
                "the covariate {} holds the outcome, and would adjust its effect away; to test the interaction, make {} \
                 the outcome, and its main effects are adjusted for",
                quoted(&term),
                quoted(&term)
            );
        }
        Ok(())
    }

    /// With both a case and a reference, the comparison is between those two alone.
    pub fn drop_other_levels(&self, selection: &mut Selection<'_>) -> Result<()> {
        match (&self.model.case, &self.model.reference) {
            (Some(case), Some(reference)) => selection.keep_values(self.with_levels().column, &[case, reference]),
            _ => Ok(()),
        }
    }

    pub fn read(&self, samples: Samples<'_>) -> Result<OutcomeValues> {
        match &self.asked {
            Asked::Survival { event } => self.survival(event.as_ref(), samples),
            Asked::Term(variables) if variables.len() > 1 => self.interaction(variables, samples),
            Asked::Term(variables) => self.with_levels().coded(&variables[0], samples),
        }
    }

    /// The column that the model's case and reference speak of.
    fn with_levels(&self) -> OutcomeColumn<'_> {
        let column = self.columns[usize::from(matches!(self.asked, Asked::Survival { .. }))];
        OutcomeColumn { column, case: self.model.case.as_deref(), reference: self.model.reference.as_deref() }
    }

    fn interaction(&self, variables: &[Variable], samples: Samples<'_>) -> Result<OutcomeValues> {
        let others = self.columns[1..].iter().map(|column| OutcomeColumn { column, case: None, reference: None });
        let parts = [self.with_levels()].into_iter().chain(others).zip(variables);
        let parts = parts.map(|(column, variable)| column.as_part(variable, samples)).collect::<Result<Vec<_>>>()?;
        limits::TESTED_COLUMNS.check(parts.iter().map(|part| part.width(true)).fold(1, usize::saturating_mul))?;
        Ok(OutcomeValues::Interaction(parts))
    }

    fn survival(&self, event: Option<&String>, samples: Samples<'_>) -> Result<OutcomeValues> {
        let times = samples.numbers(self.columns[0])?;
        if let Some(index) = times.iter().position(|&time| time < 0.0) {
            refuse!("{}: a time of {} is negative", samples.place_of(self.columns[0], index), times[index]);
        }
        let status = self.with_levels();
        let (event, has_event) =
            OutcomeColumn { case: event.map(String::as_str).or(status.case), ..status }.events(samples)?;
        Ok(OutcomeValues::Survival { times, has_event, event })
    }
}

/// The names of the columns, and what is asked of them.
fn parse(text: &str) -> Result<(Vec<String>, Asked)> {
    if let Some(arguments) = text.trim().strip_prefix("Surv(") {
        let mut words = Words::new(arguments);
        let time = words.name("the column of times", &[])?;
        if !words.eat(',') {
            refuse!("write Surv(time, status), with a column for each");
        }
        let status = words.name("the column of events", &[])?;
        let event = (words.eat('=') && words.eat('=')).then(|| words.name("a level", &[])).transpose()?;
        if !words.eat(')') || words.next().is_some() {
            refuse!("write Surv(time, status) or Surv(time, status == level); late entry cannot be modelled");
        }
        return Ok((vec![time.to_owned(), status.to_owned()], Asked::Survival { event: event.map(str::to_owned) }));
    }
    let Formula { variables, terms, groupings } = Formula::parse(text)?;
    if terms.len() != 1 || !groupings.is_empty() {
        refuse!("give one term, such as a:b for an interaction, and the others as covariates");
    }
    Ok((variables.iter().map(|variable| variable.column.clone()).collect(), Asked::Term(variables)))
}
