//! `Simulator` and `phylopost simulate`.

use std::{fs, path::Path};

use super::*;
use crate::{engine::command::phylopost, support::shared};

fn simulate(folder: &Path, arguments: &str) -> assert_cmd::assert::Assert {
    phylopost().args(["simulate", "--output"]).arg(folder).args(arguments.split_whitespace()).assert()
}

#[test]
fn a_fit_recovers_the_dispersion_and_density_that_were_drawn() {
    let study = Study::new(500, 200, 0.3);
    assert!((study.table.entries().count() as f64 / 100_000.0 - 0.3).abs() < 0.01);
    let fitted = Community::fit(&study.table, study.community.tree().clone(), None).unwrap();
    assert!((fitted.dispersion() / study.community.dispersion() - 1.0).abs() < 0.03);
}

#[test]
fn cases_have_the_fold_changes_of_the_truth() {
    let shape = SyntheticCommunity { features: 60, abundance_sd: 0.3, ..Default::default() };
    let community = Community::synthetic(&shape, 1).unwrap().with_dispersion(1e-4).unwrap();
    for design in [Design::A, Design::AResampled] {
        let simulation = Simulation { design, hubs: 2, effect: EffectSize::Small, samples: 400, ..Default::default() };
        let study = Simulator::new(&community, simulation).unwrap().draw(0).unwrap();
        let mut totals = vec![[0.0_f64; 2]; 60];
        study.table.entries().for_each(|(feature, sample, count)| totals[feature][sample % 2] += count);
        let rest: Vec<f64> =
            totals.iter().zip(&study.effects).map(|([well, ill], effect)| (ill / well).ln() - effect).collect();
        assert!(rest.iter().all(|shift| (shift - rest[0]).abs() < 0.1), "{rest:?}");
        let [well, ill] = [0, 1].map(|group| totals.iter().map(|totals| totals[group]).sum::<f64>());
        assert_eq!((ill / well - 1.0).abs() < 0.06, design == Design::AResampled);
    }
}

#[test]
fn each_scenario_has_its_signs() {
    let community = Community::synthetic(&SyntheticCommunity::default(), 1).unwrap();
    for &scenario in clap::ValueEnum::value_variants() {
        let simulation = Simulation { design: Design::BContinuous, scenario, ..Default::default() };
        let study = Simulator::new(&community, simulation).unwrap().draw(0).unwrap();
        let (causal, negative) =
            (study.causal_features().count(), study.effects.iter().filter(|&&effect| effect < 0.0).count());
        assert!((48..=80).contains(&causal), "{scenario:?}: {causal}");
        let expected = if scenario == Scenario::Positive { 0..=0 } else { causal * 2 / 5..=causal * 3 / 5 };
        assert!(expected.contains(&negative), "{scenario:?}: {negative} of {causal}");
    }
}

#[test]
fn the_throat_study_gives_the_type_one_error_of_the_paper() {
    let Some(folder) = shared("studies/throat") else { return };
    let (table, tree) =
        (FeatureTable::read(folder.join("table.tsv")).unwrap(), Tree::read(folder.join("tree.nwk")).unwrap());
    let community = Community::fit(&table, tree, Some(400)).unwrap();
    assert!((community.dispersion() - 0.02513).abs() < 1e-5, "{}", community.dispersion());
    let simulator = Simulator::new(&community, Simulation { effect: EffectSize::None, ..Default::default() }).unwrap();
    let mut tally = AccuracyTally::new(Adjustment::Bh, 0.05);
    for study in (0..100).map(|replicate| simulator.draw(replicate).unwrap()) {
        let post = Post::new(&study.table, &study.metadata, study.model).tree(community.tree());
        let results = post.options(Options { as_published: true, ..unfiltered() }).run().unwrap();
        tally.add(results.rows().map(|row| (row.test.map(|test| test.p_value), false)));
    }
    assert!((tally.accuracy().false_positive_rate - 0.047).abs() < 0.006, "{:?}", tally.accuracy());
}

#[test]
fn the_bundled_example_is_what_its_command_writes() {
    let folder = tempfile::tempdir().unwrap();
    simulate(folder.path(), "--design a-resampled --features 300 --samples 80 --hubs 3 --random-centres --density 0.4")
        .success();
    for name in ["table.tsv", "tree.nwk", "metadata.tsv", "taxonomy.tsv", "truth.tsv"] {
        let bundled = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/study").join(name);
        assert!(fs::read(folder.path().join(name)).unwrap() == fs::read(bundled).unwrap(), "{name}");
    }
}

#[test]
fn both_formats_hold_one_table_and_awkward_ids_still_match_the_tree() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("counts.tsv"), "id\ta\tb\tc\n=1+1\t5\t9\t2\nit's\t7\t1\t8\n\"x\"\"y\"\t3\t3\t9\nd e\t9\t4\t1\n")
        .unwrap();
    fs::write(path("tips.nwk"), "(('=1+1':1,'it''s':1):1,('x\"y':1,'d e':1):1);").unwrap();
    for format in [None, Some("--biom")] {
        let mut command = phylopost();
        command.current_dir(folder.path()).args([
            "simulate",
            "-o",
            "out",
            "--overwrite",
            "--design",
            "b-binary",
            "--confounded",
        ]);
        command.args(["--table", "counts.tsv", "--tree", "tips.nwk"]).args(format).assert().success();
    }
    let table = FeatureTable::read(path("out/table.tsv")).unwrap();
    assert!(table.entries().eq(FeatureTable::read(path("out/table.biom")).unwrap().entries()));
    let (tree, metadata) =
        (Tree::read(path("out/tree.nwk")).unwrap(), Metadata::read(path("out/metadata.tsv")).unwrap());
    let results = Post::new(&table, &metadata, Model::new("group").covariates("x1 + x2")).tree(&tree).run().unwrap();
    assert!(results.rows().all(|row| row.status == Status::Ok && !row.feature_id.starts_with('=')));
}

#[test]
fn bad_calls_are_refused_and_leave_the_folder_alone() {
    let folder = tempfile::tempdir().unwrap();
    for arguments in
        ["--samples 2", "--features 1", "--density 2", "--depth nan", "--dispersion 0", "--table table.tsv"]
    {
        simulate(folder.path(), arguments).code(2);
    }
    simulate(folder.path(), "--samples 1000000 --features 50000").code(1);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    fs::write(folder.path().join("metadata.tsv"), "mine").unwrap();
    simulate(folder.path(), "").code(1);
    assert_eq!(fs::read_to_string(folder.path().join("metadata.tsv")).unwrap(), "mine");
    simulate(folder.path(), "--overwrite --features 4 --samples 6 --depth 1 --design a-resampled").success();
}
