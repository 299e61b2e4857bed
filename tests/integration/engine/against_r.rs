//! Single features' tests of splines and of survival, against R's own.

use std::{fs, process::Command};

use phylopost::{FeatureTable, Metadata, Model, Options, Post, Results};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::skip;

const SAMPLES: usize = 400;
const FEATURES: usize = 20;

/// The run as published, whose log ratios R can repeat, and what R's `expression` gives for each feature's `z`.
fn both(outcome: &str, expression: &str) -> Option<(Results, Vec<f64>)> {
    let (mut random, folder) = (ChaCha8Rng::seed_from_u64(3), tempfile::tempdir().unwrap());
    let (mut metadata, mut table) = ("id,x,age,days,event\n".to_owned(), "id".to_owned());
    (0..FEATURES).for_each(|feature| table += &format!(",otu{feature}"));
    for sample in 0..SAMPLES {
        let [x, age, luck, end]: [f64; 4] = random.random();
        // Whole days, so that times tie.
        let (life, end) = ((-20.0 * luck.ln() * (-age).exp()).ceil(), (40.0 * end).ceil());
        metadata += &format!("s{sample},{x},{age},{},{}\n", life.min(end), u8::from(life <= end));
        table += &format!("\ns{sample}");
        for feature in 0..FEATURES {
            let signal = 0.02 * feature as f64 * ((6.0 * x).sin() + luck);
            table += &format!(",{}", (3.0 + age + signal + 2.0 * random.random::<f64>()).exp().round());
        }
    }
    fs::write(folder.path().join("table"), table.clone() + "\n").unwrap();
    fs::write(folder.path().join("metadata"), &metadata).unwrap();
    let script = format!(
        "library(splines); library(survival); d <- read.csv('metadata'); logs <- log(read.csv('table')[-1] + 0.5); \
         for (z in logs - rowMeans(logs)) cat(sprintf('%.17g ', {{ {expression} }}))"
    );
    let Ok(output) = Command::new("Rscript").args(["-e", &script]).current_dir(&folder).output() else {
        skip("Rscript");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs = str::from_utf8(&output.stdout).unwrap().split_whitespace().map(|value| value.parse().unwrap());

    let (table, metadata) =
        (FeatureTable::from_bytes(table.as_bytes()).unwrap(), Metadata::from_bytes(metadata.as_bytes()).unwrap());
    let post = Post::new(&table, &metadata, Model::new(outcome).covariates("age"));
    Some((post.options(Options { as_published: true, ..Options::default() }).run().unwrap(), theirs.collect()))
}

fn tests(results: &Results) -> impl Iterator<Item = phylopost::Test<'_>> {
    (0..FEATURES).map(|feature| results.outcomes()[0].row(&format!("otu{feature}")).unwrap().test.unwrap())
}

#[test]
fn a_spline_has_the_p_value_of_anova() {
    let expression = "log(anova(lm(z ~ age, d), lm(z ~ age + ns(x, 3), d))[2, 'Pr(>F)'])";
    let Some((results, expected)) = both("ns(x, 3)", expression) else { return };
    assert!(expected.len() == FEATURES && expected.iter().any(|&ln_p| ln_p < -10.0));
    for (test, ln_p) in tests(&results).zip(expected) {
        assert!((test.single_p_value.ln() - ln_p).abs() < 1e-5 * ln_p.abs().max(1.0), "{test:?} for {ln_p}");
    }
}

#[test]
fn survival_has_the_score_of_coxph() {
    let expression = "m <- residuals(coxph(Surv(days, event) ~ age, d, eps = 1e-12, toler.chol = 1e-14)); sum(z * m) / sum(m^2) / log(2)";
    let Some((results, expected)) = both("Surv(days, event)", expression) else { return };
    assert_eq!(expected.len(), FEATURES);
    for (test, effect) in tests(&results).zip(expected) {
        assert!((test.effect.estimate - effect).abs() < 1e-8, "{test:?} for {effect}");
    }
}

/// Ours is scaled by the residuals' own spread, which R is told here, and coxph's by the observed information. Its SD
/// about the expected one is 5% in so many samples.
#[test]
fn survival_has_the_score_test_of_coxph_up_to_the_information() {
    let expression = "null <- coxph(Surv(days, event) ~ age, d); \
                      score <- coxph(Surv(days, event) ~ age + z, d, init = c(coef(null), 0), iter.max = 0)$score; \
                      pchisq(score * sum(d$event) / sum(residuals(null)^2), 1, lower.tail = FALSE, log.p = TRUE)";
    let Some((results, expected)) = both("Surv(days, event)", expression) else { return };
    let ratios: Vec<f64> = tests(&results).zip(expected).map(|(test, ln_p)| test.single_p_value.ln() / ln_p).collect();
    let mean = ratios.iter().sum::<f64>() / FEATURES as f64;
    assert!((mean - 1.0).abs() < 0.03 && ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.15), "{ratios:?}");
}
