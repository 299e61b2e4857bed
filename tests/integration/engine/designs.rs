//! Many outcomes, and neighbours by co-abundance.

use std::{
    ops::ControlFlow,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use phylopost::{Device, Metadata, Model, Neighbours, Options, OutcomeResults, Post, Sink};
use rand::RngExt;

use super::{
    assert_same_p_values,
    random_study::{RandomStudy, model, options},
};
use crate::support::has_adapter;

/// Outcomes of several skews. The fourth is binary, and every hundredth from the sixth on has gaps.
fn with_outcomes(study: &mut RandomStudy, count: usize) -> (Metadata, Vec<String>) {
    let (mut metadata, samples) = (study.metadata(), study.outcome.len());
    let names: Vec<String> = (0..count).map(|index| format!("y{index}")).collect();
    for (index, name) in names.iter().enumerate() {
        let value = |sample: usize| match index {
            3 => f64::from(sample.is_multiple_of(2)),
            _ if index % 100 == 5 && sample < 4 => f64::NAN,
            _ => study.rng.random::<f64>().powi(index as i32 % 4 + 1) + 0.01 * study.counts[index % 60][sample].sqrt(),
        };
        metadata = metadata.with_numbers(name, (0..samples).map(value)).unwrap();
    }
    (metadata, names)
}

#[test]
fn each_of_many_outcomes_equals_its_own_run() {
    // The larger number takes tables of tails, and spectra from one block to the next.
    for (samples, count, device) in [(40, 24, Device::Cpu), (70, 600, Device::Cpu), (40, 300, Device::Gpu)] {
        if device == Device::Gpu && !has_adapter() {
            continue;
        }
        let mut study = RandomStudy::new(0, samples, 60);
        let (table, tree, (metadata, names)) = (study.table(), study.tree(), with_outcomes(&mut study, count));
        let post = |name: &str| Post::new(&table, &metadata, Model::new(name).covariates("x")).tree(&tree);
        let together =
            post(&names[0]).more_outcomes(&names[1..]).options(Options { device, ..options() }).run().unwrap();
        assert_eq!(together.outcomes().len(), count);
        for (name, found) in names.iter().zip(together.outcomes()) {
            assert_eq!(found.name(), name);
            let alone = post(name).options(Options { exact: true, ..options() }).run().unwrap();
            assert_same_p_values(found, &alone.outcomes()[0], 1e-3, name);
            assert_eq!(found.named_features().len(), alone.outcomes()[0].named_features().len());
        }
    }
}

#[test]
fn one_bar_goes_evenly_through_many_outcomes() {
    let mut study = RandomStudy::new(0, 40, 60);
    let (table, tree, (metadata, names)) = (study.table(), study.tree(), with_outcomes(&mut study, 600));
    let shares = Mutex::new(vec![0.0]);
    let post =
        Post::new(&table, &metadata, Model::new("y")).tree(&tree).more_outcomes(&names).on_progress(|progress| {
            shares.lock().unwrap().push(progress.done as f64 / progress.total as f64);
            ControlFlow::Continue(())
        });
    post.options(Options { threads: Some(1), ..options() }).run().unwrap();
    let shares = shares.into_inner().unwrap();
    assert!(shares.windows(2).all(|pair| (0.0..0.1).contains(&(pair[1] - pair[0]))) && shares.last() == Some(&1.0));
}

/// Notes how often the run had reported progress when each outcome came.
struct Watcher<'a>(&'a AtomicUsize, Vec<(String, usize)>);

impl Sink for Watcher<'_> {
    fn take(&mut self, outcome: OutcomeResults) -> phylopost::Result<()> {
        self.1.push((outcome.name().to_owned(), self.0.load(Relaxed)));
        Ok(())
    }
}

