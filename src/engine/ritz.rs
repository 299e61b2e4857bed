//! The eigenvalues of sixteen tridiagonal matrices at once, by the root-free QR algorithm.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{ROUNDING, Reduction, Remainder, probes::Known, reduction::MOST_STEPS, remainder::Frontier};
use crate::numeric::{
    Spectrum, dot,
    simd::{LANES, Lanes},
};

/// Squared off-diagonal entries below this, relative to the matrix, are lost in float32 rounding.
const DEFLATED: f32 = 1e-14;
/// No squared off-diagonal entry is smaller, so that no rotation divides by zero.
const LEAST_COUPLING: f32 = 1e-18;

impl Reduction {
    pub fn is_complete(&self) -> bool {
        self.diagonal.len() == self.dimension
    }

    /// Whether no further step will come.
    pub fn is_last(&self) -> bool {
        self.diagonal.len() == self.dimension.min(MOST_STEPS)
    }

    /// What the tridiagonal matrix's own traces leave of each lane's. This needs no eigenvalues.
    fn known(&self) -> [Known; LANES] {
        let (mut sums, mut squares) = ([1.0; LANES], self.square_trace.0.map(f64::from));
        let couplings = [&Lanes::ZERO].into_iter().chain(&self.off_diagonal);
        for (diagonal, coupling) in self.diagonal.iter().zip(couplings) {
            for lane in 0..LANES {
                sums[lane] -= f64::from(diagonal.0[lane]);
                squares[lane] -= f64::from(diagonal.0[lane]).powi(2) + 2.0 * f64::from(coupling.0[lane]).powi(2);
            }
        }
        let noise = |lane: usize| ROUNDING * f64::from(self.square_trace.0[lane]);
        std::array::from_fn(|lane| Known { sums: [sums[lane], squares[lane]], noise: noise(lane) })
    }

    fn remainder(&self, lane: usize, known: Known, df: usize) -> Remainder {
        let guessed =
            Remainder::new(known.sums[0], known.sums[1], self.square_trace.0[lane].into(), self.frontier(lane))
                .among(df);
        let room = df.saturating_sub(self.diagonal.len()) as f64;
        self.measured(lane, known).map_or(guessed, |measured| guessed.with(measured, room))
    }

    pub fn remainders(&self, df: usize) -> [Remainder; LANES] {
        let known = self.known();
        std::array::from_fn(|lane| self.remainder(lane, known[lane], df))
    }

    /// A forecast of the `remainders` after another set of probes, in the lanes where those can tell anything.
    pub fn if_probed(&self, remainders: &[Remainder; LANES]) -> [Option<Remainder>; LANES] {
        let known = self.known();
        std::array::from_fn(|lane| {
            let doubts = match self.fresh_probes() {
                [] => self.forecast(lane, known[lane])?,
                _ => self.measured(lane, known[lane]).filter(|_| remainders[lane].is_measured())?.doubts.lessened(),
            };
            Some(remainders[lane].if_probed(doubts))
        })
    }

    fn frontier(&self, lane: usize) -> Frontier {
        let last = |entries: &[Lanes]| {
            entries.last().filter(|_| !self.is_complete()).map_or(0.0, |entry| entry.0[lane].into())
        };
        Frontier {
            steps: self.diagonal.len(),
            diagonal: last(&self.diagonal),
            coupling: last(&self.off_diagonal),
            least_coupling: self.off_diagonal.iter().map(|coupling| coupling.0[lane]).fold(f32::MAX, f32::min).into(),
        }
    }

    /// For any lane, its spectrum at a trace of 1: its Ritz values θ, and stand-ins for the rest.
    pub fn spectra(&self, df: usize) -> impl Fn(usize) -> Spectrum {
        let values = dispatch!(Level::new(), simd => eigenvalues(simd, &self.diagonal, &self.off_diagonal));
        let probed = (!self.fresh_probes().is_empty()).then(|| self.remainders(df));
        move |lane| {
            let mut leading = Vec::with_capacity(values.len() + 10);
            leading.extend(values.iter().map(|values| f64::from(values.0[lane])));
            if let Some(remainder) = probed.map(|remainders| remainders[lane]).filter(Remainder::is_measured) {
                return Spectrum::partial(leading, df, |_, room| remainder.stand_ins(room));
            }
            completed(leading, self.square_trace.0[lane].into(), self.frontier(lane), df)
        }
    }
}

/// The spectrum with these `leading` eigenvalues, a trace of 1, and this tr K².
fn completed(leading: Vec<f64>, square_trace: f64, frontier: Frontier, df: usize) -> Spectrum {
    Spectrum::partial(leading, df, |leading, room| {
        Remainder::new(1.0 - leading.iter().sum::<f64>(), square_trace - dot(leading, leading), square_trace, frontier)
            .stand_ins(room)
    })
}

