//! POST on one set of samples, from the null model to each feature's evidence.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::{
    DistanceMatrix, Effect, Error, Metric, Neighbours, Options, Permutation, Result, Status, Tree,
    compute::{Compute, Job, Load},
    error::refuse,
    neighbours::{Bandwidth, CoabundanceProximity, Kind, MatrixProximity, Proximity, TreeProximity, check_scale},
    null::{NullFit, Projection, Response, Space, Subjects, effects},
    permute::Plan,
    screen::{Contribution, Findings, MOST_DRIVERS, Screen, best_place},
    spectra::{CpuEngine, Engine, Factors},
    stats::{Spectrum, Tails, cauchy_combination},
    study::Study,
};

/// Outcomes that share spectra are taken so many feature-outcome pairs at a time, which bounds the memory.
const PAIRS_AT_ONCE: usize = 6_000_000;

/// Where the distances between features come from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Relatedness<'a> {
    #[default]
    None,
    Tree(&'a Tree),
    Distances(&'a DistanceMatrix),
}

impl Relatedness<'_> {
    pub fn proximity(self, feature_ids: &[String]) -> Result<Option<Box<dyn Proximity>>> {
        Ok(match self {
            Self::None => None,
            Self::Tree(tree) => Some(Box::new(TreeProximity::new(tree, feature_ids)?)),
            Self::Distances(matrix) => Some(Box::new(MatrixProximity::new(matrix, feature_ids)?)),
        })
    }
}

/// A study with its neighbourhoods: all that does not depend on the outcome.
#[derive(Debug)]
pub(crate) struct Analysis {
    pub study: Study,
    /// The tree or distance matrix, where features borrow along it.
    pub proximity: Option<Box<dyn Proximity>>,
    pub coabundance: Option<CoabundanceProximity>,
    /// The values of c: 0, then those for the `proximity`, then those for co-abundance.
    pub grid: Vec<f64>,
    /// How many of them are for co-abundance.
    pub coabundance_places: usize,
    /// s of the `proximity`.
    pub distance_sd: Option<f64>,
    pub metric: Metric,
    pub unifrac_tree: Option<TreeProximity>,
    pub permutations: Option<Plan>,
    pub safeguards: bool,
    pub exact: bool,
}

/// The covariates and subjects of the samples.
#[derive(Clone, Copy)]
pub(crate) struct Covariates<'a> {
    /// An orthonormal basis, whose first column is constant.
    pub design: &'a DMatrix<f64>,
    pub subjects: Option<&'a Subjects>,
}

/// One outcome's tests, by feature.
#[derive(Debug)]
pub(crate) struct Tested {
    pub evidence: Vec<Evidence>,
    /// For each feature, its tails at each c.
    pub by_c: Vec<Tails>,
    /// For each c, the mean number of other features with a notable weight.
    pub mean_neighbours: Vec<f64>,
    /// Each feature's u². A test of several groups has those of each level in turn.
    pub square_scores: Vec<f32>,
    /// Each feature's permutation test, or nothing if none was run.
    pub permutations: Vec<Option<Permutation>>,
}

/// One feature's result. Without variation, only the status has a meaning.
#[derive(Clone, Debug)]
pub(crate) struct Evidence {
    pub status: Status,
    pub combined: Tails,
    /// The best place in the grid.
    pub best: u8,
    pub effect: Effect,
    pub own_share: f32,
    pub drivers: [Contribution; MOST_DRIVERS],
}

impl Analysis {
    pub fn new(mut study: Study, relatedness: Relatedness<'_>, options: &Options) -> Result<Self> {
        let unifrac_tree = match (options.metric, relatedness) {
            (Metric::WeightedUnifrac, Relatedness::Tree(tree)) => Some(TreeProximity::new(tree, &study.feature_ids)?),
            (Metric::WeightedUnifrac, _) => return Err(Error::Option("--metric weighted-unifrac needs --tree".into())),
            _ => None,
        };
        let proximity = match (options.neighbours, relatedness) {
            (Neighbours::Coabundance, _) => None,
            (Neighbours::Both, Relatedness::None) => {
                return Err(Error::Option("--neighbours both needs --tree or --distances".into()));
            }
            _ => relatedness.proximity(&study.feature_ids)?,
        };
        let mut grid = vec![0.0];
        grid.extend(proximity.iter().flat_map(|_| options.tree_grid()));
        let mut distance_sd = None;
        if let Some(proximity) = &proximity {
            let sd = *distance_sd.insert(options.distance_sd.unwrap_or(proximity.distance_sd()));
            if !(1e-100..1e100).contains(&sd) {
                refuse!(
                    "the distances between features have an SD of {sd}, so they define no neighbourhoods; check the branch lengths"
                );
            }
            if options.c.is_none() {
                check_scale(proximity.as_ref(), Bandwidth(sd * grid[grid.len() - 1]))?;
            }
            study.account.not_in_tree = study.account.kept - proximity.order().len();
        }
        let coabundance =
            (options.neighbours != Neighbours::Tree).then(|| CoabundanceProximity::new(&study.abundances));
        let coabundance_grid: Vec<f64> = coabundance.iter().flat_map(|_| options.coabundance_grid()).collect();
        grid.extend(&coabundance_grid);
        Ok(Self {
            study,
            proximity,
            coabundance,
            grid,
            coabundance_places: coabundance_grid.len(),
            distance_sd,
            metric: options.metric,
            unifrac_tree,
            permutations: options.permutation_plan(),
            safeguards: !options.as_published,
            exact: options.exact,
        })
    }

