//! Measures the remainder's Σλ³ and Σλ⁴ with random vectors.
//!
//! On a flat spectrum Lanczos' method must find hundreds of eigenvalues before a guess at the rest will do. But for
//! a vector x of random signs, less its parts along the Lanczos vectors, x'Kʲx has the mean Σλʲ over the remainder
//! (Hutchinson's estimator), and it varies little where many eigenvalues are alike. Most of the error that it has shows
//! in j = 1 and 2 as well, whose true sums are known, and so can be taken out.

use super::{
    Reduction,
    reduction::{Probe, hash},
};
use crate::{neighbours::FAINT_TRACE, numeric::simd::Lanes};

/// So many probes are taken at a time.
pub(super) const PROBES: usize = 8;
/// Before so many steps the largest eigenvalues are not out of the way, and further steps gain more.
const FEWEST_STEPS: usize = 32;
/// A doubt is so many standard errors.
const STANDARD_ERRORS: f64 = 4.0;
/// Rounding must leave the remainder's Σλ² this many times its own error.
const LEAST_SIGNAL: f64 = 100.0;
/// For a forecast: the variance of the eigenvalues when weighted by λ², in units of β². It errs on the high side, since
/// probes that fall short are wasted.
const TYPICAL_VARIANCE: f64 = 1.0;

impl Probe {
    /// x'Kʲx for j from 1 to 4.
    fn moments(&self, lane: usize) -> [f64; 4] {
        let [[first_along, first_length], [second_along, second_length]] =
            self.images.map(|image| image.map(|value| f64::from(value.0[lane])));
        let square = f64::from(self.length.0[lane]).powi(2);
        let second = square * first_length.powi(2);
        [square * first_along, second, second * second_along, second * second_length.powi(2)]
    }
}

/// The sign of one entry of a probe. No two probes of a reduction are alike.
#[inline(always)]
pub(super) fn sign(steps: usize, probe: usize, row: usize) -> f32 {
    let stream = hash((steps << 16 | probe) as u32);
    if hash(stream ^ row as u32) >> 31 == 0 { 1.0 } else { -1.0 }
}

/// What probes say of a remainder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Measured {
    /// Σλ³ and Σλ⁴.
    pub sums: [f64; 2],
    pub doubts: Doubts,
}

/// How far off Σλ³ and Σλ⁴ may be, with so many probes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Doubts {
    pub sums: [f64; 2],
    probes: usize,
}

impl Doubts {
    /// With another set of probes.
    pub fn lessened(self) -> Self {
        let probes = self.probes + PROBES;
        Self { sums: self.sums.map(|doubt| doubt * (self.probes as f64 / probes as f64).sqrt()), probes }
    }
}

/// What the two traces say of a remainder.
#[derive(Clone, Copy)]
pub(super) struct Known {
    /// Σλ and Σλ².
    pub sums: [f64; 2],
    /// The rounding error in the second.
    pub noise: f64,
}

/// The standard error of one probe's Σλ³, where the eigenvalues, weighted by λ², have this `variance`.
fn standard_error(squares: f64, variance: f64) -> f64 {
    (2.0 * squares).sqrt() * variance
}

impl Reduction {
    /// The probes at the last step.
    pub fn fresh_probes(&self) -> &[Probe] {
        if self.probed_at == self.diagonal.len() { &self.probes } else { &[] }
    }

    pub(super) fn add_probes(&mut self, probes: impl IntoIterator<Item = Probe>) {
        if self.probed_at != self.diagonal.len() {
            (self.probes, self.probed_at) = (Vec::new(), self.diagonal.len());
        }
        self.probes.extend(probes);
    }

    /// Whether probes would be of use now, as opposed to a few more steps. Fresh ones can always be added to.
    pub fn may_be_probed(&self) -> bool {
        let steps = self.diagonal.len();
        let is_due = steps == self.probed_at || 4 * steps >= 5 * self.probed_at || self.is_last();
        steps >= FEWEST_STEPS && !self.is_complete() && is_due
    }

    /// The doubts that a first set of probes would leave, if they can tell anything.
    pub(super) fn forecast(&self, lane: usize, known: Known) -> Option<Doubts> {
        let [sum, squares] = known.sums;
        let recent = self.off_diagonal.last_chunk::<4>().filter(|_| squares > LEAST_SIGNAL * known.noise)?;
        let coupling_squared = recent.iter().map(|coupling| f64::from(coupling.0[lane]).powi(2)).sum::<f64>() / 4.0;
        let doubt =
            STANDARD_ERRORS * standard_error(squares, TYPICAL_VARIANCE * coupling_squared) / (PROBES as f64).sqrt();
        Some(Doubts { sums: [doubt, 3.0 * (squares / sum + coupling_squared.sqrt()) * doubt], probes: PROBES })
    }

