//! An open GPU: its shaders, its allocations, and hearing of its failures.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError, mpsc},
    time::{Duration, Instant},
};

use super::{
    adapter::find_adapters,
    shaders::{self, Source, Stage},
};
use crate::{
    engine::Adapter,
    error::{Error, Result},
};

/// The buffers of `common.wgsl` after its uniform, and that of `vectors.wgsl`: whether each is read-only.
const STORAGE_BINDINGS: [bool; 6] = [true, true, false, false, false, false];
/// The smallest block in which wgpu takes memory from the driver. Its default is 128 MB.
const SMALLEST_BLOCK: u64 = 4 << 20;

/// Where wgpu says that a buffer has been mapped, or that work is done.
pub(super) type Notice = mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>;

#[derive(Debug)]
pub(super) struct Gpu {
    pub adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) bindings: wgpu::BindGroupLayout,
    pipelines: Mutex<HashMap<&'static str, wgpu::ComputePipeline>>,
    /// wgpu reports failures to a callback. After the first, no result is trusted.
    failure: Arc<OnceLock<String>>,
    #[cfg(test)]
    pub(super) faults: super::tests::Faults,
}

impl Gpu {
    /// The process's device on the adapter of this number, opened on first use and again after a failure.
    pub fn shared(number: usize) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Arc<Gpu>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|gpu| gpu.check().is_ok());
        if let Some(gpu) = open.iter().find(|gpu| gpu.adapter.number == number) {
            return Ok(Arc::clone(gpu));
        }
        let gpu = Arc::new(Self::open(number)?);
        open.push(Arc::clone(&gpu));
        Ok(gpu)
    }

    pub fn open(number: usize) -> Result<Self> {
        let found = find_adapters();
        if found.is_empty() {
            return Err(Error::Device("no GPU was found; install its Vulkan driver, or use Device::Cpu".into()));
        }
        let Some((description, adapter)) = found.into_iter().nth(number) else {
            return Err(Error::Device(format!("there is no GPU {number}; `phylopost devices` lists their numbers")));
        };
        let request = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::Manual {
                suballocated_device_memory_block_size: SMALLEST_BLOCK..SMALLEST_BLOCK,
            },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| Error::Device(format!("the GPU {} could not be opened: {error}", description.name)))?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.set(format!("the device was lost ({reason:?}) {message}")))
        });
        let gpu = Self {
            adapter: description,
            bindings: bind_group_layout(&device),
            device,
            queue,
            pipelines: Mutex::default(),
            failure,
            #[cfg(test)]
            faults: Default::default(),
        };
        gpu.pipelines(shaders::USUAL);
        gpu.check().map(|()| gpu)
    }

    /// The pipelines so far, with those of the `sources`. A driver takes up to 0.6 s for one that it has never seen,
    /// so they compile side by side.
    pub(super) fn pipelines(
        &self,
        sources: impl IntoIterator<Item = Source>,
    ) -> HashMap<&'static str, wgpu::ComputePipeline> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        let missing = sources.into_iter().filter(|source| !pipelines.contains_key(source.name));
        let missing: HashMap<&str, Source> = missing.map(|source| (source.name, source)).collect();
        let (sender, compiled) = mpsc::channel();
        std::thread::scope(|scope| {
            for source in missing.into_values() {
                let sender = sender.clone();
                scope.spawn(move || sender.send((source.name, self.compile(source))));
            }
        });
        pipelines.extend(compiled.try_iter());
        pipelines.clone()
    }

    #[expect(unsafe_code, reason = "on an H100 the checks slowed a tiled product's plain loop from 36 TFLOP/s to 2.7")]
    fn compile(&self, source: Source) -> wgpu::ComputePipeline {
        let label = Some(source.name);
        let module = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source.text.into()) };
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        // SAFETY: the shaders are ours. Each loop is over a count, each divisor is a constant, and each index lies in a
        // range that the batch's `Layout` has claimed. None depends on a floating-point value.
        let module = unsafe { self.device.create_shader_module_trusted(module, checks) };
        let layout =
            wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&self.bindings)], immediate_size: 0 };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: None,
            // Every shader writes its workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }

    /// A buffer, or `None` if the device cannot spare it. One that the host writes comes mapped.
    pub(super) fn allocate(&self, bytes: usize, usage: wgpu::BufferUsages) -> Option<wgpu::Buffer> {
        #[cfg(test)]
        let bytes = self.faults.allocation(bytes);
        let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        });
        let errors = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop()));
        (errors.count() == 0).then_some(buffer)
    }

    /// Waits until all that has been written or submitted is done.
    pub(super) fn finish(&self) -> Result<()> {
        let (sender, done) = mpsc::channel();
        self.queue.submit([]);
        self.queue.on_submitted_work_done(move || drop(sender.send(Ok(()))));
        self.wait_for(&done)
    }

    pub(super) fn wait_for(&self, notice: &Notice) -> Result<()> {
        // `Device::poll` panics on a lost device, where the core's returns an error. And drivers spin while they wait.
        let core = self.device.as_core().ok_or_else(|| self.error("it cannot be polled"))?;
        let start = Instant::now();
        loop {
            core.poll(wgpu::wgt::PollType::Poll).map_err(|error| self.error(error))?;
            self.check()?;
            let pause = (start.elapsed() / 16).clamp(Duration::from_micros(50), Duration::from_millis(5));
            match notice.recv_timeout(pause) {
                Ok(outcome) => return outcome.map_err(|error| self.error(error)),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(self.error(error)),
            }
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(self.error(failure)))
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string());
        Error::Device(format!("the GPU {} failed: {}", self.adapter.name, cause.trim()))
    }
}

fn bind_group_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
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
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}
