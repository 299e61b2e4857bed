//! Permutation p-values, with early stopping, and Westfall and Young's family-wise p-values.

use rayon::prelude::*;

use crate::{
    data::Feature,
    error::Result,
    model::{Draw, Resampler, with_slack},
    monitor::Monitor,
    numeric::{PValue, deviate_of, simd::LANES, two_sided},
};

/// A feature stops once so many permutations have matched it, which leaves its p-value an error of 14%.
const ENOUGH_MATCHES: u32 = 50;
/// A second model need hold no p-value back further than this.
const NO_EVIDENCE: f64 = 0.1;
/// Statistics that agree this closely differ by rounding alone, and count as matches.
const TIE: f32 = 1e-4;
/// A round takes at most so many permutations, and so many times (features that go on + samples).
const LONGEST_ROUND: usize = 16_384;
const LARGEST_ROUND: usize = 24_000_000;

/// How many permutations to draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    /// The most for any feature.
    pub permutations: u32,
    /// So many are run on every feature, for the family-wise p-values.
    pub family_wise: u32,
    pub seed: u64,
}

impl Schedule {
    /// A guess at the mean number of draws for a feature: most stop within some hundreds, and a few go on to the end.
    pub fn likely_draws(self) -> f64 {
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
    /// This test, as far as that under a second model bears it out.
    pub(in crate::evidence) fn or_weaker(self, other: Self) -> Self {
        let borne_out = |other: PValue| two_sided(with_slack(deviate_of(other).powi(2)).sqrt());
        let p_value = self.p_value.max(PValue::new(borne_out(other.p_value).value().min(NO_EVIDENCE)));
        let family_wise = self.family_wise_p_value.zip(other.family_wise_p_value);
        Self {
            p_value,
            family_wise_p_value: family_wise.map(|(own, other)| own.max(borne_out(other))),
            is_at_floor: self.is_at_floor && p_value == self.p_value,
            ..self
        }
    }

    /// Bonferroni's bound for the smallest of several tests, which were permuted apart.
    pub(crate) fn of_any(tests: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        let scaled = |p_value: PValue| PValue::new(p_value.value() * tests.clone().count() as f64);
        let smallest = tests.clone().min_by(|left, right| left.p_value.total_cmp(&right.p_value))?;
        let family_wise = tests.clone().filter_map(|test| test.family_wise_p_value).min_by(PValue::total_cmp);
        Some(Self { p_value: scaled(smallest.p_value), family_wise_p_value: family_wise.map(scaled), ..smallest })
    }
}

/// Something of each of a feature's statistics.
#[derive(Clone, Default)]
pub(crate) struct Series<T> {
    pub combined: T,
    /// For each place of the grid, or empty where those have analytic p-values.
    pub by_c: Vec<T>,
}

impl<T> Series<T> {
    pub(super) fn map<U>(&self, change: impl Fn(&T) -> U) -> Series<U> {
        Series { combined: change(&self.combined), by_c: self.by_c.iter().map(change).collect() }
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.combined].into_iter().chain(&self.by_c)
    }
}

/// A statistic's value in each draw.
pub(super) type Drawn = Vec<f32>;

/// Test statistics that can be had for any residuals. Larger is more significant. Their progress is in features
/// times draws.
pub(crate) trait Statistics {
    /// One for each of the `features`. `open` says which of each one's statistics are still being counted. It is empty
    /// where every value matters.
    fn evaluate(&mut self, features: &[Feature], open: &[Series<bool>], draws: &[Draw]) -> Result<Vec<Series<Drawn>>>;

    /// The first round's length, and the factor by which later ones grow.
    fn rounds(&self) -> (usize, usize);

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
    fn count(&mut self, values: &[f32], schedule: Schedule) {
        let threshold = threshold(values[0]);
        for &value in &values[1..] {
            if self.has_stopped {
                return;
            }
            self.seen += 1;
            self.matches += u32::from(value >= threshold);
            self.has_stopped = self.seen >= schedule.family_wise && self.matches >= ENOUGH_MATCHES;
        }
    }