    pub(super) fn measured(&self, lane: usize, known: Known) -> Option<Measured> {
        let probes: Vec<[f64; 4]> = self.fresh_probes().iter().map(|probe| probe.moments(lane)).collect();
        if probes.is_empty() || known.sums[1] <= LEAST_SIGNAL * known.noise {
            return None;
        }
        let (count, last) = (probes.len() as f64, self.last_vector_moments(lane)?);
        let means: [f64; 4] = std::array::from_fn(|power| probes.iter().map(|probe| probe[power]).sum::<f64>() / count);
        let [sum, squares] = [0, 1].map(|power| known.sums[power] + last[power]);

        // Weighted by λ², the eigenvalues have this centre and variance, and about no skew. That gives the lines that
        // are nearest to λ² and to λ³, and so the multiples of λ² and λ that are nearest to λ³ and to λ⁴.
        let centre = means[2] / means[1];
        let variance = means[3] / means[1] - centre * centre;
        let slopes = [2.0 * centre, 3.0 * centre * centre + 2.0 * variance];
        let at_centre = [centre * centre + variance, centre * (centre * centre + 3.0 * variance)];
        let estimate = |index: usize| {
            let (slope, intercept) = (slopes[index], at_centre[index] - slopes[index] * centre);
            let corrected = |moments: &[f64; 4]| {
                moments[2 + index] - slope * (moments[1] - squares) - intercept * (moments[0] - sum)
            };
            let mean = corrected(&means);
            let scatter = probes.iter().map(|probe| (corrected(probe) - mean).powi(2)).sum::<f64>() / (count - 1.0);
            // So few probes may agree by chance.
            let expected = standard_error(squares, variance) * [1.0, 3.0 * centre][index];
            let from_traces = slope * known.noise + intercept.abs() * f64::from(FAINT_TRACE);
            (mean - last[2 + index], STANDARD_ERRORS * scatter.sqrt().max(expected) / count.sqrt() + from_traces)
        };
        let (cubes, fourths) = (estimate(0), estimate(1));
        let doubts = Doubts { sums: [cubes.1, fourths.1], probes: probes.len() };
        (variance > 0.0).then_some(Measured { sums: [cubes.0, fourths.0], doubts })
    }

    /// The probes see the last Lanczos vector too. These are the parts of their means that the Ritz values hold.
    fn last_vector_moments(&self, lane: usize) -> Option<[f64; 4]> {
        let [alpha_before, alpha] = self.diagonal.last_chunk()?.map(|entry: Lanes| f64::from(entry.0[lane]));
        let [beta_earlier, beta_before, beta] =
            self.off_diagonal.last_chunk()?.map(|entry: Lanes| f64::from(entry.0[lane]));
        // The last columns of T and of T², from the bottom.
        let (once, twice) =
            ([alpha, beta_before], [alpha * alpha + beta_before * beta_before, beta_before * (alpha + alpha_before)]);
        let fourth = twice[0].powi(2) + twice[1].powi(2) + (beta_before * beta_earlier).powi(2);
        // The vector before it reaches past T in two steps, which neither the probes nor the Ritz values count.
        Some([alpha, twice[0], once[0] * twice[0] + once[1] * twice[1], fourth - (beta_before * beta).powi(2)])
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use crate::{
        data::{ByFeature, Feature, Tree},
        engine::{
            CpuEngine, Engine, Inquiry, Reducing, Reduction, Remainder, Route, SquareScores, Verdict, defer,
            exact_eigenvalues,
        },
        model::{Projection, Space},
        neighbours::{Bandwidth, Proximity, Tile, TreeProximity},
        numeric::{
            Spectrum,
            simd::{LANES, Lanes},
        },
        study::LogAbundances,
    };

    /// Unrelated features on a star, so that the spectra are flat.
    fn flat_study(seed: u64, samples: usize, features: usize) -> (Projection, TreeProximity) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut row = |_| {
            let prevalence = rng.random_range(0.01..0.1);
            let present: Vec<usize> =
                (0..samples).filter(|&sample| sample == 0 || rng.random_bool(prevalence)).collect();
            present.into_iter().map(|sample| (sample, rng.random_range(1.0..30.0))).collect::<Vec<_>>()
        };
        let counts = (0..features).map(&mut row).collect();
        let projection =
            Projection::new(&LogAbundances::published(&counts, &vec![0.5; samples]), &Space::centring(samples));
        let ids: ByFeature<String> = (0..features).map(|feature| format!("f{feature}")).collect();
        let tips: Vec<String> = ids.iter().map(|id| format!("{id}:{}", rng.random::<f64>())).collect();
        (projection, TreeProximity::new(&Tree::from_newick(&format!("({});", tips.join(","))).unwrap(), &ids).unwrap())
    }

