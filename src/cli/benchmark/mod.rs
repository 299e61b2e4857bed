//! Times simulated jobs on the CPU and on each adapter, and checks that they agree.

mod jobs;

use std::time::Instant;

pub(crate) use jobs::Kind;
use jobs::{GROWTH, Size, Trial};
use serde::Serialize;

use crate::{
    engine::{Adapter, AdapterKind, AdapterSpeeds, DeviceWork, Job, Speeds, Timing, open_and_close},
    error::{Error, Result},
    neighbours::Metric,
    numeric::simd::instruction_set,
    run::{OutcomeResults, Results},
};

/// Each device's p-values are within half of this, as a share of max(1, |ln p|).
const ALLOWED_IN_LN_P: f64 = 2e-3;
/// Rounding may rank a near-tie the other way: so many permutations, and this share of them more.
const ALLOWED_MATCHES: (f64, f64) = (2.0, 2e-3);

/// One job on one adapter, beside the CPU.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    /// The adapter's number.
    pub gpu: usize,
    pub seconds: f64,
    /// The CPU's seconds over these.
    pub ratio: f64,
    /// The shaders' operations over the whole job's seconds.
    pub teraflops: f64,
    /// The largest difference from the CPU's results, as a share of what is allowed.
    pub difference: f64,
    pub agrees: bool,
    pub work: DeviceWork,
    #[serde(skip)]
    timing: Option<Timing>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Measurement {
    pub kind: Kind,
    #[serde(flatten)]
    pub size: Size,
    pub cpu_seconds: f64,
    /// An adapter is left out of the jobs that would take it too long.
    pub gpus: Vec<Comparison>,
}

#[derive(Debug, Serialize)]
pub(crate) struct TriedAdapter {
    #[serde(flatten)]
    pub adapter: Adapter,
    /// The jobs' seconds do not count this.
    pub opening_seconds: Option<f64>,
    pub failure: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Benchmark {
    pub threads: usize,
    pub instructions: String,
    pub adapters: Vec<TriedAdapter>,
    pub jobs: Vec<Measurement>,
}

impl Benchmark {
    /// Climbs each kind's ladder of sizes as far as its share of the `seconds` allows, and shows each job when it is done.
    pub fn run<E: From<Error>>(
        adapters: Vec<Adapter>,
        seconds: f64,
        mut show: impl FnMut(&Measurement) -> Result<(), E>,
    ) -> Result<Self, E> {
        let (threads, instructions) = (rayon::current_num_threads(), instruction_set());
        let adapters = adapters.into_iter().map(TriedAdapter::open).collect();
        let mut this = Self { threads, instructions, adapters, jobs: Vec::new() };
        let start = Instant::now();
        for (done, kind) in Kind::ALL.into_iter().enumerate() {
            let allowed = (seconds - start.elapsed().as_secs_f64()) / (Kind::ALL.len() - done) as f64;
            let (begun, mut gpus) =
                (Instant::now(), Vec::from_iter(this.adapters.iter().map(|tried| tried.adapter.number)));
            for (rung, size) in kind.ladder().into_iter().enumerate() {
                let job = this.measure(kind, size, &gpus, rung == 0)?;
                show(&job)?;
                let left = allowed - begun.elapsed().as_secs_f64();
                let keeps_up = |gpu: &&Comparison| this.is_hardware(gpu.gpu) && GROWTH * gpu.seconds < left;
                gpus = job.gpus.iter().filter(keeps_up).map(|gpu| gpu.gpu).collect();
                let is_last = GROWTH * job.cpu_seconds > left;
                this.jobs.push(job);
                if is_last {
                    break;
                }
            }
        }
        Ok(this)
    }

    fn is_hardware(&self, number: usize) -> bool {
        self.adapters.iter().any(|tried| tried.adapter.number == number && tried.adapter.kind != AdapterKind::Software)
    }

