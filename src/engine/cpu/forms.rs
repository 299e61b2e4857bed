//! The quadratic forms of whole kernels.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use crate::numeric::simd::Lanes;

/// v'Kv for each column v of the `contrasts`, in the first `lanes`.
pub(super) fn of_kernels(kernels: &[Lanes], lanes: usize, contrasts: &Mat<f32>) -> Vec<Lanes> {
    let mut forms = vec![Lanes::ZERO; contrasts.ncols()];
    for (lane, lower) in lower_halves(kernels, contrasts.nrows(), lanes).into_iter().enumerate() {
        forms.iter_mut().zip(quadratic_forms(&lower, contrasts)).for_each(|(forms, form)| forms.0[lane] = form);
    }
    forms
}

/// 2 v'Lv for each column v. Whole products of strips of L are twice as quick as one triangular product.
fn quadratic_forms(lower: &Mat<f32>, contrasts: &Mat<f32>) -> Vec<f32> {
    const STRIP: usize = 96;
    const COLUMNS: usize = 256;
    let (mut forms, mut images) = (vec![0.0; contrasts.ncols()], Mat::zeros(STRIP, COLUMNS));
    for (forms, first_column) in forms.chunks_mut(COLUMNS).zip((0..).step_by(COLUMNS)) {
        for start in (0..lower.nrows()).step_by(STRIP) {
            let end = lower.nrows().min(start + STRIP);
            let (mut images, columns) = (
                images.get_mut(..end - start, ..forms.len()),
                contrasts.get(..end, first_column..first_column + forms.len()),
            );
            matmul(&mut images, Accum::Replace, lower.get(start..end, ..end), columns, 2.0, Par::Seq);
            for (column, form) in forms.iter_mut().enumerate() {
                *form += images.as_ref().col(column).transpose() * columns.get(start.., column);
            }
        }
    }
    forms
}

/// The first lanes' lower triangles L, with half the diagonal, so that v'Kv = 2 v'Lv.
fn lower_halves(kernels: &[Lanes], rows: usize, lanes: usize) -> Vec<Mat<f32>> {
    let mut halves = vec![Mat::zeros(rows, rows); lanes];
    for (column, entries) in kernels.chunks_exact(rows).enumerate() {
        for (lane, half) in halves.iter_mut().enumerate() {
            let lower = &mut half.col_as_slice_mut(column)[column..];
            lower.iter_mut().zip(&entries[column..]).for_each(|(entry, entries)| *entry = entries.0[lane]);
            lower[0] *= 0.5;
        }
    }
    halves
}
