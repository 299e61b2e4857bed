//! What a feature's relatives say of it, before its own data are seen.
//!
//! An effect is taken to hold for a whole clade. So each ring of relatives is likely to be in the state of the ring
//! inside it, and the nearest ring that shows anything has the most to say.

use crate::evidence::{Ring, Trait};

/// The chance that a ring is in the state of the one inside it, and is not drawn afresh.
const PERSISTENCE: f64 = 0.85;
/// The chances of no effect, a rise and a fall, in a fresh draw.
const FRESH: [f64; 3] = [0.9, 0.05, 0.05];

/// The mean and SD of a real log fold change, for each SD of the outcome.
fn usual_effect(tested: Trait) -> (f64, f64) {
    match tested {
        Trait::Abundance | Trait::Both => (0.6, 0.4),
        Trait::Presence => (0.3, 0.2),
    }
}

/// How much likelier a `deviate` is under a rise and under a fall than under no effect.
pub(super) fn bayes_factors(tested: Trait, deviate: f64, sensitivity: f64) -> [f64; 2] {
    let (mean, sd) = usual_effect(tested);
    let variance = 1.0 + (sd * sensitivity).powi(2);
    let ln_ratio = |deviate: f64| 0.5 * (deviate * deviate - (deviate - mean * sensitivity).powi(2) / variance);
    [deviate, -deviate].map(|deviate| {
        // A normal effect can have the wrong sign, which must not make a fall evidence of a rise.
        let ln_ratio = if deviate < 0.0 { ln_ratio(deviate).min(ln_ratio(0.0)) } else { ln_ratio(deviate) };
        ln_ratio.clamp(-50.0, 50.0).exp() / variance.sqrt()
    })
}

/// The chances that the feature's nearest relatives have no effect, a rise or a fall. `rings` go from the inside out.
pub(super) fn relatives_state(tested: Trait, rings: &[Ring]) -> [f64; 3] {
    // How likely the rings from here outwards are, in each state of the ring inside.
    let mut likelihoods = [1.0; 3];
    for ring in rings.iter().rev() {
        let [rise, fall] = bayes_factors(tested, ring.deviate, ring.sensitivity);
        let seen = [likelihoods[0], likelihoods[1] * rise, likelihoods[2] * fall];
        let afresh = weighted(seen).iter().sum::<f64>();
        likelihoods = seen.map(|seen| PERSISTENCE * seen / afresh + 1.0 - PERSISTENCE);
    }
    let chances = weighted(likelihoods);
    chances.map(|chance| chance / chances.iter().sum::<f64>())
}

fn weighted(likelihoods: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|state| FRESH[state] * likelihoods[state])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_relatives_outvote_far_ones_only_where_they_could_have_shown_an_effect() {
        let likely_state = |near: [f64; 2]| {
            let rings = [near, [-9.0, 12.0]].map(|[deviate, sensitivity]| Ring { deviate, sensitivity });
            relatives_state(Trait::Abundance, &rings).iter().position(|&chance| chance > 0.5)
        };
        assert_eq!([[0.0, 15.0], [6.0, 10.0], [0.0, 0.1]].map(likely_state), [Some(0), Some(1), Some(2)]);
        assert_eq!(relatives_state(Trait::Presence, &[]), FRESH);
    }
}