    /// After about how many permutations it will stop.
    fn likely_end(self, schedule: Schedule) -> u32 {
        let at_this_rate = match self.seen {
            0 => schedule.likely_draws(),
            seen => f64::from(seen) * f64::from(ENOUGH_MATCHES) / f64::from(self.matches),
        };
        (at_this_rate as u32).max(schedule.family_wise).min(schedule.permutations)
    }

    fn permutation(self, schedule: Schedule) -> Permutation {
        // Stopping at a match has already counted one too many, which is what the observed statistic adds otherwise.
        let observed = u32::from(!self.has_stopped || self.seen == schedule.family_wise);
        let p_value = PValue::new(f64::from(self.matches + observed) / f64::from(self.seen + observed));
        Permutation { p_value, count: self.seen, is_at_floor: self.matches == 0, family_wise_p_value: None }
    }
}

/// The least value that matches the `observed` one.
pub(super) fn threshold(observed: f32) -> f32 {
    observed - TIE * (1.0 + observed.abs())
}

/// For each of the `features`, the test of each of its statistics. The combined one has the family-wise p-value.
pub(crate) fn run_rounds(
    statistics: &mut dyn Statistics,
    features: &[Feature],
    resampler: &Resampler<'_>,
    schedule: Schedule,
    monitor: &Monitor<'_>,
) -> Result<Vec<Series<Permutation>>> {
    let mut tallies: Vec<Series<Tally>> = vec![Series::default(); features.len()];
    let mut step_down = StepDown::default();
    let mut active: Vec<usize> = (0..features.len()).collect();
    let (mut done, (mut round, growth)) = (0, statistics.rounds());
    monitor.begin("permuting", 0);
    while done < schedule.permutations && !active.is_empty() {
        let longest = (LARGEST_ROUND / (active.len() + resampler.rows())).min(statistics.most_draws());
        let longest = longest.clamp(LANES, LONGEST_ROUND) / LANES * LANES;
        let is_family_wise = done < schedule.family_wise;
        let end = (done + round.min(longest) as u32 - 1).min(if is_family_wise {
            schedule.family_wise
        } else {
            schedule.permutations
        });
        let likely_draws =
            |&index: &usize| tallies[index].iter().map(|tally| tally.likely_end(schedule)).fold(end, u32::max) - done;
        monitor.foresee(active.iter().map(|index| likely_draws(index) as usize).sum());

        let open = active
            .iter()
            .filter(|_| done > 0 && !is_family_wise)
            .map(|&index| tallies[index].map(|tally| !tally.has_stopped));
        let (going_on, open): (Vec<Feature>, Vec<_>) =
            (active.iter().map(|&index| features[index]).collect(), open.collect());
        let values = statistics.evaluate(&going_on, &open, &resampler.draws(done..end))?;
        if is_family_wise {
            step_down.count(&values.iter().map(|series| &series.combined[..]).collect::<Vec<_>>());
        }
        let count = |(&index, series): (&usize, &Series<Drawn>)| {
            let mut tallies = tallies[index].clone();
            tallies.combined.count(&series.combined, schedule);
            tallies.by_c.resize(series.by_c.len(), Tally::default());
            tallies.by_c.iter_mut().zip(&series.by_c).for_each(|(tally, values)| tally.count(values, schedule));
            tallies
        };
        let counted: Vec<Series<Tally>> = active.par_iter().zip(&values).map(count).collect();
        active.iter().zip(counted).for_each(|(&index, counted)| tallies[index] = counted);
        active.retain(|&index| tallies[index].iter().any(|tally| !tally.has_stopped));
        (done, round) = (end, (growth * round).min(longest));
    }

    let mut tests: Vec<Series<Permutation>> =
        tallies.iter().map(|tallies| tallies.map(|tally| tally.permutation(schedule))).collect();
    for (index, p_value) in step_down.p_values(schedule.family_wise) {
        tests[index].combined.family_wise_p_value = Some(p_value);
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
