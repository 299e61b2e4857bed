//! Coding the outcome, and refusing one that cannot be tested.

use nalgebra::{DMatrix, DVector};

use super::account::OutcomeCoding;
use super::design::{Design, RANK_TOLERANCE, standardised};
use super::logistic::{is_separated, logistic_fit};
use super::model::Model;
use super::selection::Selection;
use super::variable::{Factor, Samples, Values};
use crate::data::numbers::finite;
use crate::data::{Column, Metadata};
use crate::error::{Result, invalid, quoted, refuse, some_of};

/// Levels that are the control unless the user says otherwise. Without one, it is the first in order, as in R.
const CONTROL_WORDS: [&str; 10] =
    ["control", "ctrl", "healthy", "normal", "placebo", "untreated", "negative", "none", "no", "false"];

/// The outcome y of the kept samples.
#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Continuous(Vec<f64>),
    Binary {
        is_case: Vec<bool>,
        case: String,
        control: String,
        /// η of the logistic null model, within ±30.
        linear_predictor: Vec<f64>,
    },
    /// Three or more levels, the reference first.
    Groups {
        codes: Vec<u32>,
        levels: Vec<String>,
    },
}

impl Outcome {
    /// Fits the null model on `basis`. Refuses a group of fewer than two, and separation that leaves nothing to test.
    pub fn binary(is_case: Vec<bool>, case: String, control: String, basis: &DMatrix<f64>) -> Result<Self> {
        Self::binary_blaming(is_case, case, control, basis, |_| "the combination of the covariates".to_owned())
    }

    fn binary_blaming(
        is_case: Vec<bool>,
        case: String,
        control: String,
        basis: &DMatrix<f64>,
        culprits: impl FnOnce(&[bool]) -> String,
    ) -> Result<Self> {
        let cases = is_case.iter().filter(|&&is_case| is_case).count();
        check_sizes(&[(case.clone(), cases), (control.clone(), is_case.len() - cases)])?;
        let linear_predictor = logistic_fit(&is_case, basis);
        if is_separated(&is_case, &linear_predictor, basis) {
            refuse!(
                "{} separates {case} from {control}, and this separation leaves nothing to test; remove it from the model",
                culprits(&is_case)
            );
        }
        Ok(Self::Binary { is_case, case, control, linear_predictor })
    }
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
        let inner = model.outcome.strip_prefix("factor(").and_then(|rest| rest.strip_suffix(')'));
        Ok(Self { column: metadata.column(inner.unwrap_or(&model.outcome))?, model, is_factor: inner.is_some() })
    }

    /// With both a case and a reference, the comparison is between those two alone.
    pub fn drop_other_levels(&self, selection: &mut Selection<'_>) -> Result<()> {
        match (&self.model.case, &self.model.reference) {
            (Some(case), Some(reference)) => selection.keep_values(self.column, &[case, reference]),
            _ => Ok(()),
        }
    }

    pub fn code(&self, samples: Samples<'_>, design: &Design) -> Result<(Outcome, OutcomeCoding)> {
        let coded = match self.values(samples)? {
            Values::Numbers(numbers) => continuous(numbers, design),
            Values::Levels(factor) => self.categorical(factor, design),
        };
        coded.map_err(|error| error.at(format_args!("outcome {}", quoted(&self.column.name))))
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

    fn categorical(&self, mut factor: Factor, design: &Design) -> Result<(Outcome, OutcomeCoding)> {
        if let [only] = &factor.levels[..] {
            refuse!("it is constant: all {} kept samples have {}", factor.codes.len(), quoted(only));
        }
        if let Some(level) = &self.model.reference {
            factor.set_reference(factor.code_of(level, &self.column.name)?);
        } else if self.model.case.is_none() && !self.column.has_level_order() {
            let is_control = |level: &String| CONTROL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(level));
            factor.set_reference(factor.levels.iter().position(is_control).unwrap_or(0) as u32);
        }
        match &self.model.case {
            Some(level) => binary(&factor, factor.code_of(level, &self.column.name)?, design),
            None if factor.levels.len() == 2 => binary(&factor, 1, design),
            None => groups(factor, design),
        }
    }
}

fn has_three_values(numbers: &[f64]) -> bool {
    let mut others = numbers.iter().filter(|&&number| number != numbers[0]);
    others.next().is_some_and(|second| others.any(|number| number != second))
}

fn continuous(numbers: Vec<f64>, design: &Design) -> Result<(Outcome, OutcomeCoding)> {
    let min = numbers.iter().copied().fold(f64::INFINITY, f64::min);
    let max = numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if !(1e-100..1e100).contains(&(max - min)) {
        refuse!("its values run from {min:e} to {max:e}; rescale it");
    }
    let Some(scaled) = standardised(numbers.clone()) else { refuse!("it is constant, up to rounding") };
    check_undetermined(&[DVector::from_vec(scaled)], design)?;
    Ok((Outcome::Continuous(numbers), OutcomeCoding::Continuous { min, max }))
}

fn binary(factor: &Factor, case_code: u32, design: &Design) -> Result<(Outcome, OutcomeCoding)> {
    let is_case: Vec<bool> = factor.codes.iter().map(|&code| code == case_code).collect();
    let mut others = factor.levels.clone();
    let case = others.remove(case_code as usize);
    let control = if others.len() <= 4 { others.join(" or ") } else { format!("the other {} levels", others.len()) };
    let cases = factor.sizes()[case_code as usize];
    let coding =
        OutcomeCoding::Binary { case: case.clone(), cases, control: control.clone(), controls: is_case.len() - cases };
    let culprits =
        |is_case: &[bool]| design.culprits(|basis| is_separated(is_case, &logistic_fit(is_case, basis), basis));
    Ok((Outcome::binary_blaming(is_case, case, control, &design.basis, culprits)?, coding))
}

fn groups(factor: Factor, design: &Design) -> Result<(Outcome, OutcomeCoding)> {
    let sizes: Vec<(String, usize)> = factor.levels.iter().cloned().zip(factor.sizes()).collect();
    check_sizes(&sizes)?;
    crate::data::limits::DESIGN_COLUMNS.check(sizes.len())?;
    let Factor { levels, codes } = factor;
    let indicator =
        |level: u32| DVector::from_iterator(codes.len(), codes.iter().map(|&code| f64::from(code == level)));
    check_undetermined(&(1..levels.len() as u32).map(indicator).collect::<Vec<_>>(), design)?;
    Ok((Outcome::Groups { codes, levels }, OutcomeCoding::Groups { levels: sizes }))
}

fn check_sizes(sizes: &[(String, usize)]) -> Result<()> {
    let small: Vec<&String> = sizes.iter().filter(|(_, size)| *size < 2).map(|(level, _)| level).collect();
    if small.is_empty() {
        return Ok(());
    }
    let counts: Vec<String> =
        sizes.iter().take(10).map(|(level, size)| format!("{} has {size}", quoted(level))).collect();
    Err(invalid!(
        "each group needs at least 2 samples, but {}; correct {} if it is a typo, or leave it out",
        counts.join(", "),
        some_of(small, 3)
    ))
}

/// Refuses an outcome all of whose `columns` lie in the span of the covariates.
fn check_undetermined(columns: &[DVector<f64>], design: &Design) -> Result<()> {
    let is_determined = |basis: &DMatrix<f64>| {
        columns.iter().all(|column| (column - basis * basis.tr_mul(column)).norm() <= RANK_TOLERANCE * column.norm())
    };
    if is_determined(&design.basis) {
        refuse!(
            "{} determines it, which leaves nothing to test; remove it from the model",
            design.culprits(is_determined)
        );
    }
    Ok(())
}
