//! The null model: what the covariates leave of the outcome and of each feature.

mod effects;
mod guard;
mod law;
mod projection;
mod subjects;
mod weighting;

use nalgebra::{DMatrix, DVector};

pub use effects::Effect;
pub(crate) use effects::effects;
pub(crate) use guard::Caps;
pub(crate) use law::Law;
pub(crate) use projection::Projection;
pub(crate) use subjects::Subjects;
pub(crate) use weighting::Weighting;

use crate::{Result, stats::dot};

/// An outcome that one kernel test can take.
#[derive(Clone, Debug)]
pub(crate) enum Response {
    Continuous(Vec<f64>),
    Binary { is_case: Vec<bool>, linear_predictor: Vec<f64> },
}

impl Response {
    pub fn values(&self) -> Vec<f64> {
        match self {
            Self::Continuous(values) => values.clone(),
            Self::Binary { is_case, .. } => is_case.iter().map(|&is_case| f64::from(u8::from(is_case))).collect(),
        }
    }
}

/// The space in which features are compared with residuals.
#[derive(Debug, PartialEq)]
pub(crate) struct Space {
    pub weighting: Weighting,
    /// Q, an orthonormal basis of the weighted design. P = I - QQ'.
    pub basis: DMatrix<f64>,
}

/// An outcome fitted to the covariates alone.
#[derive(Debug)]
pub(crate) struct NullFit {
    pub space: Space,
    /// ε, the standardised residuals.
    pub residuals: Vec<f64>,
    /// How ε varies under the null.
    pub law: Law,
}

/// Residuals as they might have been under the null.
pub(crate) struct Draw {
    /// ε, after the covariates have been fitted to it again.
    pub residuals: Vec<f32>,
    /// ε over the root of this is e.
    pub dispersion: f32,
}

impl NullFit {
    /// `design` is an orthonormal basis of the covariates and the intercept.
    pub fn new(response: &Response, design: &DMatrix<f64>, subjects: Option<&Subjects>) -> Result<Self> {
        match subjects {
            Some(subjects) => subjects.fit(response, design),
            None => Ok(Self::independent(response, design)),
        }
    }

    fn independent(response: &Response, design: &DMatrix<f64>) -> Self {
        match response {
            Response::Continuous(values) => {
                let mut residuals = project_off(design, values);
                let root_mean_square = (dot(&residuals, &residuals) / values.len() as f64).sqrt();
                residuals.iter_mut().for_each(|residual| *residual /= root_mean_square);
                Self { space: Space::unweighted(design), law: Law::exchangeable(&residuals), residuals }
            }
            Response::Binary { is_case, linear_predictor } => {
                // √(μ(1 - μ)) and (y - μ)/√w, in forms that keep their digits where μ is near 0 or 1.
                let root_variances = linear_predictor.iter().map(|eta| 0.5 / (0.5 * eta).cosh()).collect();
                let pearson =
                    |(&is_case, &eta): (&bool, &f64)| if is_case { (-0.5 * eta).exp() } else { -(0.5 * eta).exp() };
                let residuals = is_case.iter().zip(linear_predictor).map(pearson).collect();
                let weighting = Weighting::Diagonal(root_variances);
                let basis = weighting.apply_to_columns(design).qr().q();
                Self { space: Space { weighting, basis }, residuals, law: Law::bernoulli(linear_predictor) }
            }
        }
    }

    /// u_l² for every feature, where u = F'e, and e is `residuals` scaled to unit length.
    pub fn square_scores(&self, projection: &Projection, safeguards: bool) -> Vec<f64> {
        let sum_of_squares = dot(&self.residuals, &self.residuals);
        let dispersion = self.dispersion(sum_of_squares, safeguards);
        let products = projection.products(&self.residuals);
        if safeguards {
            guard::capped_squares(projection, &self.law, &products, dispersion)
        } else {
            products.iter().map(|product| product * product / dispersion).collect()
        }
    }

    /// Safeguard: samples that the covariates predict well count in df but add nothing to the sum of squares, so
    /// where the residuals' variance is known, the sum has a floor. With subjects some rows may be empty by design.
    pub fn dispersion(&self, sum_of_squares: f64, safeguards: bool) -> f64 {
        let has_floor = match self.law {
            Law::Exchangeable(_) => false,
            Law::Bernoulli(_) => safeguards,
            Law::Nested(_) => true,
        };
        if has_floor { sum_of_squares.max(self.space.residual_df() as f64) } else { sum_of_squares }
    }
}

impl Space {
    /// Removes the mean of so many samples, and nothing else.
    pub fn centring(samples: usize) -> Self {
        Self::unweighted(&DMatrix::from_element(samples, 1, (samples as f64).sqrt().recip()))
    }

    pub fn unweighted(design: &DMatrix<f64>) -> Self {
        Self { weighting: Weighting::Diagonal(vec![1.0; design.nrows()]), basis: design.clone() }
    }

    pub fn residual_df(&self) -> usize {
        self.basis.nrows() - self.basis.ncols()
    }
}

/// `values` less their projection on the orthonormal `basis`.
pub(crate) fn project_off(basis: &DMatrix<f64>, values: &[f64]) -> Vec<f64> {
    let mut rest = DVector::from_column_slice(values);
    // Twice, so that a large mean leaves no rounding error along the basis.
    for _ in 0..2 {
        rest -= basis * basis.tr_mul(&rest);
    }
    rest.data.into()
}

/// An orthonormal basis of the `columns`, without those that add under 1e-7 of the longest one.
pub(crate) fn orthonormal_basis(columns: &DMatrix<f64>) -> DMatrix<f64> {
    let longest = columns.column_iter().map(|column| column.norm()).fold(0.0, f64::max);
    let mut basis = DMatrix::zeros(columns.nrows(), 0);
    for column in columns.column_iter() {
        let rest = DVector::from(project_off(&basis, column.as_slice()));
        if rest.norm() > 1e-7 * longest {
            basis.extend([rest.normalize()]);
        }
    }
    basis
}
