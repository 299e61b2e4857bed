//! The screen against dense kernels.

use nalgebra::{DMatrix, DVector};

use super::{Screen, first_best};
use crate::{
    data::{ByFeature, Tree},
    engine::{CpuEngine, Route},
    model::{
        Projection,
        tests::{SAMPLES, abundances, continuous, covariates},
    },
    monitor::Monitor,
    neighbours::{Bandwidth, Kind, Place, Proximity, TreeProximity},
    numeric::{Spectrum, Tails},
};

#[test]
fn p_values_and_shares_are_those_of_the_whole_kernel() {
    let ids: ByFeature<String> = (0..70).map(|feature| format!("f{feature}")).collect();
    let ladder = ids.iter().skip(1).fold("f0".to_owned(), |clade, id| format!("({clade}:1,{id}:0.5)"));
    let proximity = TreeProximity::new(&Tree::from_newick(&format!("{ladder};")).unwrap(), &ids).unwrap();
    let kind = Kind {
        proximity: &proximity,
        bandwidths: vec![Bandwidth(9.0), Bandwidth(900.0)],
        places: [1, 2].map(Place::new).into(),
    };
    let model = continuous(&covariates(1));
    let projection = Projection::new(&abundances(ids.len()), model.space());
    let (scores, single) = (
        [model.square_scores(&abundances(ids.len()), &projection, false)],
        [ByFeature::filled(Tails::from_ln_odds(9.0), ids.len())],
    );
    let monitor = &Monitor::default();
    let screen = Screen {
        projection: &projection,
        kind: &kind,
        square_scores: &scores,
        single: &single,
        outcomes_to_come: 0,
        safeguards: true,
        monitor,
    };

    for (is_exact, tolerance) in [(false, 1e-3), (true, 1e-9)] {
        let mut engine = CpuEngine { factors: projection.factors(), route: Route::Auto };
        for found in screen.run(proximity.order(), Vec::new(), &mut engine, is_exact).unwrap() {
            for (group, (tails, bandwidth)) in found.tails_of(0).zip(&kind.bandwidths).enumerate() {
                let (mut kernel, mut statistic, mut dense) =
                    (DMatrix::zeros(SAMPLES, SAMPLES), 0.0, DVector::zeros(SAMPLES));
                for (feature, weight) in bandwidth.weights_around(&proximity, found.target, 1e-300) {
                    projection.write_dense(feature, dense.as_mut_slice());
                    kernel += weight * &dense * dense.transpose();
                    statistic += weight * scores[0][feature];
                }
                let spectrum = Spectrum::complete(kernel.symmetric_eigenvalues().data.into(), projection.residual_df());
                let expected = spectrum.tail(statistic).tails.ln_upper;
                assert!((tails.ln_upper - expected).abs() <= tolerance * expected.abs().max(1.0), "{:?}", found.target);
                if found.by_outcome[0].best == Some(group) {
                    assert!(
                        (f64::from(found.by_outcome[0].own_share) - scores[0][found.target] / statistic).abs() < 1e-5
                    );
                }
            }
        }
    }
}

#[test]
fn the_best_c_is_the_first_that_is_as_good_as_any() {
    let best = |ln_p: [f64; 3]| first_best(ln_p.map(Tails::from_upper).iter());
    assert_eq!([best([-1.0, -10.0, -10.005]), best([-1.0, -10.0, -10.02]), best([-0.1, -0.1005, -0.05])], [1, 2, 0]);
}
