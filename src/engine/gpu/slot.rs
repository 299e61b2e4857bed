//! The buffers that hold one batch at a time, and a round trip through them.

use std::{
    sync::{Arc, mpsc},
    time::Instant,
};

use rayon::prelude::*;
use wgpu::BufferUsages;

use super::{
    Gpu,
    device::Notice,
    layout::{ALIGNMENT, Arrays, Layout, RECEIPT_BYTES, Region, Results},
    program::Program,
    shaders::Stage,
};
use crate::{engine::DeviceWork, error::Result};

/// Memory that the host can reach is slow to allocate, and larger transfers gain nothing.
const LARGEST_TRANSFER: usize = 64 << 20;
/// The host copies an upload in parts of this size, on all its threads.
const COPIED_AT_ONCE: usize = 1 << 18;

/// A slot's four buffers, or something about each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Buffers<T> {
    /// The receipts, and the arrays of a [`Layout`].
    pub batch: T,
    /// The jobs and the stages of a round.
    orders: T,
    pub upload: T,
    pub download: T,
}

impl<T> Buffers<T> {
    fn all(self) -> [T; 4] {
        [self.batch, self.orders, self.upload, self.download]
    }
}

impl Buffers<usize> {
    /// The most that each buffer may take of a `budget`. With fixed shares none ever has to shrink for another.
    pub fn limits(budget: usize, largest_buffer: usize) -> Self {
        let aligned = |bytes: usize| bytes.min(largest_buffer) / ALIGNMENT * ALIGNMENT;
        let transfer = aligned((budget / 6).min(LARGEST_TRANSFER));
        let orders = aligned(transfer / 4);
        Self { batch: aligned(budget - 2 * transfer - orders), orders, upload: transfer, download: transfer }
    }

    /// The largest ratio of a size to its limit.
    pub fn share_of(self, limits: Self) -> f64 {
        self.all().into_iter().zip(limits.all()).map(|(size, limit)| size as f64 / limit as f64).fold(0.0, f64::max)
    }
}

/// What the host keeps of a batch's layout.
#[derive(Default)]
struct Loaded {
    results: std::ops::Range<usize>,
    first_result: u32,
    arrays: Vec<Arrays>,
    /// The sum of the tickets of all the workgroups so far.
    receipts_due: u32,
}

pub(super) struct Slot {
    gpu: Arc<Gpu>,
    buffers: Buffers<Option<wgpu::Buffer>>,
    loaded: Loaded,
    /// Counts this slot's dispatches, so that stale memory cannot pass for a receipt.
    serial: u32,
    /// Those of the round that is under way.
    mappings: Vec<Notice>,
}

