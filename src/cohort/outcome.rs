//! Reading the outcome's column.

use super::{
    coding::{Coding, Variable},
    covariate::{Covariate, Shape},
    order::in_order,
    variable::{Factor, Samples, Values},
};
use crate::{
    data::{Cells, Column, numbers::finite},
    error::{Result, quoted, refuse, some_of},
};

/// Levels that are the control unless the user says otherwise. Without one, it is the first in order, as in R.
const CONTROL_WORDS: [&str; 10] =
    ["control", "ctrl", "healthy", "normal", "placebo", "untreated", "negative", "none", "no", "false"];

/// What a status may be called where the event came, and where it did not. R takes 2 and 1 for those too.
const EVENT_WORDS: [&str; 9] = ["1", "true", "t", "yes", "y", "event", "dead", "died", "deceased"];
const CENSORED_WORDS: [&str; 8] = ["0", "false", "f", "no", "n", "censored", "alive", "living"];

/// The outcome of the kept samples, as the metadata has it.
pub(crate) enum OutcomeValues {
    Numbers(Vec<f64>),
    /// At least two levels, and the code of the `case` if the model names one.
    Levels {
        factor: Factor,
        case: Option<u32>,
    },
    /// At least three levels, from the lowest.
    Steps(Factor),
    Curve(Covariate),
    /// At least two parts.
    Interaction(Vec<Covariate>),
    /// The `event` is the status that counts as one.
    Survival {
        times: Vec<f64>,
        has_event: Vec<bool>,
        event: String,
    },
}

/// An outcome's column, with what the model says about it.
#[derive(Clone, Copy)]
pub(super) struct OutcomeColumn<'a> {
    pub column: &'a Column,
    pub case: Option<&'a str>,
    pub reference: Option<&'a str>,
}

impl OutcomeColumn<'_> {
    /// As the `variable` asks.
    pub fn coded(self, variable: &Variable, samples: Samples<'_>) -> Result<OutcomeValues> {
        if let Coding::Numbers { .. } = variable.coding {
            let covariate = self.as_part(variable, samples)?;
            let is_curve = covariate.width(true) > 1;
            return Ok(if is_curve {
                OutcomeValues::Curve(covariate)
            } else {
                OutcomeValues::Numbers(covariate.values)
            });
        }
        Ok(match self.read(variable, samples)? {
            Read::Numbers(numbers) => OutcomeValues::Numbers(numbers),
            Read::Steps(factor) if factor.levels.len() > 2 => OutcomeValues::Steps(factor),
            Read::Steps(factor) => OutcomeValues::Levels { factor, case: None },
            Read::Levels(factor, case) => OutcomeValues::Levels { factor, case },
        })
    }

    /// The same as a part of an interaction, where steps count as numbers.
    pub fn as_part(self, variable: &Variable, samples: Samples<'_>) -> Result<Covariate> {
        if let Coding::Numbers { .. } = variable.coding {
            self.check_names_no_level()?;
            return Covariate::read(variable, self.column, samples);
        }
        let name = variable.column.clone();
        Ok(match self.read(variable, samples)? {
            Read::Numbers(numbers) => Covariate::new(name, Values::Numbers(numbers)),
            Read::Steps(factor) => Covariate { shape: Shape::Number, ..Covariate::new(name, Values::Levels(factor)) },
            Read::Levels(factor, None) => Covariate::new(name, Values::Levels(factor)),
            Read::Levels(Factor { levels, codes }, Some(case)) => Covariate::new(
                format!("{name}={}", levels[case as usize]),
                Values::Numbers(codes.into_iter().map(|code| f64::from(code == case)).collect()),
            ),
        })
    }

    /// The status that is the event, and which samples have it. All others are censored.
    pub fn events(self, samples: Samples<'_>) -> Result<(String, Vec<bool>)> {
        let factor = match samples.values(self.column) {
            Ok(Values::Numbers(numbers)) => Factor::of_numbers(&numbers),
            _ => samples.labels(self.column)?,
        };
        let is_among = |level: &String, words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(level));
        let mut uncensored = factor.levels.iter().filter(|level| !is_among(level, &CENSORED_WORDS));
        let event = match (self.case, uncensored.next(), uncensored.next()) {
            (Some(case), ..) => case,
            _ if factor.levels == ["1", "2"] => "2",
            (_, Some(only), None) if factor.levels.len() > 1 || is_among(only, &EVENT_WORDS) => only,
            (_, None, _) => refuse!("no kept sample has an event in column {}", quoted(&self.column.name)),
            _ => refuse!(
                "column {} holds {}; say which is the event, as in Surv(time, {} == level)",
                quoted(&self.column.name),
                some_of(&factor.levels, 10),
                self.column.name
            ),
        };
        let code = factor.code_of(event, &self.column.name)?;
        Ok((format!("{} = {event}", self.column.name), factor.codes.iter().map(|&own| own == code).collect()))
    }

    fn read(self, variable: &Variable, samples: Samples<'_>) -> Result<Read> {
        let steps = |levels: &[String]| {
            self.check_names_no_level()?;
            self.check_varies(in_order(samples.labels(self.column)?, self.column, levels)?).map(Read::Steps)
        };
        match &variable.coding {
            Coding::Ordered { levels } => steps(levels),
            Coding::Factor { reference } => {
                OutcomeColumn { reference: self.reference.or(reference.as_deref()), ..self }
                    .reference_first(samples.labels(self.column)?)
            }
            _ if matches!(self.column.cells, Cells::Ordered(..)) && !self.names_a_level() => steps(&[]),
            _ => match self.values(samples)? {
                Values::Numbers(numbers) => Ok(Read::Numbers(numbers)),
                Values::Levels(factor) => self.reference_first(factor),
            },
        }
    }

    fn names_a_level(self) -> bool {
        self.case.is_some() || self.reference.is_some()
    }

    fn check_names_no_level(self) -> Result<()> {
        if self.names_a_level() {
            refuse!("Model::case and Model::reference do not apply to a trend in {}", quoted(&self.column.name));
        }
        Ok(())
    }

    fn check_varies(self, factor: Factor) -> Result<Factor> {
        if let [only] = &factor.levels[..] {
            let (name, count) = (quoted(&self.column.name), factor.codes.len());
            refuse!("outcome {name}: it is constant: all {count} kept samples have {}", quoted(only));
        }
        Ok(factor)
    }

    fn values(self, samples: Samples<'_>) -> Result<Values> {
        let names_a_level = self.names_a_level();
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

    fn reference_first(self, factor: Factor) -> Result<Read> {
        let (mut factor, name) = (self.check_varies(factor)?, &self.column.name);
        if let Some(level) = self.reference {
            factor.set_reference(factor.code_of(level, name)?);
        } else if self.case.is_none() && !self.column.has_level_order() {
            let is_control = |level: &String| CONTROL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(level));
            factor.set_reference(factor.levels.iter().position(is_control).unwrap_or(0) as u32);
        }
        let case = self.case.map(|level| factor.code_of(level, name)).transpose()?;
        Ok(Read::Levels(factor, case))
    }
}

/// A column that no function has changed.
enum Read {
    Numbers(Vec<f64>),
    Steps(Factor),
    /// With the code of the case, if one is named.
    Levels(Factor, Option<u32>),
}

fn has_three_values(numbers: &[f64]) -> bool {
    let mut others = numbers.iter().filter(|&&number| number != numbers[0]);
    others.next().is_some_and(|second| others.any(|number| number != second))
}
