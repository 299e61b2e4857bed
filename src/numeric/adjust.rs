//! Adjustment for many tests, in logarithms.

use serde::Serialize;

use super::PValue;

/// How p-values become q-values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Adjustment {
    /// Benjamini-Hochberg false discovery rate
    #[default]
    Bh,
    /// Two-stage Benjamini-Hochberg, as in the paper
    Tsbh,
    /// Benjamini-Yekutieli false discovery rate, for any dependence
    By,
    /// Holm's family-wise error rate
    Holm,
    /// Hochberg's family-wise error rate
    Hochberg,
    /// Hommel's family-wise error rate
    Hommel,
    /// Bonferroni's family-wise error rate
    Bonferroni,
    /// The p-values as they are
    None,
}

impl Adjustment {
    /// The adjusted values, in the order given. `alpha` is the level of the first stage of [`Self::Tsbh`].
    pub fn apply(self, p_values: &[PValue], alpha: f64) -> Vec<PValue> {
        let mut order: Vec<usize> = (0..p_values.len()).collect();
        order.sort_unstable_by(|&left, &right| p_values[left].total_cmp(&p_values[right]));
        let sorted: Vec<f64> = order.iter().map(|&index| p_values[index].ln()).collect();
        let mut adjusted = p_values.to_vec();
        for (index, ln) in order.into_iter().zip(self.apply_sorted(&sorted, alpha)) {
            adjusted[index] = PValue::from_ln(ln);
        }
        adjusted
    }

    fn apply_sorted(self, ln_p: &[f64], alpha: f64) -> Vec<f64> {
        let tests = ln_p.len() as f64;
        let scaled = |factor: &dyn Fn(f64) -> f64| -> Vec<f64> {
            ln_p.iter().enumerate().map(|(index, ln)| ln + factor(index as f64 + 1.0).ln()).collect()
        };
        match self {
            Self::Bh => step_up(scaled(&|rank| tests / rank)),
            Self::Tsbh => {
                let first_stage = Self::Bh.apply_sorted(ln_p, alpha);
                let level = (alpha / (1.0 + alpha)).ln();
                // With every test rejected the estimate would be 0, and so would every q-value.
                let nulls = first_stage.iter().filter(|&&ln| ln >= level).count().max(1) as f64;
                step_up(scaled(&|rank| nulls / rank))
            }
            Self::By => {
                let harmonic: f64 = (1..=ln_p.len()).map(|rank| 1.0 / rank as f64).sum();
                step_up(scaled(&|rank| harmonic * tests / rank))
            }
            Self::Holm => step_down(scaled(&|rank| tests + 1.0 - rank)),
            Self::Hochberg => step_up(scaled(&|rank| tests + 1.0 - rank)),
            Self::Hommel => hommel(ln_p),
            Self::Bonferroni => scaled(&|_| tests),
            Self::None => ln_p.to_vec(),
        }
    }
}

fn step_up(mut values: Vec<f64>) -> Vec<f64> {
    for index in (1..values.len()).rev() {
        values[index - 1] = values[index - 1].min(values[index]);
    }
    values
}

fn step_down(mut values: Vec<f64>) -> Vec<f64> {
    for index in 1..values.len() {
        values[index] = values[index].max(values[index - 1]);
    }
    values
}

/// Closed testing with Simes' test, in O(M log M).
///
/// With s_k the Simes p-value of the k largest, and S_k the largest of s_k, s_k+1, …, the adjusted value of p is the
/// minimum over k of max(k · p, S_k+1).
fn hommel(ln_p: &[f64]) -> Vec<f64> {
    let tests = ln_p.len();
    let mut simes = vec![f64::NEG_INFINITY; tests + 1];
    simes_of_suffixes(ln_p, 0..tests, 0..tests, &mut simes);
    // Entry k becomes S_k+1: the suffix that starts at i has `tests - i` members.
    simes[..tests].reverse();
    for size in (0..tests).rev() {
        simes[size] = simes[size].max(simes[size + 1]);
    }
    let mut size = tests;
    let adjust = |&ln: &f64| {
        let bound = |size: usize| (ln + (size as f64).ln()).max(simes[size]);
        while size > 1 && ln + ((size - 1) as f64).ln() >= simes[size - 1] {
            size -= 1;
        }
        bound(size).min(bound((size - 1).max(1)))
    };
    ln_p.iter().map(adjust).collect()
}

/// Fills in ln of Simes' p-value for each suffix in `starts`. The rank that attains it never falls as the start
/// rises, so the middle start's rank splits the `ranks` that the others need to try.
fn simes_of_suffixes(ln_p: &[f64], starts: std::ops::Range<usize>, ranks: std::ops::Range<usize>, simes: &mut [f64]) {
    if starts.is_empty() {
        return;
    }
    let start = starts.start.midpoint(starts.end - 1);
    let candidates =
        (ranks.start.max(start)..ranks.end).map(|rank| (ln_p[rank] - ((rank - start + 1) as f64).ln(), rank));
    let Some((smallest, rank)) = candidates.min_by(|left, right| left.0.total_cmp(&right.0)) else { return };
    simes[start] = smallest + ((ln_p.len() - start) as f64).ln();
    simes_of_suffixes(ln_p, starts.start..start, ranks.start..rank + 1, simes);
    simes_of_suffixes(ln_p, start + 1..starts.end, rank..ranks.end, simes);
}
