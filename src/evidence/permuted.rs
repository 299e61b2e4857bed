//! Permutation's two uses in a run: beside the analytic p-values, and in their place for metrics that have none.

use super::{
    Contribution, Evidence, Permutation, Schedule,
    permute::{KernelForms, Series, WeightedScores, run_rounds},
    screen::first_best,
};
use crate::{
    data::{ByFeature, Feature},
    engine::{Compute, CpuEngine, Engine, Job, Load},
    error::{Result, refuse},
    model::{Factors, NullModel, Projection},
    monitor::Stage,
    neighbours::{Neighbourhoods, Place},
    numeric::{Tails, simd::LANES},
    study::Study,
};

/// A group's kernels take 64 n² bytes on each thread, and as much again while they are multiplied.
const MOST_SAMPLES_FOR_KERNELS: usize = 2_000;
/// Nearly all of such a metric's time goes into the quadratic forms, at so many multiplications a cycle.
const PRODUCTS_A_CYCLE: f64 = 32.0;

/// The permutation tests of one null model.
pub(super) struct Permuted<'a> {
    pub neighbourhoods: &'a Neighbourhoods,
    pub model: &'a NullModel,
    pub schedule: Schedule,
    pub safeguards: bool,
    pub compute: &'a Compute<'a>,
}

impl Permuted<'_> {
    /// Adds permutation p-values for the combined statistic to the analytic tests.
    pub fn add_to(&self, evidence: &mut Evidence, study: &Study, projection: &Projection) -> Result<()> {
        let features: Vec<Feature> = evidence.tested().collect();
        let mut tests = self.of_scores(self.model, &features, projection)?;
        if let Some(other) = self.model.second_opinion() {
            keep_weaker(
                &mut tests,
                self.of_scores(other, &features, &Projection::new(&study.abundances, other.space()))?,
            );
        }
        record(evidence, &features, &tests);
        Ok(())
    }

    fn of_scores(
        &self,
        model: &NullModel,
        features: &[Feature],
        projection: &Projection,
    ) -> Result<Vec<Series<Permutation>>> {
        let Self { neighbourhoods, schedule, safeguards, compute, .. } = *self;
        let kinds = neighbourhoods.kinds();
        let (monitor, resampler) = (&compute.monitor, model.resampler(safeguards, schedule.seed));
        let run = |engine: &mut dyn Engine| {
            let caps = safeguards.then(|| model.caps(projection));
            let mut statistics = WeightedScores::new(projection, &kinds, caps, engine, monitor)?;
            run_rounds(&mut statistics, features, &resampler, schedule, monitor)
        };
        let load = |cpu: CpuEngine<'_>| {
            let cycles = kinds.iter().map(|kind| cpu.estimate(kind, projection).permutations(schedule.likely_draws()));
            Load { job: Job::Permutations, cycles: cycles.sum(), groups: 0.0 }
        };
        monitor.time(Stage::Permutations, || compute.run(projection.factors(), load, run))
    }

    fn of_kernels(&self, model: &NullModel, features: &[Feature], study: &Study) -> Result<Vec<Series<Permutation>>> {
        let Self { neighbourhoods, schedule, safeguards, compute, .. } = *self;
        let samples = study.depths.len();
        let (monitor, resampler) = (&compute.monitor, model.resampler(safeguards, schedule.seed));
        let run = |engine: &mut dyn Engine| {
            let mut statistics =
                KernelForms::new(neighbourhoods, &model.space().weighting, &resampler, engine, monitor);
            run_rounds(&mut statistics, features, &resampler, schedule, monitor)
        };
        let forms = (features.len() * neighbourhoods.grid().len()) as f64 * schedule.likely_draws();
        let cycles = forms * (samples * samples / 2) as f64 / PRODUCTS_A_CYCLE;
        let load = |_: CpuEngine<'_>| Load { job: Job::Metric, cycles, groups: 0.0 };
        monitor.time(Stage::Permutations, || compute.run(&Factors::of_proportions(study), load, run))
    }

    /// Replaces the p-values with those of a metric that has no factored form.
    pub fn replace(&self, evidence: &mut Evidence, study: &Study) -> Result<()> {
        let samples = study.depths.len();
        if samples > MOST_SAMPLES_FOR_KERNELS {
            refuse!(
                "this metric needs whole kernels, so it takes at most {MOST_SAMPLES_FOR_KERNELS} samples, not {samples}; \
                 use Metric::Aitchison, or fewer samples"
            );
        }
        let features: Vec<Feature> = evidence.tested().collect();
        let mut tests = self.of_kernels(self.model, &features, study)?;
        if let Some(other) = self.model.second_opinion() {
            keep_weaker(&mut tests, self.of_kernels(other, &features, study)?);
        }
        record(evidence, &features, &tests);

        let tails = |test: &Permutation| Tails::from_upper(test.p_value.ln().min(-f64::EPSILON));
        for (&feature, tests) in features.iter().zip(&tests) {
            evidence.by_c_mut(feature).iter_mut().zip(&tests.by_c).for_each(|(place, test)| *place = tails(test));
            let best = Place::new(first_best(evidence.by_c(feature).iter()));
            let feature = &mut evidence.features[feature];
            (feature.combined, feature.best) = (tails(&tests.combined), best);
            // These statistics are no sum over features, so a feature has a share only where it stands alone.
            if best != Place::ALONE {
                (feature.own_share, feature.drivers) = (f32::NAN, [Contribution::default(); _]);
            }
        }
        self.count_neighbours(evidence);
        Ok(())
    }

    fn count_neighbours(&self, evidence: &mut Evidence) {
        let least_weight = self.neighbourhoods.metric().least_weight();
        for kind in self.neighbourhoods.kinds() {
            let targets = kind.targets(|feature| evidence.is_tested(feature));
            for tile in targets.chunks(LANES).map(|targets| kind.tile_down_to(least_weight, targets)) {
                for (&place, group) in kind.places.iter().zip(&tile.groups) {
                    let notable: f32 = group.notable.0[..tile.targets.len()].iter().sum();
                    evidence.mean_neighbours[place] += f64::from(notable) / targets.len() as f64;
                }
            }
        }
    }
}

fn keep_weaker(tests: &mut [Series<Permutation>], others: Vec<Series<Permutation>>) {
    for (tests, others) in tests.iter_mut().zip(others) {
        tests.combined = tests.combined.or_weaker(others.combined);
        tests.by_c.iter_mut().zip(others.by_c).for_each(|(test, other)| *test = test.or_weaker(other));
    }
}

fn record(evidence: &mut Evidence, features: &[Feature], tests: &[Series<Permutation>]) {
    evidence.permutations = ByFeature::filled(None, evidence.features.len());
    features.iter().zip(tests).for_each(|(&feature, tests)| evidence.permutations[feature] = Some(tests.combined));
}
