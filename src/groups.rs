//! One test of any difference between three or more groups.

use nalgebra::DMatrix;

use crate::{
    Permutation, Result, Status,
    analysis::Tested,
    cohort::Outcome,
    null::Response,
    stats::{Tails, cauchy_combination},
};

/// The binary responses behind an outcome's test: itself, or each of its levels against all the others.
pub(crate) fn responses(outcome: &Outcome, design: &DMatrix<f64>) -> Result<Vec<Response>> {
    match outcome {
        Outcome::Continuous(values) => Ok(vec![Response::Continuous(values.clone())]),
        Outcome::Binary { is_case, linear_predictor, .. } => {
            Ok(vec![Response::Binary { is_case: is_case.clone(), linear_predictor: linear_predictor.clone() }])
        }
        Outcome::Groups { codes, levels } => {
            let against_rest = |(code, level): (u32, &String)| {
                let is_case = codes.iter().map(|&own| own == code).collect();
                responses(&Outcome::binary(is_case, level.clone(), "the other groups".into(), design)?, design)
            };
            Ok((0..).zip(levels).map(against_rest).collect::<Result<Vec<_>>>()?.concat())
        }
    }
}

/// The Cauchy combination of the levels' tests, which holds whatever their dependence. A feature's other columns are
/// those of its most distinct level, which is returned too.
pub(crate) fn any_difference(levels: &[Tested], capped: bool) -> (Tested, Vec<u32>) {
    let places = levels[0].mean_neighbours.len();
    let square_scores = levels.iter().flat_map(|level| &level.square_scores).copied().collect();
    let mut combined = Tested {
        evidence: Vec::new(),
        by_c: Vec::new(),
        mean_neighbours: levels[0].mean_neighbours.clone(),
        square_scores,
        permutations: Vec::new(),
    };
    let mut most_distinct = Vec::new();
    for feature in 0..levels[0].evidence.len() {
        let mut tested: Vec<usize> =
            (0..levels.len()).filter(|&level| levels[level].evidence[feature].status != Status::NoVariation).collect();
        if tested.is_empty() {
            tested.push(0);
        }
        let combine = |part: &dyn Fn(&Tested) -> Tails| {
            cauchy_combination(tested.iter().map(|&level| part(&levels[level])), capped)
        };
        let ln_p = |level: usize| levels[level].evidence[feature].combined.ln_upper;
        let best = tested.iter().fold(tested[0], |best, &level| if ln_p(level) < ln_p(best) { level } else { best });

        let mut evidence = levels[best].evidence[feature].clone();
        evidence.combined = combine(&|level| level.evidence[feature].combined);
        combined.evidence.push(evidence);
        combined.by_c.extend((0..places).map(|place| combine(&|level| level.by_c[feature * places + place])));
        most_distinct.push(best as u32);
        if !levels[0].permutations.is_empty() {
            combined
                .permutations
                .push(Permutation::of_any(tested.iter().filter_map(|&level| levels[level].permutations[feature])));
        }
    }
    (combined, most_distinct)
}
