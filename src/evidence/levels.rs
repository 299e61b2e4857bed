//! One test of any difference, from the tests of each level against the others.

use super::{Evidence, Permutation, record::FeatureEvidence};
use crate::numeric::{Tails, cauchy_combination};

/// The Cauchy combination of the levels that have a test, which holds whatever their dependence.
fn any_difference(levels: impl Iterator<Item = Option<Tails>>, capped: bool) -> Option<Tails> {
    let tested: Vec<Tails> = levels.flatten().collect();
    (!tested.is_empty()).then(|| cauchy_combination(tested.iter().copied(), capped))
}

/// An outcome's evidence from that of its null models. With several, all but a feature's p-values are those of its most
/// distinct level.
pub(super) fn of_outcome(mut levels: Vec<Evidence>, capped: bool) -> Evidence {
    if levels.len() == 1 {
        return levels.swap_remove(0);
    }
    let (mut features, mut by_c, mut permutations) = (Vec::new(), Vec::new(), Vec::new());
    for feature in levels[0].features.positions() {
        let tested = || levels.iter().enumerate().filter(|(_, level)| level.is_tested(feature));
        let combine = |of: &dyn Fn(&Evidence) -> Tails| {
            let tails = levels.iter().map(|level| level.is_tested(feature).then(|| of(level)));
            any_difference(tails, capped).unwrap_or(of(&levels[0]))
        };
        let ln_p = |level: &Evidence| level.features[feature].combined.ln_upper;
        let best = tested().min_by(|left, right| ln_p(left.1).total_cmp(&ln_p(right.1))).map_or(0, |(part, _)| part);

        let combined = combine(&|level| level.features[feature].combined);
        features.push(FeatureEvidence { combined, part: best as u16, ..levels[best].features[feature].clone() });
        by_c.extend(levels[0].mean_neighbours.positions().map(|place| combine(&|level| level.tails(feature, place))));
        if !levels[0].permutations.is_empty() {
            permutations.push(Permutation::of_any(tested().filter_map(|(_, level)| level.permutation(feature))));
        }
    }
    Evidence {
        features: features.into(),
        by_c,
        mean_neighbours: levels[0].mean_neighbours.clone(),
        permutations: permutations.into(),
        square_scores: levels.into_iter().flat_map(|level| level.square_scores).collect(),
    }
}