#[test]
fn outcomes_reach_a_sink_in_their_order_while_later_ones_are_being_tested() {
    let study = RandomStudy::new(0, 40, 60);
    let metadata = study.metadata().with_numbers("a", (0..40).map(|sample| f64::from(sample * 7 % 11))).unwrap();
    let metadata = metadata
        .with_numbers("b", (0..40).map(|sample| if sample < 3 { f64::NAN } else { f64::from(sample % 5) }))
        .unwrap();
    let metadata = metadata.with_numbers("c", (0..40).map(|sample| f64::from(sample * 3 % 13))).unwrap();
    let (table, tree, reports) = (study.table(), study.tree(), AtomicUsize::new(0));
    let post = Post::new(&table, &metadata, Model::new("a")).tree(&tree).more_outcomes(["b", "c"]).on_progress(|_| {
        reports.fetch_add(1, Relaxed);
        ControlFlow::Continue(())
    });
    let mut watcher = Watcher(&reports, Vec::new());
    post.options(Options { keep_all_reads: true, ..options() }).run_into(&mut watcher).unwrap();
    let (names, reports): (Vec<String>, Vec<usize>) = watcher.1.into_iter().unzip();
    assert_eq!(names, ["a", "b", "c"]);
    assert!(
        reports[0] + 1 < reports[1] && reports[1] + 1 == reports[2],
        "c shares a's work, and waits for b: {reports:?}"
    );
}

/// Features 10 to 14 rise and fall together, wherever they are in the tree, and the outcome follows their sum.
fn study_with_a_guild() -> RandomStudy {
    let mut study = RandomStudy::new(0, 150, 60);
    for sample in 0..150 {
        let (shared, own): (f64, [f64; 5]) = (study.rng.random(), study.rng.random());
        (0..5)
            .for_each(|index| study.counts[10 + index][sample] = (1.0 + 4.0 * shared + 2.0 * own[index]).exp().round());
        study.outcome[sample] = own[1..].iter().sum::<f64>() - 2.0 * own[0] + 0.5 * shared;
    }
    study
}

#[test]
fn coabundant_features_borrow_from_each_other_without_a_tree() {
    let study = study_with_a_guild();
    let options = Options { neighbours: Neighbours::Coabundance, c: None, ..options() };
    let run = |options| Post::new(&study.table(), &study.metadata(), model()).options(options).run().unwrap();
    let exact = run(Options { exact: true, ..options.clone() });
    let test = exact.outcomes()[0].row("f12").unwrap().test.unwrap();
    assert!(test.p_value < test.single_p_value && test.best_neighbours == Some(Neighbours::Coabundance));
    assert!(test.drivers.iter().all(|driver| ["f10", "f11", "f12", "f13", "f14"].contains(&driver.feature_id)));
    for device in [Device::Cpu].into_iter().chain(has_adapter().then_some(Device::Gpu)) {
        assert_same_p_values(
            &run(Options { device, ..options.clone() }).outcomes()[0],
            &exact.outcomes()[0],
            1e-3,
            "co-abundance",
        );
    }
}

#[test]
fn rare_features_have_no_coabundant_neighbours() {
    let mut study = study_with_a_guild();
    study.counts[20..30]
        .iter_mut()
        .for_each(|row| row.iter_mut().enumerate().for_each(|(sample, count)| *count = f64::from(sample < 3) * 40.0));
    let results = study.run(&Options { neighbours: Neighbours::Coabundance, c: None, ..options() });
    let test = results.outcomes()[0].row("f25").unwrap().test.unwrap();
    assert!(test.p_by_c.iter().all(|&p_value| p_value == test.single_p_value) && test.drivers.len() == 1);
}

#[test]
fn both_kinds_are_one_cauchy_combination_that_names_the_better() {
    let study = study_with_a_guild();
    let [tree, coabundance, both] = [Neighbours::Tree, Neighbours::Coabundance, Neighbours::Both].map(|neighbours| {
        study.run(&Options { neighbours, exact: true, coabundance_c: Some(vec![0.2, 0.4]), ..options() })
    });
    let mut winners = Vec::new();
    for row in both.rows() {
        let [tree, coabundance] =
            [&tree, &coabundance].map(|results| results.outcomes()[0].row(row.feature_id).unwrap().test.unwrap());
        let (test, parts) = (row.test.unwrap(), [&tree.p_by_c[..], &coabundance.p_by_c[1..]].concat());
        assert_eq!(test.p_by_c, parts);
        let mean = parts.iter().map(|p| (std::f64::consts::PI * p.value().min(0.99)).tan().recip()).sum::<f64>() / 6.0;
        assert!((test.p_value.value() * std::f64::consts::PI / 1_f64.atan2(mean) - 1.0).abs() < 1e-6);
        let winner = if test.best_neighbours == Some(Neighbours::Coabundance) { coabundance } else { tree };
        assert_eq!((test.best_c, test.own_share), (winner.best_c, winner.own_share));
        winners.push(test.best_neighbours);
    }
    assert!(winners.contains(&Some(Neighbours::Tree)) && winners.contains(&Some(Neighbours::Coabundance)));
}
