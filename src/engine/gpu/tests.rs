//! What happens when a device goes wrong, and when there are several.

use std::{
    assert_matches,
    io::Write,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Cards, Gpu, GpuEngine, adapters, cards::GpuAccount};
use crate::{
    data::{ByFeature, Tree},
    engine::{
        Building, CpuEngine, Engine, Inquiry, Matrices, Reducing, Reduction, Route, SquareScores, Verdict, defer,
    },
    error::{Error, Result},
    model::{Factors, Projection, Space},
    neighbours::{Bandwidth, Metric, Proximity, Tile, TreeProximity},
    numeric::simd::{LANES, Lanes},
    study::LogAbundances,
};

/// What a test makes go wrong.
#[derive(Debug, Default)]
pub(super) struct Faults {
    /// No larger buffer can be had.
    largest_allocation: Option<usize>,
    /// The driver drops this dispatch, and says nothing.
    dropped_dispatch: Option<usize>,
    /// The device is lost at this one.
    fatal_dispatch: Option<usize>,
    dispatches: AtomicUsize,
}

impl Faults {
    /// The size to ask the device for.
    pub fn allocation(&self, bytes: usize) -> usize {
        if self.largest_allocation.is_some_and(|largest| bytes > largest) { 1 << 60 } else { bytes }
    }

    pub fn strikes_dispatch(&self, gpu: &Gpu) -> bool {
        let dispatch = Some(self.dispatches.fetch_add(1, Relaxed));
        if dispatch == self.fatal_dispatch {
            gpu.device.destroy();
        }
        dispatch == self.dropped_dispatch
    }
}

const SAMPLES: usize = 24;
const TILES: usize = 8;
/// Room for about a tile at a time.
const LITTLE_MEMORY: usize = 700_000;

struct Study {
    projection: Projection,
    factors: Factors,
    proximity: TreeProximity,
}

/// Records tr K² and the diagonal at each group's first checkpoint.
struct TenSteps<'a> {
    found: &'a mut Vec<Lanes>,
    open: Vec<usize>,
}

impl Inquiry for TenSteps<'_> {
    fn open_groups(&mut self, _: &Tile) -> Vec<usize> {
        self.open.clone()
    }

    fn judge(&mut self, _: &Tile, group: usize, reduction: &Reduction) -> Verdict {
        self.found.push(reduction.square_trace);
        self.found.extend(&reduction.diagonal);
        self.open.retain(|&open| open != group);
        Verdict::Enough
    }
}

impl Study {
    /// A ladder of features, each with more neighbours than there are samples at the wider of two bandwidths.
    fn new() -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let ids: ByFeature<String> = (0..TILES * LANES).map(|feature| format!("f{feature}")).collect();
        let mut row = |feature| {
            (0..SAMPLES)
                .filter(|sample| (sample + feature) % 3 == 0)
                .map(|sample| (sample, rng.random_range(1.0..50.0)))
                .collect::<Vec<_>>()
        };
        let counts = (0..ids.len()).map(&mut row).collect();
        let projection =
            Projection::new(&LogAbundances::published(&counts, &[0.5; SAMPLES]), &Space::centring(SAMPLES));
        let ladder = ids.iter().skip(1).fold("f0".to_owned(), |clade, id| format!("({clade}:1,{id}:0.1)"));
        let proximity = TreeProximity::new(&Tree::from_newick(&format!("{ladder};")).unwrap(), &ids).unwrap();
        Self { factors: projection.factors().clone(), projection, proximity }
    }

    fn tile(&self, index: usize) -> Tile {
        let targets = &self.proximity.order()[index * LANES..][..LANES];
        Tile::new(&self.proximity, &[Bandwidth(0.5), Bandwidth(20.0)], targets, &self.projection)
    }

    fn cpu(&self) -> CpuEngine<'_> {
        CpuEngine { factors: &self.factors, route: Route::Factored }
    }

    /// For each tile: its reductions.
    fn reduce(&self, engine: &mut dyn Engine) -> Result<Vec<Vec<Lanes>>> {
        let mut found = vec![Vec::new(); TILES];
        let tasks = found
            .iter_mut()
            .enumerate()
            .map(|(index, found)| defer(move || Reducing::new(self.tile(index), TenSteps { found, open: vec![0, 1] })));
        engine.reduce(&SquareScores::default(), tasks.collect())?;
        Ok(found)
    }

    /// For each tile: its quadratic forms.
    fn forms(&self, engine: &mut dyn Engine) -> Result<Vec<Vec<Lanes>>> {
        let contrasts = Mat::from_fn(SAMPLES, 5, |row, column| ((row * (column + 2)) % 7) as f32 - 3.0);
        let mut found = vec![Vec::new(); TILES];
        let tasks = found.iter_mut().enumerate().map(|(index, found)| {
            defer(move || {
                Building::new(self.tile(index), |_, _, forms| {
                    found.extend(forms);
                    Ok(())
                })
            })
        });
        let matrices = Matrices { metric: Metric::Aitchison, is_centred: true, contrasts: Some(&contrasts) };
        engine.build(matrices, tasks.collect())?;
        Ok(found)
    }

    fn on_cards(&self, mut cards: Cards, work: Work) -> (Result<Vec<Vec<Lanes>>>, GpuAccount) {
        let found = GpuEngine::new(&mut cards, self.cpu()).and_then(|mut engine| work(self, &mut engine));
        (found, cards.account)
    }
}

