//! The question that the user asks of the metadata.

use serde::Serialize;

use super::{
    condition::{Condition, Relation},
    formula::Formula,
};
use crate::error::{Error, Result, quoted};

/// Which column is the outcome, what to adjust for, and which samples to use.
///
/// ```
/// let model = phylopost::Model::new("disease").case("MS").covariates("age + sex").only("site", "Boston");
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Model {
    pub(crate) outcome: Option<String>,
    pub(crate) case: Option<String>,
    pub(crate) reference: Option<String>,
    pub(crate) covariates: Option<String>,
    pub(crate) subject: Option<String>,
    pub(crate) only: Vec<(String, String)>,
    pub(crate) conditions: Vec<Condition>,
}

impl Model {
    /// A model of this metadata column. Two values make it binary, more numbers continuous, and more texts a
    /// comparison of groups, as does `factor(column)`.
    ///
    /// Where no column has this name, it is a term: `log(x)`, `ordered(stage)`, `ns(month, 3)`, `delivery:month` or
    /// `Surv(days, event)`.
    pub fn new(outcome: impl Into<String>) -> Self {
        Self { outcome: Some(outcome.into()).filter(|name| !name.is_empty()), ..Self::without_outcome() }
    }

    /// A model that only chooses samples, for [`Post::kernel`](crate::Post::kernel).
    pub fn without_outcome() -> Self {
        let (only, conditions) = (Vec::new(), Vec::new());
        Self { outcome: None, case: None, reference: None, covariates: None, subject: None, only, conditions }
    }

    /// The outcome's level that is coded 1. Every other level is coded 0.
    #[must_use]
    pub fn case(self, level: impl Into<String>) -> Self {
        Self { case: Some(level.into()), ..self }
    }

    /// The outcome's level that the others are compared with. Together with [`Self::case`], it leaves out the samples
    /// of every third level.
    #[must_use]
    pub fn reference(self, level: impl Into<String>) -> Self {
        Self { reference: Some(level.into()), ..self }
    }

    /// The covariates, as the right-hand side of an R formula, such as `age * sex + factor(batch)`.
    #[must_use]
    pub fn covariates(self, formula: impl Into<String>) -> Self {
        Self { covariates: Some(formula.into()), ..self }
    }

    /// The column that says which samples come from the same subject. Of nested groups, `family/person`, the outer counts.
    #[must_use]
    pub fn subject(self, column: impl Into<String>) -> Self {
        Self { subject: Some(column.into()), ..self }
    }

    /// Keeps the samples with this value in this column. Values given for one column are alternatives, and a sample
    /// must match every column that is named.
    #[must_use]
    pub fn only(mut self, column: impl Into<String>, value: impl Into<String>) -> Self {
        self.only.push((column.into(), value.into()));
        self
    }

    /// Keeps the samples whose value in this column has this relation to the one given. All such conditions must hold.
    ///
    /// ```
    /// use phylopost::{Model, Relation};
    ///
    /// let model = Model::new("disease").only_where("age", Relation::AtLeast, 18).only_where("site", Relation::Not, "Boston");
    /// ```
    #[must_use]
    pub fn only_where(mut self, column: impl Into<String>, relation: Relation, value: impl ToString) -> Self {
        self.conditions.push(Condition { column: column.into(), relation, value: value.to_string() });
        self
    }

    /// Finds the mistakes that need no data to be seen, such as a formula that does not parse.
    pub fn check(&self) -> Result<()> {
        self.formula().map(drop)
    }

    pub(crate) fn outcome_name(&self) -> Result<&str> {
        self.outcome.as_deref().ok_or_else(|| Error::Option("name the metadata's column that is the outcome".into()))
    }

    pub(super) fn formula(&self) -> Result<Formula> {
        if self.case.is_some() && self.case == self.reference {
            return Err(Error::Option("the case and the reference are the same level".into()));
        }
        let text = self.covariates.as_deref().unwrap_or_default();
        Formula::parse(text).map_err(|error| Error::Option(format!("covariates {}: {error}", quoted(text))))
    }
}
