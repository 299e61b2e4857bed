//! The GPUs of a run.

use std::sync::Arc;

use super::{Card, Gpu, study};
use crate::{
    engine::{Adapter, CpuEngine, DeviceAccount, DeviceWork},
    error::{Error, Result},
};

/// What the cards have done, as [`DeviceAccount`] tells it.
#[derive(Clone, Debug, Default)]
pub(super) struct GpuAccount {
    pub gpu_batches: usize,
    pub oversized_groups: usize,
    pub failure: Option<String>,
    pub work: DeviceWork,
}

/// They keep their buffers from one study to the next.
pub(crate) struct Cards {
    pub(super) cards: Vec<Card>,
    /// Whether the CPU goes on after a failure.
    may_give_up: bool,
    pub(super) account: GpuAccount,
}

impl Cards {
    /// `memory` is the most bytes to hold on each.
    pub fn open(numbers: &[usize], memory: usize, may_give_up: bool) -> Result<Self> {
        Ok(Self::new(numbers.iter().map(|&number| Gpu::shared(number)).collect::<Result<_>>()?, memory, may_give_up))
    }

    pub(super) fn new(gpus: Vec<Arc<Gpu>>, memory: usize, may_give_up: bool) -> Self {
        let cards = gpus.into_iter().map(|gpu| Card::new(gpu, memory)).collect();
        Self { cards, may_give_up, account: GpuAccount::default() }
    }

    pub fn adapters(&self) -> Vec<Adapter> {
        self.cards.iter().map(|card| card.gpu.adapter.clone()).collect()
    }

    pub fn has_failed(&self) -> bool {
        self.account.failure.is_some()
    }

    /// Adds what the cards have done to a run's `account`.
    pub fn describe(&self, account: &mut DeviceAccount) {
        let GpuAccount { gpu_batches, oversized_groups, failure, work } = self.account.clone();
        let mut adapters = self.adapters().into_iter();
        (account.name, account.adapter, account.more_adapters) = ("gpu", adapters.next(), adapters.collect());
        (account.gpu_batches, account.oversized_groups) = (gpu_batches, oversized_groups);
        (account.gpu_failure, account.work) = (failure, Some(work));
    }

    /// Passes an `error` on, unless it is a GPU's and the CPU may take over.
    pub(super) fn give_up(&mut self, error: Error) -> Result<()> {
        match error {
            Error::Device(failure) if self.may_give_up => {
                self.account.failure = Some(failure);
                Ok(())
            }
            error => Err(error),
        }
    }

    /// Returns whether every card now holds the study.
    pub(super) fn load(&mut self, cpu: CpuEngine<'_>) -> Result<bool> {
        let fits = |card: &Card| card.can_hold(study::bytes(cpu.factors)) && cpu.factors.rows <= card.longest_side();
        if !self.cards.iter().all(fits) {
            return Ok(false);
        }
        let study = study::encoded(cpu.factors);
        for card in &mut self.cards {
            if !card.load(bytemuck::cast_slice(&study), &mut self.account.work)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
