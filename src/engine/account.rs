//! The devices and their work, as plain data for the user.

use serde::Serialize;

use super::Load;

/// Where a run's kernels were reduced.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DeviceAccount {
    /// `cpu` or `gpu`.
    pub name: &'static str,
    /// The CPU threads at work, on either device.
    pub threads: usize,
    /// The GPU, if one was used.
    pub adapter: Option<Adapter>,
    /// Any others that shared the work.
    pub more_adapters: Vec<Adapter>,
    /// How many batches the GPUs ran.
    pub gpu_batches: usize,
    /// Groups of sixteen tests that fitted in no batch, and went to the CPU.
    pub oversized_groups: usize,
    /// Why the GPU was given up, if it was and the CPU finished the run.
    pub gpu_failure: Option<String>,
    /// What was asked of the GPUs, if any was used.
    pub work: Option<DeviceWork>,
    /// Whether [`Device::Auto`](crate::Device::Auto) spent long on the CPU without having any measured speeds to choose by.
    pub lacks_speeds: bool,
    /// The stages that an engine ran, for the benchmark. Only a run that may use a GPU estimates their cycles.
    #[serde(skip)]
    pub(crate) stages: Vec<(Load, f64)>,
}

/// A graphics adapter that wgpu can compute on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place among the [`adapters`](crate::adapters), by which [`Options::gpus`](crate::Options::gpus) names it.
    pub number: usize,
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

/// What a run asked of its GPUs.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DeviceWork {
    /// Launches of a shader.
    pub dispatches: u64,
    /// Times that the host read results back.
    pub round_trips: u64,
    /// All that the host sent.
    pub uploaded_bytes: u64,
    /// The most that the buffers on one GPU held, those for transfers included.
    pub peak_bytes: u64,
    /// The shaders' loads and stores that no cache can serve, by a model.
    pub modelled_traffic_bytes: u64,
    /// The shaders' floating-point operations, by the same model.
    pub operations: u64,
    /// Core-seconds of the host's part: weights, packing, small decompositions and tails.
    pub host_seconds: f64,
    /// Seconds in which the host had nothing to do but wait.
    pub waiting_seconds: f64,
}