    /// A kind's first job runs twice on a GPU, since the first time may compile its shaders.
    fn measure(&mut self, kind: Kind, size: Size, gpus: &[usize], is_first: bool) -> Result<Measurement> {
        let trial = Trial::new(kind, size)?;
        let (cpu, cpu_seconds) = timed(|| trial.run(None))?;
        let mut job = Measurement { kind, size, cpu_seconds, gpus: Vec::new() };
        for tried in
            self.adapters.iter_mut().filter(|tried| tried.failure.is_none() && gpus.contains(&tried.adapter.number))
        {
            let run = || timed(|| trial.run(Some(tried.adapter.number)));
            let warms_up = is_first && tried.adapter.kind != AdapterKind::Software;
            let (results, seconds) = match if warms_up { run().and_then(|_| run()) } else { run() } {
                Err(Error::Device(failure)) => {
                    tried.failure = Some(failure);
                    continue;
                }
                outcome => outcome?,
            };
            let work = results.summary().device.work.unwrap_or_default();
            let pairs = results.outcomes().iter().zip(cpu.outcomes());
            let difference = pairs.map(|(gpu, cpu)| difference(gpu, cpu)).max_by(f64::total_cmp).unwrap_or(0.0);
            job.gpus.push(Comparison {
                gpu: tried.adapter.number,
                seconds,
                ratio: cpu_seconds / seconds,
                teraflops: work.operations as f64 / seconds / 1e12,
                difference,
                agrees: difference <= 1.0,
                work,
                timing: kind.teaches().and_then(|stage| timing(stage, &cpu, &results)),
            });
        }
        Ok(job)
    }

    /// Whether an adapter neither failed nor differed from the CPU.
    pub fn is_sound(&self, tried: &TriedAdapter) -> bool {
        let mut runs = self.jobs.iter().flat_map(|job| &job.gpus).filter(|gpu| gpu.gpu == tried.adapter.number);
        tried.failure.is_none() && runs.all(|gpu| gpu.agrees)
    }

    /// What `auto` needs to know of the sound adapters.
    pub fn speeds(&self) -> Speeds {
        let speeds = |tried: &TriedAdapter| {
            let Adapter { number, name, backend, .. } = tried.adapter.clone();
            let runs = self.jobs.iter().flat_map(|job| &job.gpus).filter(|gpu| gpu.gpu == number);
            let timings = runs.filter_map(|gpu| gpu.timing).collect();
            Some(AdapterSpeeds { number, name, backend, opening_seconds: tried.opening_seconds?, timings })
        };
        Speeds::new(self.adapters.iter().filter(|tried| self.is_sound(tried)).filter_map(speeds).collect())
    }
}

impl TriedAdapter {
    fn open(adapter: Adapter) -> Self {
        // The second time is that of any later run, for which the driver has cached the shaders.
        let time = || timed(|| open_and_close(adapter.number));
        let seconds = time().and_then(|_| time()).map(|((), seconds)| seconds);
        Self {
            opening_seconds: seconds.as_ref().ok().copied(),
            failure: seconds.err().map(|error| error.to_string()),
            adapter,
        }
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    work().map(|value| (value, start.elapsed().as_secs_f64()))
}

/// Both runs have the same stages, and the GPU's has their loads.
fn timing(job: Job, cpu: &Results, gpu: &Results) -> Option<Timing> {
    let mut stages = gpu.summary().device.stages.iter().zip(&cpu.summary().device.stages);
    let (&(load, gpu_seconds), &(_, cpu_seconds)) = stages.rfind(|((load, _), _)| load.job == job)?;
    Some(Timing { load, cpu_seconds, gpu_seconds })
}

/// The largest difference between two runs' p-values, as a share of what is allowed. It is NaN if any is.
fn difference(found: &OutcomeResults, expected: &OutcomeResults) -> f64 {
    let is_analytic = expected.shared.analysis.neighbourhoods.metric() == Metric::Aitchison;
    let (found, expected) = (&found.evidence, &expected.evidence);
    let in_ln_p =
        found.features.iter().zip(expected.features.iter()).filter(|_| is_analytic).map(|(found, expected)| {
            let (found, expected) = (found.combined.ln_upper, expected.combined.ln_upper);
            (found - expected).abs() / expected.abs().max(1.0) / ALLOWED_IN_LN_P
        });
    let permutations =
        expected.tested().filter_map(|feature| found.permutation(feature).zip(expected.permutation(feature)));
    let in_matches = permutations.map(|(found, expected)| {
        let count = f64::from(expected.count);
        (found.p_value.value() - expected.p_value.value()).abs() * count
            / (ALLOWED_MATCHES.0 + ALLOWED_MATCHES.1 * count)
    });
    in_ln_p.chain(in_matches).max_by(f64::total_cmp).unwrap_or(0.0)
}