impl Slot {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, buffers: Buffers::default(), loaded: Loaded::default(), serial: 0, mappings: Vec::new() }
    }

    pub fn sizes(&self) -> Buffers<usize> {
        let size = |buffer: &Option<wgpu::Buffer>| buffer.as_ref().map_or(0, |buffer| buffer.size() as usize);
        let Buffers { batch, orders, upload, download } = &self.buffers;
        Buffers { batch: size(batch), orders: size(orders), upload: size(upload), download: size(download) }
    }

    pub fn bytes(&self) -> usize {
        self.sizes().all().into_iter().sum()
    }

    /// The sizes for a round of this `program`, which starts a batch if it has a `layout`.
    pub fn needs(&self, layout: Option<&Layout<'_>>, program: &Program) -> Buffers<usize> {
        let orders = self.stages_start(program) + program.dispatches.len() * self.stage_stride();
        let Some(layout) = layout else { return Buffers { orders, upload: orders, ..Buffers::default() } };
        let given = layout.range(Region::GivenPairs).len() + layout.range(Region::GivenQuads).len();
        let download = RECEIPT_BYTES + layout.range(Region::Results).len();
        Buffers { batch: layout.size(), orders, upload: orders + given, download }
    }

    fn stage_stride(&self) -> usize {
        (self.gpu.device.limits().min_uniform_buffer_offset_alignment as usize)
            .max(size_of::<Stage>().next_power_of_two())
    }

    fn stages_start(&self, program: &Program) -> usize {
        program.jobs.len().max(1).next_multiple_of(ALIGNMENT)
    }

    /// Replaces each buffer that is too small, with room to grow. Returns whether that worked within the `limits`.
    pub fn reserve(&mut self, needs: Buffers<usize>, limits: Buffers<usize>) -> bool {
        let usages = [
            BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        ];
        let Buffers { batch, orders, upload, download } = &mut self.buffers;
        let sizes = needs.all().into_iter().zip(limits.all());
        for ((buffer, usage), (needed, limit)) in [batch, orders, upload, download].into_iter().zip(usages).zip(sizes) {
            if needed > limit {
                return false;
            }
            if buffer.as_ref().map_or(0, wgpu::Buffer::size) < needed as u64 {
                buffer.take().inspect(wgpu::Buffer::destroy);
                *buffer = self.gpu.allocate((needed + needed / 2).next_multiple_of(ALIGNMENT).min(limit), usage);
                if buffer.is_none() {
                    return false;
                }
            }
        }
        true
    }

    pub fn release(&mut self) {
        std::mem::take(&mut self.buffers).all().iter().flatten().for_each(wgpu::Buffer::destroy);
    }

    /// Starts a round, for which there is [room](Self::reserve). With a `layout` it is the first of a batch.
    pub fn submit(
        &mut self,
        study: &wgpu::Buffer,
        layout: Option<&Layout<'_>>,
        program: &Program,
        work: &mut DeviceWork,
    ) -> Result<()> {
        let gpu = Arc::clone(&self.gpu);
        let Buffers { batch: Some(batch), orders: Some(orders), upload: Some(upload), download: Some(download) } =
            self.buffers.clone()
        else {
            return Err(gpu.error("a batch has no memory"));
        };
        let buffers = Buffers { batch, orders, upload, download };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        if let Some(layout) = layout {
            let (results, first_result) = (layout.range(Region::Results), layout.first_result());
            self.loaded = Loaded { results, first_result, arrays: layout.arrays(), receipts_due: 0 };
            for range in [0..RECEIPT_BYTES, layout.range(Region::ZeroedPairs)] {
                encoder.clear_buffer(&buffers.batch, range.start as u64, Some(range.len() as u64));
            }
        }
        work.uploaded_bytes += self.upload(&buffers, layout, program, &mut encoder)? as u64;

        let pipelines = gpu.pipelines(program.dispatches.iter().map(|dispatch| dispatch.source));
        let bindings: Vec<_> =
            self.loaded.arrays.iter().map(|arrays| self.bind(&buffers, study, arrays.clone())).collect();
        let mut stages = (self.stages_start(program) as u32..).step_by(self.stage_stride());
        let mut submit = |encoder: wgpu::CommandEncoder| {
            // A driver may hold a submission until the one before it is done.
            let (commands, start) = (encoder.finish(), Instant::now());
            gpu.queue.submit([commands]);
            work.waiting_seconds += start.elapsed().as_secs_f64();
        };
        for submission in program.dispatches.chunk_by(|_, next| !next.starts_submission) {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (dispatch, stage) in submission.iter().zip(&mut stages) {
                #[cfg(test)]
                if gpu.faults.strikes_dispatch(&gpu) {
                    continue;
                }
                pass.set_pipeline(&pipelines[dispatch.source.name]);
                pass.set_bind_group(0, &bindings[dispatch.window.map_or(0, |window| window + 1)], &[stage]);
                pass.dispatch_workgroups(
                    dispatch.across.len() as u32,
                    dispatch.jobs.len() as u32,
                    dispatch.deep.len() as u32,
                );
            }
            drop(pass);
            let next = gpu.device.create_command_encoder(&Default::default());
            submit(std::mem::replace(&mut encoder, next));
        }
        let Loaded { results, .. } = &self.loaded;
        let receipts = RECEIPT_BYTES as u64;
        encoder.copy_buffer_to_buffer(&buffers.batch, 0, &buffers.download, 0, receipts);
        encoder.copy_buffer_to_buffer(
            &buffers.batch,
            results.start as u64,
            &buffers.download,
            receipts,
            results.len() as u64,
        );
        submit(encoder);
        gpu.check()?;
        self.mappings = vec![
            map(buffers.download.slice(..receipts + results.len() as u64), wgpu::MapMode::Read),
            map(buffers.upload.slice(..), wgpu::MapMode::Write),
        ];

        work.dispatches += program.dispatches.len() as u64;
        work.round_trips += 1;
        work.operations += 2 * program.cost.multiply_adds as u64;
        work.modelled_traffic_bytes += program.cost.memory_bytes as u64;
        Ok(())
    }

    /// Sends the jobs, their stages, and whatever the `layout` gives. Returns how many bytes that is.
    fn upload(
        &mut self,
        buffers: &Buffers<wgpu::Buffer>,
        layout: Option<&Layout<'_>>,
        program: &Program,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<usize> {
        let stages = self.stages(program);
        let mut parts = vec![(0, &program.jobs[..]), (self.stages_start(program), &stages[..])];
        let mut end = self.stages_start(program) + stages.len();
        encoder.copy_buffer_to_buffer(&buffers.upload, 0, &buffers.orders, 0, end as u64);
        for (layout, region) in layout
            .into_iter()
            .flat_map(|layout| [Region::GivenPairs, Region::GivenQuads].map(|region| (layout, region)))
        {
            let range = layout.range(region);
            parts.extend(layout.given(region).map(|(place, bytes)| (end + place, bytes)));
            encoder.copy_buffer_to_buffer(
                &buffers.upload,
                end as u64,
                &buffers.batch,
                range.start as u64,
                range.len() as u64,
            );
            end += range.len();
        }

        let mut view = buffers.upload.get_mapped_range_mut(..end as u64).map_err(|error| self.gpu.error(error))?;
        let (mut rest, mut position, mut copies) = (view.slice(..), 0, Vec::new());
        for (place, bytes) in parts {
            rest = rest.into_slice(place - position..);
            for chunk in bytes.chunks(COPIED_AT_ONCE) {
                let (target, after) = rest.split_at(chunk.len());
                copies.push((target, chunk));
                rest = after;
            }
            position = place + bytes.len();
        }
        copies.into_par_iter().with_min_len(8).for_each(|(mut target, chunk)| target.copy_from_slice(chunk));
        drop(view);
        buffers.upload.unmap();
        Ok(end)
    }

    /// Gives each dispatch its ticket, and notes what the receipts must then add up to.
    fn stages(&mut self, program: &Program) -> Vec<u8> {
        let stride = self.stage_stride();
        let mut bytes = vec![0; program.dispatches.len() * stride];
        for (dispatch, bytes) in program.dispatches.iter().zip(bytes.chunks_exact_mut(stride)) {
            self.serial = self.serial.wrapping_add(1);
            // Odd, so that no number of missing workgroups adds up to 0.
            let ticket = self.serial.wrapping_mul(2).wrapping_add(1).wrapping_mul(0x9e37_79b1);
            let workgroups = (dispatch.across.len() * dispatch.jobs.len() * dispatch.deep.len()) as u32;
            self.loaded.receipts_due = self.loaded.receipts_due.wrapping_add(workgroups.wrapping_mul(ticket));
            let stage = Stage {
                first_job: dispatch.jobs.start,
                step: dispatch.step,
                ticket,
                first_across: dispatch.across.start,
                first_deep: dispatch.deep.start,
            };
            bytes[..size_of::<Stage>()].copy_from_slice(bytemuck::bytes_of(&stage));
        }
        bytes
    }

    fn bind(&self, buffers: &Buffers<wgpu::Buffer>, study: &wgpu::Buffer, arrays: Arrays) -> wgpu::BindGroup {
        let part = |buffer, range: std::ops::Range<usize>| {
            let size = wgpu::BufferSize::new(range.len() as u64);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: range.start as u64, size })
        };
        let resources = [
            part(&buffers.orders, 0..size_of::<Stage>()),
            buffers.orders.as_entire_binding(),
            study.as_entire_binding(),
            part(&buffers.batch, arrays.pairs),
            part(&buffers.batch, arrays.quads),
            part(&buffers.batch, 0..RECEIPT_BYTES),
            part(&buffers.batch, arrays.basis),
        ];
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let layout = &self.gpu.bindings;
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// Waits for the round to end.
    pub fn wait(&mut self) -> Result<()> {
        std::mem::take(&mut self.mappings).iter().try_for_each(|mapping| self.gpu.wait_for(mapping))
    }

    /// Lends out the results of a round that has ended, if every workgroup has shown that it ran. A driver may report a
    /// submission as done although it has cut it short, as Metal does after a time-out.
    pub fn read<T>(&self, read: impl FnOnce(Results<'_>) -> T) -> Result<T> {
        let download = self.buffers.download.as_ref().ok_or_else(|| self.gpu.error("a batch has no memory"))?;
        let end = RECEIPT_BYTES + self.loaded.results.len();
        let view = download.get_mapped_range(..end as u64).map_err(|error| self.gpu.error(error))?;
        let (receipts, rows) = view.split_at(RECEIPT_BYTES);
        let receipts: &[u32] = bytemuck::cast_slice(receipts);
        if receipts.iter().fold(0, |sum: u32, &receipt| sum.wrapping_add(receipt)) != self.loaded.receipts_due {
            return Err(self.gpu.error("it left some of its work undone, as after a time-out"));
        }
        let value = read(Results { rows: bytemuck::cast_slice(rows), first_quad: self.loaded.first_result });
        drop(view);
        download.unmap();
        Ok(value)
    }
}

fn map(slice: wgpu::BufferSlice<'_>, mode: wgpu::MapMode) -> Notice {
    let (sender, mapping) = mpsc::channel();
    slice.map_async(mode, move |outcome| drop(sender.send(outcome)));
    mapping
}
