//! The one type through which the rest of the program sees a fitted null model.

use std::{fmt::Debug, ops::Range, sync::Arc};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{
    Caps, Covariates, Effect, Projection, Projector, Space,
    effects::Estimator,
    guard::{self, Law},
};
use crate::{
    data::{ByFeature, Feature},
    numeric::{Random, dot, project_off, random},
    study::LogAbundances,
};

/// An outcome fitted to the covariates alone.
#[derive(Debug)]
pub(crate) struct NullModel {
    pub(super) space: Arc<Space>,
    /// ε, the standardised residuals.
    pub(super) residuals: Vec<f64>,
    /// y, for each sample.
    pub(super) response: Vec<f64>,
    pub(super) family: Box<dyn Family>,
    /// A model that gives the same scores another variance and law. Evidence counts only as far as both see it.
    pub(super) second_opinion: Option<Box<NullModel>>,
}

/// What differs between null models once they are fitted.
pub(super) trait Family: Law + Debug + Send {
    /// What was fitted, in words.
    fn description(&self) -> String;

    /// The least that the residuals' sum of squares counts as, in the scores.
    fn least_dispersion(&self, residual_df: usize, safeguards: bool) -> f64;

    /// Draws ε as it might have been in place of these `residuals`.
    fn shuffle<'a>(&'a self, residuals: &'a [f64]) -> Shuffle<'a>;

    /// How the `model`'s effects and their errors are found, for samples with this `design`.
    fn estimator(&self, model: &NullModel, design: &DMatrix<f64>) -> Estimator;
}

pub(super) type Shuffle<'a> = Box<dyn Fn(&mut Random) -> Vec<f64> + Sync + 'a>;

impl NullModel {
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Whether two outcomes' null models, on the same covariates, have the same spectra.
    pub fn share_spectra(own: &[Self], others: &[Self]) -> bool {
        own.iter().chain(others).all(|model| model.space.is_like(&own[0].space))
    }

    pub fn description(&self) -> String {
        self.family.description()
    }

    /// Whether there are several `models`, whose scores are uncorrelated and in the space of the `covariates`.
    pub fn are_orthogonal(models: &[Self], covariates: &Covariates) -> bool {
        let is_orthogonal = |(index, model): (usize, &Self)| {
            let is_across =
                |other: &Self| dot(&model.residuals, &other.residuals).abs() < 1e-6 * model.residuals.len() as f64;
            *model.space == *covariates.unweighted && models[..index].iter().all(is_across)
        };
        models.len() > 1 && models.iter().enumerate().all(is_orthogonal)
    }

    pub fn second_opinion(&self) -> Option<&Self> {
        self.second_opinion.as_deref()
    }

    /// u_l² for every feature, where u = F'e, and e is ε scaled to unit length. F is the `projection` of the `abundances`.
    pub fn square_scores(
        &self,
        abundances: &LogAbundances,
        projection: &Projection,
        safeguards: bool,
    ) -> ByFeature<f64> {
        let dispersion = self.dispersion(&self.residuals, safeguards);
        let products = projection.products(&self.residuals);
        let mut squares = if safeguards {
            guard::capped_squares(projection, &*self.family, &products, dispersion)
        } else {
            products.iter().map(|product| product * product / dispersion).collect()
        };
        if let Some(other) = self.second_opinion() {
            let its_projection = Projection::new(abundances, other.space());
            let its_squares = other.square_scores(abundances, &its_projection, safeguards);
            guard::cap_at_other(&mut squares, projection, &its_squares, &its_projection);
        }
        squares
    }

    /// Every feature's tail guard, for use on many draws.
    pub fn caps(&self, projection: &Projection) -> Vec<Caps> {
        let features = (0..projection.square_norms.len()).into_par_iter().map(Feature::new);
        features.map(|feature| Caps::new(projection, &*self.family, feature)).collect()
    }

