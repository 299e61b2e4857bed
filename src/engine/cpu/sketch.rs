//! A kernel's leading eigenvectors, which show that most permutations come nowhere near a small p-value's statistic.

use faer::{
    Accum, Mat, MatRef, Par, Side,
    linalg::matmul::{
        matmul,
        triangular::{self, BlockStructure},
    },
};
use statrs::statistics::Statistics;

const RANK: usize = 16;
/// With fewer contrasts or samples, a sketch costs more than it saves.
const FEWEST_CONTRASTS: usize = 600;
const FEWEST_SAMPLES: usize = 6 * RANK;
/// So many forms are found both ways, to learn what the sketch leaves out. That is taken to be under so many of its SDs.
const COMPARED: usize = 64;
const SDS_OF_MARGIN: f64 = 6.0;

/// K is about V diag(θ) V'.
pub(super) struct Sketch {
    vectors: Mat<f32>,
    values: Vec<f32>,
}

impl Sketch {
    /// By subspace iteration from some of the `contrasts`, for K = L + L'.
    pub fn new(lower: &Mat<f32>, contrasts: MatRef<'_, f32>) -> Option<Self> {
        if lower.nrows() < FEWEST_SAMPLES || contrasts.ncols() < FEWEST_CONTRASTS {
            return None;
        }
        let times_kernel = |vectors: MatRef<'_, f32>| {
            let (mut images, whole) = (Mat::zeros(vectors.nrows(), RANK), BlockStructure::Rectangular);
            let halves = [
                (lower.as_ref(), BlockStructure::TriangularLower),
                (lower.transpose(), BlockStructure::TriangularUpper),
            ];
            for (half, shape) in halves {
                triangular::matmul(&mut images, whole, Accum::Add, half, shape, vectors, whole, 1.0, Par::Seq);
            }
            images
        };
        let basis = times_kernel(contrasts.get(.., ..RANK)).qr().compute_thin_Q();
        let basis = times_kernel(basis.as_ref()).qr().compute_thin_Q();
        let within = (basis.transpose() * times_kernel(basis.as_ref())).self_adjoint_eigen(Side::Lower).ok()?;
        Some(Self { vectors: basis * within.U(), values: within.S().column_vector().iter().copied().collect() })
    }

    /// Its rough `forms`, with the first few and all that may reach the `floor` made `exact`. `None` if one of those
    /// shows that the margin was too narrow.
    pub fn refine(
        &self,
        mut forms: Vec<f32>,
        contrasts: MatRef<'_, f32>,
        floor: f32,
        exact: impl Fn(MatRef<'_, f32>) -> Vec<f32>,
    ) -> Option<Vec<f32>> {
        let compared = exact(contrasts.get(.., ..COMPARED));
        // The first contrast is the observed one, which need not be like the others.
        let gaps = || compared.iter().zip(&forms).skip(1).map(|(exact, rough)| f64::from(exact - rough));
        let usual = gaps().mean() as f32;
        // One extreme residual may fall on a sample that the sketch misses.
        let least_value = self.values.iter().fold(f32::MAX, |least, value| least.min(value.abs()));
        let margin =
            (SDS_OF_MARGIN * gaps().std_dev()) as f32 + least_value * contrasts.get(.., ..COMPARED).norm_max().powi(2);
        forms.iter_mut().for_each(|form| *form += usual);
        forms[..COMPARED].copy_from_slice(&compared);

        let near: Vec<usize> = (COMPARED..forms.len()).filter(|&column| forms[column] + margin >= floor).collect();
        let mut chosen = Mat::zeros(contrasts.nrows(), near.len());
        near.iter().enumerate().for_each(|(place, &column)| chosen.col_mut(place).copy_from(contrasts.col(column)));
        for (column, form) in near.into_iter().zip(exact(chosen.as_ref())) {
            if form > std::mem::replace(&mut forms[column], form) + margin {
                return None;
            }
        }
        Some(forms)
    }
}

/// Σ θ (V'v)² for each of the `sketches` and `contrasts`. One product for them all reads the contrasts once.
pub(super) fn rough_forms(sketches: &[&Sketch], contrasts: MatRef<'_, f32>) -> Vec<Vec<f32>> {
    const COLUMNS: usize = 256;
    let vector = |row: usize, sample: usize| sketches[row / RANK].vectors[(sample, row % RANK)];
    let vectors = Mat::from_fn(RANK * sketches.len(), contrasts.nrows(), vector);
    let (mut forms, mut components) = (vec![Vec::new(); sketches.len()], Mat::zeros(vectors.nrows(), COLUMNS));
    for first in (0..contrasts.ncols()).step_by(COLUMNS) {
        let count = COLUMNS.min(contrasts.ncols() - first);
        matmul(
            components.get_mut(.., ..count),
            Accum::Replace,
            &vectors,
            contrasts.subcols(first, count),
            1.0,
            Par::Seq,
        );
        for column in 0..count {
            let parts = components.col_as_slice(column).as_chunks::<RANK>().0;
            for ((forms, sketch), parts) in forms.iter_mut().zip(sketches).zip(parts) {
                forms.push(parts.iter().zip(&sketch.values).map(|(part, value): (&f32, _)| value * part * part).sum());
            }
        }
    }
    forms
}
