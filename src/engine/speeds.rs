//! The speeds that the benchmark has measured on this machine, by which `auto` chooses.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};

use super::{Adapter, Load};
use crate::numeric::simd::instruction_set;

/// One stage of the benchmark on both devices.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Timing {
    #[serde(flatten)]
    pub load: Load,
    pub cpu_seconds: f64,
    pub gpu_seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AdapterSpeeds {
    pub number: usize,
    pub name: String,
    pub backend: String,
    /// What it takes to open the adapter, and to close it again.
    pub opening_seconds: f64,
    /// Those of each job from the smallest up.
    pub timings: Vec<Timing>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Speeds {
    /// Another version has other engines.
    version: String,
    /// Machines may share a home folder.
    processor: String,
    threads: usize,
    /// Only those that agreed with the CPU.
    pub adapters: Vec<AdapterSpeeds>,
}

impl AdapterSpeeds {
    /// The CPU's and the GPU's seconds for a `load`: between the nearest timings, or in proportion beyond them.
    fn seconds(&self, load: Load) -> Option<[f64; 2]> {
        let timings = || self.timings.iter().filter(|timing| timing.load.job == load.job && timing.load.cycles > 0.0);
        let below = timings().rfind(|timing| timing.load.cycles < load.cycles);
        let [cpu, gpu] = match (below, timings().find(|timing| timing.load.cycles >= load.cycles)) {
            (Some(below), Some(above)) => {
                let along = (load.cycles - below.load.cycles) / (above.load.cycles - below.load.cycles);
                let between = |of: fn(&Timing) -> f64| of(below) + along * (of(above) - of(below));
                [between(|timing| timing.cpu_seconds), between(|timing| timing.gpu_seconds)]
            }
            (Some(largest), None) => {
                [largest.cpu_seconds, largest.gpu_seconds].map(|seconds| seconds * load.cycles / largest.load.cycles)
            }
            // A GPU takes no less for less than that.
            (None, Some(smallest)) => [smallest.cpu_seconds * load.cycles / smallest.load.cycles, smallest.gpu_seconds],
            (None, None) => return None,
        };
        // Many small groups take a GPU longer than their cycles suggest.
        let counted = timings().filter(|timing| timing.load.groups > 0.0);
        let quickest_group = counted.map(|timing| timing.gpu_seconds / timing.load.groups).min_by(f64::total_cmp);
        Some([cpu, gpu.max(load.groups * quickest_group.unwrap_or(0.0))])
    }

    pub fn is_of(&self, adapter: &Adapter) -> bool {
        self.name == adapter.name && self.backend == adapter.backend
    }
}

impl Speeds {
    pub fn new(adapters: Vec<AdapterSpeeds>) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { version, processor: processor(), threads: rayon::current_num_threads(), adapters }
    }

    pub fn path() -> Option<PathBuf> {
        let usual = || Some(dirs::cache_dir()?.join("phylopost").join("speeds.json"));
        std::env::var_os("PHYLOPOST_SPEEDS").map(PathBuf::from).or_else(usual)
    }

    /// Those that this version has measured on a machine like this one, if there are any.
    pub fn load() -> Option<Self> {
        let speeds: Self = serde_json::from_slice(&fs::read(Self::path()?).ok()?).ok()?;
        (speeds.version == env!("CARGO_PKG_VERSION") && speeds.processor == processor()).then_some(speeds)
    }

    /// Returns where they are now.
    pub fn save(&self) -> io::Result<PathBuf> {
        let path = Self::path().ok_or_else(|| io::Error::other("there is no cache folder; set PHYLOPOST_SPEEDS"))?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = AtomicWriteFile::open(&path)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.commit().map(|()| path)
    }

    pub fn opening_seconds(&self) -> f64 {
        self.adapters.iter().map(|adapter| adapter.opening_seconds).fold(0.0, f64::max)
    }

    fn gain(&self, adapter: &AdapterSpeeds, load: Load) -> f64 {
        let slowdown = self.threads as f64 / rayon::current_num_threads() as f64;
        adapter.seconds(load).map_or(0.0, |[cpu, gpu]| slowdown * cpu - gpu)
    }

    /// All the `named` adapters if each has been measured, or else the one that gains most. They share the work evenly,
    /// so the slowest sets the pace.
    fn candidates(&self, load: Load, named: Option<&[usize]>) -> Option<(Vec<&AdapterSpeeds>, f64)> {
        let by_gain =
            |left: &&AdapterSpeeds, right: &&AdapterSpeeds| self.gain(left, load).total_cmp(&self.gain(right, load));
        let measured = |&number: &usize| self.adapters.iter().find(|adapter| adapter.number == number);
        let adapters = match named {
            Some(numbers) => numbers.iter().map(measured).collect::<Option<_>>()?,
            None => vec![self.adapters.iter().max_by(by_gain)?],
        };
        let gain = self.gain(adapters.iter().copied().min_by(by_gain)?, load);
        Some((adapters, gain))
    }

    /// The seconds that open GPUs would save, or 0.
    pub fn best_gain(&self, load: Load, named: Option<&[usize]>) -> f64 {
        self.candidates(load, named).map_or(0.0, |(_, gain)| gain.max(0.0))
    }

    /// The adapters for a `load`, if they save more than `least_gain` seconds.
    pub fn choose(&self, load: Load, named: Option<&[usize]>, least_gain: f64) -> Option<Vec<&AdapterSpeeds>> {
        self.candidates(load, named).filter(|&(_, gain)| gain > least_gain).map(|(adapters, _)| adapters)
    }
}

