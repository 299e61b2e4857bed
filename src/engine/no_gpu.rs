//! What a build without the `gpu` feature has in place of that engine.

use super::{Adapter, CpuEngine, DeviceAccount, Engine};
use crate::error::{Error, Result};

/// The adapters of this machine: none, in a build without the `gpu` feature.
pub fn adapters() -> Vec<Adapter> {
    Vec::new()
}

fn absent<T>() -> Result<T> {
    Err(Error::Device("no GPU was found, since phylopost was built without its gpu feature".into()))
}

pub(super) fn prepare(_: &[usize]) -> Result<()> {
    absent()
}

pub(crate) fn open_and_close(_: usize) -> Result<()> {
    absent()
}

/// There are never any.
pub(super) enum Cards {}

impl Cards {
    pub fn open(_: &[usize], _: usize, _: bool) -> Result<Self> {
        absent()
    }

    pub fn adapters(&self) -> Vec<Adapter> {
        match *self {}
    }

    pub fn has_failed(&self) -> bool {
        match *self {}
    }

    pub fn describe(&self, _: &mut DeviceAccount) {
        match *self {}
    }

    pub fn run<T>(&mut self, _: CpuEngine<'_>, _: impl FnOnce(&mut dyn Engine) -> Result<T>) -> Result<T> {
        match *self {}
    }
}
