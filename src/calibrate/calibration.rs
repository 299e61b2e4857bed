//! Drawing made-up outcomes on a user's study, and testing them as a run would.

use std::sync::Arc;

use rand::RngExt;

use super::{Nulls, nulls::NullOutcomes};
use crate::{
    data::{ByFeature, Feature, Sample, ids::IdMap},
    error::{Error, Result, refuse},
    evidence::Taxa,
    model::{NullModel, Outcome},
    numeric::{Random, random},
    run::{Analysis, Comparison, Post, SampleAccount, Settings, Setup, WorkKey},
    study::FeatureAccount,
};

/// The limit on a number of replicates.
pub(super) const MOST_REPLICATES: f64 = 1e6;
/// A null outcome that cannot be tested, such as one with a single case, is drawn again up to so many times.
const ATTEMPTS: usize = 200;

/// A run's study, ready to be tested against made-up outcomes. It follows the run's model and [`Options`](crate::Options).
///
/// ```
/// use phylopost::*;
///
/// let community = Community::synthetic(&SyntheticCommunity { features: 100, ..Default::default() }, 1)?;
/// let study = Simulator::new(&community, Simulation::default())?.draw(0)?;
/// let post = Post::new(&study.table, &study.metadata, Model::new("age")).tree(community.tree());
/// let calibration = Calibration::new(&post, Nulls::default())?;
///
/// let errors = calibration.null_errors(&NullCheck { replicates: 200 })?;
/// assert!(errors.any_discovery.share < 0.1);
///
/// let curves = calibration.power(&PowerCheck { planted: 2, hubs: 2, ..Default::default() })?;
/// println!("try a grid up to c = {}", curves.suggested_c_max);
/// # Ok::<(), phylopost::Error>(())
/// ```
pub struct Calibration<'a> {
    pub(super) post: &'a Post<'a>,
    pub(super) setup: Setup<'a>,
    pub(super) nulls: Nulls,
    pub(super) comparison: Comparison,
    /// With all the reads, and the subjects that the tests allow for.
    pub(super) key: WorkKey,
    pub(super) analysis: Analysis,
    pub(super) taxa: Taxa,
    /// Those of the real outcome.
    pub(super) null_models: Vec<NullModel>,
    outcomes: NullOutcomes,
}

/// One made-up outcome.
pub(super) struct Replicate {
    pub outcome: Arc<dyn Outcome>,
    pub null_models: Vec<NullModel>,
    /// Its own study, if it has lost reads.
    pub analysis: Option<(Analysis, Taxa)>,
}

/// The share of the reads that a planted effect leaves, by row of the table and by sample.
pub(super) type Planted<'a> = dyn Fn(usize, Sample) -> f64 + Sync + 'a;

impl<'a> Calibration<'a> {
    /// Joins and filters the study as [`Post::run`] would. The run must have one outcome.
    pub fn new(post: &'a Post<'a>, nulls: Nulls) -> Result<Self> {
        let settings = Settings::new(&post.options, post.relatedness)?;
        nulls.check()?;
        if !post.more_outcomes.is_empty() {
            return Err(Error::Option("a calibration takes one outcome".into()));
        }
        settings.on_threads(|| {
            settings.hardware.prepare()?;
            let setup = post.setup(&settings)?;
            let (mut comparison, mut key) = setup.comparison(&post.model)?;
            if nulls.ignore_subjects && comparison.account.subjects.is_none() {
                return Err(Error::Option(
                    "Nulls::ignore_subjects needs Model::subject, to draw the subject effects".into(),
                ));
            }
            if nulls.case_depth.is_some() && comparison.outcome.levels().len() != 2 {
                refuse!("Nulls::case_depth needs a binary outcome");
            }
            if nulls.case_depth.is_some() && setup.inputs.reads.is_none() {
                refuse!("Nulls::case_depth needs counts, and the reads behind these proportions cannot be told");
            }
            let (analysis, taxa) = setup.analysis(&setup.inputs, &key.columns, key.filters, None)?;
            let null_models = comparison.fit(&key.covariates, settings.method.safeguards)?;
            let outcomes = NullOutcomes::new(&comparison.outcome, &key.covariates, nulls.subject_correlation);
            key.kept_reads = None;
            key.covariates.subjects.take_if(|_| nulls.ignore_subjects);
            Ok(Self { post, setup, nulls, comparison, key, analysis, taxa, null_models, outcomes })
        })
    }

    /// The samples that are used, and how the model is coded.
    pub fn samples(&self) -> &SampleAccount {
        &self.comparison.account
    }

    /// The features that are used.
    pub fn features(&self) -> &FeatureAccount {
        &self.analysis.study.account
    }

    pub(super) fn random(&self, stream: usize) -> Random {
        random(self.setup.settings.seed, stream as u64)
    }

    /// An outcome that can be tested, which follows the `signal` if there is one.
    pub(super) fn draw(&self, signal: Option<&[f64]>, random: &mut Random) -> Result<Replicate> {
        let mut attempt = || {
            let outcome = self.outcomes.draw(signal, self.key.covariates.design(), random)?;
            let null_models = outcome.null_models(&self.key.covariates, self.setup.settings.method.safeguards)?;
            Ok(Replicate { null_models, outcome, analysis: None })
        };
        let drawn = (1..ATTEMPTS).find_map(|_| attempt().ok()).map_or_else(attempt, Ok);
        drawn.map_err(|error: Error| error.at("nearly every null outcome fails"))
    }

    /// Gives the `replicate` its table, and matches its depths as a run with this `setup` would.
    pub(super) fn sequence(
        &self,
        setup: &Setup<'_>,
        mut replicate: Replicate,
        planted: Option<&Planted<'_>>,
        random: &mut Random,
    ) -> Result<Replicate> {
        let (values, columns) = (replicate.outcome.values(), &self.key.columns);
        let depth = |sample: Sample| self.nulls.case_depth.filter(|_| values[sample.index()] == 1.0).unwrap_or(1.0);
        let share = |row, sample| depth(sample) * planted.map_or(1.0, |planted| planted(row, sample));
        let is_thinned = planted.is_some() || self.nulls.case_depth.is_some();
        let thinned = is_thinned.then(|| setup.inputs.thinned(columns, random.random(), share)).transpose()?;
        let inputs = thinned.as_ref().unwrap_or(&setup.inputs);
        let kept_reads = setup.matching_shares(inputs, &self.key, &*replicate.outcome);
        if is_thinned || kept_reads.is_some() {
            replicate.analysis = Some(setup.analysis(inputs, columns, self.key.filters, kept_reads.as_ref())?);
        }
        Ok(replicate)
    }
}

/// The feature of `all` that each of the `ids` is, if it is one.
pub(super) fn same_features(ids: &[String], all: &ByFeature<String>) -> Vec<Option<Feature>> {
    if std::ptr::eq(ids, &**all) {
        return all.positions().map(Some).collect();
    }
    let features: IdMap<&str, Feature> = all.enumerate().map(|(feature, id)| (id.as_str(), feature)).collect();
    ids.iter().map(|id| features.get(id.as_str()).copied()).collect()
}
