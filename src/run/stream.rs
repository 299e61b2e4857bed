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
const STATIONS_KEPT: usize = 2;
/// Studies are made side by side as long as their tables have no more entries than this in all.
const MOST_ENTRIES_AHEAD: usize = 2_000_000;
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
            let mut station = match self.stations.iter().position(|station| station.key == first.key) {
                Some(place) => self.stations.remove(place),
                None => self.open_stations(&first.key, &waiting)?,
            };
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

    /// The station of the `first` outcome. Those of the next few are made beside it, since each takes mostly one thread.
    fn open_stations(&mut self, first: &WorkKey, waiting: &VecDeque<Waiting>) -> Result<Station> {
        self.stations.drain(..self.stations.len().saturating_sub(STATIONS_KEPT));
        let Self { setup, compute, .. } = *self;
        let entries = setup.inputs.table.values().entry_count().max(1);
        let most = (MOST_ENTRIES_AHEAD / entries).clamp(1, rayon::current_num_threads());
        let mut keys: Vec<&WorkKey> = Vec::new();
        for (Planned { key, .. }, _) in waiting.iter().take(most) {
            if key != first && !keys.contains(&key) && self.stations.iter().all(|station| station.key != *key) {
                keys.push(key);
            }
        }
        let open = |key: &WorkKey| {
            let (analysis, taxa) = setup.analysis(&setup.inputs, &key.columns, key.filters, key.kept_reads.as_ref())?;
            let shared = Arc::new(Shared::new(analysis, setup.taxonomy.as_deref(), Arc::clone(&self.layout)));
            Ok(Station { key: key.clone(), shared, taxa, legacy: Legacy::default(), geometries: Geometries::default() })
        };
        let open_all = || rayon::join(|| open(first), || keys.into_par_iter().map(open).collect::<Vec<_>>());
        let (station, later) = compute.monitor.time(Stage::Study, open_all);
        // One that fails will do so again in its turn.
        self.stations.extend(later.into_iter().flatten());
        station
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
