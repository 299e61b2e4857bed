//! The effect that most features have. A sequencer measures only shares, so when some features fall, all others rise.

/// A feature supports an effect within about so many of its own standard errors.
const BANDWIDTH: f64 = 1.5;
/// The search starts from the best of so many of the features' own effects.
const STARTS: usize = 40;
const STEPS: usize = 25;

/// One feature's score, and what a unit of the effect adds to that.
#[derive(Clone, Copy)]
pub(super) struct Vote {
    pub score: f64,
    pub response: f64,
}

/// The most usual effect, with its variance.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Majority {
    pub effect: f64,
    pub variance: f64,
}

impl Vote {
    fn support(self, effect: f64) -> f64 {
        (-0.5 * ((self.score - effect * self.response) / BANDWIDTH).powi(2)).exp()
    }
}

impl Majority {
    /// The mode of the standardised `votes`' effects, within some `limits`.
    pub fn of(mut votes: Vec<Vote>, [low, high]: [f64; 2]) -> Self {
        votes.retain(|vote| vote.response != 0.0);
        votes.sort_by(|left, right| right.response.abs().total_cmp(&left.response.abs()));
        let own_effect = |vote: &Vote| (vote.score / vote.response).max(low).min(high);
        let support = |effect: f64| votes.iter().map(|vote| vote.support(effect)).sum::<f64>();
        let starts =
            [0.0].into_iter().chain(votes.iter().take(STARTS).map(own_effect)).map(|effect| (support(effect), effect));
        let mut effect = starts.fold((-1.0, 0.0), |best, start| if start.0 > best.0 { start } else { best }).1;

        let mut information = 0.0;
        for _ in 0..STEPS {
            let mut sum = 0.0;
            information = 0.0;
            for vote in &votes {
                let weight = vote.support(effect) * vote.response;
                sum += weight * vote.score;
                information += weight * vote.response;
            }
            if information < f64::MIN_POSITIVE {
                return Self::default();
            }
            effect = (sum / information).max(low).min(high);
        }
        Self { effect, variance: information.recip() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::{normal, random};

    #[test]
    fn a_third_of_the_features_cannot_move_it_and_its_limits_hold() {
        let mut random = random(1, 0);
        let mut vote = |index: u32| {
            let (effect, response) = (if index.is_multiple_of(3) { -2.0 } else { 0.3 }, f64::from(3 + index % 7));
            Vote { score: effect * response + normal(&mut random), response }
        };
        let votes: Vec<Vote> = (0..300).map(&mut vote).collect();
        let free = Majority::of(votes.clone(), [f64::NEG_INFINITY, f64::INFINITY]);
        assert!((free.effect - 0.3).abs() < 3.0 * free.variance.sqrt() && free.variance < 4e-4, "{free:?}");
        assert_eq!(Majority::of(votes, [0.0, 0.2]).effect, 0.2);
    }
}
