//! Cox's model, through its martingale residuals.
//!
//! A row's product with them is its score in the partial likelihood. Their variance is the chance of an event, so it is
//! the expected information that scales a score. The observed one would make a rare feature in an early death certain.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::{Response, linear::Linear, logistic::logistic_fit};
use crate::{
    model::{NullModel, Space, Subjects, Weighting, pool::Pool},
    numeric::{Regression, dot},
};

/// The bound on the log of a relative risk, which a level without events would otherwise never reach.
const CLIP: f64 = 30.0;
const MOST_STEPS: usize = 200;
const LARGEST_STEP: f64 = 2.0;
const SETTLED: f64 = 1e-10;
/// No variance counts as less than this share of the mean one, so that the residuals can stand in for each other.
const LEAST_VARIANCE: f64 = 0.25;

/// Times to an event, with the fit to the covariates.
#[derive(Debug)]
pub(in crate::model) struct Lifetimes {
    /// A censored one is negative, also if it is zero.
    pub times: Vec<f64>,
    pub log_risks: Vec<f64>,
    /// Each sample's events, 0 or 1, less those expected of it.
    pub martingales: Vec<f64>,
}

impl Lifetimes {
    /// By turns, the baseline hazard and a step of Poisson regression, which end at the partial likelihood's maximum.
    pub fn new(times: Vec<f64>, design: &DMatrix<f64>) -> Self {
        let mut latest_first: Vec<usize> = (0..times.len()).collect();
        latest_first.sort_by(|&left, &right| times[right].abs().total_cmp(&times[left].abs()));
        let regression = Regression::new(design);
        let mut fit = Self { log_risks: vec![0.0; times.len()], martingales: Vec::new(), times };
        for _ in 0..MOST_STEPS {
            let expected = fit.expected_events(&latest_first);
            fit.martingales =
                fit.events().zip(&expected).map(|(event, expected)| f64::from(event) - expected).collect();
            let weights: Vec<f64> = expected.iter().map(|expected| expected.max(1e-14).sqrt()).collect();
            let response = DVector::from_fn(weights.len(), |sample, _| fit.martingales[sample] / weights[sample]);
            let Some(step) = regression.fit(&weights, &response) else { break };
            if step.iter().zip(&expected).all(|(step, expected)| (step * expected).abs() < SETTLED) {
                break;
            }
            let scale = (LARGEST_STEP / step.amax()).min(1.0);
            fit.log_risks
                .iter_mut()
                .zip(&step)
                .for_each(|(risk, step)| *risk = (*risk + scale * step).clamp(-CLIP, CLIP));
        }
        fit
    }

    pub fn events(&self) -> impl Iterator<Item = bool> {
        self.times.iter().map(|time| time.is_sign_positive())
    }

    pub fn event_count(&self) -> usize {
        self.events().filter(|&event| event).count()
    }

    /// Each sample's cumulative hazard, with Efron's rule for ties.
    fn expected_events(&self, latest_first: &[usize]) -> Vec<f64> {
        let (risk, has_event) =
            (|sample: usize| self.log_risks[sample].exp(), |sample: usize| self.times[sample].is_sign_positive());
        let (mut at_risk, mut steps) = (0.0, Vec::new());
        for tied in latest_first.chunk_by(|&left, &right| self.times[left].abs() == self.times[right].abs()) {
            at_risk += tied.iter().map(|&sample| risk(sample)).sum::<f64>();
            let events: Vec<f64> =
                tied.iter().filter(|&&sample| has_event(sample)).map(|&sample| risk(sample)).collect();
            let (their_risk, mut for_others, mut for_events) = (events.iter().sum::<f64>(), 0.0, 0.0);
            for gone in (0..events.len()).map(|count| count as f64 / events.len() as f64) {
                for_others += (at_risk - gone * their_risk).recip();
                for_events += (1.0 - gone) / (at_risk - gone * their_risk);
            }
            steps.push((tied, for_others, for_events));
        }
        let (mut expected, mut hazard) = (vec![0.0; self.times.len()], 0.0);
        for (tied, for_others, for_events) in steps.into_iter().rev() {
            for &sample in tied {
                expected[sample] = risk(sample) * (hazard + if has_event(sample) { for_events } else { for_others });
            }
            hazard += for_others;
        }
        expected
    }
}

impl Response for Lifetimes {
    fn values(&self) -> Vec<f64> {
        self.times.clone()
    }

    fn fit_independent(&self, design: &Arc<Space>, _: bool) -> NullModel {
        let least = LEAST_VARIANCE * self.event_count() as f64 / self.times.len() as f64;
        let log_odds = logistic_fit(&self.events().collect::<Vec<_>>(), &design.basis);
        let chances: Vec<f64> = log_odds.iter().map(|eta| (1.0 + (-eta).exp()).recip()).collect();
        let sds: Vec<f64> = chances.iter().map(|chance| chance.max(least).sqrt()).collect();
        let residuals: Vec<f64> = self.martingales.iter().zip(&sds).map(|(martingale, sd)| martingale / sd).collect();
        // A sample that is given more variance than it has counts in df, so it has to count in the sum of squares too.
        let lacking: f64 = chances.iter().map(|chance| (1.0 - chance / least).max(0.0)).sum();
        let least_dispersion = dot(&residuals, &residuals) + lacking;
        let space = Space { basis: Regression::new(&design.basis).basis(&sds), weighting: Weighting::Diagonal(sds) };
        NullModel {
            space: Arc::new(space),
            family: Box::new(Linear { pool: Pool::new(residuals.clone()), name: "Cox regression", least_dispersion }),
            residuals,
            response: self.martingales.clone(),
            second_opinion: None,
        }
    }

    fn fit_subjects(&self, subjects: &Subjects, design: &Arc<Space>, safeguards: bool) -> Result<NullModel, String> {
        let of_subjects = Self::new(subjects.firsts(&self.times), &design.basis);
        if of_subjects.event_count() < 2 {
            return Err("of which fewer than 2 have the event".into());
        }
        Ok(of_subjects.fit_independent(design, safeguards))
    }
}
