//! `phylopost devices`, and the choice of device.

use std::{fs, path::Path};

use assert_cmd::Command;
use phylopost::{Device, Options, Post};
use rand::RngExt;
use serde_json::Value;

use super::{
    assert_same_p_values,
    command::{example, phylopost, text},
    random_study::{RandomStudy, model, options},
};
use crate::support::has_adapter;

fn without_adapters(command: &mut Command) -> &mut Command {
    command.env("WGPU_BACKEND", "noop")
}

/// The summary's account of the device, after a small run of the example.
fn device_of(command: &mut Command, speeds: &Path) -> Value {
    let summary = speeds.with_file_name("summary.json");
    command.args(["--outcome", "group", "--min-prevalence", "0.5", "--c", "0.02", "--summary"]).arg(&summary);
    command.env("PHYLOPOST_SPEEDS", speeds).assert().success();
    serde_json::from_slice::<Value>(&fs::read(summary).unwrap()).unwrap()["device"].take()
}

#[test]
fn without_an_adapter_none_is_listed_and_gpu_fails() {
    let refused = without_adapters(example("test").args(["--outcome", "group", "--device", "gpu"])).assert().code(1);
    assert!(text(&refused.get_output().stderr).contains("no GPU was found"));
    let listed = without_adapters(phylopost().arg("devices")).assert().success();
    let listed = text(&listed.get_output().stdout);
    assert!(listed.starts_with("cpu: ") && listed.ends_with("gpu: none found\n"));
}

#[test]
fn a_gpu_is_named_by_its_number() {
    let run = |more: &[&str]| example("test").args(["--outcome", "group"]).args(more).assert();
    run(&["--gpus", "0,0"]).code(2);
    run(&["--gpus", "0", "--device", "cpu"]).code(2);
    if has_adapter() {
        let refused = run(&["--device", "gpu", "--gpus", "0,99"]).code(1);
        assert!(text(&refused.get_output().stderr).contains("there is no GPU 99"));
    }
}

#[test]
fn auto_follows_the_speeds_that_the_benchmark_has_saved() {
    if !has_adapter() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("speeds.json");
    let unmeasured = device_of(&mut example("test"), &path);
    assert!(unmeasured["name"] == "cpu" && unmeasured["work"].is_null());

    let mut benchmark = phylopost();
    benchmark.args(["devices", "--benchmark", "--json", "--seconds", "0"]).env("PHYLOPOST_SPEEDS", &path);
    let report: Value = serde_json::from_slice(&benchmark.assert().success().get_output().stdout).unwrap();
    let jobs = report["jobs"].as_array().unwrap();
    let kinds: Vec<&str> = jobs.iter().map(|job| job["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["spectra", "outcomes", "permutations", "bray-curtis", "weighted-unifrac"]);
    assert!(
        jobs.iter().all(|job| job["gpus"][0]["agrees"] == true && job["gpus"][0]["teraflops"].as_f64() > Some(0.0))
    );

    // The machine's own times must not decide a test.
    let mut speeds: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let mut set_seconds = |cpu: f64, gpu: f64| {
        for adapter in speeds["adapters"].as_array_mut().unwrap() {
            for timing in adapter["timings"].as_array_mut().unwrap() {
                (timing["cpu_seconds"], timing["gpu_seconds"]) = (cpu.into(), gpu.into());
            }
        }
        fs::write(&path, speeds.to_string()).unwrap();
    };
    set_seconds(1e6, 2e6);
    assert_eq!(device_of(&mut example("test"), &path)["name"], "cpu");
    set_seconds(1e6, 1.0);
    let chosen = device_of(&mut example("test"), &path);
    assert_eq!(chosen["name"], "gpu");
    for count in ["dispatches", "round_trips", "uploaded_bytes", "peak_bytes", "host_seconds"] {
        assert!(chosen["work"][count].as_f64() > Some(0.0), "{count}");
    }

    let removed = device_of(without_adapters(&mut example("test")), &path);
    assert!(removed["name"] == "cpu" && removed["gpu_failure"].as_str().unwrap().contains("no GPU was found"));
    fs::write(&path, "{").unwrap();
    assert_eq!(device_of(&mut example("test"), &path)["name"], "cpu");
}

#[test]
fn the_gpu_takes_the_statistics_of_many_outcomes() {
    let mut study = RandomStudy::new(5, 30, 40);
    let (names, mut metadata): (Vec<String>, _) =
        ((0..70).map(|number| format!("o{number}")).collect(), study.metadata());
    for name in &names {
        metadata = metadata.with_numbers(name, (0..30).map(|_| study.rng.random::<f64>())).unwrap();
    }
    let (table, tree) = (study.table(), study.tree());
    let run = |options| {
        Post::new(&table, &metadata, model()).tree(&tree).more_outcomes(&names).options(options).run().unwrap()
    };
    if has_adapter() {
        let (gpu, exact) =
            (run(Options { device: Device::Gpu, ..options() }), run(Options { exact: true, ..options() }));
        assert_eq!(gpu.outcomes().len(), 71);
        for (found, expected) in gpu.outcomes().iter().zip(exact.outcomes()) {
            assert_same_p_values(found, expected, 1e-3, found.name());
        }
    }
}
