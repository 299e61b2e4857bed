//! Seeded random numbers.

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution, StandardNormal};

/// The same seed gives the same numbers on every platform.
pub(crate) type Random = ChaCha8Rng;

/// Each `stream` of a seed is independent of the others, so work can be shared among threads in any way.
pub(crate) fn random(seed: u64, stream: u64) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(stream);
    random
}

pub(crate) fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// How many of the `trials` succeed. A `chance` outside 0 to 1 counts as the nearer of the two.
pub(crate) fn binomial(trials: u64, chance: f64, random: &mut impl Rng) -> u64 {
    if trials <= 8 {
        return (0..trials).filter(|_| random.random::<f64>() < chance).count() as u64;
    }
    Binomial::new(trials, chance.clamp(0.0, 1.0)).map_or(0, |binomial| binomial.sample(random))
}
