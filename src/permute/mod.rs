//! Permutation p-values, with early stopping, and Westfall and Young's family-wise p-values.

mod analysis;
mod draws;
mod fixed_total;
mod kernel_forms;
mod weighted_scores;

use draws::Shuffler;
pub(crate) use kernel_forms::LEAST_WEIGHT;
use rayon::prelude::*;

use crate::{PValue, Result, monitor::Monitor, null::Draw, simd::LANES};

/// A feature stops once so many permutations have matched it, which leaves its p-value an error of 14%.
const ENOUGH_MATCHES: u32 = 50;
/// Statistics that agree this closely differ by rounding alone, and count as matches.
const TIE: f32 = 1e-4;
/// A round takes at most so many permutations, and so many times (features that go on + samples).
const LONGEST_ROUND: usize = 16_384;
const LARGEST_ROUND: usize = 24_000_000;

/// How many permutations to draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    /// The most for any feature.
    pub permutations: u32,
    /// So many are run on every feature, for the family-wise p-values.
    pub family_wise: u32,
    pub seed: u64,
}

impl Plan {
    /// A guess at the mean number of draws for a feature: most stop within some hundreds, and a few go on to the end.
    fn likely_draws(self) -> f64 {
        f64::from(self.family_wise.max(self.permutations.min(1000)).max(self.permutations / 5))
    }
}

/// A feature's permutation test.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Permutation {
    /// The share of permutations whose combined statistic is as large as the observed one, counting that one. Never 0.
    pub p_value: PValue,
    /// How many permutations it rests on.
    pub count: u32,
    /// No permutation matched, so more of them might give a smaller p-value.
    pub is_at_floor: bool,
    /// Westfall and Young's step-down p-value, which controls the chance of any false discovery.
    pub family_wise_p_value: Option<PValue>,
}

impl Permutation {
    /// Bonferroni's bound for the smallest of several tests, which were permuted apart.
    pub(crate) fn of_any(tests: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        let scaled = |p_value: PValue| PValue::new(p_value.value() * tests.clone().count() as f64);
        let smallest = tests.clone().min_by(|left, right| left.p_value.total_cmp(&right.p_value))?;
        let family_wise = tests.clone().filter_map(|test| test.family_wise_p_value).min_by(PValue::total_cmp);
        Some(Self { p_value: scaled(smallest.p_value), family_wise_p_value: family_wise.map(scaled), ..smallest })
    }
}

/// Test statistics that can be had for any residuals. Larger is more significant.
trait Statistics {
    /// For each of the `features`: one or more series, the combined statistic first, with a value for each draw.
    fn evaluate(&mut self, features: &[u32], draws: &[Draw]) -> Result<Vec<Vec<Vec<f32>>>>;

    /// The first round's length. Later rounds grow from it.
    fn first_round(&self) -> usize;

    /// The longest round that the engine takes.
    fn most_draws(&self) -> usize;
}

/// Besag and Clifford's sequential count for one statistic.
#[derive(Clone, Copy, Default)]
struct Tally {
    seen: u32,
    matches: u32,
    has_stopped: bool,
}

impl Tally {
    /// `values` start with the observed statistic.
    fn count(&mut self, values: &[f32], plan: Plan) {
        let threshold = threshold(values[0]);
        for &value in &values[1..] {
            if self.has_stopped {
                return;
            }
            self.seen += 1;
            self.matches += u32::from(value >= threshold);
            self.has_stopped = self.seen >= plan.family_wise && self.matches >= ENOUGH_MATCHES;
        }
    }

    fn permutation(self, plan: Plan) -> Permutation {
        // Stopping at a match has already counted one too many, which is what the observed statistic adds otherwise.
        let observed = u32::from(!self.has_stopped || self.seen == plan.family_wise);
        let p_value = PValue::new(f64::from(self.matches + observed) / f64::from(self.seen + observed));
        Permutation { p_value, count: self.seen, is_at_floor: self.matches == 0, family_wise_p_value: None }
    }
}