    /// `adjusted` holds the features projected off the unweighted `covariates`.
    pub fn effects(&self, adjusted: &Projection, covariates: &Covariates) -> Vec<Effect> {
        self.family.estimator(self, covariates.design()).effects(adjusted, &self.adjusted_response(covariates))
    }

    /// c for each sample, such that any row's score s'c has the null variance |f|².
    pub fn score_weights(&self, covariates: &Covariates) -> Vec<f64> {
        let scale = (self.space.residual_df() as f64 / self.dispersion(&self.residuals, true)).sqrt();
        self.contrast(covariates.design()).into_iter().map(|weight| scale * weight).collect()
    }

    /// y, for each sample.
    pub fn response(&self) -> &[f64] {
        &self.response
    }

    /// What the covariates leave of y.
    pub fn adjusted_response(&self, covariates: &Covariates) -> Vec<f64> {
        project_off(covariates.design(), &self.response)
    }

    /// One for this model, and one for any second opinion.
    pub fn judges(&self) -> Vec<Judge<'_>> {
        let models = [self].into_iter().chain(self.second_opinion());
        models.map(|model| Judge { law: &*model.family, projector: Projector::new(model.space()) }).collect()
    }

    pub fn resampler(&self, safeguards: bool, seed: u64) -> Resampler<'_> {
        Resampler { model: self, shuffle: self.family.shuffle(&self.residuals), safeguards, seed }
    }

    /// The comparison of the samples that the scores make.
    pub(super) fn contrast(&self, design: &DMatrix<f64>) -> Vec<f64> {
        project_off(design, &self.space.weighting.to_samples(&project_off(&self.space.basis, &self.residuals)))
    }

    fn dispersion(&self, residuals: &[f64], safeguards: bool) -> f64 {
        dot(residuals, residuals).max(self.family.least_dispersion(self.space.residual_df(), safeguards))
    }
}

/// Gives any row's score its tail.
pub(crate) struct Judge<'a> {
    law: &'a dyn Law,
    projector: Projector<'a>,
}

impl Judge<'_> {
    /// The normal deviate with the same tail as a `row`'s score, which `standardised` gives for the row's |f|.
    pub fn deviate(&self, row: impl Iterator<Item = (usize, f64)>, standardised: impl Fn(f64) -> f64) -> f64 {
        let image = self.projector.image(row);
        guard::deviate(self.law, standardised(image.square_norm.sqrt()), || self.projector.dense(&image))
    }
}

/// Residuals as they might have been under the null.
pub(crate) struct Draw {
    /// ε, after the covariates have been fitted to it again.
    pub residuals: Vec<f32>,
    /// ε over the root of this is e.
    pub dispersion: f32,
}

/// Makes [`Draw`]s. Each permutation has its own random stream.
pub(crate) struct Resampler<'a> {
    model: &'a NullModel,
    shuffle: Shuffle<'a>,
    safeguards: bool,
    seed: u64,
}

impl Resampler<'_> {
    pub fn rows(&self) -> usize {
        self.model.residuals.len()
    }

    /// The observed residuals, then those of the `permutations`.
    pub fn draws(&self, permutations: Range<u32>) -> Vec<Draw> {
        let draw = |index: u32| self.refit(&(self.shuffle)(&mut random(self.seed, index.into())));
        let mut draws = vec![self.refit(&self.model.residuals)];
        draws.par_extend(permutations.into_par_iter().map(draw));
        draws
    }

    /// Freedman and Lane's step.
    fn refit(&self, residuals: &[f64]) -> Draw {
        let residuals = project_off(&self.model.space.basis, residuals);
        // A permutation can fall wholly within the covariates' span, and then has no evidence.
        let dispersion = self.model.dispersion(&residuals, self.safeguards).max(1e-12);
        Draw { residuals: residuals.iter().map(|&residual| residual as f32).collect(), dispersion: dispersion as f32 }
    }
}
