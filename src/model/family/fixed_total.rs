//! Independent Bernoulli variables, drawn given their total.

use rand::{Rng, RngExt};

/// Counts that are less likely than this, beside the likeliest, are never drawn.
const NEGLIGIBLE: f64 = 1e-25;

/// A balanced tree over the variables, so that a draw splits the total in two, and each part again.
pub(super) struct FixedTotal {
    root: Part,
    variables: usize,
    total: usize,
}

/// The distribution of the count among a run of variables.
struct Part {
    least: usize,
    /// Of `least`, `least + 1` and so on, up to a factor.
    chances: Vec<f64>,
    halves: Option<Box<[Part; 2]>>,
}

impl FixedTotal {
    /// The `means` add up to about the `total`.
    pub fn new(means: &[f64], total: usize) -> Self {
        Self { root: Part::new(means), variables: means.len(), total }
    }

    pub fn draw(&self, rng: &mut impl Rng) -> Vec<bool> {
        let mut values = vec![false; self.variables];
        self.root.draw(self.total, &mut values, rng);
        values
    }
}

impl Part {
    fn new(means: &[f64]) -> Self {
        if let [mean] = means {
            return Self { least: 0, chances: vec![1.0 - mean, *mean], halves: None };
        }
        let halves = <[_; 2]>::from(means.split_at(means.len() / 2)).map(Self::new);
        let mut chances = vec![0.0; halves[0].chances.len() + halves[1].chances.len() - 1];
        for (count, left) in halves[0].chances.iter().enumerate() {
            chances[count..].iter_mut().zip(&halves[1].chances).for_each(|(chance, right)| *chance += left * right);
        }
        let skipped = chances.iter().take_while(|&&chance| chance < NEGLIGIBLE).count();
        chances.retain(|&chance| chance >= NEGLIGIBLE);
        Self { least: halves[0].least + halves[1].least + skipped, chances, halves: Some(Box::new(halves)) }
    }

    fn draw(&self, total: usize, values: &mut [bool], rng: &mut impl Rng) {
        let Some([left, right]) = self.halves.as_deref().filter(|_| 0 < total && total < values.len()) else {
            return values.fill(total > 0);
        };
        let spare = total.saturating_sub(left.least + right.least);
        let splits = spare.saturating_sub(right.chances.len() - 1)..spare.min(left.chances.len() - 1) + 1;
        let mut rest = rng.random::<f64>() * self.chances.get(total.wrapping_sub(self.least)).unwrap_or(&0.0);
        let mut split = splits.start;
        for next in splits {
            split = next;
            rest -= left.chances[split] * right.chances[spare - split];
            if rest < 0.0 {
                break;
            }
        }
        let (first, second) = values.split_at_mut(values.len() / 2);
        left.draw(left.least + split, first, rng);
        right.draw(total.saturating_sub(left.least + split), second, rng);
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn each_pattern_comes_in_proportion_to_its_odds() {
        let means = [0.1, 0.5, 0.9, 0.3, 0.2];
        let (sampler, mut rng) = (FixedTotal::new(&means, 2), ChaCha8Rng::seed_from_u64(1));
        let mut counts = [0.0; 32];
        for _ in 0..100_000 {
            counts[sampler.draw(&mut rng).iter().rev().fold(0, |bits, &is_set| 2 * bits + usize::from(is_set))] += 1e-5;
        }
        let odds = |bits: usize| {
            let product: f64 = (0..5)
                .filter(|index| bits >> index & 1 == 1)
                .map(|index| means[index] / (1.0 - means[index]))
                .product();
            if bits.count_ones() == 2 { product } else { 0.0 }
        };
        let total: f64 = (0..32).map(odds).sum();
        for (bits, count) in counts.into_iter().enumerate() {
            assert!((count - odds(bits) / total).abs() <= 4.0 * (odds(bits) / total / 1e5).sqrt());
        }
    }
}
