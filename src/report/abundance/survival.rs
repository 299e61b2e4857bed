//! Kaplan and Meier's curves, for the samples with more and with less of a taxon.

use crate::numeric::median;

/// A curve is read at so many times.
const STEPS: usize = 40;

pub(super) struct Survival {
    pub event: String,
    /// Each sample with its time and whether that is an event's, the earliest first, and events before others that tie.
    ordered: Vec<(usize, f64, bool)>,
}

impl Survival {
    /// A censored time is negative.
    pub fn new(times: &[f64], event: String) -> Self {
        let mut ordered: Vec<_> =
            times.iter().enumerate().map(|(sample, time)| (sample, time.abs(), time.is_sign_positive())).collect();
        ordered.sort_by(|left, right| left.1.total_cmp(&right.1).then(right.2.cmp(&left.2)));
        Self { event, ordered }
    }

    /// Evenly spaced, from 0 to the last time.
    pub fn times(&self) -> impl Iterator<Item = f64> {
        let last = self.ordered.last().map_or(1.0, |sample| sample.1);
        (0..=STEPS).map(move |step| last * (step as f64 / STEPS as f64))
    }

    /// The times of a curve's corners. It falls at each reading.
    pub fn corners(&self) -> Vec<f64> {
        self.times().flat_map(|time| [time; 2]).collect()
    }

    /// The heights at those corners: first for the samples at or under the median of the `percents`, then for the others.
    pub fn heights(&self, percents: &[f64]) -> Vec<f64> {
        let (middle, mut heights) = (median(percents.iter().copied()), Vec::new());
        for is_above in [false, true] {
            let own = self.ordered.iter().filter(|sample| (percents[sample.0] > middle) == is_above);
            let (mut at_risk, mut own, mut surviving) = (own.clone().count() as f64, own.peekable(), 1.0);
            for time in self.times() {
                heights.push(surviving);
                while let Some(&(_, _, is_event)) = own.next_if(|sample| sample.1 <= time) {
                    surviving *= 1.0 - f64::from(is_event) / at_risk;
                    at_risk -= 1.0;
                }
                heights.push(surviving);
            }
        }
        heights
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_sample_leaves_the_curve_and_weighs_on_the_next_fall() {
        let survival = Survival::new(&[1.0, -2.0, 3.0, -4.0, 4.0, -4.0], String::new());
        let heights = survival.heights(&[0.0, 0.0, 0.0, 0.0, 5.0, 5.0]);
        let (less, more) = heights.split_at(2 * (STEPS + 1));
        assert_eq!([less[0], less[STEPS], less[2 * STEPS + 1]], [1.0, 0.75, 0.375]);
        assert_eq!([more[2 * STEPS], more[2 * STEPS + 1]], [1.0, 0.5]);
    }
}
