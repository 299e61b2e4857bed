//! The small-sample p-value of a kernel's statistic, P(Σ (λ_j - q) χ²₁ > 0).

use fearless_simd::{Level, dispatch};

use super::{
    Tails,
    contour::{self, Inversion, Mixture},
};

/// The df eigenvalues λ_j of a projected kernel, with multiplicities that need not be whole.
#[derive(Clone, Debug)]
pub(crate) struct Spectrum {
    values: Vec<[f64; 8]>,
    counts: Vec<[f64; 8]>,
    singles: usize,
    df: f64,
    smallest: f64,
    mean: f64,
    largest: f64,
    /// The typical size of the eigenvalues that stand in for others.
    stand_in: f64,
}

/// An eigenvalue with its multiplicity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Repeated {
    pub value: f64,
    pub count: f64,
}

/// The tails at one value of the statistic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tail {
    pub tails: Tails,
    /// By about this factor a relative error in the kernel or the statistic grows in the smaller tail.
    pub condition: f64,
    /// y: an error e in the stand-ins' Σλ^k moves the smaller tail's logarithm by up to about e y^k / 2k.
    pub leverage: f64,
}

impl Spectrum {
    /// From the eigenvalues that are not zero, in any order. Past `df` of them, the smallest are rounding error.
    pub fn complete(mut eigenvalues: Vec<f64>, df: usize) -> Self {
        keep_largest(&mut eigenvalues, df);
        Self::new(eigenvalues, df, [Repeated::default(); 2])
    }

    /// From some eigenvalues, and a `remainder` that stands in for the rest within the room that it is given.
    pub fn partial(mut leading: Vec<f64>, df: usize, remainder: impl FnOnce(&[f64], f64) -> [Repeated; 2]) -> Self {
        keep_largest(&mut leading, df - 1);
        let stand_ins = remainder(&leading, (df - leading.len()) as f64);
        Self::new(leading, df, stand_ins)
    }

    fn new(mut values: Vec<f64>, df: usize, [first, second]: [Repeated; 2]) -> Self {
        let singles = values.len();
        let mut counts = vec![[0.0; 8]; (singles + 3).div_ceil(8)];
        let flat_counts = counts.as_flattened_mut();
        let zeros = ((df - singles) as f64 - first.count - second.count).max(0.0);
        flat_counts[..singles].fill(1.0);
        flat_counts[singles..][..3].copy_from_slice(&[
            first.count,
            second.count,
            if zeros > 1e-9 { zeros } else { 0.0 },
        ]);
        values.extend([first.value, second.value]);
        values.resize(flat_counts.len(), 0.0);
        let stand_in = 0.5 * (first.value + second.value);

        let (mut smallest, mut total, mut largest) = (f64::INFINITY, 0.0, 0.0_f64);
        for (&value, &count) in values.iter().zip(&*flat_counts).filter(|(_, count)| **count > 0.0) {
            (smallest, total, largest) = (smallest.min(value), total + value * count, largest.max(value));
        }
        let df = df as f64;
        Self {
            values: values.as_chunks().0.to_vec(),
            counts,
            singles,
            df,
            smallest,
            mean: total / df,
            largest,
            stand_in,
        }
    }

    /// The statistic's smallest, mean and largest value.
    pub fn range(&self) -> [f64; 3] {
        [self.smallest, self.mean, self.largest]
    }

    /// The statistic's SD over its mean's distance from the smallest value.
    pub fn relative_sd(&self) -> f64 {
        let terms = self.values.as_flattened().iter().zip(self.counts.as_flattened());
        let squares: f64 = terms.map(|(value, count)| count * (value - self.mean).powi(2)).sum();
        (2.0 * squares / (self.df * (self.df + 2.0))).sqrt() / (self.mean - self.smallest).max(f64::MIN_POSITIVE)
    }

    /// The tails at the statistic q, to a relative accuracy of about 1e-7. Both are finite.
    pub fn tail(&self, statistic: f64) -> Tail {
        // With all eigenvalues equal the statistic is a constant, and no evidence.
        let no_evidence = Tail { tails: Tails::from_upper(0.5_f64.ln()), condition: f64::INFINITY, leverage: 0.0 };
        if self.largest - self.smallest <= 1e-12 * self.largest {
            return no_evidence;
        }
        let lowest = self.smallest * (1.0 + 4.0 * f64::EPSILON) + 1e-100 * self.largest;
        let statistic = statistic.max(lowest).min(self.largest * (1.0 - 4.0 * f64::EPSILON));

        let is_upper = statistic >= self.mean;
        let unit = if is_upper { self.largest } else { self.smallest } - statistic;
        let mut weights = self.values.clone();
        for (weight, &count) in weights.as_flattened_mut().iter_mut().zip(self.counts.as_flattened()) {
            *weight = if count > 0.0 { ((*weight - statistic) * (1.0 / unit)).min(1.0) } else { 0.0 };
        }
        let mixture = Mixture {
            weights: &mut weights,
            counts: &self.counts,
            singles: self.singles,
            probe: ((self.stand_in - statistic) / unit).min(1.0),
        };
        let Some(Inversion { ln_tail, saddle, leverage }) =
            dispatch!(Level::new(), simd => contour::ln_upper_tail(simd, mixture))
        else {
            return no_evidence;
        };
        let tails = Tails::from_upper(ln_tail.min(-f64::EPSILON));
        Tail {
            tails: if is_upper { tails } else { tails.swapped() },
            condition: saddle / unit.abs() * (statistic * self.df + self.largest),
            leverage: leverage / unit.abs(),
        }
    }
}

