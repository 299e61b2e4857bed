//! A kernel's spectrum as far as it is known, from which any outcome's tails follow.

use crate::{
    engine::{ROUNDING, Remainder},
    numeric::{Curve, Spectrum, TERMS, Tail, Tails},
};

/// From so many statistics on, a table costs less than an integral for each.
const TABULATED_FROM: usize = 40;
/// A table reaches at least from 1 - p = e^-5 to p = e^-6. The few statistics beyond it get their own integrals.
const LN_TAILS_TABULATED: [f64; 2] = [-5.0, -6.0];
/// A table that may be further off than this is not used.
const LARGEST_DOUBT: f64 = 5e-6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub tails: Tails,
    /// The likely largest error in the log odds.
    pub error: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Known {
    spectrum: Spectrum,
    /// `None` where the eigenvalues are all there, in float64.
    remainder: Option<Remainder>,
    table: Option<Box<Table>>,
}

#[derive(Clone, Debug)]
struct Table {
    curve: Curve,
    /// Descending statistics, each with the error there.
    errors: [(f32, f32); TERMS],
}

impl Estimate {
    pub fn new(tail: Tail, remainder: Option<&Remainder>) -> Self {
        let error = |remainder: &Remainder| remainder.error(tail.leverage) + ROUNDING * tail.condition;
        Self { tails: tail.tails, error: remainder.map_or(0.0, |remainder| error(remainder) * to_log_odds(tail.tails)) }
    }
}

/// Turns an error in the smaller tail's logarithm into one in the log odds.
pub(super) fn to_log_odds(tails: Tails) -> f64 {
    (-tails.ln_upper.max(tails.ln_lower)).exp()
}

impl Known {
    pub fn new(spectrum: Spectrum, remainder: Option<Remainder>) -> Self {
        Self { spectrum, remainder, table: None }
    }

    /// The same, with a table if so many `outcomes` repay one.
    pub fn for_outcomes(mut self, outcomes: usize) -> Self {
        if outcomes >= TABULATED_FROM {
            let (curve, nodes) = Curve::covering(&self.spectrum, LN_TAILS_TABULATED);
            let error = |tail| Estimate::new(tail, self.remainder.as_ref()).error;
            let errors = nodes.map(|(statistic, tail)| (statistic as f32, error(tail) as f32));
            self.table = (curve.doubt() < LARGEST_DOUBT).then(|| Box::new(Table { curve, errors }));
        }
        self
    }

    /// The same for later `outcomes`, whose statistics will be in float32.
    pub(super) fn for_later(self, outcomes: usize) -> Self {
        match self.remainder {
            Some(_) => self,
            None => Self::new(self.spectrum, Some(Remainder::default())).for_outcomes(outcomes),
        }
    }

    pub fn tails(&self, statistics: &[f64]) -> Vec<Tails> {
        self.estimates(statistics).into_iter().map(|estimate| estimate.tails).collect()
    }

    pub(super) fn estimates(&self, statistics: &[f64]) -> Vec<Estimate> {
        let integral = |statistic: f64| Estimate::new(self.spectrum.tail(statistic), self.remainder.as_ref());
        let Some(table) = &self.table else { return statistics.iter().copied().map(integral).collect() };
        let estimate = |(tails, &statistic): (Tails, &f64)| match table
            .errors
            .iter()
            .filter(|&&(node, _)| node > statistic as f32)
            .count()
        {
            0 | TERMS => integral(statistic),
            above => Estimate { tails, error: table.errors[above - 1].1.max(table.errors[above].1).into() },
        };
        table.curve.tails(statistics).into_iter().zip(statistics).map(estimate).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_gives_the_integrals_or_is_not_used() {
        let mut tabulated = 0;
        for (rank, decay, df) in
            [(1, 1.0, 5), (1, 1.0, 500), (3, 0.1, 8), (40, 0.8, 60), (90, 0.97, 600), (300, 1.0, 2000)]
        {
            let spectrum = Spectrum::complete((0..rank).map(|index| f64::powi(decay, index)).collect(), df);
            let statistics: Vec<f64> =
                (-300..200).map(|step| spectrum.range()[1] * (f64::from(step) / 50.0).exp()).collect();
            let known = Known::new(spectrum.clone(), None).for_outcomes(statistics.len());
            tabulated += usize::from(known.table.is_some());
            for (tails, &statistic) in known.tails(&statistics).into_iter().zip(&statistics) {
                let expected = spectrum.tail(statistic).tails.ln_odds();
                assert!((tails.ln_odds() - expected).abs() < 1e-5 * expected.abs().max(1.0), "rank {rank}, df {df}");
            }
        }
        assert!(tabulated >= 4);
    }
}
