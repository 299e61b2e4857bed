//! Outcomes on their way through a run, a block at a time. Those that can share a study and its spectra do.

use std::{collections::VecDeque, sync::Arc};

use rayon::prelude::*;

use super::{
    OutcomeResults, Setup, WorkKey,
    results::{Answers, Layout, Shared},
    setup::Planned,
};
use crate::{
    engine::Compute,
    error::Result,
    evidence::{Evidence, Geometries, Legacy, Taxa, TaxonTester},
    inference::{Discoveries, Lists},
    model::NullModel,
    monitor::Stage,
};

/// So many of the studies that were used last are kept, in case later outcomes have the same samples.
const STATIONS_KEPT: usize = 3;
/// An outcome's pieces of the progress bar: for its tests, and for its lists and rows.
const TESTING: usize = 3;
const DELIVERING: usize = 1;

pub(super) struct Stream<'a> {
    setup: &'a Setup<'a>,
    compute: &'a Compute<'a>,
    layout: Arc<Layout>,
    /// The one that was used last is last.
    stations: Vec<Station>,
    outcomes: usize,
    tested: usize,
    delivered: usize,
}

/// All that the outcomes with one key share.
struct Station {
    key: WorkKey,
    shared: Arc<Shared>,
    taxa: Taxa,
    legacy: Legacy,
    geometries: Geometries,
}

/// An outcome, with its evidence once it has been tested.
type Waiting = (Planned, Option<Evidence>);

impl<'a> Stream<'a> {
    pub fn new(setup: &'a Setup<'a>, compute: &'a Compute<'a>, layout: Arc<Layout>, outcomes: usize) -> Self {
        if outcomes > 1 {
            compute.monitor.begin_whole("testing outcomes");
        }
        Self { setup, compute, layout, stations: Vec::new(), outcomes, tested: 0, delivered: 0 }
    }

    /// Delivers the `block`'s results in its order.
    pub fn test(&mut self, block: Vec<Planned>, deliver: &mut impl FnMut(OutcomeResults) -> Result<()>) -> Result<()> {
        let to_come = self.outcomes - self.delivered - block.len();
        let mut waiting: VecDeque<Waiting> = block.into_iter().map(|planned| (planned, None)).collect();
        while let Some((first, evidence)) = waiting.front() {
            let mut station = self.station(&first.key)?;
            if evidence.is_none() {
                self.test_with_first(&mut station, &mut waiting, to_come)?;
            }
            let is_ready = |(planned, evidence): &&Waiting| evidence.is_some() && planned.key == station.key;
            let count = waiting.iter().take(2 * rayon::current_num_threads()).take_while(is_ready).count().max(1);
            let ready = waiting.drain(..count).filter_map(|(planned, evidence)| Some((planned, evidence?)));
            self.on_bar(DELIVERING * count, || {
                self.conclude(&station, ready.collect()).into_iter().try_for_each(&mut *deliver)
            })?;
            self.delivered += count;
            self.stations.push(station);
        }
        Ok(())
    }

    fn station(&mut self, key: &WorkKey) -> Result<Station> {
        if let Some(place) = self.stations.iter().position(|station| station.key == *key) {
            return Ok(self.stations.remove(place));
        }
        if self.stations.len() == STATIONS_KEPT {
            self.stations.remove(0);
        }
        let Self { setup, compute, .. } = *self;
        let analyse = || setup.analysis(&setup.inputs, &key.columns, key.filters, key.kept_reads.as_ref());
        let (analysis, taxa) = compute.monitor.time(Stage::Study, analyse)?;
        let shared = Arc::new(Shared::new(analysis, setup.taxonomy.as_deref(), Arc::clone(&self.layout)));
        Ok(Station { key: key.clone(), shared, taxa, legacy: Legacy::default(), geometries: Geometries::default() })
    }

    /// Tests the first outcome that is `waiting`, and all that share its spectra.
    fn test_with_first(
        &mut self,
        station: &mut Station,
        waiting: &mut VecDeque<Waiting>,
        to_come: usize,
    ) -> Result<()> {
        let is_alike = |&place: &usize| {
            let (planned, evidence) = &waiting[place];
            evidence.is_none()
                && planned.key == station.key
                && NullModel::share_spectra(&waiting[0].0.null_models, &planned.null_models)
        };
        let places: Vec<usize> = [0].into_iter().chain((1..waiting.len()).filter(is_alike)).collect();
        let outcomes: Vec<&[NullModel]> = places.iter().map(|&place| &waiting[place].0.null_models[..]).collect();
        let tester = station.shared.analysis.tester(&station.key.covariates, self.setup.settings.method, self.compute);
        let found = self.on_bar(TESTING * places.len(), || tester.test(&outcomes, to_come, &mut station.legacy))?;
        self.tested += places.len();
        places.into_iter().zip(found).for_each(|(place, evidence)| waiting[place].1 = Some(evidence));
        Ok(())
    }

    fn conclude(&self, station: &Station, ready: Vec<(Planned, Evidence)>) -> Vec<OutcomeResults> {
        let (rule, taxonomy) = (self.setup.settings.rule, self.setup.taxonomy.as_deref());
        let tester = TaxonTester::new(&station.taxa, &station.key.covariates, &station.geometries);
        let conclude = |(Planned { comparison, null_models, .. }, evidence): (Planned, Evidence)| {
            let (discoveries, of_taxa) = (Discoveries::new(&evidence, rule), tester.test(&null_models));
            let answers = Answers::new(&of_taxa, Lists::new(&of_taxa, rule), comparison.outcome.parts(), taxonomy);
            OutcomeResults { comparison, shared: Arc::clone(&station.shared), evidence, discoveries, answers }
        };
        self.compute.monitor.time(Stage::Discoveries, || ready.into_par_iter().map(conclude).collect())
    }

    /// Runs `work` as the next so many `pieces` of the progress bar.
    fn on_bar<T>(&self, pieces: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let done = TESTING * self.tested + DELIVERING * self.delivered;
        self.compute.monitor.part(done..done + pieces, (TESTING + DELIVERING) * self.outcomes, work)
    }
}