    /// Asks for probes at the first chance, checks them against exact tails, and then takes a few more steps.
    struct Check<'a> {
        exact: &'a [Spectrum],
        df: usize,
        takes_probes: bool,
        guessed: Vec<Remainder>,
        /// How many tails near the centre were compared.
        central: &'a mut usize,
        diagonal: &'a mut Vec<Lanes>,
    }

    impl Inquiry for Check<'_> {
        fn open_groups(&mut self, _: &Tile) -> Vec<usize> {
            if self.diagonal.is_empty() { vec![0] } else { Vec::new() }
        }

        fn judge(&mut self, _: &Tile, _: usize, reduction: &Reduction) -> Verdict {
            let (remainders, spectrum) = (reduction.remainders(self.df), reduction.spectra(self.df));
            if self.takes_probes && self.guessed.is_empty() && reduction.may_be_probed() {
                self.guessed = remainders.to_vec();
                return Verdict::Probes;
            }
            for (lane, exact) in self.exact.iter().enumerate().filter(|_| !reduction.fresh_probes().is_empty()) {
                for statistic in [0.7, 0.9, 1.2, 1.6, 2.5].map(|ratio| ratio / self.df as f64) {
                    let tail = spectrum(lane).tail(statistic);
                    let error = (tail.tails.ln_smaller() - exact.tail(statistic).tails.ln_smaller()).abs();
                    let bound = remainders[lane].error(tail.leverage);
                    assert!(error < bound, "lane {lane}, q {statistic}: {error} over {bound}");
                    // Far out in a tail the higher sums count too, of which the guess takes no account.
                    let is_central = tail.tails.ln_smaller() > -4.0;
                    let gain = self.guessed[lane].error(tail.leverage) / bound;
                    assert!(!is_central || gain > 3.0, "lane {lane}, q {statistic}: {gain}");
                    *self.central += usize::from(is_central);
                }
            }
            if reduction.diagonal.len() < 48 {
                return Verdict::MoreSteps;
            }
            self.diagonal.clone_from(&reduction.diagonal);
            Verdict::Enough
        }
    }

    #[test]
    fn probes_leave_a_fraction_of_the_doubt_keep_the_tails_within_it_and_disturb_no_later_step() {
        for (seed, samples, features) in [(1, 400, 300), (2, 200, 500)] {
            let (projection, proximity) = flat_study(seed, samples, features);
            let (bandwidth, df, targets) = (Bandwidth(1.0), samples - 1, &proximity.order()[..LANES]);
            let tile = || Tile::new(&proximity, &[bandwidth], targets, &projection);
            let exact = |(&target, trace): (&Feature, f32)| {
                let mut weights = bandwidth.weights_around(&proximity, target, 0.0);
                weights.iter_mut().for_each(|(_, weight)| *weight /= f64::from(trace));
                Spectrum::complete(exact_eigenvalues(&projection, &weights).unwrap(), df)
            };
            let exact: Vec<Spectrum> = targets.iter().zip(tile().groups[0].trace.0).map(exact).collect();
            let check = |engine: &mut dyn Engine| {
                let [probed, plain] = [true, false].map(|takes_probes| {
                    let (mut central, mut diagonal) = (0, Vec::new());
                    let check = Check {
                        exact: &exact,
                        df,
                        takes_probes,
                        guessed: Vec::new(),
                        central: &mut central,
                        diagonal: &mut diagonal,
                    };
                    engine.reduce(&SquareScores::default(), vec![defer(|| Reducing::new(tile(), check))]).unwrap();
                    (central, diagonal)
                });
                assert!(probed.0 >= LANES && probed.1 == plain.1, "seed {seed}");
            };

            let mut cpu = CpuEngine { factors: projection.factors(), route: Route::Factored };
            check(&mut cpu);
            #[cfg(feature = "gpu")]
            crate::engine::gpu::tests::on_a_card(cpu, check);
        }
    }
}
