//! The time to an event, which may be censored.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{
    Lottery, Outcome, OutcomeCoding, Scene, Wording,
    continuous::{ranks, trimmed},
};
use crate::{
    cohort::Design,
    error::{Result, refuse},
    model::{
        Covariates, NullModel,
        family::{self, Lifetimes},
    },
    numeric::dot,
};

/// The residuals' sum of squares is about the number of events. Under this share of that, the covariates foretell all.
const LEAST_SURPRISE: f64 = 0.01;

#[derive(Debug)]
pub(super) struct Survival {
    lifetimes: Lifetimes,
    event: String,
}

impl Survival {
    pub fn new(times: &[f64], has_event: &[bool], event: String, design: &Design) -> Result<Self> {
        let signed = times.iter().zip(has_event).map(|(time, &has_event)| time.copysign(f64::from(has_event) - 0.5));
        Self::checked(signed.collect(), event, &design.basis)
    }

    fn checked(times: Vec<f64>, event: String, design: &DMatrix<f64>) -> Result<Self> {
        let lifetimes = Lifetimes::new(times, design);
        let (events, martingales) = (lifetimes.event_count(), &lifetimes.martingales);
        if events < 2 {
            refuse!("it needs at least 2 events, and has {events}");
        }
        if dot(martingales, martingales) < LEAST_SURPRISE * events as f64 {
            refuse!(
                "the covariates foretell the order of the events, or all the times are alike, which leaves nothing to test"
            );
        }
        Ok(Self { lifetimes, event })
    }
}

impl Outcome for Survival {
    fn values(&self) -> &[f64] {
        &self.lifetimes.times
    }

    fn scene(&self, _: &str) -> Scene {
        Scene::Lifetimes { times: self.lifetimes.times.clone(), event: self.event.clone() }
    }

    fn null_models(&self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        Ok(vec![family::fit(&self.lifetimes, covariates, safeguards)?])
    }

    fn regressors(&self) -> DMatrix<f64> {
        trimmed([&self.lifetimes.martingales])
    }

    fn coding(&self) -> OutcomeCoding {
        let events = self.lifetimes.event_count();
        OutcomeCoding::Survival { event: self.event.clone(), events, censored: self.values().len() - events }
    }

    fn wording(&self, _: &str) -> Wording {
        Wording {
            contrast: format!("where the event ({}) comes sooner", self.event),
            around_part: None,
            against: String::new(),
            per: " for each event more than expected".to_owned(),
            effect: "log₂ fold change per event more than expected".to_owned(),
            description: self.coding().to_string(),
        }
    }

    fn lottery(&self, times: Vec<f64>, design: &DMatrix<f64>) -> Lottery {
        let Lifetimes { mut times, log_risks, .. } = Lifetimes::new(times, design);
        times.sort_by(|left, right| left.abs().total_cmp(&right.abs()));
        Lottery::Race { log_risks, times }
    }

    fn redrawn(&self, times: Vec<f64>, design: &DMatrix<f64>) -> Result<Arc<dyn Outcome>> {
        Ok(Arc::new(Self::checked(times, self.event.clone(), design)?))
    }

    fn exposure(&self) -> Vec<f64> {
        ranks(&self.lifetimes.martingales)
    }
}
