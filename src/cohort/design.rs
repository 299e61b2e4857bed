//! The design matrix X: a formula's columns, coded as R's `model.matrix` codes them.

use nalgebra::DMatrix;

use super::{
    formula::{Coding, Formula, Term, Variable},
    variable::{Factor, Samples, Values},
};
use crate::{
    data::{Column, limits},
    error::{Result, quoted, refuse},
    numeric::{Span, standardised},
};

pub(crate) struct Design {
    /// Orthonormal: the intercept, then what each of `columns` adds to those before it.
    pub basis: DMatrix<f64>,
    /// The independent columns, standardised.
    columns: Vec<(String, Vec<f64>)>,
    /// The name of each term that has a column, with the rank of the design up to and including it.
    terms: Vec<(String, usize)>,
    /// Those terms as the account lists them.
    pub used: Vec<String>,
    /// The other columns, each with the reason.
    pub dropped: Vec<(String, String)>,
}

/// A formula's variable over the kept samples.
struct Covariate {
    name: String,
    values: Values,
}

impl Design {
    /// `columns` holds the metadata column of each of the formula's variables.
    pub(super) fn build(formula: &Formula, columns: &[&Column], samples: Samples<'_>) -> Result<Self> {
        let covariates = formula.variables.iter().zip(columns);
        let covariates = covariates.map(|(variable, column)| Covariate::read(variable, column, samples));
        let covariates = covariates.collect::<Result<Vec<_>>>()?;
        let n = samples.rows.len();
        let mut span = Span::of_intercept(n);
        let (mut kept, mut terms, mut used, mut dropped) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut column_count = 0_usize;
        for (index, term) in formula.terms.iter().enumerate() {
            let name = term.iter().map(|&variable| covariates[variable].name.as_str()).collect::<Vec<_>>().join(":");
            let parts: Vec<Part<'_>> = term
                .iter()
                .map(|&variable| Part {
                    covariate: &covariates[variable],
                    skips_reference: has_margin(term, variable, &formula.terms[..index]),
                })
                .collect();
            let width = parts.iter().map(Part::width).fold(1, usize::saturating_mul);
            column_count = column_count.saturating_add(width);
            limits::DESIGN_COLUMNS.check(column_count).map_err(|error| error.at(quoted(&name)))?;
            if width == 0 {
                dropped.push((name.clone(), CONSTANT.to_owned()));
            }
            let rank_before = span.rank();
            for column in 0..width {
                let (label, values) = product_column(&parts, column, n);
                if !values.iter().all(|value| value.abs() < 1e300) {
                    refuse!("covariate {} is too large to compute with; rescale it", quoted(&label));
                }
                match standardised(values) {
                    Some(values) if span.add(&values) => kept.push((label, values)),
                    Some(_) => dropped.push((label, "collinear with the covariates before it".to_owned())),
                    None => dropped.push((label, CONSTANT.to_owned())),
                }
            }
            if span.rank() > rank_before {
                used.push(if let [only] = &parts[..] { only.covariate.description() } else { name.clone() });
                terms.push((name, span.rank()));
            }
        }
        Ok(Self { basis: span.into_basis(), columns: kept, terms, used, dropped })
    }

    pub fn rank(&self) -> usize {
        self.basis.ncols()
    }

    /// Names the covariates to blame when `is_at_fault` holds for the whole basis: one term if that is enough, or
    /// else the shortest run of terms from the first.
    pub fn culprits(&self, is_at_fault: impl Fn(&DMatrix<f64>) -> bool) -> String {
        let mut first = 1;
        for (name, end) in &self.terms {
            let mut alone = Span::of_intercept(self.basis.nrows());
            for (_, values) in &self.columns[first - 1..end - 1] {
                alone.add(values);
            }
            if is_at_fault(&alone.into_basis()) {
                return format!("the covariate {}", quoted(name));
            }
            first = *end;
        }
        let harmless = self.terms.iter().take_while(|(_, end)| !is_at_fault(&self.basis.columns(0, *end).into()));
        let names: Vec<String> = self.terms.iter().take(harmless.count() + 1).map(|(name, _)| quoted(name)).collect();
        format!("the combination of the covariates {}", names.join(", "))
    }
}

const CONSTANT: &str = "constant over the kept samples";

/// R's rule: a factor loses its reference level when the rest of its term lies within an earlier term.
fn has_margin(term: &Term, variable: usize, earlier: &[Term]) -> bool {
    let covers_rest = |other: &Term| term.iter().all(|member| *member == variable || other.contains(member));
    term.len() == 1 || earlier.iter().any(covers_rest)
}

impl Covariate {
    fn read(variable: &Variable, column: &Column, samples: Samples<'_>) -> Result<Self> {
        let mut name = variable.column.clone();
        let values = match &variable.coding {
            Coding::AsIs => samples.values(column)?,
            Coding::Factor { reference } => {
                let mut factor = samples.labels(column)?;
                if let Some(level) = reference {
                    factor.set_reference(factor.code_of(level, &name)?);
                }
                Values::Levels(factor)
            }
            Coding::Function(function) => {
                name = format!("{}({name})", function.name());
                let numbers = samples.numbers(column)?;
                if let Some(index) = numbers.iter().position(|&number| !function.apply(number).is_finite()) {
                    let (place, number) = (samples.place_of(column, index), numbers[index]);
                    refuse!("{place}: {name} is not defined at {number}; correct the value, or use log1p for zeros");
                }
                Values::Numbers(numbers.into_iter().map(|number| function.apply(number)).collect())
            }
        };
        Ok(Self { name, values })
    }

    fn description(&self) -> String {
        match &self.values {
            Values::Numbers(_) => self.name.clone(),
            Values::Levels(Factor { levels, .. }) => {
                format!("{} ({} levels, reference {})", self.name, levels.len(), levels[0])
            }
        }
    }
}

/// A covariate as it enters one term.
struct Part<'a> {
    covariate: &'a Covariate,
    skips_reference: bool,
}

impl Part<'_> {
    fn width(&self) -> usize {
        match &self.covariate.values {
            Values::Numbers(_) => 1,
            Values::Levels(factor) => factor.levels.len() - usize::from(self.skips_reference),
        }
    }
}

/// One of a term's columns, with its name. The first part's level changes fastest with `index`.
fn product_column(parts: &[Part<'_>], mut index: usize, n: usize) -> (String, Vec<f64>) {
    let (mut labels, mut product) = (Vec::new(), vec![1.0; n]);
    for part in parts {
        let Covariate { name, values } = part.covariate;
        match values {
            Values::Numbers(numbers) => {
                labels.push(name.clone());
                product.iter_mut().zip(numbers).for_each(|(value, number)| *value *= number);
            }
            Values::Levels(Factor { levels, codes }) => {
                let level = index % part.width() + usize::from(part.skips_reference);
                index /= part.width();
                labels.push(format!("{name}={}", levels[level]));
                product.iter_mut().zip(codes).for_each(|(value, &code)| *value *= f64::from(code as usize == level));
            }
        }
    }
    (labels.join(":"), product)
}
