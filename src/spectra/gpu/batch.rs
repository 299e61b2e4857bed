//! A batch on the device: its buffers, the order of its shaders, and reading back.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
};

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::{
    Gpu,
    pack::{Packed, Shape, Task},
    shaders::{self, Job, PANEL, SIDE, SLICED_ROWS, SLOTS, Shader, Stage},
};
use crate::{
    Metric, Result,
    simd::Lanes,
    spectra::{KernelForm, RESTART_NOISE, Reduction},
};

/// The distance between two values of the uniform, the largest alignment that an adapter may ask for.
const STAGE_STRIDE: usize = 256;
const SWEEPS: usize = 4;

pub(super) struct Batch<'a> {
    gpu: &'a Gpu,
    shape: Shape<'a>,
    stages: wgpu::Buffer,
    pairs: wgpu::Buffer,
    weights: wgpu::Buffer,
    work: wgpu::Buffer,
    results: wgpu::Buffer,
    dense: wgpu::Buffer,
}

/// Records shaders for some of a batch's jobs.
struct Recorder<'a> {
    gpu: &'a Gpu,
    pass: wgpu::ComputePass<'a>,
    bindings: wgpu::BindGroup,
    jobs: &'a [Job],
}

impl Recorder<'_> {
    fn stage(&mut self, step: usize, sweep: usize) {
        self.pass.set_bind_group(0, &self.bindings, &[((step * SWEEPS + sweep) * STAGE_STRIDE) as u32]);
    }

    /// Workgroups enough for the job with the largest `extent`, at `per_workgroup` each.
    fn cover(&self, extent: fn(&Job) -> u32, per_workgroup: usize) -> usize {
        (self.jobs.iter().map(extent).max().unwrap_or(0) as usize).div_ceil(per_workgroup)
    }

    fn run(&mut self, shader: Shader, across: usize, deep: usize) {
        self.pass.set_pipeline(&self.gpu.pipeline(shader));
        self.pass.dispatch_workgroups(across as u32, self.jobs.len() as u32, deep as u32);
    }
}

impl<'a> Batch<'a> {
    pub fn upload(gpu: &'a Gpu, shape: Shape<'a>, packed: &Packed) -> Result<Self> {
        let mut stages = vec![0; (shape.steps + 1) * SWEEPS * STAGE_STRIDE];
        for (index, bytes) in stages.chunks_exact_mut(STAGE_STRIDE).enumerate() {
            let (step, sweep) = ((index / SWEEPS) as u32, (index % SWEEPS) as u32);
            let stage =
                Stage { step, sweep, design_rank: shape.factors.design_rank as u32, restart_noise: RESTART_NOISE };
            bytes[..size_of::<Stage>()].copy_from_slice(bytemuck::bytes_of(&stage));
        }
        let zeros = |bytes: usize| gpu.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let batch = Self {
            gpu,
            shape,
            stages: gpu.upload(&stages, BufferUsages::UNIFORM),
            pairs: gpu.upload(&packed.pairs, BufferUsages::STORAGE),
            weights: gpu.upload(&packed.weights, BufferUsages::STORAGE),
            work: zeros(packed.work_rows * size_of::<Lanes>()),
            results: zeros(packed.result_rows * size_of::<Lanes>()),
            dense: match shape.task {
                Task::Sums(scores) => {
                    scores.uploaded.get_or_init(|| gpu.upload(&scores.values, BufferUsages::STORAGE)).clone()
                }
                _ => zeros((4 * packed.dense_floats).max(16)),
            },
        };
        gpu.check().map(|()| batch)
    }

    /// One short submission.
    fn submit(&self, jobs: &[Job], record: impl FnOnce(&mut Recorder<'_>)) {
        let gpu = self.gpu;
        let job_buffer = gpu.upload(jobs, BufferUsages::STORAGE);
        let stage = wgpu::BufferBinding {
            buffer: &self.stages,
            offset: 0,
            size: wgpu::BufferSize::new(size_of::<Stage>() as u64),
        };
        let storage = [&job_buffer, &self.pairs, &self.weights, &self.work, &self.results, &self.dense];
        let resources =
            [wgpu::BindingResource::Buffer(stage)].into_iter().chain(storage.map(wgpu::Buffer::as_entire_binding));
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &gpu.bindings,
            entries: &entries,
        });

