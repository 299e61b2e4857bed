//! The range, scale and ticks of one direction of a chart.

use crate::numeric::Significant;

/// Past this −log₁₀ p, a linear axis would squeeze most hits into the threshold's line.
const LONGEST_LINEAR_EVIDENCE: f64 = 25.0;

pub(crate) struct Axis {
    pub label: String,
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, String)>,
    /// Whether lengths follow the square root of the value.
    is_root: bool,
}

impl Axis {
    /// Runs from `low` to `high`, with these ticks.
    pub fn with_ticks(label: &str, low: f64, high: f64, ticks: Vec<(f64, String)>) -> Self {
        Self { label: label.to_owned(), low, high, ticks, is_root: false }
    }

    /// Holds the finite `values` with a little room, and has ticks at round numbers.
    pub fn linear(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let extend = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().filter(|value| value.is_finite()).fold((f64::MAX, f64::MIN), extend);
        let (low, high) = match high - low {
            span if span > 1e-9 * high.abs() => (low, high),
            span if span >= 0.0 => (low, low + low.abs().max(1.0)),
            _ => (0.0, 1.0),
        };
        let (room, step) = (0.04 * (high - low), round_step((high - low) / 6.0));
        let (low, high) = (low - room, high + room);
        let digits = ((low.abs().max(high.abs()) / step).log10().ceil() as usize + 1).clamp(6, 12);
        let multiples = (0..12).map(|index| ((low / step).ceil() + f64::from(index)) * step);
        let ticks = multiples.take_while(|&value| value <= high).map(|value| tick(value, digits));
        Self::with_ticks(label, low, high, ticks.collect())
    }

    /// For values of −log₁₀ p, from 0. Where they reach far, the scale is their square root.
    pub fn evidence(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let largest = values.into_iter().filter(|value| value.is_finite()).fold(1.0, f64::max);
        if largest <= LONGEST_LINEAR_EVIDENCE {
            return Self::linear(label, [0.0, largest]);
        }
        let high = 1.1 * largest;
        let mut ticks = vec![tick(0.0, 6)];
        let round = (0..9).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
        for value in round.take_while(|&value| value <= high) {
            if value.sqrt() - ticks[ticks.len() - 1].0.sqrt() > 0.07 * high.sqrt() {
                ticks.push(tick(value, 6));
            }
        }
        Self { label: format!("{label} (square-root scale)"), low: -4e-4 * high, high, ticks, is_root: true }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_root { value.abs().sqrt().copysign(value) } else { value };
        ((warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low))).clamp(0.0, 1.0)
    }
}

fn tick(value: f64, digits: usize) -> (f64, String) {
    (value, format!("{:.digits$}", Significant(value)).replace('-', "−"))
}

/// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
pub(crate) fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least).unwrap_or(10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, text)| text.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(&Axis::linear("", [-0.31, 0.52])), ["−0.2", "0", "0.2", "0.4"]);
        assert_eq!(labels(&Axis::evidence("", [190.0])), ["0", "2", "10", "20", "50", "100", "200"]);
    }

    #[test]
    fn any_values_give_an_axis() {
        for values in [vec![], vec![0.0], vec![3e20, 3e20], vec![f64::NAN, f64::INFINITY], vec![1e-200, 2e-200]] {
            let axis = Axis::linear("", values);
            assert!(axis.low < axis.high && axis.ticks.len() >= 2, "{:?}", axis.ticks);
        }
    }
}
