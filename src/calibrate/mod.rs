//! Checks of the test on a user's own table, tree and model: under null outcomes, and with planted effects.

mod accuracy;
mod curve;
mod errors;
mod nulls;
mod power;
mod shortcut;

pub use accuracy::{Accuracy, AccuracyTally};
pub use errors::{NullCheck, NullErrors, Rate, ShortcutAccount, TypeOneError};
use nulls::NullOutcomes;
pub use power::{Planting, PowerCheck, PowerCurves, PowerPoint};
use rand::RngExt;
use serde::Serialize;

use crate::{
    Error, Post, Result,
    analysis::{Analysis, Covariates, Tested},
    cohort::{Cohort, Outcome},
    compute::{Compute, prepare_device},
    error::refuse,
    groups,
    monitor::Monitor,
    null::{NullFit, Response, Subjects},
    options::require,
    simulate::{Random, random},
    study::Inputs,
};

/// The limit on a number of replicates.
const MOST_REPLICATES: f64 = 1e6;
/// Replicates are tested so many feature-outcome pairs at a time, which bounds the memory.
const PAIRS_AT_ONCE: usize = 3_000_000;
/// A null outcome that cannot be tested, such as one with a single case, is drawn again up to so many times.
const ATTEMPTS: usize = 200;

/// How null outcomes are drawn. They keep the real outcome's distribution and its link to the covariates.
#[derive(Clone, Debug, Serialize, clap::Args)]
pub struct Nulls {
    /// Thin the cases' reads to this share, as if they had been sequenced less deeply
    #[arg(long, help_heading = "Null outcomes", value_name = "X")]
    pub case_depth: Option<f64>,

    /// How alike a subject's null outcomes are, where the real one varies within subjects
    #[arg(long, help_heading = "Null outcomes", value_name = "X", default_value_t = Self::default().subject_correlation)]
    pub subject_correlation: f64,

    /// Draw outcomes with subject effects, but test the samples as if they were independent
    #[arg(long, help_heading = "Null outcomes")]
    pub ignore_subjects: bool,
}

impl Default for Nulls {
    fn default() -> Self {
        Self { case_depth: None, subject_correlation: 0.5, ignore_subjects: false }
    }
}

impl Nulls {
    /// Checks each value without looking at any data. A calibration does this too.
    pub fn check(&self) -> Result<()> {
        require("case-depth", self.case_depth, 0.001..=1.0)?;
        require("subject-correlation", Some(self.subject_correlation), 0.0..=0.99)
    }
}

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
/// let errors = calibration.null_errors(&NullCheck { replicates: 200, ..Default::default() })?;
/// assert!(errors.any_discovery.share < 0.1);
///
/// let curves = calibration.power(&PowerCheck { planted: 2, hubs: 2, ..Default::default() })?;
/// println!("try a grid up to c = {}", curves.suggested_c_max);
/// # Ok::<(), phylopost::Error>(())
/// ```
pub struct Calibration<'a> {
    post: &'a Post<'a>,
    nulls: Nulls,
    inputs: Inputs<'a>,
    cohort: Cohort,
    /// The study with all its reads.
    analysis: Analysis,
    /// The subjects that the tests allow for.
    subjects: Option<Subjects>,
    outcomes: NullOutcomes,
}

/// One made-up outcome.
struct Replicate {
    cohort: Cohort,
    responses: Vec<Response>,
    fits: Vec<NullFit>,
    /// Its own study, if it has lost reads.
    analysis: Option<Analysis>,
}

impl<'a> Calibration<'a> {
    /// Joins and filters the study as [`Post::run`] would. The run must have one outcome.
    pub fn new(post: &'a Post<'a>, nulls: Nulls) -> Result<Self> {
        post.options.check()?;
        nulls.check()?;
        if post.outcomes.len() > 1 {
            return Err(Error::Option("a calibration takes one outcome".into()));
        }
        if nulls.ignore_subjects && post.model.subject.is_none() {
            return Err(Error::Option("--ignore-subjects needs --subject, to draw the subject effects".into()));
        }
        post.options.on_threads(|| {
            prepare_device(&post.options)?;
            let inputs = post.inputs()?;
            let cohort = Cohort { kept_reads: None, ..post.cohort(&inputs, &post.model)? };
            if nulls.case_depth.is_some() && !matches!(cohort.outcome, Outcome::Binary { .. }) {
                refuse!("--case-depth needs a binary outcome");
            }
            if nulls.case_depth.is_some() && inputs.reads.is_none() {
                refuse!("--case-depth needs counts, and the reads behind these proportions cannot be told");
            }
            let analysis = post.analysis(&inputs, &cohort)?;
            let subjects = cohort.subjects.as_deref().and_then(Subjects::new);
            for response in groups::responses(&cohort.outcome, &cohort.basis)? {
                NullFit::new(&response, &cohort.basis, subjects.as_ref())?;
            }
            let outcomes = NullOutcomes::new(&cohort, subjects.clone(), nulls.subject_correlation);
            let subjects = subjects.filter(|_| !nulls.ignore_subjects);
            Ok(Self { post, nulls, inputs, cohort, analysis, subjects, outcomes })
        })
    }

    /// The samples that are used, and how the model is coded.
    pub fn samples(&self) -> &crate::SampleAccount {
        &self.cohort.account
    }

