//! Finding and opening a GPU, and hearing of its failures.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use serde::Serialize;

use super::shaders::{Shader, Stage};
use crate::{Error, Result};

/// The buffers of `batch.wgsl` after its uniform: whether each is read-only.
const STORAGE_BINDINGS: [bool; 6] = [true, true, true, false, false, false];

/// A graphics adapter that wgpu can compute on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// As the driver names it.
    pub name: String,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: String,
    /// What sort of device it is.
    pub kind: AdapterKind,
    /// The most bytes that one buffer of a shader may have.
    pub largest_buffer: u64,
}

/// Kinds of adapter, the most preferred first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AdapterKind {
    /// A card of its own.
    Discrete,
    /// Part of the processor, or of a virtual machine.
    Integrated,
    /// An emulation on the CPU, such as lavapipe.
    Software,
}

/// The adapters of this machine, the one that a run would take first. Empty without a driver.
pub fn adapters() -> Vec<Adapter> {
    find_adapters().into_iter().map(|(description, _)| description).collect()
}

fn find_adapters() -> Vec<(Adapter, wgpu::Adapter)> {
    let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
    options.flags = wgpu::InstanceFlags::empty();
    let found = pollster::block_on(wgpu::Instance::new(options.with_env()).enumerate_adapters(wgpu::Backends::PRIMARY));
    let describe = |adapter: wgpu::Adapter| {
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
            _ => AdapterKind::Integrated,
        };
        let largest_buffer = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        (Adapter { name: info.name, backend: info.backend.to_string(), kind, largest_buffer }, adapter)
    };
    let mut adapters: Vec<_> = found.into_iter().map(describe).collect();
    adapters.sort_by_key(|(description, _)| description.kind);
    adapters
}

/// An open device.
#[derive(Debug)]
pub(crate) struct Gpu {
    pub adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) bindings: wgpu::BindGroupLayout,
    pipelines: Mutex<HashMap<&'static str, wgpu::ComputePipeline>>,
    /// wgpu reports failures to a callback. After the first, no result is trusted.
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    /// The process's device, opened on first use and again after a failure, if it is at least of the `least` kind.
    pub fn shared(least: AdapterKind) -> Result<Option<Arc<Self>>> {
        static SHARED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        // A calibration asks once for each replicate, and each search takes time.
        static NONE_IS_DISCRETE: OnceLock<()> = OnceLock::new();
        if least == AdapterKind::Discrete && NONE_IS_DISCRETE.get().is_some() {
            return Ok(None);
        }
        if shared.as_ref().is_none_or(|gpu| gpu.check().is_err()) {
            *shared = Self::open(least)?.map(Arc::new);
            if shared.is_none() {
                NONE_IS_DISCRETE.get_or_init(|| ());
            }
        }
        Ok(shared.clone().filter(|gpu| gpu.adapter.kind <= least))
    }

    pub fn open(least: AdapterKind) -> Result<Option<Self>> {
        let Some((description, adapter)) = find_adapters().into_iter().find(|(found, _)| found.kind <= least) else {
            return Ok(None);
        };
        let request = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| Error::Device(format!("the GPU {} could not be opened: {error}", description.name)))?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.set(format!("the device was lost ({reason:?}) {message}")))
        });

        let uniform = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: wgpu::BufferSize::new(size_of::<Stage>() as u64),
        };
        let storage = STORAGE_BINDINGS.map(|read_only| wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        });
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            ty,
            visibility: wgpu::ShaderStages::COMPUTE,
            count: None,
        };
        let entries: Vec<_> = (0..).zip([uniform].into_iter().chain(storage)).map(entry).collect();
        let bindings =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        Ok(Some(Self { adapter: description, device, queue, bindings, pipelines: Mutex::default(), failure }))
    }

    /// Compiles a shader when it is first needed.
    pub(super) fn pipeline(&self, shader: Shader) -> wgpu::ComputePipeline {
        let compile = || {
            let label = Some(shader.entry);
            let source = wgpu::ShaderSource::Wgsl(shader.source.into());
            let layout = wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&self.bindings)],
                immediate_size: 0,
            };
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&self.device.create_pipeline_layout(&layout)),
                module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: label,
                // Every shader writes its workgroup memory before it reads it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        self.pipelines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(shader.entry)
            .or_insert_with(compile)
            .clone()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(self.error(failure)))
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string());
        Error::Device(format!("the GPU {} failed: {}", self.adapter.name, cause.trim()))
    }
}

#[cfg(test)]
impl Gpu {
    pub fn lose(&self) {
        self.device.destroy();
    }

    pub fn exhaust(&self) {
        let usage = wgpu::BufferUsages::STORAGE;
        drop(self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 1 << 60,
            usage,
            mapped_at_creation: false,
        }));
    }
}
