//! `phylopost devices`.

use std::io::{self, Write};

use anyhow::Context;

use super::{
    benchmark::{Benchmark, Kind, Measurement},
    tell,
};
use crate::{
    engine::{Adapter, AdapterKind, Speeds, adapters},
    numeric::{Significant, simd::instruction_set},
    run::require,
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Time simulated jobs on each device and check that they agree. `--device auto` then chooses by these times
    #[arg(long)]
    benchmark: bool,

    /// About how long the benchmark may take; a longer one reaches larger jobs
    #[arg(long, value_name = "N", default_value_t = 60.0, requires = "benchmark")]
    seconds: f64,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    require("--seconds", Some(arguments.seconds), 0.0..=86_400.0)?;
    let (adapters, mut out) = (adapters(), io::stdout());
    if !arguments.json {
        list(&mut out, &adapters, !arguments.benchmark)?;
    }
    if arguments.benchmark {
        return benchmark(&mut out, adapters, arguments);
    }
    if arguments.json {
        let (threads, instructions) = (rayon::current_num_threads(), instruction_set());
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "threads": threads, "instructions": instructions, "adapters": adapters })
        )?;
    }
    Ok(())
}

fn list(out: &mut impl Write, adapters: &[Adapter], with_use: bool) -> io::Result<()> {
    writeln!(out, "cpu: {} threads, {}", rayon::current_num_threads(), instruction_set())?;
    let measured = Speeds::load().map(|speeds| speeds.adapters).unwrap_or_default();
    for adapter @ Adapter { number, name, backend, kind, largest_buffer } in adapters {
        let kind = match kind {
            AdapterKind::Discrete => "discrete",
            AdapterKind::Integrated => "integrated",
            AdapterKind::Software => "software",
        };
        let usage = match measured.iter().any(|speeds| speeds.is_of(adapter)) {
            _ if !with_use => "",
            true => "; measured, and used where it is faster",
            false => "; used only with --device gpu until `phylopost devices --benchmark` has measured it",
        };
        writeln!(out, "gpu {number}: {name} ({backend}, buffers up to {} MiB, {kind}{usage})", largest_buffer >> 20)?;
    }
    if adapters.is_empty() {
        writeln!(out, "gpu: none found")?;
    }
    Ok(())
}

fn benchmark(out: &mut impl Write, adapters: Vec<Adapter>, arguments: &Arguments) -> anyhow::Result<()> {
    if !arguments.json {
        writeln!(out)?;
        write_row(
            out,
            ["Job", "Samples × features", "Device", "Seconds", "Times CPU", "TFLOP/s", "Agrees"].map(str::to_owned),
        )?;
    }
    let show = |job: &Measurement| if arguments.json { anyhow::Ok(()) } else { Ok(write_job(out, job)?) };
    let benchmark = Benchmark::run(adapters, arguments.seconds, show)?;
    let saved = benchmark.speeds().save().context("cannot save the speeds");
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&benchmark)?)?;
    } else {
        for (number, seconds) in
            benchmark.adapters.iter().filter_map(|tried| Some((tried.adapter.number, tried.opening_seconds?)))
        {
            writeln!(out, "A run also takes {:.2} s to open gpu {number}.", Significant(seconds))?;
        }
    }
    tell(format_args!("Saved the speeds for --device auto in {}", saved?.display()));
    match benchmark.adapters.iter().find(|tried| !benchmark.is_sound(tried)) {
        Some(tried) => anyhow::bail!(
            "--device auto will not use gpu {}: {}",
            tried.adapter.number,
            tried.failure.as_deref().unwrap_or("its results differ from the CPU's")
        ),
        None => Ok(()),
    }
}

fn write_job(out: &mut impl Write, Measurement { kind, size, cpu_seconds, gpus }: &Measurement) -> io::Result<()> {
    let permutations = size.permutations.unwrap_or(0);
    let name = match kind {
        Kind::Spectra => "one outcome".to_owned(),
        Kind::Outcomes => format!("{} outcomes", size.outcomes),
        Kind::Permutations => format!("{permutations} permutations"),
        Kind::BrayCurtis => format!("Bray-Curtis, {permutations}"),
        Kind::WeightedUnifrac => format!("UniFrac, {permutations}"),
    };
    let (shape, none) = (format!("{} × {}", size.samples, size.features), String::new);
    write_row(out, [name, shape, "cpu".to_owned(), format!("{cpu_seconds:.3}"), none(), none(), none()])?;
    for gpu in gpus {
        let [seconds, ratio, teraflops] =
            [format!("{:.3}", gpu.seconds), format!("{:.2}", gpu.ratio), format!("{:.3}", gpu.teraflops)];
        let agrees = if gpu.agrees { "yes" } else { "NO" }.to_owned();
        write_row(out, [none(), none(), format!("gpu {}", gpu.gpu), seconds, ratio, teraflops, agrees])?;
    }
    Ok(())
}

fn write_row(
    out: &mut impl Write,
    [job, shape, device, seconds, ratio, teraflops, agrees]: [String; 7],
) -> io::Result<()> {
    let row = format!("{job:<20}{shape:>18}  {device:<6}{seconds:>9}{ratio:>11}{teraflops:>9}  {agrees}");
    writeln!(out, "{}", row.trim_end())
}