fn keep_largest(values: &mut Vec<f64>, count: usize) {
    if values.len() > count {
        values.sort_unstable_by(|left, right| right.total_cmp(left));
        values.truncate(count);
    }
    values.retain(|&value| value > 0.0);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use statrs::function::gamma::ln_gamma;

    use super::*;

    /// ln P(Beta(a, b) < x), from the hypergeometric series, whose terms are all positive.
    fn ln_beta_below(a: f64, b: f64, x: f64) -> f64 {
        let (mut term, mut sum, mut order) = (1.0, 1.0, 0.0);
        while term > 1e-17 * sum {
            term *= (a + b + order) / (a + 1.0 + order) * x;
            sum += term;
            order += 1.0;
        }
        a * x.ln() + b * (-x).ln_1p() + ln_gamma(a + b) - ln_gamma(a + 1.0) - ln_gamma(b) + sum.ln()
    }

    fn assert_close(found: f64, expected: f64, case: &str) {
        assert!((found - expected).abs() < 2e-7 * expected.abs().max(1.0), "{case}: {found} for {expected}");
    }

    #[test]
    fn equal_eigenvalues_give_beta_tails_from_nearly_one_to_far_below_the_floats() {
        let (mut lowest_upper, mut lowest_lower) = (0.0_f64, 0.0_f64);
        for df in [2, 3, 4, 5, 9, 37, 300, 5_000, 50_000] {
            for rank in [1, 2, 3, 8, 33, 250].into_iter().filter(|&rank| rank < df) {
                let spectrum = Spectrum::complete(vec![1.0; rank], df);
                let (a, b) = (rank as f64 / 2.0, (df - rank) as f64 / 2.0);
                for step in -240..=80 {
                    let x = Tails::from_ln_odds(f64::from(step) / 4.0).ln_upper.exp();
                    let tails = spectrum.tail(x).tails;
                    let case = format!("df {df}, rank {rank}, q {x}");
                    if x < a / (a + b) {
                        assert_close(tails.ln_lower, ln_beta_below(a, b, x), &case);
                    } else {
                        assert_close(tails.ln_upper, ln_beta_below(b, a, 1.0 - x), &case);
                    }
                    (lowest_upper, lowest_lower) = (lowest_upper.min(tails.ln_upper), lowest_lower.min(tails.ln_lower));
                }
            }
        }
        assert!(lowest_upper < -1000.0 * 10_f64.ln() && lowest_lower < 1e-12_f64.ln());
    }

    #[test]
    fn eigenvalues_in_equal_pairs_give_their_partial_fractions() {
        let pairs = [1.0, 0.45, 0.2, 0.03];
        for df in [8, 10, 60, 2_000, 50_000] {
            let spectrum = Spectrum::complete([pairs, pairs].concat(), df);
            for step in 0..120 {
                let q = 0.99 * 0.9_f64.powi(step);
                if df == 8 && q < 0.04 {
                    break;
                }
                // Each eigenvalue above q adds (1 - q/λ)^(df/2 - 1) Π λ / (λ - other).
                let ln_power = |value: f64| (df as f64 / 2.0 - 1.0) * (-q / value).ln_1p();
                let term = |value: f64| {
                    let others = pairs.iter().filter(|&&other| other != value);
                    (ln_power(value) - ln_power(1.0)).exp()
                        * others.map(|other| value / (value - other)).product::<f64>()
                };
                let sum: f64 = pairs.into_iter().filter(|&value| value > q).map(term).sum();
                assert_close(spectrum.tail(q).tails.ln_upper, ln_power(1.0) + sum.ln(), &format!("df {df}, q {q}"));
            }
        }
    }

    #[test]
    fn tails_of_random_spectra_are_found_and_fall_as_the_statistic_grows() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..400 {
            let df = 2.0_f64.powf(rng.random_range(1.0..15.6)) as usize;
            let rank = (2.0_f64.powf(rng.random_range(0.0..9.0)) as usize).min(df);
            let spread = 10_f64.powf(rng.random_range(-1.0..1.5));
            let values: Vec<f64> = (0..rank).map(|_| (-spread * rng.random::<f64>()).exp()).collect();
            let spectrum = Spectrum::complete(values, df);
            let mut previous = f64::INFINITY;
            for step in -60..40 {
                let tail = spectrum.tail(spectrum.mean * (f64::from(step).powi(3) / 1e4).exp());
                assert!(tail.condition.is_finite(), "df {df}, rank {rank}, step {step}");
                assert!(tail.tails.ln_odds() <= previous + 1e-6, "df {df}, rank {rank}, step {step}");
                previous = tail.tails.ln_odds();
            }
        }
    }

    #[test]
    fn fractional_multiplicities_add_up() {
        let whole = Spectrum::complete([vec![1.0, 0.5], vec![0.1; 30]].concat(), 80);
        let partial =
            Spectrum::partial(vec![1.0, 0.5], 80, |_, _| [12.5, 17.5].map(|count| Repeated { value: 0.1, count }));
        for q in [0.01, 0.05, 0.3] {
            assert_close(partial.tail(q).tails.ln_odds(), whole.tail(q).tails.ln_odds(), "remainder");
        }
    }
}
