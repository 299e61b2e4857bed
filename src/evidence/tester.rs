//! POST on one set of samples, from null models to evidence.

use rayon::prelude::*;

use super::{Evidence, Schedule, Status, joint, levels, permuted::Permuted, screen::Screen};
use crate::{
    data::{ByFeature, Feature},
    engine::{Compute, CpuEngine, Engine, Job, Load},
    error::Result,
    model::{Covariates, NullModel, Projection},
    monitor::Stage,
    neighbours::{Metric, Neighbourhoods},
    numeric::{Spectrum, Tails},
    study::Study,
};

/// Null models that share spectra are taken so many feature-model pairs at a time, which bounds the memory.
const PAIRS_AT_ONCE: usize = 6_000_000;

/// How p-values are found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    pub safeguards: bool,
    /// Whether every kernel is decomposed in full.
    pub is_exact: bool,
    pub permutations: Option<Schedule>,
}

/// Tests outcomes on one study.
#[derive(Clone, Copy)]
pub(crate) struct Tester<'a> {
    pub study: &'a Study,
    pub neighbourhoods: &'a Neighbourhoods,
    pub covariates: &'a Covariates,
    pub method: Method,
    pub compute: &'a Compute<'a>,
}

/// One of an outcome's null models.
#[derive(Clone, Copy)]
struct Part<'a> {
    outcome: usize,
    position: usize,
    model: &'a NullModel,
}