fn threshold(observed: f32) -> f32 {
    observed - TIE * (1.0 + observed.abs())
}

/// For each of the `features`, the test of each of its series. The first has the family-wise p-value.
fn permute(
    statistics: &mut dyn Statistics,
    features: &[u32],
    shuffler: &Shuffler<'_>,
    plan: Plan,
    monitor: &Monitor<'_>,
) -> Result<Vec<Vec<Permutation>>> {
    let mut tallies: Vec<Vec<Tally>> = vec![Vec::new(); features.len()];
    let mut step_down = StepDown::default();
    let mut active: Vec<usize> = (0..features.len()).collect();
    let (mut done, mut round) = (0, statistics.first_round());
    monitor.begin("permuting", plan.permutations as usize);
    while done < plan.permutations && !active.is_empty() {
        let longest = (LARGEST_ROUND / (active.len() + shuffler.rows())).min(statistics.most_draws());
        let longest = longest.clamp(LANES, LONGEST_ROUND) / LANES * LANES;
        let is_family_wise = done < plan.family_wise;
        let end = (done + round.min(longest) as u32 - 1).min(if is_family_wise {
            plan.family_wise
        } else {
            plan.permutations
        });
        let values = statistics
            .evaluate(&active.iter().map(|&index| features[index]).collect::<Vec<_>>(), &shuffler.draws(done..end))?;
        if is_family_wise {
            step_down.count(&values.iter().map(|series| &series[0][..]).collect::<Vec<_>>());
        }
        let count = |(&index, series): (&usize, &Vec<Vec<f32>>)| {
            let mut tallies = tallies[index].clone();
            tallies.resize(series.len(), Tally::default());
            tallies.iter_mut().zip(series).for_each(|(tally, values)| tally.count(values, plan));
            tallies
        };
        let counted: Vec<Vec<Tally>> = active.par_iter().zip(&values).map(count).collect();
        active.iter().zip(counted).for_each(|(&index, counted)| tallies[index] = counted);
        active.retain(|&index| tallies[index].iter().any(|tally| !tally.has_stopped));
        monitor.advance((end - done) as usize)?;
        (done, round) = (end, (4 * round).min(longest));
    }

    let mut tests: Vec<Vec<Permutation>> =
        tallies.iter().map(|tallies| tallies.iter().map(|tally| tally.permutation(plan)).collect()).collect();
    for (index, p_value) in step_down.p_values(plan.family_wise) {
        tests[index][0].family_wise_p_value = Some(p_value);
    }
    Ok(tests)
}

/// Compares each feature with the largest statistic among itself and those less significant.
#[derive(Default)]
struct StepDown {
    /// The least significant first, with its count of matches.
    ranked: Vec<(usize, u32)>,
}

impl StepDown {
    /// Each feature's `values` start with its observed statistic.
    fn count(&mut self, values: &[&[f32]]) {
        if self.ranked.is_empty() {
            self.ranked = (0..values.len()).map(|index| (index, 0)).collect();
            self.ranked.sort_by(|left, right| values[left.0][0].total_cmp(&values[right.0][0]));
        }
        let mut largest = vec![f32::MIN; values[0].len() - 1];
        for (index, matches) in &mut self.ranked {
            let threshold = threshold(values[*index][0]);
            for (largest, &value) in largest.iter_mut().zip(&values[*index][1..]) {
                *largest = largest.max(value);
                *matches += u32::from(*largest >= threshold);
            }
        }
    }

    fn p_values(&self, permutations: u32) -> impl Iterator<Item = (usize, PValue)> {
        self.ranked.iter().rev().scan(0, move |most, &(index, matches)| {
            *most = matches.max(*most);
            Some((index, PValue::new(f64::from(*most + 1) / f64::from(permutations + 1))))
        })
    }
}
