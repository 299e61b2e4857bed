//! The design against R's `model.matrix`, and the formula parser on random input.

use std::io::Write;
use std::process::{Command, Stdio};

use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Design, Model, Roster, formula::Formula};
use crate::{data::Metadata, error::Error};

const SAMPLES: usize = 90;

fn metadata_text() -> String {
    let row = |i: usize| {
        let (x, z) = (1.5 + (i as f64).sin(), 2.0 + (0.37 * (i * i) as f64).cos());
        let (a, b) = (["u", "v", "w"][i % 3], ["gut", "skin"][i / 3 % 2]);
        format!("s{i}\t{}\t{x}\t{z}\t{a}\t{b}\t{}\t{}\n", (i * 37 % 101) as f64 / 7.0, i / 6 % 4, i * 7 % 40)
    };
    "id\ty\tx\tz\ta\tbody-site\tbatch\tcage\n".to_owned() + &(0..SAMPLES).map(row).collect::<String>()
}

fn design(formula: &str) -> Design {
    let metadata = Metadata::from_bytes(metadata_text().as_bytes()).unwrap();
    let depths = vec![1.0; SAMPLES].into();
    let roster = Roster {
        table_ids: metadata.sample_ids(),
        depths: &depths,
        metadata: &metadata,
        min_depth: 0.0,
        subject_like: &[],
    };
    roster.cohort(&Model::new("y").covariates(formula)).unwrap().design
}

/// R's model matrix for each formula, or `None` without R.
fn model_matrices(formulas: &[&str]) -> Option<Vec<DMatrix<f64>>> {
    let script = "library(splines); d <- read.delim(file('stdin'), check.names = FALSE, stringsAsFactors = TRUE); \
                  for (f in commandArgs(TRUE)) cat(sprintf('%.17g', model.matrix(as.formula(f), d)), '\\n')";
    let mut command = Command::new("Rscript");
    command.args(["-e", script]).args(formulas.iter().map(|formula| format!("~{formula}")));
    let mut r = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    r.stdin.take()?.write_all(metadata_text().as_bytes()).unwrap();
    let output = r.wait_with_output().unwrap();
    assert!(output.status.success());
    let matrix = |line: &str| {
        let values: Vec<f64> = line.split_whitespace().map(|value| value.parse().unwrap()).collect();
        DMatrix::from_vec(SAMPLES, values.len() / SAMPLES, values)
    };
    Some(String::from_utf8(output.stdout).unwrap().lines().map(matrix).collect())
}

#[test]
fn the_column_space_is_that_of_r() {
    let formulas = [
        "1",
        "x + a",
        "scale(batch)",
        "factor(batch) + log(x)",
        "x:z",
        "x:a",
        "x + x:a",
        "a + x:a",
        "x:z + x:a",
        "a:`body-site`",
        "a + a:`body-site`",
        "a * `body-site` * x",
        "(x + z) * a + sqrt(z)",
        "(a + x):(`body-site` + z)",
        "a:`body-site`:factor(batch)",
        "x:a:`body-site` + x",
        "relevel(a, ref = \"w\") * log10(z)",
        "x:z + x:relevel(a, ref = \"v\")",
        "relevel(factor(batch), ref = \"2\") + x + x + scale(batch)",
        "ns(x, 4) + poly(z, 3)",
        "ns(log(x), df = 3):a + ordered(batch)",
        "poly(x, degree = 2):a + I(z^2) + scale(z):`body-site`",
        "x + factor(cage)",
    ];
    let Some(matrices) = model_matrices(&formulas) else {
        assert!(std::env::var_os("CI").is_none(), "CI needs Rscript");
        return eprintln!("skipped: the comparison with model.matrix needs Rscript");
    };
    assert_eq!(matrices.len(), formulas.len());
    for (formula, theirs) in formulas.iter().zip(matrices) {
        let ours = design(formula).basis;
        assert_eq!(ours.ncols(), theirs.rank(1e-7), "{formula}");
        assert!((&theirs - &ours * ours.tr_mul(&theirs)).amax() < 1e-10, "{formula}");
    }
}

#[test]
fn numbered_batches_are_levels_and_other_whole_numbers_are_not() {
    assert_eq!(design("batch").used, ["batch (4 levels, reference 0)"]);
    assert_eq!([design("batch").rank(), design("scale(batch)").rank(), design("cage").rank()], [4, 2, 2]);
}

#[test]
fn the_basis_is_orthonormal_and_starts_with_the_intercept() {
    let Design { basis, used, .. } = design("x + factor(a, ref = 'v') + body-site");
    assert!(basis.tr_mul(&basis).is_identity(1e-12));
    assert_eq!(basis.column(0).min(), basis.column(0).max());
    assert_eq!(basis.ncols(), 5);
    assert!(used[1].contains("reference v"));
}

#[test]
fn formulas_past_the_limits_are_refused() {
    let crossed = (0..40).map(|index| format!("v{index}")).collect::<Vec<_>>().join("*");
    for formula in ["(".repeat(100_000), "log(".repeat(100_000), crossed] {
        assert!(Formula::parse(&formula).unwrap_err().to_string().contains("past the limit"));
    }
}

fn formulas() -> impl Strategy<Value = String> {
    let atom = prop::sample::select(vec!["a", "b c", "`d+e`", "log(a)", "factor(f, ref = 'x')"]).prop_map(String::from);
    atom.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), "[+*:]", inner).prop_map(|(left, operator, right)| format!("({left} {operator} {right})"))
    })
}

fn term_set(formula: &str) -> Vec<Vec<usize>> {
    let mut terms = Formula::parse(formula).unwrap().terms;
    terms.sort();
    terms
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_product_is_both_sides_and_their_interaction(a in formulas(), b in formulas()) {
        prop_assert_eq!(term_set(&format!("{a} * {b}")), term_set(&format!("{a} + {b} + {a}:{b}")));
    }

    #[test]
    fn any_text_is_a_formula_or_a_wrong_call(text in "(log|factor|ref|ns|I|ordered|[ a1cé+*:(),=~|/^`'\"]){0,24}") {
        prop_assert!(matches!(Model::new("y").covariates(text).check(), Ok(()) | Err(Error::Option(_))));
    }
}
