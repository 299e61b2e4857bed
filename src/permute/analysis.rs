//! Permutation's two uses in a run: beside the analytic p-values, and in their place for metrics that have none.

use super::{
    Permutation, Plan,
    draws::Shuffler,
    kernel_forms::{KernelForms, LEAST_WEIGHT},
    permute,
    weighted_scores::WeightedScores,
};
use crate::{
    Result, Status,
    analysis::{Analysis, Tested},
    compute::{Compute, Job, Load},
    error::refuse,
    neighbours::Tile,
    null::{NullFit, Projection},
    screen::{Contribution, best_place},
    simd::LANES,
    spectra::{CpuEngine, Engine, Factors},
    stats::Tails,
};

/// A group's kernels take 64 n² bytes on each thread, and as much again while they are multiplied.
const MOST_SAMPLES_FOR_KERNELS: usize = 2_000;
/// The permutations that put the values of c on one scale. They take the last random streams, which no test reaches.
const PILOT: std::ops::Range<u32> = u32::MAX - 127..u32::MAX;

impl Analysis {
    /// Adds permutation p-values for the combined statistic to an outcome's analytic tests.
    pub(crate) fn add_permutations(
        &self,
        tested: &mut Tested,
        projection: &Projection,
        fit: &NullFit,
        plan: Plan,
        compute: &Compute<'_>,
    ) -> Result<()> {
        let (features, kinds, monitor) = (tested.features_with_variation(), self.kinds(), &compute.monitor);
        let shuffler = Shuffler::new(fit, self.safeguards, plan.seed);
        let run = |engine: &mut dyn Engine| {
            let mut statistics =
                WeightedScores::new(projection, &kinds, self.safeguards.then_some(&fit.law), engine, monitor)?;
            permute(&mut statistics, &features, &shuffler, plan, monitor)
        };
        let load = |cpu: CpuEngine<'_>| {
            let cycles = kinds.iter().map(|kind| cpu.estimate(kind, projection).permutations(plan.likely_draws()));
            Load { job: Job::Permutations, cycles: cycles.sum() }
        };
        let tests = monitor.time("permutations", || compute.run(&Factors::new(projection), load, run))?;
        tested.set_permutations(&features, &tests);
        Ok(())
    }

    /// Replaces an outcome's p-values with those of a metric that has no factored form.
    pub(crate) fn test_by_permutation(
        &self,
        tested: &mut Tested,
        fit: &NullFit,
        plan: Plan,
        compute: &Compute<'_>,
    ) -> Result<()> {
        let samples = self.study.depths.len();
        if samples > MOST_SAMPLES_FOR_KERNELS {
            refuse!(
                "this metric needs whole kernels, so it takes at most {MOST_SAMPLES_FOR_KERNELS} samples, not {samples}; use --metric aitchison, or fewer samples"
            );
        }
        let (features, kinds, monitor) = (tested.features_with_variation(), self.kinds(), &compute.monitor);
        let shuffler = Shuffler::new(fit, self.safeguards, plan.seed);
        let run = |engine: &mut dyn Engine| {
            let mut statistics = KernelForms {
                metric: self.metric,
                kinds: &kinds,
                tree: self.unifrac_tree.as_ref(),
                weighting: &fit.space.weighting,
                engine,
                monitor,
                pilot: shuffler.draws(PILOT).split_off(1),
                moments: Default::default(),
            };
            permute(&mut statistics, &features, &shuffler, plan, monitor)
        };
        // Nearly all the time goes into the quadratic forms, at 32 multiplications a cycle.
        let forms = (features.len() * self.grid.len()) as f64 * plan.likely_draws();
        let load = |_: CpuEngine<'_>| Load { job: Job::Metric, cycles: forms * (samples * samples / 2) as f64 / 32.0 };
        let tests = monitor.time("permutations", || compute.run(&Factors::of_proportions(&self.study), load, run))?;
        tested.set_permutations(&features, &tests);

        let tails = |test: &Permutation| Tails::from_upper(test.p_value.ln().min(-f64::EPSILON));
        for (&feature, tests) in features.iter().zip(&tests) {
            let by_c = &mut tested.by_c[feature as usize * self.grid.len()..][..self.grid.len()];
            by_c.iter_mut().zip(&tests[1..]).for_each(|(place, test)| *place = tails(test));
            let evidence = &mut tested.evidence[feature as usize];
            (evidence.combined, evidence.best) = (tails(&tests[0]), best_place(by_c.iter()) as u8);
            // These statistics are no sum over features, so a feature has a share only where it stands alone.
            if evidence.best > 0 {
                (evidence.own_share, evidence.drivers) = (f32::NAN, [Contribution::default(); _]);
            }
        }
        for kind in &kinds {
            let targets = kind.targets(|feature| tested.evidence[feature].status != Status::NoVariation);
            for tile in targets.chunks(LANES).map(|targets| Tile::down_to(LEAST_WEIGHT, kind, targets)) {
                for (mean, group) in tested.mean_neighbours[kind.first_place..].iter_mut().zip(&tile.groups) {
                    *mean +=
                        f64::from(group.notable.0[..tile.targets.len()].iter().sum::<f32>()) / targets.len() as f64;
                }
            }
        }
        Ok(())
    }
}

impl Tested {
    fn features_with_variation(&self) -> Vec<u32> {
        (0..)
            .zip(&self.evidence)
            .filter(|(_, evidence)| evidence.status != Status::NoVariation)
            .map(|(feature, _)| feature)
            .collect()
    }

    fn set_permutations(&mut self, features: &[u32], tests: &[Vec<Permutation>]) {
        self.permutations = vec![None; self.evidence.len()];
        features.iter().zip(tests).for_each(|(&feature, tests)| self.permutations[feature as usize] = Some(tests[0]));
    }
}
