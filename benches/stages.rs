//! Criterion benchmarks of each stage, on a simulated study: `cargo bench --bench stages`.

use std::{hint::black_box, time::Duration};

use criterion::Criterion;
use phylopost::{
    Community, Device, FeatureTable, Model, Options, Post, Route, Simulation, Simulator, SyntheticCommunity,
    TableFormat, Tree,
};

fn main() -> anyhow::Result<()> {
    let simulation = Simulation { samples: 300, ..Simulation::default() };
    let shape = SyntheticCommunity { features: 3000, ..SyntheticCommunity::default() };
    let community = Community::synthetic(&shape, 1)?.with_density(0.05, simulation.depth)?;
    let study = Simulator::new(&community, simulation)?.draw(0)?;
    let post = |options: Options| {
        let model = Model::new("group").covariates("age + sex");
        Post::new(&study.table, &study.metadata, model)
            .tree(community.tree())
            .options(Options { min_prevalence: 0.0, ..options })
    };
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();

    let (mut table, newick) = (Vec::new(), community.tree().to_newick());
    study.write_table(&mut table)?;
    criterion.bench_function("reading/table", |bencher| bencher.iter(|| FeatureTable::from_bytes(black_box(&table))));
    criterion.bench_function("reading/tree", |bencher| bencher.iter(|| Tree::from_newick(black_box(&newick))));

    // The stages take turns within a run, so each is read off the run's own clock.
    let mut stage = |name: &str, stage: &str, options: Options| {
        let post = post(options);
        let seconds = || {
            post.run().ok().and_then(|results| {
                results.summary().seconds.iter().find(|entry| entry.0 == stage).map(|entry| entry.1)
            })
        };
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|runs| {
                Duration::from_secs_f64((0..runs).map(|_| seconds().expect("the run has this stage")).sum())
            });
        });
    };
    let cpu = Options { device: Device::Cpu, ..Options::default() };
    for name in ["study", "null_model", "weights", "spectra", "tails", "discoveries"] {
        stage(name, name, cpu.clone());
    }
    stage("permutations", "permutations", Options { permutations: Some(1000), ..cpu.clone() });
    if phylopost::adapters().iter().any(|adapter| adapter.kind != phylopost::AdapterKind::Software) {
        for route in [Route::Explicit, Route::Factored] {
            stage(&format!("spectra/gpu/{route:?}"), "spectra", Options { device: Device::Gpu, route, ..cpu.clone() });
        }
    }

    let results = post(cpu).run()?;
    criterion.bench_function("writing", |bencher| {
        bencher.iter(|| results.write_table(std::io::sink(), TableFormat::default()))
    });
    criterion.final_summary();
    Ok(())
}
