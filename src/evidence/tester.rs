//! POST on one set of samples, from null models to evidence.

use rayon::prelude::*;

use super::{
    Evidence, Schedule, Status, joint, levels,
    permuted::Permuted,
    screen::{Known, Screen},
};
use crate::{
    data::{ByFeature, Feature},
    engine::{Compute, CpuEngine, Engine, Load},
    error::Result,
    model::{Covariates, NullModel, Projection, Space},
    monitor::Stage,
    neighbours::{Metric, Neighbourhoods},
    numeric::{Spectrum, Tails, simd::LANES},
    study::Study,
};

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

/// What one block of outcomes leaves for the next on the same study.
#[derive(Default)]
pub(crate) struct Legacy {
    /// The features, projected off the unweighted covariates.
    adjusted: Option<Projection>,
    /// The spectra in one space, by kind of neighbour, target and c.
    spectra: Option<(Space, KnownSpectra)>,
}

type KnownSpectra = Vec<Vec<Vec<Known>>>;

/// Null models that share their projection, and so their spectra.
#[derive(Clone, Copy)]
struct Set<'a> {
    projection: &'a Projection,
    models: &'a [&'a NullModel],
    outcomes_to_come: usize,
}

/// One of an outcome's null models.
#[derive(Clone, Copy)]
struct Part<'a> {
    outcome: usize,
    position: usize,
    model: &'a NullModel,
}

/// How many outcomes to test at once on so many `features`. That bounds the memory.
pub(crate) fn outcomes_at_once(features: usize) -> usize {
    (450_000 / features.max(1)).clamp(48, 256) / LANES * LANES
}

impl Tester<'_> {
    /// Tests a block of `outcomes`, each given by its null models. If more like them are `to_come`, their spectra are
    /// left in the `legacy`.
    pub fn test(self, outcomes: &[&[NullModel]], to_come: usize, legacy: &mut Legacy) -> Result<Vec<Evidence>> {
        let monitor = &self.compute.monitor;
        let project = |space| monitor.time(Stage::NullModel, || Projection::new(&self.study.abundances, space));
        let adjusted = &*legacy.adjusted.get_or_insert_with(|| project(&self.covariates.unweighted));
        let mut found: Vec<Vec<(usize, Evidence)>> = outcomes.iter().map(|_| Vec::new()).collect();
        let sets = sharing_spectra(outcomes);
        for (index, parts) in sets.iter().enumerate() {
            let space = parts[0].model.space();
            let weighted = (*space != *self.covariates.unweighted).then(|| project(space));
            let earlier = legacy.spectra.take_if(|(own, _)| own.is_like(space));
            let outcomes_to_come = if earlier.is_some() || parts.len() > 1 && sets.len() == 1 { to_come } else { 0 };
            let mut known = earlier.map(|(_, known)| known).unwrap_or_default();

            let models: Vec<&NullModel> = parts.iter().map(|part| part.model).collect();
            let set = Set { projection: weighted.as_ref().unwrap_or(adjusted), models: &models, outcomes_to_come };
            let mut block = monitor.part(index..index + 1, sets.len(), || self.test_set(set, &mut known))?;
            monitor.time(Stage::NullModel, || self.add_effects(&mut block, &models, adjusted));
            parts.iter().zip(block).for_each(|(part, evidence)| found[part.outcome].push((part.position, evidence)));
            if outcomes_to_come > 0 {
                legacy.spectra = Some((space.clone(), known));
            }
        }
        Ok(found.into_par_iter().zip(outcomes).map(|(parts, models)| self.whole(parts, models, adjusted)).collect())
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

    fn test_set(self, set: Set<'_>, known: &mut KnownSpectra) -> Result<Vec<Evidence>> {
        let Self { study, neighbourhoods, compute, method, .. } = self;
        let Some(schedule) = method.permutations else { return self.analytic(set, known) };
        let parts = 1 + set.models.len();
        let mut block = compute.monitor.part(0..1, parts, || self.analytic(set, known))?;
        for ((evidence, model), part) in block.iter_mut().zip(set.models).zip(1..) {
            let permuted = Permuted { neighbourhoods, model, schedule, safeguards: method.safeguards, compute };
            compute.monitor.part(part..part + 1, parts, || match neighbourhoods.metric() {
                Metric::Aitchison => permuted.add_to(evidence, study, set.projection),
                _ => permuted.replace(evidence, study),
            })?;
        }
        Ok(block)
    }

    /// Under another metric than Aitchison's, no feature borrows here.
    fn analytic(self, set: Set<'_>, known: &mut KnownSpectra) -> Result<Vec<Evidence>> {
        let Set { projection, models, outcomes_to_come } = set;
        let (monitor, Method { safeguards, is_exact, .. }) = (&self.compute.monitor, self.method);
        let square_scores: &Vec<ByFeature<f64>> = &monitor.time(Stage::NullModel, || {
            models.par_iter().map(|model| model.square_scores(&self.study.abundances, projection, safeguards)).collect()
        });
        let alone = Known::new(Spectrum::complete(vec![1.0], projection.residual_df()), None);
        let alone = if is_exact { alone } else { alone.for_outcomes(models.len()) };
        let single: &Vec<ByFeature<Tails>> = &monitor.time(Stage::Tails, || {
            square_scores.par_iter().map(|scores| single_tails(&alone, projection, scores)).collect()
        });

        let (mut findings, kinds) = (Vec::new(), self.neighbourhoods.kinds());
        let borrows = self.neighbourhoods.metric() == Metric::Aitchison;
        known.resize_with(kinds.len(), Vec::new);
        for (kind, known) in kinds.into_iter().zip(known) {
            let targets = kind.targets(|feature| borrows && projection.varies(feature));
            if targets.is_empty() {
                continue;
            }
            let screen =
                Screen { projection, kind: &kind, square_scores, single, outcomes_to_come, safeguards, monitor };
            let is_known = !known.is_empty();
            let run = |engine: &mut dyn Engine| {
                monitor.begin("testing", targets.len());
                monitor.time(Stage::Spectra, || screen.run(&targets, std::mem::take(known), engine, is_exact))
            };
            // A GPU would save nothing where the spectra are known, or come from decompositions, which stay on the CPU.
            let load = |cpu: CpuEngine<'_>| {
                if is_exact || is_known {
                    Load::default()
                } else {
                    cpu.estimate(&kind, projection).spectra(models.len())
                }
            };
            let mut found = self.compute.run(projection.factors(), load, run)?;
            *known = found.iter_mut().map(|found| std::mem::take(&mut found.known)).collect();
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
            match sets.iter_mut().find(|set| set[0].model.space().is_like(model.space())) {
                Some(set) => set.push(part),
                None => sets.push(vec![part]),
            }
        }
    }
    sets
}

/// The test at c = 0, where a feature is `alone` in its kernel and the tail is a Beta tail.
fn single_tails(alone: &Known, projection: &Projection, square_scores: &[f64]) -> ByFeature<Tails> {
    let shares =
        square_scores.iter().zip(&*projection.square_norms).map(|(score, norm)| score / norm.max(f64::MIN_POSITIVE));
    let shares: Vec<f64> = shares.collect();
    shares.par_chunks(256).flat_map_iter(|shares| alone.tails(shares)).collect::<Vec<_>>().into()
}
