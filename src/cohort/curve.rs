//! Smooth functions of a number, with the same span as R's `ns` and `poly` give.

use crate::numeric::{Span, standardised};

/// Each has so many columns, of which the first is a straight line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    NaturalSpline(usize),
    Polynomial(usize),
}

impl Curve {
    pub fn width(self) -> usize {
        let (Self::NaturalSpline(width) | Self::Polynomial(width)) = self;
        width
    }

    /// As it is written with this `argument`.
    pub fn around(self, argument: &str) -> String {
        match self {
            Self::NaturalSpline(df) => format!("ns({argument}, {df})"),
            Self::Polynomial(degree) => format!("poly({argument}, {degree})"),
        }
    }

    /// Where the `numbers` have too few distinct values, the last columns are zeros.
    pub fn columns(self, numbers: &[f64]) -> Vec<Vec<f64>> {
        let mut columns = match (self, standardised(numbers.to_vec())) {
            (_, None) => Vec::new(),
            (Self::NaturalSpline(df), Some(scores)) => natural_spline(&scores, df),
            (Self::Polynomial(degree), Some(scores)) => polynomial(&scores, degree),
        };
        columns.resize(self.width(), vec![0.0; numbers.len()]);
        columns
    }
}

/// Cubic between knots at equally spaced quantiles, straight beyond them, and zero at the first.
fn natural_spline(numbers: &[f64], df: usize) -> Vec<Vec<f64>> {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let quantile = |index: usize| {
        let place = (index * (sorted.len() - 1)) as f64 / df as f64;
        let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
        below + place.fract() * (above - below)
    };
    let mut knots: Vec<f64> = (0..=df).map(quantile).collect();
    knots.dedup();

    let mut columns = vec![numbers.iter().map(|number| number - knots[0]).collect()];
    if let [earlier @ .., last_but_one, last] = &knots[..] {
        let bend = |number: f64, knot: f64| (number - knot).max(0.0).powi(3) / (last - knot);
        for &knot in earlier {
            columns.push(numbers.iter().map(|&number| bend(number, knot) - bend(number, *last_but_one)).collect());
        }
    }
    columns
}

/// Orthogonal to each other and to a constant.
fn polynomial(numbers: &[f64], degree: usize) -> Vec<Vec<f64>> {
    let (mut span, mut columns) = (Span::of_intercept(numbers.len()), Vec::new());
    while columns.len() < degree {
        let raised: Vec<f64> = span.last().iter().zip(numbers).map(|(value, number)| value * number).collect();
        if !span.add(&raised) {
            break;
        }
        columns.push(span.last().to_vec());
    }
    columns
}