/// The spectrum of a test's members, from all their `eigenvalues`. The faint neighbours are the remainder.
pub(crate) fn whole_spectrum(eigenvalues: Vec<f64>, df: usize) -> (Spectrum, Remainder) {
    let square_trace = dot(&eigenvalues, &eigenvalues);
    let remainder = Remainder::new(1.0 - eigenvalues.iter().sum::<f64>(), 0.0, square_trace, Frontier::default());
    (completed(eigenvalues, square_trace, Frontier::default(), df), remainder)
}

#[simd]
fn eigenvalues<S: Simd>(simd: S, diagonal: &[Lanes], off_diagonal: &[Lanes]) -> Vec<Lanes> {
    let mut scale = f32x16::splat(simd, f32::MIN_POSITIVE);
    for entry in diagonal {
        scale = scale.max(entry.load(simd).abs());
    }
    let (mut values, mut couplings) = (diagonal.to_vec(), off_diagonal.to_vec());
    for (value, coupling) in values.iter_mut().zip(&mut couplings) {
        value.store(value.load(simd) / scale);
        let entry = coupling.load(simd) / scale;
        coupling.store((entry * entry).max(LEAST_COUPLING));
    }
    for last in (1..values.len()).rev() {
        for _ in 0..30 {
            if couplings[last - 1].load(simd).simd_lt(DEFLATED).all_true() {
                break;
            }
            sweep(simd, &mut values[..=last], &mut couplings[..last]);
        }
    }
    for value in &mut values {
        value.store(value.load(simd) * scale);
    }
    values
}

/// One QR step with Wilkinson's shift. `couplings` are the squared off-diagonal entries.
#[inline(always)]
fn sweep<S: Simd>(simd: S, values: &mut [Lanes], couplings: &mut [Lanes]) {
    let last = couplings.len();
    let corner = couplings[last - 1].load(simd);
    let half_gap = (values[last - 1].load(simd) - values[last].load(simd)) * 0.5;
    let shift =
        values[last].load(simd) - corner / (half_gap + half_gap.mul_add(half_gap, corner).sqrt().copysign(half_gap));

    let (mut cos_squared, mut sin_squared) = (f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));
    let mut gamma = values[0].load(simd) - shift;
    let mut pivot_squared = gamma * gamma;
    for row in 0..last {
        let (coupling, next) = (couplings[row].load(simd), values[row + 1].load(simd));
        let radius_squared = pivot_squared + coupling;
        if row > 0 {
            couplings[row - 1].store((sin_squared * radius_squared).max(LEAST_COUPLING));
        }
        let if_pivot_vanishes = cos_squared * coupling;
        let secant_squared = radius_squared / pivot_squared;
        let inverse = radius_squared.recip();
        (cos_squared, sin_squared) = (pivot_squared * inverse, coupling * inverse);
        let next_gamma = cos_squared.mul_sub(next - shift, sin_squared * gamma);
        values[row].store(gamma + (next - next_gamma));
        gamma = next_gamma;
        pivot_squared = pivot_squared.simd_gt(1e-30).select(gamma * secant_squared * gamma, if_pivot_vanishes);
    }
    couplings[last - 1].store((sin_squared * pivot_squared).max(LEAST_COUPLING));
    values[last].store(shift + gamma);
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn match_a_dense_solver_on_graded_split_and_tied_matrices() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for size in [1, 2, 3, 8, 24, 64] {
            let mut draw = |row: usize| {
                Lanes::from_fn(|lane| match lane % 4 {
                    0 => rng.random(),
                    1 => rng.random::<f32>() * 0.6_f32.powi(row as i32),
                    2 => f32::from(rng.random_bool(0.5) || row == 0),
                    _ => 0.25,
                })
            };
            let diagonal: Vec<Lanes> = (0..size).map(&mut draw).collect();
            let off_diagonal: Vec<Lanes> = (0..size).map(&mut draw).collect();
            let found = dispatch!(Level::new(), simd => eigenvalues(simd, &diagonal, &off_diagonal));
            for lane in 0..16 {
                let matrix = DMatrix::from_fn(size, size, |row, column| match row.abs_diff(column) {
                    0 => f64::from(diagonal[row].0[lane]),
                    1 => f64::from(off_diagonal[row.min(column)].0[lane]),
                    _ => 0.0,
                });
                let mut expected: Vec<f64> = matrix.symmetric_eigenvalues().iter().copied().collect();
                let mut found: Vec<f64> = found.iter().map(|values| values.0[lane].into()).collect();
                expected.sort_by(f64::total_cmp);
                found.sort_by(f64::total_cmp);
                for (found, expected) in found.into_iter().zip(expected) {
                    assert!((found - expected).abs() < 1e-5, "size {size}, lane {lane}: {found} for {expected}");
                }
            }
        }
    }
}
