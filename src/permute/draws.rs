//! Residuals as they might have been under the null. Each permutation has its own random stream.

use std::ops::Range;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::fixed_total::FixedTotal;
use crate::{
    null::{Draw, Law, NullFit, project_off},
    stats::dot,
};

pub(super) struct Shuffler<'a> {
    fit: &'a NullFit,
    safeguards: bool,
    seed: u64,
    /// For a binary outcome.
    cases: Option<FixedTotal>,
}

impl<'a> Shuffler<'a> {
    pub fn new(fit: &'a NullFit, safeguards: bool, seed: u64) -> Self {
        let cases = match &fit.law {
            Law::Bernoulli(law) => {
                Some(FixedTotal::new(&law.means, fit.residuals.iter().filter(|&&residual| residual > 0.0).count()))
            }
            _ => None,
        };
        Self { fit, safeguards, seed, cases }
    }

    pub fn rows(&self) -> usize {
        self.fit.residuals.len()
    }

    /// The observed residuals, then those of the `permutations`.
    pub fn draws(&self, permutations: Range<u32>) -> Vec<Draw> {
        let mut draws = vec![self.refit(&self.fit.residuals)];
        draws.par_extend(permutations.into_par_iter().map(|index| self.refit(&self.shuffled(index))));
        draws
    }

    fn shuffled(&self, index: u32) -> Vec<f64> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(index.into());
        let mut residuals = self.fit.residuals.clone();
        match (&self.fit.law, &self.cases) {
            // A sample that its covariates make a likely case stays one. Without covariates this is a plain shuffle.
            (Law::Bernoulli(law), Some(cases)) => {
                for (sample, is_case) in cases.draw(&mut rng).into_iter().enumerate() {
                    residuals[sample] = (f64::from(u8::from(is_case)) - law.means[sample]) * law.inverse_sds[sample];
                }
            }
            // The subjects trade their standardised means, and each shuffles its own departures from its mean.
            (Law::Nested(law), _) => {
                let (mut between, within) = law.subjects.split(&residuals);
                between.shuffle(&mut rng);
                for (subject, (between, mut within)) in between.into_iter().zip(within).enumerate() {
                    within.shuffle(&mut rng);
                    let samples = law.subjects.samples_of(subject);
                    let mean = between / (samples.len() as f64).sqrt();
                    samples.iter().zip(within).for_each(|(&sample, departure)| residuals[sample] = mean + departure);
                }
            }
            _ => residuals.shuffle(&mut rng),
        }
        residuals
    }

    /// Freedman and Lane's step.
    fn refit(&self, residuals: &[f64]) -> Draw {
        let residuals = project_off(&self.fit.space.basis, residuals);
        // A permutation can fall wholly within the covariates' span, and then has no evidence.
        let dispersion = self.fit.dispersion(dot(&residuals, &residuals), self.safeguards).max(1e-12);
        Draw { residuals: residuals.iter().map(|&residual| residual as f32).collect(), dispersion: dispersion as f32 }
    }
}