        let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut recorder =
            Recorder { gpu, pass: encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()), bindings, jobs };
        recorder.stage(0, 0);
        record(&mut recorder);
        drop(recorder);
        gpu.queue.submit([encoder.finish()]);
    }

    /// The local distances, then the Gower-centred kernels.
    pub fn build_kernels(&self, jobs: &[Job], form: KernelForm) {
        let (rows, design_rank) = (self.shape.factors.rows, self.shape.factors.design_rank);
        self.submit(jobs, |recorder| {
            let shader = match form.metric {
                Metric::Aitchison => shaders::LOCAL_DISTANCE,
                Metric::BrayCurtis => shaders::BRAY_CURTIS,
                Metric::WeightedUnifrac => {
                    recorder.run(shaders::BRANCH_AMOUNTS, rows.div_ceil(SLOTS), 1);
                    shaders::WEIGHTED_UNIFRAC
                }
            };
            recorder.run(shader, rows.div_ceil(SIDE), rows.div_ceil(SIDE));
        });
        if !form.is_centred {
            return;
        }
        self.submit(jobs, |recorder| {
            for sweep in 1..=2 {
                recorder.stage(0, sweep);
                recorder.run(shaders::FIND_DESIGN_COMPONENTS, rows.div_ceil(SLOTS), design_rank);
                recorder.run(shaders::REMOVE_DESIGN_COMPONENTS, rows.div_ceil(SLOTS), rows);
            }
        });
    }

    /// Finds tr K² and the first Lanczos vector.
    pub fn start(&self, jobs: &[Job]) {
        if let Task::Explicit(form) = self.shape.task {
            self.build_kernels(jobs, form);
        } else {
            self.submit(jobs, |recorder| {
                recorder.run(shaders::DENSIFY, recorder.cover(|job| job.rows, SLICED_ROWS), 1);
                recorder.run(shaders::SQUARE_TRACE, recorder.cover(|job| job.members, PANEL), 1);
            });
        }
        self.submit(jobs, |recorder| {
            recorder.run(shaders::SEED, recorder.cover(|job| job.dimension, SLOTS), 1);
            self.apply_kernels(recorder);
            recorder.run(shaders::NORMALISE, 1, 1);
        });
    }

    /// Takes the `steps` on each job that has so many dimensions.
    pub fn advance(&self, jobs: &[Job], steps: std::ops::Range<usize>) {
        let mut step = steps.start;
        while step < steps.end {
            let jobs: Vec<Job> = jobs.iter().copied().filter(|job| job.dimension as usize > step).collect();
            let Some(shortest) = jobs.iter().map(|job| job.dimension as usize).min() else { return };
            let end = shortest.min(steps.end).min(step + 8);
            self.submit(&jobs, |recorder| (step..end).for_each(|step| self.take_step(recorder, step)));
            step = end;
        }
    }

    fn take_step(&self, recorder: &mut Recorder<'_>, step: usize) {
        for sweep in 1..SWEEPS {
            recorder.stage(step, sweep);
            if sweep == 1 {
                self.apply_kernels(recorder);
            }
            recorder.run(shaders::FIND_COMPONENTS, if sweep == 1 { step.min(1) } else { step } + 1, 1);
            recorder.run(shaders::REMOVE_COMPONENTS, recorder.cover(|job| job.dimension, SLOTS), 1);
        }
        recorder.run(shaders::NORMALISE, 1, 1);
    }

    fn apply_kernels(&self, recorder: &mut Recorder<'_>) {
        if let Task::Explicit(_) = self.shape.task {
            recorder.run(shaders::EXPLICIT_PRODUCT, recorder.cover(|job| job.dimension, SLICED_ROWS), 1);
        } else {
            recorder.run(shaders::SPREAD, recorder.cover(|job| job.rows, SLICED_ROWS), 1);
            recorder.run(shaders::GATHER, recorder.cover(|job| job.members, SLICED_ROWS), 1);
        }
    }

    pub fn read_results(&self) -> Result<Vec<Lanes>> {
        self.gpu.download(&self.results, 0..self.results.size() as usize / size_of::<Lanes>())
    }

    pub fn find_sums(&self, jobs: &[Job]) {
        self.submit(jobs, |recorder| {
            recorder.run(shaders::WEIGHTED_SUMS, recorder.cover(|job| job.dimension, SLOTS), 1)
        });
    }

    /// A job's parts of tr K² or its sums, out of what [`Self::read_results`] returned.
    pub fn parts<'r>(&self, results: &'r [Lanes], job: &Job) -> &'r [Lanes] {
        &results[job.squares as usize..][..self.shape.parts(job.members as usize)]
    }

    /// A job's first `steps`, out of what [`Self::read_results`] returned.
    pub fn reduction(&self, results: &[Lanes], job: &Job, steps: usize) -> Reduction {
        let entries = &results[job.tridiagonal as usize + 1..][..2 * steps];
        let parts = self.parts(results, job);
        Reduction {
            diagonal: entries.iter().copied().step_by(2).collect(),
            off_diagonal: entries.iter().copied().skip(1).step_by(2).collect(),
            square_trace: Lanes::from_fn(|lane| parts.iter().map(|part| f64::from(part.0[lane])).sum::<f64>() as f32),
            dimension: job.dimension as usize,
        }
    }

    /// A job's n × n kernels.
    pub fn read_kernels(&self, job: &Job) -> Result<Vec<Lanes>> {
        self.gpu.download(&self.work, job.scratch as usize..job.scratch as usize + self.shape.factors.rows.pow(2))
    }
}

impl Gpu {
    fn buffer(&self, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    fn upload<T: Pod>(&self, data: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let buffer = self.buffer(size_of_val(data), usage | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        buffer
    }

    fn download(&self, source: &wgpu::Buffer, rows: std::ops::Range<usize>) -> Result<Vec<Lanes>> {
        let staging = self.buffer(rows.len() * size_of::<Lanes>(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encoder.copy_buffer_to_buffer(source, (rows.start * size_of::<Lanes>()) as u64, &staging, 0, staging.size());
        let submission = self.queue.submit([encoder.finish()]);
        self.check()?;

        let (sender, mapped) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
        // wgpu panics, where it could return an error, if the device is lost during the wait.
        let wait = || self.device.poll(wgpu::PollType::Wait { submission_index: submission, timeout: None });
        catch_unwind(AssertUnwindSafe(wait))
            .map_err(|_| self.error("the device was lost"))?
            .map_err(|error| self.error(error))?;
        self.check()?;
        mapped.recv().map_err(|error| self.error(error))?.map_err(|error| self.error(error))?;
        let view = staging.get_mapped_range(..).map_err(|error| self.error(error))?;
        Ok(bytemuck::pod_collect_to_vec(&view))
    }
}
