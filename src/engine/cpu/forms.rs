//! The quadratic forms of whole kernels.

use faer::{Accum, Mat, MatRef, Par, linalg::matmul::matmul};

use super::sketch::{self, Sketch};
use crate::numeric::simd::Lanes;

/// v'Kv for each column v of the `contrasts`, in the first `lanes`. Those under their lane's floor may be rough.
pub(super) fn of_kernels(kernels: &[Lanes], lanes: usize, contrasts: MatRef<'_, f32>, floors: Lanes) -> Vec<Lanes> {
    let mut forms = vec![Lanes::ZERO; contrasts.ncols()];
    let wanted: Vec<usize> = (0..lanes).filter(|&lane| floors.0[lane] < f32::INFINITY).collect();
    let halves = lower_halves(kernels, contrasts.nrows(), &wanted);
    let sketch =
        |(&lane, lower): (&usize, _)| floors.0[lane].is_finite().then(|| Sketch::new(lower, contrasts)).flatten();
    let sketches: Vec<Option<Sketch>> = wanted.iter().zip(&halves).map(sketch).collect();
    let mut rough = sketch::rough_forms(&sketches.iter().flatten().collect::<Vec<_>>(), contrasts).into_iter();
    for ((&lane, lower), sketch) in wanted.iter().zip(&halves).zip(&sketches) {
        let exact = |contrasts: MatRef<'_, f32>| quadratic_forms(lower, contrasts);
        let found = sketch.as_ref().and_then(|sketch| sketch.refine(rough.next()?, contrasts, floors.0[lane], exact));
        for (forms, form) in forms.iter_mut().zip(found.unwrap_or_else(|| exact(contrasts))) {
            forms.0[lane] = form;
        }
    }
    forms
}

/// 2 v'Lv for each column v. Whole products of strips of L are twice as quick as one triangular product.
fn quadratic_forms(lower: &Mat<f32>, contrasts: MatRef<'_, f32>) -> Vec<f32> {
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

/// Some lanes' lower triangles L, with half the diagonal, so that v'Kv = 2 v'Lv.
fn lower_halves(kernels: &[Lanes], rows: usize, lanes: &[usize]) -> Vec<Mat<f32>> {
    let mut halves = vec![Mat::zeros(rows, rows); lanes.len()];
    for (column, entries) in kernels.chunks_exact(rows).enumerate() {
        for (&lane, half) in lanes.iter().zip(&mut halves) {
            let lower = &mut half.col_as_slice_mut(column)[column..];
            lower.iter_mut().zip(&entries[column..]).for_each(|(entry, entries)| *entry = entries.0[lane]);
            lower[0] *= 0.5;
        }
    }
    halves
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::{normal, random};

    #[test]
    fn every_form_from_the_floor_up_is_exact_and_most_others_are_not_computed() {
        let (rows, mut random) = (150, random(1, 0));
        let factor = Mat::from_fn(rows, 100, |_, column| normal(&mut random) as f32 / (column + 1) as f32);
        let kernel = &factor * factor.transpose();
        let kernels: Vec<Lanes> =
            (0..rows * rows).map(|index| Lanes([kernel[(index / rows, index % rows)]; _])).collect();
        for skew in [0.1, 1.5] {
            let contrasts = Mat::from_fn(rows, 3000, |_, _| (skew * normal(&mut random)).exp_m1() as f32);
            let exact = of_kernels(&kernels, 1, contrasts.as_ref(), Lanes([f32::NEG_INFINITY; _]));
            let floor = crate::numeric::quantile(exact.iter().map(|forms| forms.0[0].into()), 0.99) as f32;
            let found = of_kernels(&kernels, 1, contrasts.as_ref(), Lanes([floor; _]));
            let mut rough = 0;
            for (found, exact) in found.iter().zip(&exact).map(|(found, exact)| (found.0[0], exact.0[0])) {
                let is_exact = (found / exact - 1.0).abs() < 1e-5;
                assert!(is_exact || found.max(exact) < floor, "{found} for {exact}");
                rough += usize::from(!is_exact);
            }
            // Under heavy tails no margin is narrow enough to save anything.
            assert!(rough > 2000 || skew > 1.0, "{rough}");
        }
    }
}
