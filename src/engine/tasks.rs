//! The three things that an engine does with tiles. A task carries the code that takes its results, so either engine
//! can go on with what the other began.

use faer::Mat;

use super::Reduction;
use crate::{
    data::ByFeature,
    error::Result,
    model::{Caps, Draw},
    neighbours::{Metric, Tile},
    numeric::{
        Curves,
        simd::{LANES, Lanes},
    },
};

/// A task that is made only when its turn comes, on any thread. All of a study's tiles would not fit in memory.
pub(crate) type Deferred<'a, T> = Box<dyn FnOnce() -> T + Send + 'a>;

pub(crate) fn defer<'a, T>(make: impl FnOnce() -> T + Send + 'a) -> Deferred<'a, T> {
    Box::new(make)
}

/// A device that holds a study's [`Factors`](crate::model::Factors).
pub(crate) trait Engine {
    /// Finds each tile's statistics for the `scores`, and reduces its kernels until its inquiry has no open group.
    fn reduce(&mut self, scores: &SquareScores, tasks: Vec<Deferred<'_, Reducing<'_>>>) -> Result<()>;

    /// Finds each tile's combined statistic in each of the `permutations`.
    fn combine(&mut self, permutations: &Permutations<'_>, tasks: Vec<Deferred<'_, Combining<'_>>>) -> Result<()>;

    /// Builds each group's n × n matrices.
    fn build(&mut self, matrices: Matrices<'_>, tasks: Vec<Deferred<'_, Building<'_>>>) -> Result<()>;

    /// The most permutations or contrasts that one call should bring.
    fn most_draws(&self) -> usize;

    /// Whether full decompositions should take their kernels from [`Self::build`].
    fn lends_whole_kernels(&self) -> bool {
        false
    }
}

/// Decides when a tile's spectra are known well enough, and uses them.
pub(crate) trait Inquiry: Send {
    /// Comes first. `statistics[group][outcome]` is q over the trace.
    fn take_statistics(&mut self, _statistics: Vec<Vec<Lanes>>) {}

    /// The ascending groups that need a reduction from the start. It is asked again until it names none.
    fn open_groups(&mut self, tile: &Tile) -> Vec<usize>;

    /// Hears of a reduction at each of its checkpoints in turn. It must not ask for steps past the last.
    fn judge(&mut self, tile: &Tile, group: usize, reduction: &Reduction) -> Verdict;

    fn finish(&mut self, _tile: &Tile) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Enough,
    MoreSteps,
    /// It wants to hear of the same steps again, with a set of probes more.
    Probes,
}

pub(crate) struct Reducing<'a> {
    pub(super) tile: Tile,
    pub(super) inquiry: Box<dyn Inquiry + 'a>,
    pub(super) has_statistics: bool,
}

impl<'a> Reducing<'a> {
    pub fn new(tile: Tile, inquiry: impl Inquiry + 'a) -> Self {
        Self { tile, inquiry: Box::new(inquiry), has_statistics: false }
    }

    /// The statistics count every neighbour. After them the faint ones are of no more use.
    pub(super) fn set_statistics(&mut self, statistics: Vec<Vec<Lanes>>) {
        self.inquiry.take_statistics(statistics);
        self.tile.drop_faint_neighbours();
        self.has_statistics = true;
    }
}

/// Every feature's u² for some outcomes or permutations, in blocks of sixteen.
#[derive(Default)]
pub(crate) struct SquareScores {
    pub(super) values: Vec<Lanes>,
    pub(super) features: usize,
    pub(super) columns: usize,
}

impl SquareScores {
    pub fn of_outcomes(outcomes: &[ByFeature<f64>]) -> Self {
        let features = outcomes.first().map_or(0, |scores| scores.len());
        let mut values = vec![Lanes::ZERO; outcomes.len().div_ceil(LANES) * features];
        for (index, outcome) in outcomes.iter().enumerate() {
            let block = &mut values[index / LANES * features..][..features];
            block.iter_mut().zip(outcome.iter()).for_each(|(scores, &score)| scores.0[index % LANES] = score as f32);
        }
        Self { values, features, columns: outcomes.len() }
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = ScoreBlock<'_>> {
        let blocks = self.values.chunks(self.features.max(1)).zip((0..).step_by(LANES));
        blocks.map(|(squares, first)| ScoreBlock { squares, columns: LANES.min(self.columns - first) })
    }
}

/// Every feature's u² for up to sixteen outcomes or permutations.
#[derive(Clone, Copy)]
pub(super) struct ScoreBlock<'a> {
    pub squares: &'a [Lanes],
    pub columns: usize,
}

pub(crate) struct Permutations<'a> {
    pub draws: &'a [Draw],
    /// Each feature's tail guard, unless the safeguards are off.
    pub caps: Option<&'a [Caps]>,
    /// No p-value counts as more than this.
    pub largest_p: f64,
}

/// Sixteen targets' part of the Cauchy combination: Σ share · cot(π p) over the groups of some tiles.
pub(crate) struct Combining<'a> {
    /// Without their faint neighbours.
    pub tiles: Vec<Tile>,
    /// One for each group, tile by tile.
    pub terms: Vec<Term>,
    /// For each target, the sum in each draw.
    pub sums: &'a mut [Vec<f32>],
}

pub(crate) struct Term {
    /// The tails of the lower and of the upper eight lanes.
    pub curves: [Curves; 2],
    pub shares: Lanes,
}

impl Combining<'_> {
    pub(super) fn set_sums(&mut self, by_draw: &[[f32; LANES]]) {
        for (lane, sums) in self.sums.iter_mut().enumerate() {
            *sums = by_draw.iter().map(|sums| sums[lane]).collect();
        }
    }
}

/// Which n × n matrices are wanted, with weights over their trace.
#[derive(Clone, Copy)]
pub(crate) struct Matrices<'a> {
    pub metric: Metric,
    /// Gower's kernel, as opposed to the squared distances.
    pub is_centred: bool,
    /// With these, only v'Kv is wanted, for each column v.
    pub contrasts: Option<&'a Mat<f32>>,
}

impl Matrices<'_> {
    pub const AITCHISON_KERNELS: Self = Self { metric: Metric::Aitchison, is_centred: true, contrasts: None };
}

/// Takes a group's matrices row by row, or their quadratic forms. A tile's groups come in order.
type MatrixSink<'a> = dyn FnMut(&Tile, usize, &[Lanes]) -> Result<()> + Send + 'a;

pub(crate) struct Building<'a> {
    pub(super) tile: Tile,
    /// So many groups have been handed over.
    pub(super) done: usize,
    /// For each group, if there are any: the quadratic forms that are under these may be rough, or all 0 if they are infinite.
    pub(super) floors: Vec<Lanes>,
    sink: Box<MatrixSink<'a>>,
}

impl<'a> Building<'a> {
    pub fn new(tile: Tile, sink: impl FnMut(&Tile, usize, &[Lanes]) -> Result<()> + Send + 'a) -> Self {
        Self { tile, done: 0, floors: Vec::new(), sink: Box::new(sink) }
    }

    pub fn with_floors(self, floors: Vec<Lanes>) -> Self {
        Self { floors, ..self }
    }

    pub(super) fn groups_left(&self) -> usize {
        self.tile.groups.len() - self.done
    }

    pub(super) fn hand_over(&mut self, values: &[Lanes]) -> Result<()> {
        self.done += 1;
        (self.sink)(&self.tile, self.done - 1, values)
    }
}
