//! How latent normal values, one for each observation, become an outcome.

use statrs::distribution::{ContinuousCDF, Normal};

pub(crate) enum Lottery {
    /// The ascending `values` are dealt out in the latent values' order, and added to the `fitted` ones.
    Dealt { fitted: Vec<f64>, values: Vec<f64> },
    /// An observation is 1 where its latent value passes its threshold, and 0 elsewhere.
    Thresholds(Vec<f64>),
    /// The `times`, the earliest first, are dealt out in the order in which observations with these risks would fail.
    Race { log_risks: Vec<f64>, times: Vec<f64> },
}

impl Lottery {
    pub(super) fn dealing(fitted: Vec<f64>, mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        Self::Dealt { fitted, values }
    }

    pub(super) fn shuffling(values: Vec<f64>) -> Self {
        Self::dealing(vec![0.0; values.len()], values)
    }

    pub fn draw(&self, latent: &[f64]) -> Vec<f64> {
        match self {
            Self::Dealt { fitted, values } => {
                deal(values, latent).into_iter().zip(fitted).map(|(value, fitted)| fitted + value).collect()
            }
            Self::Thresholds(bars) => latent.iter().zip(bars).map(|(latent, bar)| (latent > bar).into()).collect(),
            Self::Race { log_risks, times } => {
                let log_time =
                    |(&latent, log_risk): (&f64, &f64)| (-Normal::standard().cdf(latent).ln()).ln() - log_risk;
                deal(times, &latent.iter().zip(log_risks).map(log_time).collect::<Vec<_>>())
            }
        }
    }
}

/// Gives the first of the `values` to the observation with the smallest key, and so on.
fn deal(values: &[f64], keys: &[f64]) -> Vec<f64> {
    let (mut order, mut dealt) = (Vec::from_iter(0..keys.len()), vec![0.0; keys.len()]);
    order.sort_by(|&left, &right| keys[left].total_cmp(&keys[right]));
    order.into_iter().zip(values).for_each(|(observation, &value)| dealt[observation] = value);
    dealt
}
