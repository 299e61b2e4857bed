//! The design matrix X: a formula's columns, coded as R's `model.matrix` codes them.

use nalgebra::DMatrix;

use super::{
    covariate::{Covariate, Regressor, Shape, products},
    formula::{Formula, Term},
    grouping::with_batches_as_levels,
    variable::Samples,
};
use crate::{
    data::{Column, limits},
    error::{Result, quoted, refuse},
    numeric::{MANY_STRATA, Span, standardised},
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

impl Design {
    /// `columns` holds the metadata column of each of the formula's variables.
    pub(super) fn build(formula: &Formula, columns: &[&Column], samples: Samples<'_>) -> Result<Self> {
        let covariates = formula.variables.iter().zip(columns);
        let covariates = covariates
            .map(|(variable, column)| Ok(with_batches_as_levels(Covariate::read(variable, column, samples)?, column)));
        let covariates = covariates.collect::<Result<Vec<_>>>()?;
        let largest = largest_factor(formula, &covariates);
        let mut span = Span::of_intercept(samples.rows.len());
        let (mut kept, mut terms, mut used, mut dropped) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut column_count = 0_usize;
        for index in largest.into_iter().chain((0..formula.terms.len()).filter(|&index| Some(index) != largest)) {
            let term = &formula.terms[index];
            let name = term.iter().map(|&variable| covariates[variable].label()).collect::<Vec<_>>().join(":");
            let parts = term
                .iter()
                .map(|&variable| (&covariates[variable], has_margin(term, variable, &formula.terms[..index])));
            let width = parts.clone().map(|(part, skips)| part.width(skips)).fold(1, usize::saturating_mul);
            column_count = column_count.saturating_add(width);
            limits::DESIGN_COLUMNS.check(column_count).map_err(|error| error.at(quoted(&name)))?;
            if width == 0 {
                dropped.push((name, CONSTANT.to_owned()));
                continue;
            }
            let (rank_before, is_strata) = (span.rank(), Some(index) == largest);
            if is_strata {
                span = Span::of_strata(&covariates[term[0]].values, width + 1);
            }
            for Regressor { label, values } in products(parts.map(|(part, skips)| part.regressors(skips))) {
                if !values.iter().all(|value| value.abs() < 1e300) {
                    refuse!("covariate {} is too large to compute with; rescale it", quoted(&label));
                }
                match standardised(values) {
                    Some(values) if is_strata || span.add(&values) => kept.push((label, values)),
                    Some(_) => dropped.push((label, "collinear with the covariates before it".to_owned())),
                    None => dropped.push((label, CONSTANT.to_owned())),
                }
            }
            if span.rank() > rank_before {
                used.push(if let [only] = term[..] { covariates[only].description() } else { name.clone() });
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

/// The term that goes first because it is a factor with many levels, whose cost is then linear in their number.
fn largest_factor(formula: &Formula, covariates: &[Covariate]) -> Option<usize> {
    let levels = |(index, term): (usize, &Term)| match (&term[..], &covariates[term[0]].shape) {
        ([_], Shape::Levels(levels)) if levels.len() >= MANY_STRATA => Some((levels.len(), index)),
        _ => None,
    };
    formula.terms.iter().enumerate().filter_map(levels).max().map(|(_, index)| index)
}
