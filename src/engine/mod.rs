//! The eigenvalues of the local kernels. This is the only layer that knows about devices.
//!
//! An [`Engine`] takes tiles of tests and reduces each kernel to a small tridiagonal matrix by Lanczos' method, in
//! float32. An [`Inquiry`] says when it has seen enough steps. The engines also take the sums over neighbours that the
//! statistics need, and build whole kernels. [`Compute`] chooses an engine for each stage of a run.

mod account;
mod compute;
mod cpu;
mod exact;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod load;
mod probes;
mod reduction;
mod remainder;
mod ritz;
mod route;
mod speeds;
mod tasks;

pub use account::{Adapter, AdapterKind, DeviceAccount, DeviceWork};
pub use compute::Device;
pub(crate) use compute::{Compute, Hardware};
pub(crate) use cpu::{CpuEngine, statistics};
pub(crate) use exact::{eigenvalues, exact_eigenvalues};
pub use gpu::adapters;
pub(crate) use gpu::open_and_close;
pub(crate) use load::{Job, Load};
pub(crate) use reduction::Reduction;
pub(crate) use remainder::{ROUNDING, Remainder};
pub(crate) use ritz::whole_spectrum;
pub use route::Route;
pub(crate) use speeds::{AdapterSpeeds, Speeds, Timing};
pub(crate) use tasks::{
    Building, Combining, Deferred, Engine, Inquiry, Matrices, Permutations, Reducing, SquareScores, Term, Verdict,
    defer,
};