impl Tester<'_> {
    /// Tests each of the `outcomes`, given by its null models. Those that are finished go to `receive`, a block at a
    /// time, each with its position.
    pub fn test(
        self,
        outcomes: &[&[NullModel]],
        mut receive: impl FnMut(Vec<(usize, Evidence)>) -> Result<()>,
    ) -> Result<()> {
        let monitor = &self.compute.monitor;
        let project = |space| monitor.time(Stage::NullModel, || Projection::new(&self.study.abundances, space));
        let adjusted = project(&self.covariates.unweighted);
        let mut found: Vec<Vec<(usize, Evidence)>> = outcomes.iter().map(|_| Vec::new()).collect();
        for parts in sharing_spectra(outcomes) {
            let space = parts[0].model.space();
            let weighted = (*space != *self.covariates.unweighted).then(|| project(space));
            for parts in parts.chunks((PAIRS_AT_ONCE / self.study.feature_ids.len()).max(1)) {
                let models: Vec<&NullModel> = parts.iter().map(|part| part.model).collect();
                let mut block = self.test_models(weighted.as_ref().unwrap_or(&adjusted), &models)?;
                monitor.time(Stage::NullModel, || self.add_effects(&mut block, &models, &adjusted));

                let mut finished = Vec::new();
                for (part, evidence) in parts.iter().zip(block) {
                    found[part.outcome].push((part.position, evidence));
                    if found[part.outcome].len() == outcomes[part.outcome].len() {
                        finished.push((part.outcome, std::mem::take(&mut found[part.outcome])));
                    }
                }
                let whole = |(outcome, parts)| (outcome, self.whole(parts, outcomes[outcome], &adjusted));
                receive(finished.into_par_iter().map(whole).collect())?;
            }
        }
        Ok(())
    }

    /// One outcome's analytic tests without effects, in which only the wanted features borrow from their neighbours.
    pub fn test_some(self, models: &[NullModel], is_wanted: &dyn Fn(Feature) -> bool) -> Result<Evidence> {
        let mut parts = Vec::new();
        for model in models {
            parts.extend(self.analytic(
                &Projection::new(&self.study.abundances, model.space()),
                &[model],
                is_wanted,
            )?);
        }
        Ok(levels::of_outcome(parts, self.method.safeguards))
    }

    fn whole(self, mut parts: Vec<(usize, Evidence)>, models: &[NullModel], adjusted: &Projection) -> Evidence {
        parts.sort_by_key(|&(position, _)| position);
        let (parts, safeguards) = (Vec::from_iter(parts.into_iter().map(|(_, part)| part)), self.method.safeguards);
        let is_joint =
            self.neighbourhoods.metric() == Metric::Aitchison && NullModel::are_orthogonal(models, self.covariates);
        let joint = is_joint.then(|| joint::tails(&parts, adjusted, safeguards));
        let mut evidence = levels::of_outcome(parts, safeguards);
        if let Some(single) = joint {
            evidence.replace_single(&single, safeguards);
        }
        evidence
    }

    fn add_effects(self, block: &mut [Evidence], models: &[&NullModel], adjusted: &Projection) {
        block.par_iter_mut().zip(models).for_each(|(evidence, model)| {
            let effects = model.effects(adjusted, self.covariates);
            evidence.features.iter_mut().zip(effects).for_each(|(feature, effect)| feature.effect = effect);
        });
    }

    /// Tests `models` that share their `projection`.
    fn test_models(self, projection: &Projection, models: &[&NullModel]) -> Result<Vec<Evidence>> {
        let Self { study, neighbourhoods, compute, method, .. } = self;
        let is_analytic = neighbourhoods.metric() == Metric::Aitchison;
        let mut block = self.analytic(projection, models, &|_| is_analytic)?;
        let Some(schedule) = method.permutations else { return Ok(block) };
        for (evidence, model) in block.iter_mut().zip(models) {
            let permuted = Permuted { neighbourhoods, model, schedule, safeguards: method.safeguards, compute };
            if is_analytic {
                permuted.add_to(evidence, study, projection)?
            } else {
                permuted.replace(evidence, study)?
            }
        }
        Ok(block)
    }

    fn analytic(
        self,
        projection: &Projection,
        models: &[&NullModel],
        is_wanted: &dyn Fn(Feature) -> bool,
    ) -> Result<Vec<Evidence>> {
        let (monitor, Method { safeguards, is_exact, .. }) = (&self.compute.monitor, self.method);
        let square_scores: &Vec<ByFeature<f64>> = &monitor.time(Stage::NullModel, || {
            models.par_iter().map(|model| model.square_scores(&self.study.abundances, projection, safeguards)).collect()
        });
        let single: &Vec<ByFeature<Tails>> = &monitor
            .time(Stage::Tails, || square_scores.par_iter().map(|scores| single_tails(projection, scores)).collect());

        let mut findings = Vec::new();
        for kind in self.neighbourhoods.kinds() {
            let targets = kind.targets(|feature| projection.varies(feature) && is_wanted(feature));
            if targets.is_empty() {
                continue;
            }
            let screen = Screen { projection, kind: &kind, square_scores, single, safeguards, monitor };
            let run = |engine: &mut dyn Engine| {
                monitor.begin("testing", targets.len());
                monitor.time(Stage::Spectra, || screen.run(&targets, engine, is_exact))
            };
            // A GPU would save an exact run nothing, since the decompositions stay on the CPU.
            let load = |cpu: CpuEngine<'_>| {
                let cycles = if is_exact { 0.0 } else { cpu.estimate(&kind, projection).spectra(models.len()) };
                Load { job: Job::Spectra, cycles }
            };
            let found = self.compute.run(projection.factors(), load, run)?;
            findings.push((kind, found));
        }

        let neighbourhoods = self.neighbourhoods;
        let status = |feature: Feature| match (projection.varies(feature), neighbourhoods.is_placed(feature)) {
            (false, _) => Status::NoVariation,
            (true, false) => Status::NotInTree,
            (true, true) => Status::Ok,
        };
        let evidence = |model: usize| {
            let mut evidence =
                Evidence::alone(&single[model], &square_scores[model], neighbourhoods.grid().len(), status);
            findings.iter().for_each(|(kind, found)| evidence.add_findings(kind, found, model));
            evidence.combine(safeguards);
            evidence
        };
        Ok(monitor.time(Stage::Tails, || (0..models.len()).into_par_iter().map(evidence).collect()))
    }
}

/// The `outcomes`' null models, in sets that weigh the samples alike and so have the same spectra.
fn sharing_spectra<'a>(outcomes: &[&'a [NullModel]]) -> Vec<Vec<Part<'a>>> {
    let mut sets: Vec<Vec<Part<'a>>> = Vec::new();
    for (outcome, models) in outcomes.iter().enumerate() {
        for (position, model) in models.iter().enumerate() {
            let part = Part { outcome, position, model };
            match sets.iter_mut().find(|set| set[0].model.space() == model.space()) {
                Some(set) => set.push(part),
                None => sets.push(vec![part]),
            }
        }
    }
    sets
}

/// The test at c = 0, where the kernel has one eigenvalue and the tail is a Beta tail.
fn single_tails(projection: &Projection, square_scores: &[f64]) -> ByFeature<Tails> {
    let spectrum = Spectrum::complete(vec![1.0], projection.residual_df());
    let tails = |(score, norm): (&f64, &f64)| spectrum.tail(score / norm.max(f64::MIN_POSITIVE)).tails;
    square_scores.par_iter().zip(&*projection.square_norms).map(tails).collect::<Vec<_>>().into()
}