    /// The kinds of neighbour that have some c above zero.
    pub fn kinds(&self) -> Vec<Kind<'_>> {
        let split = self.grid.len() - self.coabundance_places;
        let coabundance = self.coabundance.as_ref().map(|coabundance| coabundance as &dyn Proximity);
        let kinds =
            [(self.proximity.as_deref(), self.distance_sd, 1..split), (coabundance, None, split..self.grid.len())];
        let kinds =
            kinds.into_iter().filter(|(_, _, places)| !places.is_empty()).filter_map(|(proximity, sd, places)| {
                let (proximity, first_place) = (proximity?, places.start);
                let bandwidths =
                    self.grid[places].iter().map(|c| Bandwidth(c * sd.unwrap_or(proximity.distance_sd()))).collect();
                Some(Kind { proximity, bandwidths, first_place })
            });
        kinds.collect()
    }

    /// The kind of neighbour at a place of the grid, or `None` at c = 0.
    pub fn neighbours_at(&self, place: usize) -> Option<Neighbours> {
        let is_coabundance = place + self.coabundance_places >= self.grid.len();
        (place > 0).then_some(if is_coabundance { Neighbours::Coabundance } else { Neighbours::Tree })
    }

    /// The features with a weight r over `floor` in a target's test at this place of the grid, itself included.
    pub fn weights(&self, target: u32, place: usize, floor: f64) -> Vec<(usize, f64)> {
        let kind = self.kinds().into_iter().rfind(|kind| kind.first_place <= place);
        match kind.filter(|kind| kind.proximity.order().contains(&target)) {
            Some(kind) => kind.bandwidths[place - kind.first_place].weights_around(kind.proximity, target, floor),
            None => vec![(target as usize, 1.0)],
        }
    }

    /// Tests each response. Those whose null models weigh the samples alike share their spectra.
    pub fn test(
        &self,
        responses: &[Response],
        covariates: Covariates<'_>,
        compute: &Compute<'_>,
    ) -> Result<Vec<Tested>> {
        let (monitor, abundances) = (&compute.monitor, &self.study.abundances);
        let Covariates { design, subjects } = covariates;
        let fit = |response| NullFit::new(response, design, subjects);
        let fits: Vec<NullFit> = monitor.time("null_model", || responses.par_iter().map(fit).collect::<Result<_>>())?;
        let unweighted = Space::unweighted(design);
        let adjusted = monitor.time("null_model", || Projection::new(abundances, &unweighted));

        let mut sharing: Vec<Vec<usize>> = Vec::new();
        for (index, fit) in fits.iter().enumerate() {
            match sharing.iter_mut().find(|indices| fits[indices[0]].space == fit.space) {
                Some(indices) => indices.push(index),
                None => sharing.push(vec![index]),
            }
        }
        let mut tested: Vec<(usize, Tested)> = Vec::new();
        for indices in sharing {
            let space = &fits[indices[0]].space;
            let weighted =
                (*space != unweighted).then(|| monitor.time("null_model", || Projection::new(abundances, space)));
            for indices in indices.chunks((PAIRS_AT_ONCE / self.study.feature_ids.len()).max(1)) {
                let fits: Vec<&NullFit> = indices.iter().map(|&index| &fits[index]).collect();
                let mut block = self.test_fits(weighted.as_ref().unwrap_or(&adjusted), &fits, compute)?;
                let add_effects = |((tested, fit), &index): ((&mut Tested, &&NullFit), &usize)| {
                    let effects = effects(&adjusted, design, &responses[index].values(), fit, subjects);
                    tested.evidence.iter_mut().zip(effects).for_each(|(evidence, effect)| evidence.effect = effect);
                };
                monitor.time("null_model", || block.par_iter_mut().zip(&fits).zip(indices).for_each(add_effects));
                tested.extend(indices.iter().copied().zip(block));
            }
        }
        tested.sort_by_key(|&(index, _)| index);
        Ok(tested.into_iter().map(|(_, tested)| tested).collect())
    }

    /// Tests null fits that share their `projection`, and leaves the effects at zero.
    pub fn test_fits(&self, projection: &Projection, fits: &[&NullFit], compute: &Compute<'_>) -> Result<Vec<Tested>> {
        let is_analytic = self.metric == Metric::Aitchison;
        let mut tested = self.test_targets(projection, fits, &|_| is_analytic, compute)?;
        for (tested, fit) in tested.iter_mut().zip(fits) {
            match self.permutations {
                Some(plan) if is_analytic => self.add_permutations(tested, projection, fit, plan, compute)?,
                Some(plan) => self.test_by_permutation(tested, fit, plan, compute)?,
                None => {}
            }
        }
        Ok(tested)
    }

    /// The analytic tests, in which only the features that are wanted borrow from their neighbours.
    pub fn test_targets(
        &self,
        projection: &Projection,
        fits: &[&NullFit],
        is_wanted: &dyn Fn(usize) -> bool,
        compute: &Compute<'_>,
    ) -> Result<Vec<Tested>> {
        let monitor = &compute.monitor;
        let square_scores: Vec<Vec<f64>> = monitor
            .time("null_model", || fits.par_iter().map(|fit| fit.square_scores(projection, self.safeguards)).collect());
        let single: Vec<Vec<Tails>> =
            monitor.time("tails", || square_scores.par_iter().map(|scores| single_tails(projection, scores)).collect());

        let mut findings = Vec::new();
        for kind in &self.kinds() {
            let targets = kind.targets(|feature| projection.varies(feature) && is_wanted(feature));
            let screen = Screen {
                projection,
                kind,
                square_scores: &square_scores,
                single: &single,
                safeguards: self.safeguards,
                monitor,
            };
            let run = |engine: &mut dyn Engine| {
                monitor.begin("testing", targets.len());
                monitor.time("spectra", || screen.run(&targets, engine, self.exact))
            };
            // A GPU would save an exact run nothing, since the decompositions stay on the CPU.
            let load = |cpu: CpuEngine<'_>| {
                let cycles = if self.exact { 0.0 } else { cpu.estimate(kind, projection).spectra(fits.len()) };
                Load { job: Job::Spectra, cycles }
            };
            if !targets.is_empty() {
                findings.push((kind.first_place, compute.run(&Factors::new(projection), load, run)?));
            }
        }
        let combine = |(outcome, single): (usize, &Vec<Tails>)| Tested {
            square_scores: square_scores[outcome].iter().map(|&score| score as f32).collect(),
            ..self.combine(projection, single, &findings, outcome)
        };
        Ok(monitor.time("tails", || single.par_iter().enumerate().map(combine).collect()))
    }

    /// `findings` are those of each kind of neighbour, with its first place in the grid.
    fn combine(
        &self,
        projection: &Projection,
        single: &[Tails],
        findings: &[(usize, Vec<Findings>)],
        outcome: usize,
    ) -> Tested {
        let places = self.grid.len();
        let mut has_place = vec![self.proximity.is_none(); single.len()];
        self.proximity
            .iter()
            .flat_map(|proximity| proximity.order())
            .for_each(|&feature| has_place[feature as usize] = true);
        let alone = |(feature, &tails): (usize, &Tails)| Evidence {
            status: match (projection.varies(feature), has_place[feature]) {
                (false, _) => Status::NoVariation,
                (true, false) => Status::NotInTree,
                (true, true) => Status::Ok,
            },
            combined: tails,
            best: 0,
            effect: Effect::default(),
            own_share: 1.0,
            drivers: Contribution::alone(feature as u32),
        };
        let mut evidence: Vec<Evidence> = single.iter().enumerate().map(alone).collect();
        let mut by_c: Vec<Tails> = single.iter().flat_map(|&tails| std::iter::repeat_n(tails, places)).collect();
        let mut mean_neighbours = vec![0.0; places];
        for (first_place, findings) in findings {
            for found @ Findings { target, notable, by_outcome, .. } in findings {
                let (finding, evidence) = (&by_outcome[outcome], &mut evidence[*target as usize]);
                let by_c = &mut by_c[*target as usize * places..][..places];
                by_c[*first_place..].iter_mut().zip(found.tails_of(outcome)).for_each(|(place, tails)| *place = tails);
                let best = if finding.best == 0 { 0 } else { first_place + finding.best - 1 };
                if best_place([&by_c[usize::from(evidence.best)], &by_c[best]].into_iter()) == 1 || evidence.best == 0 {
                    (evidence.best, evidence.own_share, evidence.drivers) =
                        (best as u8, finding.own_share, finding.drivers);
                }
                let means = mean_neighbours[*first_place..].iter_mut();
                means.zip(notable).for_each(|(mean, &count)| *mean += f64::from(count) / findings.len() as f64);
            }
        }
        if places > 1 {
            let combine = |(evidence, tails): (&mut Evidence, &[Tails])| {
                evidence.combined = cauchy_combination(tails.iter().copied(), self.safeguards)
            };
            evidence.par_iter_mut().zip(by_c.par_chunks(places)).for_each(combine);
        }
        Tested { evidence, by_c, mean_neighbours, square_scores: Vec::new(), permutations: Vec::new() }
    }
}

/// The test at c = 0, where the kernel has one eigenvalue and the tail is a Beta tail.
fn single_tails(projection: &Projection, square_scores: &[f64]) -> Vec<Tails> {
    let spectrum = Spectrum::complete(vec![1.0], projection.residual_df());
    let tails = |(score, norm): (&f64, &f64)| spectrum.tail(score / norm.max(f64::MIN_POSITIVE)).tails;
    square_scores.par_iter().zip(&projection.square_norms).map(tails).collect()
}
