//! What stands in for the eigenvalues that Lanczos' method has not found.
//!
//! The two traces give their sum and their sum of squares. Their sum of cubes is not known, but it follows the last
//! off-diagonal entry β, which marks how far down the spectrum the method has come. On kernels from real studies
//! Σλ³/Σλ² exceeds Σλ²/Σλ by about 0.8 β, give or take a third. Two repeated eigenvalues meet all three sums. Where
//! [probes](super::probes) have measured the third and the fourth, they meet all four.

use super::probes::{Doubts, Measured};
use crate::stats::Repeated;

/// Σλ³/Σλ² - Σλ²/Σλ, in units of β.
const SPREAD: f64 = 0.83;
/// Σλ²/Σλ in units of β, for when rounding hides Σλ².
const TYPICAL_CENTRE: f64 = 1.5;
/// The relative error of a kernel's entries and traces in float32.
pub(crate) const ROUNDING: f64 = 5e-7;

/// The unfound eigenvalues of a kernel whose trace is 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Remainder {
    /// Σλ.
    sum: f64,
    /// Σλ²/Σλ.
    centre: f64,
    /// β.
    coupling: f64,
    /// How far off the stand-ins' Σλ², Σλ³, Σλ⁴ and Σλ⁵ may be. An unmeasured Σλ³ outweighs the last two.
    doubts: [f64; 4],
    /// The stand-ins, if they follow from probes.
    measured: Option<[Repeated; 2]>,
}

/// The last row of a tridiagonal matrix.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Frontier {
    /// How many rows the matrix has.
    pub steps: usize,
    /// α.
    pub diagonal: f64,
    /// β, which joins it to the rest of the kernel; 0 once every eigenvalue is found.
    pub coupling: f64,
    /// The smallest β so far. One far below the eigenvalues that are left is the mark of repeated eigenvalues.
    pub least_coupling: f64,
}

impl Remainder {
    /// From what the found eigenvalues leave of tr K and tr K², and tr K² itself.
    pub fn new(
        sum: f64,
        squares: f64,
        square_trace: f64,
        Frontier { steps, diagonal, coupling, least_coupling }: Frontier,
    ) -> Self {
        let (sum, noise) = (sum.max(1e-12), ROUNDING * square_trace);
        let centre = match squares {
            squares if squares > 10.0 * noise => squares / sum,
            _ => (TYPICAL_CENTRE * coupling).min((squares + noise) / sum).max((squares - noise) / sum),
        };
        let centre = centre.clamp(0.0, sum);

        // Rounding, and any Σλ² that the stand-ins cannot meet, as when the last Ritz value is still growing.
        let square_doubt = noise.min(sum * sum) + ((squares - sum * centre).abs() - 4.0 * noise).max(0.0);
        // Four standard errors of the spread; more where few eigenvalues are left; the largest that the first vector
        // may have nearly missed, which further steps soon bring out; and that last Ritz value.
        let may_repeat = (centre / (30.0 * least_coupling + f64::MIN_POSITIVE) - 0.5).min(1.0);
        let may_be_missed = (10.0 / steps.max(10) as f64).powi(4).max(may_repeat);
        let squares = sum * centre;
        let cube_doubt = 0.55 * squares * (SPREAD * coupling + 0.2 * centre)
            + 12.0 * centre.powi(3)
            + squares * squares.sqrt() * may_be_missed
            + 3.0 * coupling * coupling * diagonal.abs();
        Self { sum, centre, coupling, doubts: [square_doubt, cube_doubt, 0.0, 0.0], measured: None }
    }

    /// With the stand-ins that meet the `measured` sums too, if there are any within the `room`. They are Gauss's rule
    /// for the eigenvalues weighted by λ.
    pub fn with(self, Measured { sums: [cubes, fourths], doubts }: Measured, room: f64) -> Self {
        let variance = cubes / self.sum - self.centre.powi(2);
        let lean = (fourths / self.sum - self.centre * (3.0 * variance + self.centre.powi(2))) / variance / 2.0;
        let [above, below] = [1.0, -1.0].map(|side| self.centre + lean + side * (lean * lean + variance).sqrt());
        let stand_ins = shared(self.sum, self.centre, above, below);
        if variance > 0.0 && below > 0.0 && stand_ins[0].count + stand_ins[1].count <= room {
            Self { measured: Some(stand_ins), ..self.doubting(doubts, variance) }
        } else {
            self
        }
    }

    pub fn is_measured(&self) -> bool {
        self.measured.is_some()
    }

    /// As it would be with these `doubts`, for a forecast of its error.
    pub fn if_probed(self, doubts: Doubts) -> Self {
        self.doubting(doubts, SPREAD * self.centre * self.coupling)
    }

    /// Gauss's rule falls short in Σλ⁵ by Σλ times a small multiple of the `variance` squared.
    fn doubting(self, Doubts { sums: [cubes, fourths], .. }: Doubts, variance: f64) -> Self {
        Self { doubts: [self.doubts[0], cubes, fourths, 2.0 * self.sum * variance * variance], ..self }
    }

    /// The two stand-ins, as no more than `room` eigenvalues.
    pub fn stand_ins(&self, room: f64) -> [Repeated; 2] {
        if let Some(stand_ins) = self.measured {
            return stand_ins;
        }
        let centre = self.centre.max(self.sum / room);
        // Weighted by λ, the stand-ins have this variance: 0.36 of the sum lies above the centre, as is typical. The
        // second bound holds where the spectrum keeps clear of zero, and the third keeps them within the room.
        let fill = self.sum / (centre * room);
        let variance =
            (SPREAD * centre * self.coupling).min(2.0 * self.coupling.powi(2)).min(centre * centre * (1.0 - fill));
        let deviation = variance.max(0.0).sqrt();
        let above = (centre + deviation / 0.75).min(self.sum.max(centre));
        let below = centre - variance / (above - centre).max(deviation).max(f64::MIN_POSITIVE);
        let stand_ins = shared(self.sum, centre, above, below);
        if below > 0.0 && stand_ins[0].count + stand_ins[1].count <= room {
            stand_ins
        } else {
            shared(self.sum, centre, centre, centre)
        }
    }

    /// The likely largest error in a tail's logarithm, given its [leverage](crate::stats::Tail::leverage).
    pub fn error(&self, leverage: f64) -> f64 {
        let [squares, cubes, fourths, fifths] = self.doubts;
        let higher = leverage * (fourths / 8.0 + leverage * fifths / 10.0);
        leverage * leverage * (squares / 4.0 + leverage * (cubes / 6.0 + higher))
    }
}

/// Two values that share a `sum` so that, weighted by λ, their mean is the `centre`.
fn shared(sum: f64, centre: f64, above: f64, below: f64) -> [Repeated; 2] {
    let share_above = if above > below { (centre - below) / (above - below) } else { 1.0 };
    [(above, share_above), (below, 1.0 - share_above)]
        .map(|(value, share)| Repeated { value, count: share * sum / value })
}
