//! A GPU with the memory that a run holds on it.

use std::sync::Arc;

use super::{
    Gpu,
    layout::Layout,
    program::Program,
    slot::{Buffers, Slot},
};
use crate::{
    engine::{AdapterKind, DeviceWork},
    error::Result,
};

/// Batches on a card at once, so that it works on one while the host is busy with the other.
pub(super) const SLOTS_A_CARD: usize = 2;

pub(super) struct Card {
    pub gpu: Arc<Gpu>,
    /// The most bytes for all its buffers. It falls where an allocation fails.
    budget: usize,
    study: Option<wgpu::Buffer>,
    pub slots: [Slot; SLOTS_A_CARD],
}

impl Card {
    pub fn new(gpu: Arc<Gpu>, budget: usize) -> Self {
        Self { slots: std::array::from_fn(|_| Slot::new(Arc::clone(&gpu))), gpu, budget, study: None }
    }

    /// The most samples or members that a shader may loop over. Mesa's llvmpipe silently ends a thread's loops after
    /// 65,535 iterations in all.
    pub fn longest_side(&self) -> usize {
        if self.gpu.adapter.kind == AdapterKind::Software { 8192 } else { usize::MAX }
    }

    /// Shaders index with 32 bits.
    pub fn largest_array(&self) -> usize {
        self.gpu.adapter.largest_buffer.min(u32::MAX.into()) as usize
    }

    /// The most bytes for any one array of a batch.
    pub fn room(&self) -> usize {
        self.limits().batch.min(self.largest_array())
    }

    fn study_bytes(&self) -> usize {
        self.study.as_ref().map_or(0, |study| study.size() as usize)
    }

    /// Those of each slot.
    pub fn limits(&self) -> Buffers<usize> {
        self.limits_beside(self.study_bytes())
    }

    fn limits_beside(&self, bytes: usize) -> Buffers<usize> {
        let largest_buffer = usize::try_from(self.gpu.device.limits().max_buffer_size).unwrap_or(usize::MAX);
        Buffers::limits(self.budget.saturating_sub(bytes) / SLOTS_A_CARD, largest_buffer)
    }

    /// Whether there is room for a study of this size, and as much again while it is on its way.
    pub fn can_hold(&self, study_bytes: usize) -> bool {
        study_bytes <= (self.budget / 2).min(self.largest_array())
    }

    /// Replaces the study, between batches. Returns whether it found room.
    pub fn load(&mut self, study: &[u8], work: &mut DeviceWork) -> Result<bool> {
        self.study.take().inspect(wgpu::Buffer::destroy);
        let limits = self.limits_beside(2 * study.len());
        self.slots.iter_mut().filter(|slot| slot.sizes().share_of(limits) > 1.0).for_each(Slot::release);
        self.study = self.gpu.allocate(study.len(), wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST);
        if let Some(buffer) = &self.study {
            self.gpu.queue.write_buffer(buffer, 0, study);
            self.gpu.finish()?;
            work.uploaded_bytes += study.len() as u64;
            self.note_peak(study.len(), work);
        }
        self.gpu.check().map(|()| self.study.is_some())
    }

    /// Starts a round in a `slot`, the first of a batch if there is a `layout`. Where the memory cannot be had, it
    /// lowers the budget and returns false: the batch must then be made again, smaller.
    pub fn submit(
        &mut self,
        slot: usize,
        layout: Option<&Layout<'_>>,
        program: &Program,
        work: &mut DeviceWork,
    ) -> Result<bool> {
        let (needs, limits) = (self.slots[slot].needs(layout, program), self.limits());
        if !self.slots[slot].reserve(needs, limits) {
            self.gpu.check()?;
            let wanted = self.slots[slot].bytes().max(needs.batch);
            self.budget = (self.budget / 2).min(self.study_bytes() + SLOTS_A_CARD * wanted);
            self.slots[slot].release();
            return Ok(false);
        }
        self.note_peak(0, work);
        let study = self.study.as_ref().ok_or_else(|| self.gpu.error("it holds no study"))?;
        self.slots[slot].submit(study, layout, program, work).map(|()| true)
    }

    fn note_peak(&self, in_transit: usize, work: &mut DeviceWork) {
        let held = self.study_bytes() + self.slots.iter().map(Slot::bytes).sum::<usize>();
        work.peak_bytes = work.peak_bytes.max((held + in_transit) as u64);
    }
}
