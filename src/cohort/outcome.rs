//! Reading the outcome's column.

use super::{
    model::Model,
    selection::Selection,
    variable::{Factor, Samples, Values},
};
use crate::{
    data::{Column, Metadata, numbers::finite},
    error::{Result, quoted, refuse},
};

/// Levels that are the control unless the user says otherwise. Without one, it is the first in order, as in R.
const CONTROL_WORDS: [&str; 10] =
    ["control", "ctrl", "healthy", "normal", "placebo", "untreated", "negative", "none", "no", "false"];

/// The outcome of the kept samples, as the metadata has it.
pub(crate) enum OutcomeValues {
    Numbers(Vec<f64>),
    /// At least two levels, and the code of the `case` if the model names one.
    Levels {
        factor: Factor,
        case: Option<u32>,
    },
}

/// The outcome's column, with what the model says about it.
pub(super) struct OutcomeColumn<'a> {
    pub column: &'a Column,
    model: &'a Model,
    /// Whether the user wrote `factor(column)`.
    is_factor: bool,
}

impl<'a> OutcomeColumn<'a> {
    pub fn find(metadata: &'a Metadata, model: &'a Model) -> Result<Self> {
        let name = model.outcome_name()?;
        let inner = name.strip_prefix("factor(").and_then(|rest| rest.strip_suffix(')'));
        Ok(Self { column: metadata.column(inner.unwrap_or(name))?, model, is_factor: inner.is_some() })
    }

    /// With both a case and a reference, the comparison is between those two alone.
    pub fn drop_other_levels(&self, selection: &mut Selection<'_>) -> Result<()> {
        match (&self.model.case, &self.model.reference) {
            (Some(case), Some(reference)) => selection.keep_values(self.column, &[case, reference]),
            _ => Ok(()),
        }
    }

    pub fn read(&self, samples: Samples<'_>) -> Result<OutcomeValues> {
        match self.values(samples)? {
            Values::Numbers(numbers) => Ok(OutcomeValues::Numbers(numbers)),
            Values::Levels(factor) => {
                self.ordered(factor).map_err(|error| error.at(format_args!("outcome {}", quoted(&self.column.name))))
            }
        }
    }

    fn values(&self, samples: Samples<'_>) -> Result<Values> {
        if self.is_factor {
            return samples.labels(self.column).map(Values::Levels);
        }
        let names_a_level = self.model.case.is_some() || self.model.reference.is_some();
        match samples.values(self.column) {
            Ok(Values::Numbers(numbers)) if names_a_level || !has_three_values(&numbers) => {
                Ok(Values::Levels(Factor::of_numbers(&numbers)))
            }
            Ok(values) => Ok(values),
            // Stages 1, 2 and "none" are levels, unless a word stands alone as a typo would.
            Err(error) => {
                let factor = samples.labels(self.column)?;
                let is_mixed = factor.levels.iter().any(|level| finite(level).is_some());
                let has_typo =
                    factor.levels.iter().zip(factor.sizes()).any(|(level, size)| size == 1 && finite(level).is_none());
                let are_levels = is_mixed && !has_typo && (names_a_level || factor.levels.len() == 2);
                if are_levels { Ok(Values::Levels(factor)) } else { Err(error) }
            }
        }
    }

    /// Puts the reference first.
    fn ordered(&self, mut factor: Factor) -> Result<OutcomeValues> {
        if let [only] = &factor.levels[..] {
            refuse!("it is constant: all {} kept samples have {}", factor.codes.len(), quoted(only));
        }
        if let Some(level) = &self.model.reference {
            factor.set_reference(factor.code_of(level, &self.column.name)?);
        } else if self.model.case.is_none() && !self.column.has_level_order() {
            let is_control = |level: &String| CONTROL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(level));
            factor.set_reference(factor.levels.iter().position(is_control).unwrap_or(0) as u32);
        }
        let case = self.model.case.as_ref().map(|level| factor.code_of(level, &self.column.name)).transpose()?;
        Ok(OutcomeValues::Levels { factor, case })
    }
}

fn has_three_values(numbers: &[f64]) -> bool {
    let mut others = numbers.iter().filter(|&&number| number != numbers[0]);
    others.next().is_some_and(|second| others.any(|number| number != second))
}