    /// The features that are used.
    pub fn features(&self) -> &crate::FeatureAccount {
        &self.analysis.study.account
    }

    fn random(&self, stream: usize) -> Random {
        random(self.post.options.seed, stream as u64)
    }

    /// Reports the progress in replicates.
    fn monitor(&self, stage: &'static str, replicates: usize) -> Monitor<'_> {
        let monitor = Monitor::new(self.post.listener.as_deref());
        monitor.begin(stage, replicates);
        monitor
    }

    /// How many replicates to hold at once.
    fn block_size(&self) -> usize {
        let parts = if let Outcome::Groups { levels, .. } = &self.cohort.outcome { levels.len() } else { 1 };
        let size = self.analysis.study.feature_ids.len().max(self.cohort.basis.len());
        (PAIRS_AT_ONCE / size / parts).clamp(1, 256)
    }

    /// An outcome that can be tested, which follows the `signal` if there is one.
    fn draw(&self, signal: Option<&[f64]>, random: &mut Random) -> Result<Replicate> {
        let design = &self.cohort.basis;
        let mut attempt = || {
            let outcome = self.outcomes.draw(signal, design, random)?;
            let responses = groups::responses(&outcome, design)?;
            let fit = |response| NullFit::new(response, design, self.subjects.as_ref());
            let fits = responses.iter().map(fit).collect::<Result<_>>()?;
            Ok(Replicate { cohort: Cohort { outcome, ..self.cohort.clone() }, responses, fits, analysis: None })
        };
        let drawn = (1..ATTEMPTS).find_map(|_| attempt().ok()).map_or_else(attempt, Ok);
        drawn.map_err(|error: Error| error.at("nearly every null outcome fails"))
    }

    /// Gives the `replicate` its table, and matches its depths as a run would. `planted` holds the share of the reads
    /// that is kept, by row of the table and by sample.
    fn sequence(
        &self,
        mut replicate: Replicate,
        planted: Option<&(dyn Fn(usize, usize) -> f64 + Sync)>,
        random: &mut Random,
    ) -> Result<Replicate> {
        let cohort = &mut replicate.cohort;
        let depth = |sample: usize| match (&cohort.outcome, self.nulls.case_depth) {
            (Outcome::Binary { is_case, .. }, Some(share)) if is_case[sample] => share,
            _ => 1.0,
        };
        let share = |row, sample| depth(sample) * planted.map_or(1.0, |planted| planted(row, sample));
        let is_thinned = planted.is_some() || self.nulls.case_depth.is_some();
        let thinned = is_thinned.then(|| self.inputs.thinned(&cohort.samples, random.random(), share)).transpose()?;
        let inputs = thinned.as_ref().unwrap_or(&self.inputs);
        inputs.match_depths(cohort, &self.post.options);
        if is_thinned || cohort.kept_reads.is_some() {
            replicate.analysis = Some(self.post.analysis(inputs, cohort)?);
        }
        Ok(replicate)
    }

    /// Draws and tests the `replicates` exactly as a run would, and hands each to `receive` in some fixed order. Those
    /// that leave the `shared` study as it is share what work they can.
    fn test_in_full<T>(
        &self,
        shared: &Analysis,
        replicates: impl ExactSizeIterator<Item = Result<(T, Replicate)>>,
        monitor: &Monitor<'_>,
        mut receive: impl FnMut(T, &Analysis, Tested),
    ) -> Result<()> {
        let covariates = Covariates { design: &self.cohort.basis, subjects: self.subjects.as_ref() };
        let compute = Compute::new(&self.post.options, Monitor::default());
        let mut test = |analysis: &Analysis, block: Vec<(T, Vec<Response>)>| {
            let responses: Vec<Response> = block.iter().flat_map(|(_, responses)| responses).cloned().collect();
            let mut tested = analysis.test(&responses, covariates, &compute)?.into_iter();
            for (label, responses) in block {
                receive(label, analysis, whole(tested.by_ref().take(responses.len()).collect(), analysis));
                monitor.advance(1)?;
            }
            Ok::<_, Error>(())
        };
        let is_sharing = matches!(self.cohort.outcome, Outcome::Continuous(_));
        let (mut waiting, count) = (Vec::new(), replicates.len());
        for (index, replicate) in replicates.enumerate() {
            match replicate? {
                (label, Replicate { analysis: Some(own), responses, .. }) => test(&own, vec![(label, responses)])?,
                (label, Replicate { responses, .. }) => waiting.push((label, responses)),
            }
            if !waiting.is_empty() && (!is_sharing || waiting.len() == self.block_size() || index + 1 == count) {
                test(shared, std::mem::take(&mut waiting))?;
            }
        }
        Ok(())
    }
}

/// An outcome's tests from those of its responses.
fn whole(mut parts: Vec<Tested>, analysis: &Analysis) -> Tested {
    if parts.len() > 1 { groups::any_difference(&parts, analysis.safeguards).0 } else { parts.swap_remove(0) }
}

/// The place in `all` of each of the `ids`, if it has one.
fn places(ids: &[String], all: &[String]) -> Vec<Option<usize>> {
    if std::ptr::eq(ids, all) {
        return (0..ids.len()).map(Some).collect();
    }
    let places: crate::data::ids::IdMap<&str, usize> = all.iter().map(String::as_str).zip(0..).collect();
    ids.iter().map(|id| places.get(id.as_str()).copied()).collect()
}