type Work = fn(&Study, &mut dyn Engine) -> Result<Vec<Vec<Lanes>>>;

fn gpu(faults: Faults) -> Arc<Gpu> {
    let mut gpu = Gpu::open(0).unwrap();
    gpu.faults = faults;
    Arc::new(gpu)
}

/// Lets `check` use a GPU's engine, if there is one, and makes sure that the work stayed there.
pub fn on_a_card(cpu: CpuEngine<'_>, check: impl FnOnce(&mut dyn Engine)) {
    if has_adapter() {
        let mut cards = Cards::open(&[0], 1 << 28, false).unwrap();
        check(&mut GpuEngine::new(&mut cards, cpu).unwrap());
        assert!(cards.account.gpu_batches > 0 && cards.account.oversized_groups == 0);
    }
}

fn has_adapter() -> bool {
    let found = !adapters().is_empty();
    if !found {
        assert!(std::env::var_os("CI").is_none(), "CI needs a GPU adapter");
        let _ = writeln!(std::io::stderr(), "skipped a test of the GPU engine: it needs a GPU adapter");
    }
    found
}

#[test]
fn after_dropped_work_or_a_lost_device_the_cpu_does_only_what_is_left_or_the_run_fails() {
    let study = Study::new();
    for work in [Study::reduce as Work, Study::forms].into_iter().filter(|_| has_adapter()) {
        let (on_gpu, account) = study.on_cards(Cards::new(vec![gpu(Faults::default())], LITTLE_MEMORY, false), work);
        let (on_gpu, on_cpu) =
            (on_gpu.unwrap(), work(&study, &mut CpuEngine { route: Route::Auto, ..study.cpu() }).unwrap());
        assert!(account.gpu_batches >= 4 && account.oversized_groups == 0, "{account:?}");

        let late = Some(account.work.dispatches as usize - 2);
        let dropped = || Faults { dropped_dispatch: late, ..Faults::default() };
        let lost = || Faults { fatal_dispatch: late, ..Faults::default() };
        for (faults, cause) in [(&dropped as &dyn Fn() -> Faults, "undone"), (&lost, "failed")] {
            let (outcome, _) = study.on_cards(Cards::new(vec![gpu(faults())], LITTLE_MEMORY, false), work);
            assert_matches!(&outcome, Err(Error::Device(message)) if message.contains(cause), "{cause}");

            let (found, account) = study.on_cards(Cards::new(vec![gpu(faults())], LITTLE_MEMORY, true), work);
            let found = found.unwrap();
            assert!(account.failure.is_some_and(|failure| failure.contains(cause)));
            // The two devices round differently, which tells who did each tile.
            assert!(found[0] == on_gpu[0] && found[0] != on_cpu[0], "{cause}: the first tile was done again");
            assert!(found[TILES - 1].last() == on_cpu[TILES - 1].last() && found != on_gpu, "{cause}");
            assert!(found.iter().zip(&on_gpu).all(|(found, expected)| found.len() == expected.len()));
        }
    }
}

#[test]
fn any_one_dropped_dispatch_is_noticed() {
    let study = Study::new();
    if !has_adapter() {
        return;
    }
    for dispatch in 0..10 {
        let faults = Faults { dropped_dispatch: Some(dispatch), ..Faults::default() };
        let (outcome, _) = study.on_cards(Cards::new(vec![gpu(faults)], LITTLE_MEMORY, false), Study::reduce);
        assert_matches!(outcome, Err(Error::Device(_)), "dispatch {dispatch}");
    }
}

#[test]
fn less_memory_a_failed_allocation_or_a_second_card_changes_no_bit() {
    let study = Study::new();
    for work in [Study::reduce as Work, Study::forms].into_iter().filter(|_| has_adapter()) {
        let run = |gpus, memory| {
            let (found, account) = study.on_cards(Cards::new(gpus, memory, false), work);
            assert!(account.oversized_groups == 0 && account.work.peak_bytes <= memory as u64, "{account:?}");
            (found.unwrap(), account.gpu_batches)
        };
        let (expected, batches) = run(vec![gpu(Faults::default())], 1 << 30);
        assert_eq!(batches, 1);

        let short_of_memory = gpu(Faults { largest_allocation: Some(LITTLE_MEMORY / 2), ..Faults::default() });
        let pair = [gpu(Faults::default()), gpu(Faults::default())];
        for (gpus, memory) in [(vec![short_of_memory], 1 << 30), (pair.to_vec(), LITTLE_MEMORY)] {
            let (found, batches) = run(gpus, memory);
            assert!(found == expected && batches > 1);
        }
        assert!(pair.iter().all(|gpu| gpu.faults.dispatches.load(Relaxed) > 0));
    }
}

#[test]
fn the_driver_holds_no_more_than_the_cap() {
    let study = Study::new();
    if !has_adapter() {
        return;
    }
    let gpu = gpu(Faults::default());
    let allocated = || gpu.device.generate_allocator_report().map(|report| report.total_allocated_bytes);
    let (before, mut cards) = (allocated(), Cards::new(vec![Arc::clone(&gpu)], LITTLE_MEMORY, false));
    study.reduce(&mut GpuEngine::new(&mut cards, study.cpu()).unwrap()).unwrap();
    // Metal makes no such report.
    if let Some((before, after)) = before.zip(allocated()) {
        assert!(before < after && after - before <= LITTLE_MEMORY as u64, "{before} to {after}");
    }
}
