//! The adapters of this machine.

use crate::engine::{Adapter, AdapterKind};

/// The adapters of this machine, the one that [`Device::Gpu`](crate::Device::Gpu) takes first. Empty without a driver.
pub fn adapters() -> Vec<Adapter> {
    find_adapters().into_iter().map(|(description, _)| description).collect()
}

pub(super) fn find_adapters() -> Vec<(Adapter, wgpu::Adapter)> {
    let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
    options.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(options.with_env());
    let mut found = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    found.sort_by_key(kind_of);
    let describe = |(number, adapter): (usize, wgpu::Adapter)| {
        let (info, limits, kind) = (adapter.get_info(), adapter.limits(), kind_of(&adapter));
        let largest_buffer = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        (Adapter { number, name: info.name, backend: info.backend.to_string(), kind, largest_buffer }, adapter)
    };
    found.into_iter().enumerate().map(describe).collect()
}

fn kind_of(adapter: &wgpu::Adapter) -> AdapterKind {
    match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
        wgpu::DeviceType::Cpu => AdapterKind::Software,
        _ => AdapterKind::Integrated,
    }
}
