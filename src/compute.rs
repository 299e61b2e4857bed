//! The choice of device, and the way back to the CPU when a GPU fails.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use crate::{
    Adapter, AdapterKind, Device, Error, Options, Result, Route,
    monitor::Monitor,
    spectra::{CpuEngine, Engine, Factors, Gpu, GpuEngine},
};

/// Opening a GPU and compiling its shaders takes up to half a second, so it must save more than that.
const CPU_SECONDS_WORTH_A_GPU: f64 = 1.5;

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
    /// How many batches the GPU ran.
    pub gpu_batches: usize,
    /// Groups of sixteen tests that fitted in no batch, and went to the CPU.
    pub oversized_groups: usize,
    /// Why the GPU was given up, if it was and the CPU finished the run.
    pub gpu_failure: Option<String>,
}

/// One of the two engines.
#[derive(Clone, Copy)]
pub(crate) enum Chosen<'a> {
    Cpu(&'a CpuEngine<'a>),
    Gpu(&'a GpuEngine<'a>),
}

impl<'a> Chosen<'a> {
    pub fn engine(self) -> &'a dyn Engine {
        match self {
            Self::Cpu(engine) => engine,
            Self::Gpu(engine) => engine,
        }
    }
}

/// A run's devices and its clock.
pub(crate) struct Compute<'a> {
    pub monitor: Monitor<'a>,
    device: Device,
    route: Route,
    gpu_memory: u64,
    account: Mutex<DeviceAccount>,
}

impl<'a> Compute<'a> {
    pub fn new(options: &Options, monitor: Monitor<'a>) -> Self {
        let account = DeviceAccount { name: "cpu", threads: rayon::current_num_threads(), ..DeviceAccount::default() };
        let gpu_memory = (options.gpu_memory * 1e6) as u64;
        Self { monitor, device: options.device, route: options.route, gpu_memory, account: account.into() }
    }

    pub fn account(&self) -> DeviceAccount {
        self.update(|account| account.clone())
    }

    fn update<T>(&self, change: impl FnOnce(&mut DeviceAccount) -> T) -> T {
        change(&mut self.account.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs `work` on the better engine. `core_seconds` estimates what it would cost on the CPU.
    pub fn run<T>(
        &self,
        factors: &Factors,
        core_seconds: impl FnOnce(&CpuEngine<'_>) -> f64,
        work: impl Fn(Chosen<'_>) -> Result<T>,
    ) -> Result<T> {
        let cpu = CpuEngine { factors, route: self.route };
        let gpu = match self.device {
            Device::Cpu => Ok(None),
            Device::Gpu => self.monitor.time("device", || Device::open_gpu().map(Some)),
            Device::Auto => {
                let is_worth_it = core_seconds(&cpu) > CPU_SECONDS_WORTH_A_GPU * rayon::current_num_threads() as f64;
                let has_failed = self.update(|account| account.gpu_failure.is_some());
                if is_worth_it && !has_failed {
                    self.monitor.time("device", || Gpu::shared(AdapterKind::Discrete))
                } else {
                    Ok(None)
                }
            }
        };
        self.run_on(gpu, &cpu, work)
    }

    pub fn run_on<T>(
        &self,
        gpu: Result<Option<Arc<Gpu>>>,
        cpu: &CpuEngine<'_>,
        work: impl Fn(Chosen<'_>) -> Result<T>,
    ) -> Result<T> {
        let on_gpu = |gpu: Arc<Gpu>| {
            let engine = GpuEngine::new(&gpu, cpu.factors, self.route, self.gpu_memory);
            let value = work(Chosen::Gpu(&engine))?;
            let (batches, oversized) = engine.counts();
            self.update(|account| {
                (account.name, account.adapter) = ("gpu", Some(gpu.adapter.clone()));
                account.gpu_batches += batches;
                account.oversized_groups += oversized;
            });
            Ok(value)
        };
        match gpu.and_then(|gpu| gpu.map(on_gpu).transpose()) {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => {}
            Err(Error::Device(failure)) if self.device == Device::Auto => {
                self.update(|account| account.gpu_failure = Some(failure))
            }
            Err(error) => return Err(error),
        }
        work(Chosen::Cpu(cpu))
    }
}

impl Device {
    /// Opens the GPU ahead of a run that is sure to use it, so that this can overlap with reading the files.
    pub fn prepare(self) -> Result<()> {
        if self == Self::Gpu { Self::open_gpu().map(drop) } else { Ok(()) }
    }

    fn open_gpu() -> Result<Arc<Gpu>> {
        let absent = || Error::Device("no GPU was found; install its Vulkan driver, or use --device cpu".into());
        Gpu::shared(AdapterKind::Software)?.ok_or_else(absent)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::{
        Tree,
        neighbours::{Bandwidth, Tile, TreeProximity},
        null::{Projection, Space},
        spectra::GroupId,
        study::LogAbundances,
    };

    /// Reduces one tile after `sabotage` has struck the GPU, and returns how many groups were reduced.
    fn run_after(sabotage: fn(&Gpu), device: Device) -> Option<(Result<usize>, DeviceAccount)> {
        let Some(gpu) = Gpu::open(AdapterKind::Software).unwrap() else {
            assert!(std::env::var_os("CI").is_none(), "CI needs a GPU adapter");
            let _ = writeln!(std::io::stderr(), "skipped a test of GPU failures: it needs a GPU adapter");
            return None;
        };
        let counts = [[(0, 3.0), (2, 9.0)], [(1, 5.0), (4, 1.0)]].into_iter().collect();
        let projection = Projection::new(&LogAbundances::published(&counts, &[0.5; 6]), &Space::centring(6));
        let proximity =
            TreeProximity::new(&Tree::from_newick("(a:1,b:1);").unwrap(), &["a".into(), "b".into()]).unwrap();
        let tiles =
            [Tile::new(&proximity, &[Bandwidth(4.0)], &[0, 1], &projection, projection.square_norms.iter().sum())];
        let work = |chosen: Chosen<'_>| {
            let mut reduced = 0;
            let mut judge = |_, reduction: &crate::spectra::Reduction| {
                reduced += usize::from(reduction.diagonal[0].0[0] > 0.0);
                true
            };
            chosen.engine().reduce(&tiles, &GroupId::all(&tiles), &mut judge).map(|()| reduced)
        };

        sabotage(&gpu);
        let compute = Compute::new(&Options { device, ..Options::default() }, Monitor::default());
        let cpu = CpuEngine { factors: &Factors::new(&projection), route: Route::Auto };
        Some((compute.run_on(Ok(Some(gpu.into())), &cpu, work), compute.account()))
    }

    #[test]
    fn a_failed_gpu_is_an_error_when_asked_for_and_otherwise_the_cpu_finishes() {
        for sabotage in [Gpu::lose, Gpu::exhaust] {
            let Some((outcome, _)) = run_after(sabotage, Device::Gpu) else { return };
            assert!(matches!(outcome, Err(Error::Device(message)) if message.contains("failed")));
            let (outcome, account) = run_after(sabotage, Device::Auto).unwrap();
            assert!(matches!(outcome, Ok(1)) && account.name == "cpu" && account.gpu_failure.is_some());
        }
    }
}
