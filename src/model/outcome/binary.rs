//! One level against the rest.

use std::sync::Arc;

use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{Lottery, Outcome, OutcomeCoding, Wording, checks::check_sizes};
use crate::{
    cohort::{Design, Factor},
    error::{Result, refuse},
    model::{
        Covariates, NullModel,
        family::{self, Cases, Response, is_separated, logistic_fit},
    },
};

/// Of more control levels than this, only their number is given.
const CONTROLS_NAMED: usize = 4;

#[derive(Debug)]
pub(super) struct Binary {
    cases: Cases,
    values: Vec<f64>,
    /// The control, then the case.
    levels: [String; 2],
}

impl Binary {
    pub fn new(Factor { mut levels, codes }: Factor, case_code: u32, design: &Design) -> Result<Self> {
        let case = levels.remove(case_code as usize);
        let control = match levels.len() {
            ..=CONTROLS_NAMED => levels.join(" or "),
            count => format!("the other {count} levels"),
        };
        let culprits =
            |is_case: &[bool]| design.culprits(|basis| is_separated(is_case, &logistic_fit(is_case, basis), basis));
        Self::checked(codes.iter().map(|&code| code == case_code).collect(), [control, case], &design.basis, culprits)
    }

    /// The samples whose value is `code`, against the others.
    pub fn of_level(values: &[f64], code: usize, levels: [String; 2], design: &DMatrix<f64>) -> Result<Self> {
        let is_case = values.iter().map(|&value| value as usize == code).collect();
        Self::checked(is_case, levels, design, |_| "the combination of the covariates".to_owned())
    }

    /// Refuses a group of fewer than two, and separation that leaves nothing to test.
    fn checked(
        is_case: Vec<bool>,
        levels: [String; 2],
        design: &DMatrix<f64>,
        culprits: impl FnOnce(&[bool]) -> String,
    ) -> Result<Self> {
        let (cases, [control, case]) = (Cases::new(is_case, design), &levels);
        check_sizes(&[(case.clone(), cases.count()), (control.clone(), design.nrows() - cases.count())])?;
        if is_separated(&cases.is_case, &cases.linear_predictor, design) {
            refuse!(
                "{} separates {case} from {control}, and this separation leaves nothing to test; remove it from the model",
                culprits(&cases.is_case)
            );
        }
        Ok(Self { values: cases.values(), cases, levels })
    }

    fn controls(&self) -> usize {
        self.values.len() - self.cases.count()
    }
}

impl Outcome for Binary {
    fn values(&self) -> &[f64] {
        &self.values
    }

    fn levels(&self) -> &[String] {
        &self.levels
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        Ok(vec![family::fit(&self.cases, covariates, safeguards)?])
    }

    fn coding(&self) -> OutcomeCoding {
        let [control, case] = self.levels.clone();
        OutcomeCoding::Binary { case, cases: self.cases.count(), control, controls: self.controls() }
    }

    fn wording(&self, name: &str) -> Wording {
        let ([control, case], cases, controls) = (&self.levels, self.cases.count(), self.controls());
        let is_coded = case.parse::<f64>().is_ok();
        Wording {
            contrast: if is_coded { format!("where {name} is {case}") } else { format!("in {case}") },
            against: if is_coded { format!(" than where it is {control}") } else { format!(" than in {control}") },
            around_part: None,
            per: String::new(),
            effect: format!("log₂ fold change, {case} against {control}"),
            description: format!("binary ({case}, n = {cases}, against {control}, n = {controls})"),
        }
    }

    /// Without covariates the number of cases stays as it is.
    fn lottery(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Lottery {
        if design.ncols() == 1 {
            return Lottery::shuffling(values);
        }
        let is_case: Vec<bool> = values.iter().map(|&value| value == 1.0).collect();
        let threshold = |eta: f64| Normal::standard().inverse_cdf(1.0 / (1.0 + eta.exp()));
        Lottery::Thresholds(logistic_fit(&is_case, design).into_iter().map(threshold).collect())
    }

    fn redrawn(&self, values: Vec<f64>, design: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self::of_level(&values, 1, self.levels.clone(), design)?))
    }
}
