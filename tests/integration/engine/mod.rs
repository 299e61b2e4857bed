//! The statistics and both engines, against references and against each other.

mod adjustment;
mod against_r;
pub mod command;
mod designs;
mod devices;
mod metrics;
mod permutations;
mod properties;
mod random_study;
mod real_studies;

use phylopost::{OutcomeResults, PValue, Test};

/// |Δ ln p| as a share of max(1, |ln p|).
fn relative_error(found: PValue, expected: PValue) -> f64 {
    (found.ln() - expected.ln()).abs() / expected.ln().abs().max(1.0)
}

fn p_values(test: &Test) -> impl Iterator<Item = PValue> {
    [test.p_value].into_iter().chain(test.p_by_c.clone())
}

#[track_caller]
fn assert_same_p_values(found: &OutcomeResults, expected: &OutcomeResults, tolerance: f64, case: &str) {
    let by_id = |results| {
        let mut rows: Vec<_> = OutcomeResults::rows(results).collect();
        rows.sort_by_key(|row| row.feature_id);
        rows
    };
    assert_eq!(found.rows().len(), expected.rows().len(), "{case}");
    for (found, expected) in by_id(found).into_iter().zip(by_id(expected)) {
        assert_eq!((found.feature_id, found.status), (expected.feature_id, expected.status), "{case}");
        for (p, wanted) in found.test.iter().flat_map(p_values).zip(expected.test.iter().flat_map(p_values)) {
            assert!(relative_error(p, wanted) <= tolerance, "{case}, {}: {p} for {wanted}", found.feature_id);
        }
    }
}
