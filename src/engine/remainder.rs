//! What stands in for the eigenvalues that Lanczos' method has not found.
//!
//! The two traces give their sum and their sum of squares. Their sum of cubes is not known, but it follows the last
//! off-diagonal entry β, which marks how far down the spectrum the method has come. On kernels from real studies
//! Σλ³/Σλ² exceeds Σλ²/Σλ by about 0.8 β, give or take a third. Two repeated eigenvalues meet all three sums. Where
//! [probes](super::probes) have measured the third and the fourth, they meet all four.

use super::probes::{Doubts, Measured};
use crate::{neighbours::leniency, numeric::Repeated};

/// Σλ³/Σλ² - Σλ²/Σλ, in units of β.
const SPREAD: f64 = 0.83;
/// Σλ²/Σλ in units of β, for when rounding hides Σλ².
const TYPICAL_CENTRE: f64 = 1.5;
/// The relative error of a kernel's entries and traces in float32.
pub(crate) const ROUNDING: f64 = 5e-7;

/// Σλ² is trusted from so many times its rounding error, and only then sets the centre.
const TRUSTED_SQUARES: f64 = 10.0;
/// A gap between Σλ² and the stand-ins' is put down to rounding up to so many times that error.
const TOLERATED_MISFIT: f64 = 4.0;
/// Eigenvalues may repeat where some β was under the centre by about this factor.
const REPETITION_GAP: f64 = 30.0;
/// The chance of a missed eigenvalue falls from this step on, with this power of the steps.
const STEPS_THAT_MAY_MISS: usize = 10;
const MISSING_DECAY: i32 = 4;
/// Four standard errors of the spread, as a share of its size, which has a floor of so much of the centre.
const SPREAD_DOUBT: f64 = 0.55;
const SPREAD_FLOOR: f64 = 0.2;
/// Where few eigenvalues are left, Σλ³ may be off by so many of them.
const FEW_LEFT: f64 = 12.0;
/// What a last Ritz value that is still growing may add to Σλ³, in units of β²α.
const LAST_RITZ_GROWTH: f64 = 3.0;
/// Gauss's rule falls short in Σλ⁵ by Σλ times about so many squared variances.
const GAUSS_SHORTFALL: f64 = 2.0;
/// The stand-ins' variance is at most so many β², as holds where the spectrum keeps clear of zero.
const WIDEST_VARIANCE: f64 = 2.0;
/// The upper stand-in lies an SD over this from the centre, which gives it 0.36 of the sum, as is typical.
const BALANCE: f64 = 0.75;

/// The unfound eigenvalues of a kernel whose trace is 1.
#[derive(Clone, Copy, Debug, Default)]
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
            squares if squares > TRUSTED_SQUARES * noise => squares / sum,
            _ => (TYPICAL_CENTRE * coupling).min((squares + noise) / sum).max((squares - noise) / sum),
        };
        let centre = centre.clamp(0.0, sum);

        // Rounding, and any Σλ² that the stand-ins cannot meet, as when the last Ritz value is still growing.
        let square_doubt = noise.min(sum * sum) + ((squares - sum * centre).abs() - TOLERATED_MISFIT * noise).max(0.0);
        // The first vector may have nearly missed the largest eigenvalue, which further steps soon bring out.
        let may_repeat = (centre / (REPETITION_GAP * least_coupling + f64::MIN_POSITIVE) - 0.5).min(1.0);
        let may_be_missed =
            (STEPS_THAT_MAY_MISS as f64 / steps.max(STEPS_THAT_MAY_MISS) as f64).powi(MISSING_DECAY).max(may_repeat);
        let squares = sum * centre;
        let cube_doubt = SPREAD_DOUBT * squares * (SPREAD * coupling + SPREAD_FLOOR * centre)
            + FEW_LEFT * centre.powi(3)
            + squares * squares.sqrt() * may_be_missed
            + LAST_RITZ_GROWTH * coupling * coupling * diagonal.abs();
        Self { sum, centre, coupling, doubts: [square_doubt, cube_doubt, 0.0, 0.0], measured: None }
    }

    /// The same for a kernel with `df` eigenvalues. A few of them are less regular than the estimate of Σλ³ assumes.
    pub fn among(mut self, df: usize) -> Self {
        self.doubts[1] /= leniency(df);
        self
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

    fn doubting(self, Doubts { sums: [cubes, fourths], .. }: Doubts, variance: f64) -> Self {
        Self { doubts: [self.doubts[0], cubes, fourths, GAUSS_SHORTFALL * self.sum * variance * variance], ..self }
    }

    /// The two stand-ins, as no more than `room` eigenvalues.
    pub fn stand_ins(&self, room: f64) -> [Repeated; 2] {
        if let Some(stand_ins) = self.measured {
            return stand_ins;
        }
        let centre = self.centre.max(self.sum / room);
        // Weighted by λ, the stand-ins have this variance. The last bound keeps them within the room.
        let fill = self.sum / (centre * room);
        let variance = (SPREAD * centre * self.coupling)
            .min(WIDEST_VARIANCE * self.coupling.powi(2))
            .min(centre * centre * (1.0 - fill));
        let deviation = variance.max(0.0).sqrt();
        let above = (centre + deviation / BALANCE).min(self.sum.max(centre));
        let below = centre - variance / (above - centre).max(deviation).max(f64::MIN_POSITIVE);
        let stand_ins = shared(self.sum, centre, above, below);
        if below > 0.0 && stand_ins[0].count + stand_ins[1].count <= room {
            stand_ins
        } else {
            shared(self.sum, centre, centre, centre)
        }
    }

    /// The likely largest error in a tail's logarithm, given its [leverage](crate::numeric::Tail::leverage).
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
