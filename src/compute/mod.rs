//! The choice of device for each stage of a run, and the account of it.

mod speeds;

use std::{
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Instant,
};

use serde::Serialize;
pub(crate) use speeds::{AdapterSpeeds, Job, Load, Speeds, Timing};

use crate::{
    Adapter, Device, DeviceWork, Error, Options, Result, Route,
    monitor::Monitor,
    spectra::{Cards, CpuEngine, Engine, Factors, Gpu, GpuEngine},
};

/// Where a run's kernels were reduced.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DeviceAccount {
    /// `cpu` or `gpu`.
    pub name: &'static str,
    /// The CPU threads at work, on either device.
    pub threads: usize,
    /// The GPU, if one was used.
    pub adapter: Option<Adapter>,
    /// Any others that shared the work.
    pub more_adapters: Vec<Adapter>,
    /// How many batches the GPUs ran.
    pub gpu_batches: usize,
    /// Groups of sixteen tests that fitted in no batch, and went to the CPU.
    pub oversized_groups: usize,
    /// Why the GPU was given up, if it was and the CPU finished the run.
    pub gpu_failure: Option<String>,
    /// What was asked of the GPUs, if any was used.
    pub work: Option<DeviceWork>,
    /// Whether [`Device::Auto`] spent long on the CPU without having any measured speeds to choose by.
    pub lacks_speeds: bool,
    /// The stages that an engine ran, for the benchmark. Only a run that may use a GPU estimates their cycles.
    #[serde(skip)]
    pub(crate) stages: Vec<(Load, f64)>,
}

/// After so many seconds on the CPU, a run says how to find out whether a GPU would be faster.
const SECONDS_WORTH_A_HINT: f64 = 10.0;

/// A run's devices and its clock.
pub(crate) struct Compute<'a> {
    pub monitor: Monitor<'a>,
    device: Device,
    gpus: Option<Vec<usize>>,
    route: Route,
    gpu_memory: usize,
    /// Read when they are first needed.
    speeds: OnceLock<Option<Speeds>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Away while a stage uses them.
    cards: Option<Cards>,
    /// Why no GPU could be opened.
    failure: Option<String>,
    /// The seconds that an open GPU would have saved so far. Opening may pay only over many stages, as with binary
    /// outcomes that each have their own spectra.
    missed: f64,
    stages: Vec<(Load, f64)>,
}

impl<'a> Compute<'a> {
    pub fn new(options: &Options, monitor: Monitor<'a>) -> Self {
        Self {
            monitor,
            device: options.device,
            gpus: options.gpus.clone(),
            route: options.route,
            gpu_memory: (options.gpu_memory * 1e6) as usize,
            speeds: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub fn account(&self) -> DeviceAccount {
        let state = self.state();
        let seconds: f64 = state.stages.iter().map(|(_, seconds)| seconds).sum();
        let mut account = DeviceAccount {
            name: "cpu",
            threads: rayon::current_num_threads(),
            gpu_failure: state.failure.clone(),
            lacks_speeds: seconds > SECONDS_WORTH_A_HINT && matches!(self.speeds.get(), Some(None)),
            stages: state.stages.clone(),
            ..DeviceAccount::default()
        };
        if let Some(cards) = &state.cards {
            let mut adapters = cards.adapters().into_iter();
            (account.name, account.adapter, account.more_adapters) = ("gpu", adapters.next(), adapters.collect());
            (account.gpu_batches, account.oversized_groups) =
                (cards.account.gpu_batches, cards.account.oversized_groups);
            (account.gpu_failure, account.work) = (cards.account.failure.clone(), Some(cards.account.work));
        }
        account
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on the better engine. `load` estimates what it would cost on the CPU.
    pub fn run<T>(
        &self,
        factors: &Factors,
        load: impl FnOnce(CpuEngine<'_>) -> Load,
        work: impl FnOnce(&mut dyn Engine) -> Result<T>,
    ) -> Result<T> {
        let mut cpu = CpuEngine { factors, route: self.route };
        let speeds = (self.device == Device::Auto).then(|| self.speeds.get_or_init(Speeds::load).as_ref()).flatten();
        let load = if self.device == Device::Gpu || speeds.is_some() { load(cpu) } else { Load::default() };
        let cards = self.take_cards(load, speeds)?;

        let start = Instant::now();
        let value = match cards {
            Some(mut cards) => {
                let value = work(&mut GpuEngine::new(&mut cards, cpu)?)?;
                self.state().cards = Some(cards);
                value
            }
            None => work(&mut cpu)?,
        };
        self.state().stages.push((load, start.elapsed().as_secs_f64()));
        Ok(value)
    }

    /// The GPUs, if they are to have this `load`.
    fn take_cards(&self, load: Load, speeds: Option<&Speeds>) -> Result<Option<Cards>> {
        let mut state = self.state();
        if self.device == Device::Gpu {
            let open = || self.monitor.time("device", || open_gpus(self.gpus.as_deref()));
            let new = || Ok(Cards::new(open()?, self.gpu_memory, false));
            return state.cards.take().map_or_else(new, Ok).map(Some);
        }
        let Some(speeds) = speeds.filter(|_| state.failure.is_none()) else { return Ok(None) };
        if let Some(cards) = &state.cards {
            let numbers: Vec<usize> = cards.adapters().iter().map(|adapter| adapter.number).collect();
            let is_faster = cards.account.failure.is_none() && speeds.choose(load, Some(&numbers), 0.0).is_some();
            return Ok(state.cards.take_if(|_| is_faster));
        }
        let Some(chosen) =
            speeds.choose(load, self.gpus.as_deref(), (speeds.opening_seconds() - state.missed).max(0.0))
        else {
            state.missed += speeds.best_gain(load, self.gpus.as_deref());
            return Ok(None);
        };
        let numbers: Vec<usize> = chosen.iter().map(|measured| measured.number).collect();
        match self.monitor.time("device", || open_gpus(Some(&numbers))) {
            Ok(gpus) if gpus.iter().zip(chosen).all(|(gpu, measured)| measured.is_of(&gpu.adapter)) => {
                return Ok(Some(Cards::new(gpus, self.gpu_memory, true)));
            }
            Ok(_) => state.failure = Some("the GPUs changed; run `phylopost devices --benchmark` again".into()),
            Err(Error::Device(failure)) => state.failure = Some(failure),
            Err(error) => return Err(error),
        }
        Ok(None)
    }
}

/// Opens the GPUs ahead of a run that is sure to use them, so that this can overlap with reading the files.
pub(crate) fn prepare_device(options: &Options) -> Result<()> {
    if options.device == Device::Gpu { open_gpus(options.gpus.as_deref()).map(drop) } else { Ok(()) }
}

fn open_gpus(numbers: Option<&[usize]>) -> Result<Vec<Arc<Gpu>>> {
    numbers.unwrap_or(&[0]).iter().map(|&number| Gpu::shared(number)).collect()
}
