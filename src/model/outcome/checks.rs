//! Refusals that several kinds of outcome share.

use nalgebra::{DMatrix, DVector};

use crate::{
    cohort::{Design, Regressor},
    error::{Result, invalid, quoted, refuse, some_of},
    numeric::{RANK_TOLERANCE, standardised},
};

/// Refuses a level with fewer than two samples.
pub(super) fn check_sizes(sizes: &[(String, usize)]) -> Result<()> {
    let small: Vec<&String> = sizes.iter().filter(|(_, size)| *size < 2).map(|(level, _)| level).collect();
    if small.is_empty() {
        return Ok(());
    }
    let counts: Vec<String> =
        sizes.iter().take(10).map(|(level, size)| format!("{} has {size}", quoted(level))).collect();
    Err(invalid!(
        "each group needs at least 2 samples, but {}; correct {} if it is a typo, or leave it out",
        counts.join(", "),
        some_of(small, 3)
    ))
}

/// Refuses an outcome all of whose `columns` lie in the span of the covariates.
pub(super) fn check_undetermined(columns: &[DVector<f64>], design: &Design) -> Result<()> {
    let is_determined = |basis: &DMatrix<f64>| {
        columns.iter().all(|column| (column - basis * basis.tr_mul(column)).norm() <= RANK_TOLERANCE * column.norm())
    };
    if is_determined(&design.basis) {
        refuse!(
            "{} determines it, which leaves nothing to test; remove it from the model",
            design.culprits(is_determined)
        );
    }
    Ok(())
}

/// [`check_undetermined`] for those of the `regressors` that vary, whatever their units.
pub(super) fn check_regressors(regressors: &[Regressor], design: &Design) -> Result<()> {
    let scaled = regressors.iter().filter_map(|column| standardised(column.values.clone()));
    check_undetermined(&scaled.map(DVector::from_vec).collect::<Vec<_>>(), design)
}
