//! The studies in ../shared, against the float64 reference and against POSTm.

use std::{collections::HashMap, f64::consts::LN_10, path::PathBuf};

use phylopost::{Device, FeatureTable, Metadata, Model, Options, PValue, Post, Results, Route, Tree};

use super::{assert_same_p_values, p_values, relative_error};
use crate::support::{has_adapter, shared};

type Record = HashMap<String, String>;

fn records(path: PathBuf) -> Vec<Record> {
    csv::ReaderBuilder::new().delimiter(b'\t').from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub struct RealStudy {
    name: String,
    folder: PathBuf,
    pub table: FeatureTable,
    pub tree: Tree,
    pub metadata: Metadata,
    pub model: Model,
}

impl RealStudy {
    /// One of the models in `models.tsv`.
    pub fn load(name: &str) -> Option<Self> {
        let studies = shared("studies")?;
        let row = records(studies.join("models.tsv")).into_iter().find(|row| row["model"] == name).unwrap();
        let folder = studies.join(&row["study"]);
        let table =
            ["table.tsv", "table.tsv.gz"].map(|file| folder.join(file)).into_iter().find(|path| path.exists()).unwrap();
        let model = Model::new(&row["outcome"]).covariates(&row["covariates"]);
        Some(Self {
            name: name.to_owned(),
            table: FeatureTable::read(table).unwrap(),
            tree: Tree::read(folder.join("tree.nwk")).unwrap(),
            metadata: Metadata::read(folder.join("metadata.tsv")).unwrap(),
            model: if row["case"].is_empty() { model } else { model.case(&row["case"]) },
            folder,
        })
    }

    pub fn run(&self, options: Options) -> Results {
        Post::new(&self.table, &self.metadata, self.model.clone()).tree(&self.tree).options(options).run().unwrap()
    }

    fn assert_matches(&self, variant: &str, options: &Options, tolerance: f64) -> Results {
        let min_prevalence = if variant == "default" { 0.1 } else { 0.0 };
        // The reference matches no depths, which differ with the outcome in some of the large studies.
        let options = &Options { min_prevalence, keep_all_reads: true, ..options.clone() };
        let results = self.run(Options { as_published: variant == "published_all", ..options.clone() });
        let rows: HashMap<&str, _> = results.rows().map(|row| (row.feature_id, row)).collect();
        let expected = records(self.folder.join(format!("expected/{}.{variant}.tsv", self.name)));
        assert!(expected.len() >= 40);
        for expected in expected {
            let case = format!("{}.{variant} with {:?}, {}", self.name, options.route, expected["feature_id"]);
            let test = rows[expected["feature_id"].as_str()].test.as_ref().unwrap();
            let number = |column: &str| expected[column].parse::<f64>().unwrap();
            let columns = ["", "_c0", "_c0.01", "_c0.02", "_c0.03", "_c0.04", "_c0.05"];
            for (found, column) in p_values(test).zip(columns) {
                let error = relative_error(found, PValue::from_ln(number(&format!("log10_p{column}")) * LN_10));
                assert!(error <= tolerance, "{case}, log10_p{column}: off by {error:e}");
            }
            assert!((test.effect.estimate - number("effect")).abs() < 1e-6 * number("effect_se"), "{case}");
            assert!((test.effect.standard_error / number("effect_se") - 1.0).abs() < 1e-6, "{case}");
            // Another c may be chosen only where the two are as good as each other, within the tolerance of both.
            let [found, wanted] = [test.best_c, number("best_c")].map(|c| number(&format!("log10_p_c{c}")) * LN_10);
            let slack = (1e-3 + 2.0 * tolerance) * wanted.abs().max(1.0);
            assert!((found - wanted).abs() <= slack, "{case}: best_c is {}", test.best_c);
            if test.best_c == number("best_c") {
                assert!((test.own_share - number("own_share")).abs() < 1e-4 * number("own_share") + 1e-12, "{case}");
            }
        }
        drop(rows);
        results
    }
}

const VARIANTS: [&str; 3] = ["default", "all", "published_all"];
const SMALL: [&str; 4] = ["bv", "bv_paper", "throat_smoking", "throat_packyears"];

fn on(device: Device) -> Options {
    Options { device, ..Options::default() }
}

#[test]
fn the_cpu_matches_the_reference_on_every_model() {
    let large = ["imsms_disease", "imsms_bmi", "ecam_month", "risk_crohns", "meerkat_hours", "hmp_oral"];
    for study in SMALL.into_iter().chain(large).map_while(RealStudy::load) {
        VARIANTS.iter().for_each(|variant| drop(study.assert_matches(variant, &on(Device::Cpu), 1e-3)));
    }
}

#[test]
fn exact_runs_match_the_reference_to_six_digits() {
    for study in SMALL.into_iter().map_while(RealStudy::load) {
        VARIANTS
            .iter()
            .for_each(|variant| drop(study.assert_matches(variant, &Options { exact: true, ..on(Device::Cpu) }, 1e-6)));
    }
}

#[test]
fn the_gpu_matches_the_reference_on_each_route_and_with_whole_kernels() {
    for study in SMALL.into_iter().take_while(|_| has_adapter()).map_while(RealStudy::load) {
        for variant in VARIANTS {
            for (route, exact) in [(Route::Explicit, false), (Route::Factored, false), (Route::Auto, true)] {
                let results = study.assert_matches(variant, &Options { route, exact, ..on(Device::Gpu) }, 1e-3);
                let device = &results.summary().device;
                assert!(device.name == "gpu" && device.oversized_groups == 0);
            }
        }
    }
}

#[test]
fn the_gpu_matches_the_reference_when_every_batch_splits() {
    // Room for one or two groups at a time, on the explicit and on the factored route.
    for (name, megabytes) in [("bv", [1.2, 1.5]), ("throat_smoking", [2.0, 0.6]), ("imsms_disease", [80.0, 12.0])] {
        let Some(study) = RealStudy::load(name).filter(|_| has_adapter()) else { return };
        for (route, gpu_memory) in [Route::Explicit, Route::Factored].into_iter().zip(megabytes) {
            let results = study.assert_matches("default", &Options { route, gpu_memory, ..on(Device::Gpu) }, 1e-3);
            let (device, tiles) = (&results.summary().device, results.rows().count().div_ceil(16));
            assert!(device.work.unwrap().peak_bytes as f64 <= gpu_memory * 1e6);
            assert!(
                device.gpu_batches > tiles && device.oversized_groups < tiles,
                "{name}, {route:?}: {device:?} for {tiles} tiles"
            );
        }
    }
}

#[test]
#[ignore = "takes minutes on a software adapter"]
fn the_gpu_matches_the_reference_on_a_whole_large_study_in_few_round_trips() {
    let Some(study) = RealStudy::load("imsms_disease").filter(|_| has_adapter()) else { return };
    let results = study.assert_matches("all", &on(Device::Gpu), 1e-3);
    let (device, work) = (&results.summary().device, results.summary().device.work.unwrap());
    assert!(device.oversized_groups == 0 && work.dispatches <= 3_000 && work.round_trips <= 40, "{work:?}");
    assert!(work.uploaded_bytes <= 100_000_000 && work.modelled_traffic_bytes < 100_000_000_000, "{work:?}");
}

#[test]
fn groups_that_fit_no_batch_go_to_the_cpu() {
    let Some(study) = RealStudy::load("bv").filter(|_| has_adapter()) else { return };
    let results = study.assert_matches("default", &Options { gpu_memory: 0.01, ..on(Device::Gpu) }, 1e-3);
    assert_eq!(results.summary().device.oversized_groups, 5 * results.rows().count().div_ceil(16));
}

#[test]
fn the_papers_model_finds_the_papers_seven_otus() {
    let Some(study) = RealStudy::load("bv_paper") else { return };
    for as_published in [false, true] {
        let results = study.run(Options { as_published, ..Options::default() });
        let mut hits: Vec<&str> = results.hits().map(|row| row.feature_id).collect();
        hits.sort_unstable();
        assert_eq!(hits, ["OTU2", "OTU3", "OTU58", "OTU66", "OTU7", "OTU82", "OTU90"]);
    }
}

#[test]
fn as_published_agrees_with_postm_wherever_postm_is_right() {
    for (name, file) in
        [("bv_paper", "GC_by_row"), ("throat_smoking", "SmokingStatus"), ("throat_packyears", "PackYears")]
    {
        let Some(study) = RealStudy::load(name) else { return };
        let published = Options { as_published: true, exact: true, min_prevalence: 0.0, ..Options::default() };
        let results = study.run(published.clone());
        // A feature that borrows at a vanishing c has another tip at distance 0, which POSTm merges with it.
        let at_zero = study.run(Options { c: Some(vec![1e-20]), ..published });
        let mut compared = 0;
        for expected in records(study.folder.join(format!("expected/postm_{file}.tsv"))) {
            let [test, at_zero] = [&results, &at_zero]
                .map(|results| results.outcomes()[0].row(&expected["feature_id"]).unwrap().test.unwrap());
            if test.p_by_c.iter().all(|p| p.value() < 0.9)
                && relative_error(at_zero.p_by_c[1], at_zero.p_by_c[0]) < 1e-9
            {
                for (found, column) in [(test.p_value, "POST_pvalue"), (test.single_p_value, "SO_pvalue")] {
                    let difference = (found.value() - expected[column].parse::<f64>().unwrap()).abs();
                    assert!(difference < 1e-6, "{name}, {}, {column}: off by {difference:e}", expected["feature_id"]);
                }
                compared += 1;
            }
        }
        assert!(3 * compared > 2 * results.rows().count(), "{name}: only {compared} compared");
    }
}

#[test]
fn few_samples_with_a_skewed_outcome_keep_the_stated_accuracy() {
    let Some(mut study) = RealStudy::load("imsms_bmi") else { return };
    let whole = study.table.clone();
    let samples = whole.sample_ids().iter().skip(7).step_by(8);
    let entries = whole.entries().filter(|&(feature, sample, _)| feature % 2 == 1 && sample % 8 == 7);
    study.table = FeatureTable::from_triplets(whole.feature_ids(), whole.sample_ids(), entries).unwrap();
    let outcome = (7..).step_by(8).take(samples.len()).map(|sample| (2.0 * f64::from(sample * sample).sin()).exp());
    (study.metadata, study.model) =
        (Metadata::new(samples).unwrap().with_numbers("y", outcome).unwrap(), Model::new("y"));
    let [found, exact] =
        [false, true].map(|exact| study.run(Options { exact, min_prevalence: 0.0, ..on(Device::Cpu) }));
    assert_same_p_values(&found.outcomes()[0], &exact.outcomes()[0], 1e-3, "a subset of imsms");
}
