//! The choice of device for each stage of a run, and the account of it.

use std::{
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::Instant,
};

use serde::Serialize;

use super::{
    CpuEngine, DeviceAccount, Engine, Load, Route, Speeds,
    gpu::{self, Cards},
};
use crate::{
    error::{Error, Result},
    model::Factors,
    monitor::{Monitor, Stage},
};

/// Where the kernels are reduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// A GPU where the speeds that `phylopost devices --benchmark` has measured favour it, otherwise the CPU
    #[default]
    Auto,
    /// The CPU
    Cpu,
    /// Any adapter, even a software one, or an error
    Gpu,
}

/// The devices that a run may use.
#[derive(Clone, Debug)]
pub(crate) struct Hardware {
    pub device: Device,
    pub gpus: Option<Vec<usize>>,
    /// The most bytes on each GPU.
    pub gpu_memory: usize,
    pub route: Route,
}

impl Hardware {
    /// Opens the GPUs ahead of a run that is sure to use them, so that this can overlap with reading the files.
    pub fn prepare(&self) -> Result<()> {
        if self.device == Device::Gpu { gpu::prepare(self.numbers()) } else { Ok(()) }
    }

    fn numbers(&self) -> &[usize] {
        self.gpus.as_deref().unwrap_or(&[0])
    }
}

/// After so many seconds on the CPU, a run says how to find out whether a GPU would be faster.
const SECONDS_WORTH_A_HINT: f64 = 10.0;

/// A run's devices and its clock.
pub(crate) struct Compute<'a> {
    pub monitor: Monitor<'a>,
    hardware: Hardware,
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
    pub fn new(hardware: Hardware, monitor: Monitor<'a>) -> Self {
        Self { monitor, hardware, speeds: OnceLock::new(), state: Mutex::default() }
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
        state.cards.iter().for_each(|cards| cards.describe(&mut account));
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
        let mut cpu = CpuEngine { factors, route: self.hardware.route };
        let speeds =
            (self.hardware.device == Device::Auto).then(|| self.speeds.get_or_init(Speeds::load).as_ref()).flatten();
        let load = if self.hardware.device == Device::Gpu || speeds.is_some() { load(cpu) } else { Load::default() };
        let cards = self.take_cards(load, speeds)?;

        let start = Instant::now();
        let value = match cards {
            Some(mut cards) => {
                let value = cards.run(cpu, work)?;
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
        if self.hardware.device == Device::Gpu {
            let open = || Cards::open(self.hardware.numbers(), self.hardware.gpu_memory, false);
            return state.cards.take().map_or_else(|| self.monitor.time(Stage::Device, open), Ok).map(Some);
        }
        let Some(speeds) = speeds.filter(|_| state.failure.is_none()) else { return Ok(None) };
        if let Some(cards) = &state.cards {
            let numbers: Vec<usize> = cards.adapters().iter().map(|adapter| adapter.number).collect();
            let is_faster = !cards.has_failed() && speeds.choose(load, Some(&numbers), 0.0).is_some();
            return Ok(state.cards.take_if(|_| is_faster));
        }
        let Some(chosen) =
            speeds.choose(load, self.hardware.gpus.as_deref(), (speeds.opening_seconds() - state.missed).max(0.0))
        else {
            state.missed += speeds.best_gain(load, self.hardware.gpus.as_deref());
            return Ok(None);
        };
        let numbers: Vec<usize> = chosen.iter().map(|measured| measured.number).collect();
        match self.monitor.time(Stage::Device, || Cards::open(&numbers, self.hardware.gpu_memory, true)) {
            Ok(cards) if cards.adapters().iter().zip(chosen).all(|(adapter, measured)| measured.is_of(adapter)) => {
                return Ok(Some(cards));
            }
            Ok(_) => state.failure = Some("the GPUs changed; run `phylopost devices --benchmark` again".into()),
            Err(Error::Device(failure)) => state.failure = Some(failure),
            Err(error) => return Err(error),
        }
        Ok(None)
    }
}
