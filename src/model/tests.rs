//! The null models against dense textbook formulas.

use std::f64::consts::LN_2;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::{
    Covariates, NullModel, Projection, Subjects,
    family::{self, Cases, Numbers, Response},
};
use crate::{
    data::Feature,
    numeric::{normal, orthonormal_basis, random},
    study::LogAbundances,
};

pub(crate) const SAMPLES: usize = 48;

/// Features of every prevalence.
pub(crate) fn abundances(features: usize) -> LogAbundances {
    let mut random = random(1, 0);
    let mut row = |feature: usize| {
        let present = (0..SAMPLES).filter(|sample| sample % (1 + feature % 7) == feature % 2 * (feature % 7));
        present.map(|sample| (sample, random.random_range(1.0..200.0))).collect::<Vec<_>>()
    };
    LogAbundances::published(&(0..features).map(&mut row).collect(), &[0.5; SAMPLES])
}

fn normals(stream: u64) -> Vec<f64> {
    let mut random = random(2, stream);
    (0..SAMPLES).map(|_| normal(&mut random)).collect()
}

/// One covariate, and with `per_subject` over 1, subjects of so many samples.
pub(crate) fn covariates(per_subject: u32) -> Covariates {
    let design = DMatrix::from_iterator(SAMPLES, 2, [1.0; SAMPLES].into_iter().chain(normals(0)));
    let codes: Vec<u32> = (0..SAMPLES as u32).map(|sample| sample / per_subject).collect();
    Covariates::new(orthonormal_basis(&design), Subjects::new(&codes))
}

pub(crate) fn continuous(covariates: &Covariates) -> NullModel {
    family::fit(&Numbers(&normals(1)), covariates, true).unwrap()
}

fn dense(abundances: &LogAbundances, feature: usize) -> DVector<f64> {
    let mut values = -DVector::from_column_slice(&abundances.centre);
    abundances.logs.row(feature).iter().for_each(|(sample, log)| values[sample] += log);
    values
}

fn with_outcome(design: &DMatrix<f64>, outcome: &[f64]) -> DMatrix<f64> {
    DMatrix::from_iterator(SAMPLES, 3, design.iter().chain(outcome).copied())
}

/// Every family, on a response that suits it.
fn models() -> Vec<NullModel> {
    let of_subject: Vec<f64> = (0..SAMPLES).map(|sample| normals(1)[sample / 4]).collect();
    let mut models = Vec::new();
    for (values, covariates) in [(normals(1), covariates(1)), (normals(1), covariates(4)), (of_subject, covariates(4))]
    {
        let cases = Cases::new(values.iter().map(|&value| value > 0.0).collect(), covariates.design());
        let responses: [&dyn Response; 2] = [&Numbers(&values), &cases];
        models.extend(responses.map(|response| family::fit(response, &covariates, true).unwrap()));
    }
    models
}

#[test]
fn the_scores_and_effects_of_a_number_are_those_of_least_squares() {
    let (abundances, covariates) = (abundances(9), covariates(1));
    let (model, adjusted) = (continuous(&covariates), Projection::new(&abundances, &covariates.unweighted));
    let (scores, effects) = (model.square_scores(&abundances, &adjusted, false), model.effects(&adjusted, &covariates));
    let x = with_outcome(covariates.design(), &normals(1));
    let inverse = x.tr_mul(&x).try_inverse().unwrap();
    for (feature, score) in scores.enumerate() {
        let z = dense(&abundances, feature.index());
        let (coefficients, df) = (&inverse * x.tr_mul(&z), SAMPLES as f64 - 3.0);
        let error = ((&z - &x * &coefficients).norm_squared() / df * inverse[(2, 2)]).sqrt();
        let (effect, t) = (effects[feature.index()], coefficients[2] / error);
        assert!((effect.estimate * LN_2 - coefficients[2]).abs() < 1e-10);
        assert!((effect.standard_error * LN_2 - error).abs() < 1e-10);
        assert!((score / adjusted.square_norms[feature] - t * t / (t * t + df)).abs() < 1e-10);
    }
}

#[test]
fn clustered_errors_are_the_sandwich_estimate() {
    // With equal subjects and nothing that varies within them, the test's contrast is that of least squares.
    let of_subject = |stream| (0..SAMPLES).map(|sample| normals(stream)[sample / 4]).collect::<Vec<f64>>();
    let design = DMatrix::from_iterator(SAMPLES, 2, [1.0; SAMPLES].into_iter().chain(of_subject(0)));
    let covariates = Covariates::new(orthonormal_basis(&design), covariates(4).subjects);
    let (abundances, model) = (abundances(9), family::fit(&Numbers(&of_subject(1)), &covariates, true).unwrap());
    let effects = model.effects(&Projection::new(&abundances, &covariates.unweighted), &covariates);

    let x = with_outcome(&design, &of_subject(1));
    let (bread, subjects) = (x.tr_mul(&x).try_inverse().unwrap(), SAMPLES / 4);
    for (feature, effect) in effects.iter().enumerate() {
        let z = dense(&abundances, feature);
        let coefficients = &bread * x.tr_mul(&z);
        let residuals = &z - &x * &coefficients;
        let scores = (0..subjects).map(|subject| x.rows(4 * subject, 4).tr_mul(&residuals.rows(4 * subject, 4)));
        let meat: DMatrix<f64> = scores.map(|score| &score * score.transpose()).sum();
        let variance = (&bread * meat * &bread)[(2, 2)] * subjects as f64 / (subjects - 1) as f64;
        assert!((effect.estimate * LN_2 - coefficients[2]).abs() < 1e-10);
        assert!((effect.standard_error * LN_2 - variance.sqrt()).abs() < 1e-10);
    }
}

#[test]
fn each_law_has_the_spread_of_its_own_draws() {
    for (index, model) in models().iter().enumerate() {
        let projection = Projection::new(&abundances(9), model.space());
        let mut feature = vec![0.0; projection.rows()];
        projection.write_dense(Feature::new(2), &mut feature);
        let [value, mean, variance] = model.family.cumulants(&feature, 0.0);
        assert!(value.abs() < 1e-9 && mean.abs() < 0.1 * variance.sqrt(), "model {index}: {value}, {mean}");

        let score =
            |draw: &super::Draw| draw.residuals.iter().zip(&feature).map(|(&e, f)| f64::from(e) * f).sum::<f64>();
        let draws = model.resampler(true, 1).draws(0..4000);
        let drawn = draws.iter().map(|draw| score(draw).powi(2)).sum::<f64>() / draws.len() as f64;
        assert!((0.75..1.33).contains(&(drawn / variance)), "model {index}: {drawn} for {variance}");
    }
}

#[test]
fn the_guard_lowers_only_a_score_that_rests_on_one_outlier() {
    let covariates = covariates(1);
    let rows = [vec![(0, 50.0)], (0..SAMPLES).map(|sample| (sample, 100.0 + sample as f64)).collect()];
    let abundances = LogAbundances {
        is_centred: vec![false; 2],
        ..LogAbundances::published(&rows.into_iter().collect(), &[0.5; SAMPLES])
    };
    let mut outcome = normals(1);
    outcome[0] = 30.0;
    let model = family::fit(&Numbers(&outcome), &covariates, true).unwrap();
    let projection = Projection::new(&abundances, model.space());
    let [plain, guarded] =
        [false, true].map(|safeguards| model.square_scores(&abundances, &projection, safeguards).to_vec());
    assert!(guarded[0] < 0.3 * plain[0] && guarded[1] == plain[1], "{guarded:?} for {plain:?}");
}
