//! Tables 1 and 2 of the POST paper, on its own template: the 400 most abundant OTUs of the throat study.
//!
//! `cargo run --release --example paper -- STUDIES/throat type-one 4000` or `… auc 100`. Both print Markdown.

use std::{collections::HashMap, path::PathBuf, time::Instant};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use phylopost::{
    AccuracyTally, Adjustment, Community, Design, Device, EffectSize, FeatureTable, Options, PValue, Post, Scenario,
    SimulatedStudy, Simulation, Simulator, Tree,
};
use rayon::prelude::*;

const LEVELS: [f64; 4] = [0.05, 0.01, 0.001, 0.0001];
const PAPER_DESIGNS: [Design; 3] = [Design::A, Design::BContinuous, Design::BBinary];

#[derive(Parser)]
struct Arguments {
    /// The folder with the throat study's table.tsv and tree.nwk
    throat: PathBuf,
    table: Table,
    replicates: u32,
    /// Centre the hubs on random features
    #[arg(long)]
    random_centres: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Table 1, as published
    TypeOne,
    /// The same with the safeguards
    TypeOneDefault,
    /// Table 2, both ways
    Auc,
}

fn main() -> Result<()> {
    let Arguments { throat, table, replicates, random_centres } = Arguments::parse();
    let start = Instant::now();
    let (counts, tree) = (FeatureTable::read(throat.join("table.tsv"))?, Tree::read(throat.join("tree.nwk"))?);
    let community = Community::fit(&counts, tree, Some(400))?;
    match table {
        Table::TypeOne => type_one(&community, replicates, true),
        Table::TypeOneDefault => type_one(&community, replicates, false),
        Table::Auc => auc(&community, replicates, random_centres),
    }?;
    eprintln!("{:.1} s on {} threads", start.elapsed().as_secs_f64(), rayon::current_num_threads());
    Ok(())
}

/// For each feature, POST's p-value and the single-feature test's, unless no sample has it.
fn p_values(study: &SimulatedStudy, tree: &Tree, as_published: bool) -> Result<Vec<Option<[PValue; 2]>>> {
    let options = Options { min_prevalence: 0.0, as_published, device: Device::Cpu, ..Options::default() };
    let results = Post::new(&study.table, &study.metadata, study.model.clone()).tree(tree).options(options).run()?;
    let tested = results.rows().filter_map(|row| Some((row.feature_id, row.test?)));
    let by_id: HashMap<_, _> = tested.map(|(id, test)| (id, [test.p_value, test.single_p_value])).collect();
    Ok(study.table.feature_ids().iter().map(|id| by_id.get(id.as_str()).copied()).collect())
}

fn type_one(community: &Community, replicates: u32, as_published: bool) -> Result<()> {
    println!("| Design | 0.05 | 0.01 | 0.001 | 0.0001 |\n| --- | --- | --- | --- | --- |");
    for (seed, design) in (1..).zip(PAPER_DESIGNS) {
        let simulator =
            Simulator::new(community, Simulation { design, effect: EffectSize::None, seed, ..Simulation::default() })?;
        let shares = |replicate: u32| {
            let tests = p_values(&simulator.draw(replicate)?, community.tree(), as_published)?;
            let p_values: Vec<f64> = tests.into_iter().flatten().map(|[post, _]| post.value()).collect();
            Ok(LEVELS.map(|level| p_values.iter().filter(|&&p| p < level).count() as f64 / p_values.len() as f64))
        };
        let shares: Vec<[f64; 4]> = (0..replicates).into_par_iter().map(shares).collect::<Result<_>>()?;
        let mean = |level: usize| shares.iter().map(|shares| shares[level]).sum::<f64>() / f64::from(replicates);
        println!("| {design:?} | {:.4} | {:.4} | {:.5} | {:.6} |", mean(0), mean(1), mean(2), mean(3));
    }
    Ok(())
}

fn auc(community: &Community, replicates: u32, random_centres: bool) -> Result<()> {
    println!("| Design | Effect | Scenario | POST, as published | Single, as published | POST | Single |");
    println!("|{}", " --- |".repeat(7));
    let effects = |design| [(design, EffectSize::Large), (design, EffectSize::Small)];
    for (design, effect) in PAPER_DESIGNS.into_iter().flat_map(effects).chain([(Design::AResampled, EffectSize::Large)])
    {
        for (number, &scenario) in (1..).zip(Scenario::value_variants()) {
            let simulator = Simulator::new(
                community,
                Simulation { design, effect, scenario, random_centres, ..Simulation::default() },
            )?;
            let both_ways = |replicate: u32| {
                let study = simulator.draw(replicate)?;
                let tests = [p_values(&study, community.tree(), true)?, p_values(&study, community.tree(), false)?];
                Ok((tests, study.effects))
            };
            let runs: Vec<_> = (0..replicates).into_par_iter().map(both_ways).collect::<Result<_>>()?;
            print!("| {design:?} | {effect:?} | {number} |");
            for (way, test) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let mut tally = AccuracyTally::new(Adjustment::Tsbh, 0.05);
                for (tests, effects) in &runs {
                    let p_values = tests[way].iter().map(|pair| pair.map(|pair| pair[test]));
                    tally.add(p_values.zip(effects.iter().map(|&effect| effect != 0.0)));
                }
                print!(" {:.3} |", tally.accuracy().auc);
            }
            println!();
        }
    }
    Ok(())
}