fn processor() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} × {}", instruction_set())
}

#[cfg(test)]
mod tests {
    use super::{super::Job, *};

    /// The CPU takes a second for 1e9 cycles.
    fn adapter(number: usize, times_cpu: f64) -> AdapterSpeeds {
        let timing = |cpu_seconds: f64| Timing {
            load: Load { job: Job::Spectra, cycles: 1e9 * cpu_seconds, groups: 1e3 * cpu_seconds },
            cpu_seconds,
            gpu_seconds: 0.05 + cpu_seconds / times_cpu,
        };
        let timings = vec![timing(0.01), timing(1.0), timing(4.0)];
        AdapterSpeeds { number, name: String::new(), backend: String::new(), opening_seconds: 0.2, timings }
    }

    #[test]
    fn a_gpu_is_chosen_only_where_it_was_measured_to_gain_more_than_it_takes_to_open() {
        let speeds = Speeds::new(vec![adapter(0, 0.5), adapter(1, 2.0), adapter(2, 10.0)]);
        let choose = |job, cycles, named| {
            let chosen = speeds.choose(Load { job, cycles, groups: 0.0 }, named, speeds.opening_seconds());
            chosen.unwrap_or_default().iter().map(|adapter| adapter.number).collect::<Vec<_>>()
        };
        assert!(choose(Job::Spectra, 0.0, None).is_empty() && choose(Job::Spectra, 0.27e9, None).is_empty());
        assert_eq!([choose(Job::Spectra, 0.29e9, None), choose(Job::Spectra, 1e12, None)], [[2], [2]]);
        assert_eq!(choose(Job::Spectra, 1e12, Some(&[1, 2])), [1, 2]);
        assert!(choose(Job::Spectra, 1e12, Some(&[0])).is_empty(), "slower than the CPU");
        assert!(choose(Job::Spectra, 1e12, Some(&[2, 3])).is_empty(), "an adapter was not measured");
        assert!(choose(Job::Metric, 1e12, None).is_empty(), "the job was not measured");
        let gain = |groups| speeds.best_gain(Load { job: Job::Spectra, cycles: 1e9, groups }, None);
        assert!(gain(1e3) > 0.8 && gain(1e4) == 0.0, "many small groups");
    }
}
