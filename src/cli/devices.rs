//! `phylopost devices`.

use std::io::{self, Write};

use crate::{AdapterKind, adapters};

pub(super) fn run() -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "cpu: {} threads, {}", rayon::current_num_threads(), crate::simd::instruction_set())?;
    let adapters = adapters();
    for adapter in &adapters {
        let usage = match adapter.kind {
            AdapterKind::Discrete => "discrete; used for large jobs",
            AdapterKind::Integrated => "integrated; used only with --device gpu",
            AdapterKind::Software => "software; used only with --device gpu",
        };
        writeln!(
            out,
            "gpu: {} ({}, buffers up to {} MiB, {usage})",
            adapter.name,
            adapter.backend,
            adapter.largest_buffer >> 20
        )?;
    }
    if adapters.is_empty() {
        writeln!(out, "gpu: none found")?;
    }
    Ok(())
}
