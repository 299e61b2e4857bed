//! The Aitchison kernel's combined statistic for many residuals: q = Σ r_l u_l² is one matrix product for all of them.

use super::{
    Series,
    rounds::{Drawn, Statistics},
};
use crate::{
    data::{ByFeature, Feature},
    engine::{Combining, Engine, Inquiry, Permutations, Reducing, Reduction, SquareScores, Term, Verdict, defer},
    error::Result,
    model::{Caps, Draw, Projection},
    monitor::Monitor,
    neighbours::{Kind, Tile, fill_lanes},
    numeric::{
        Curve, Curves, LARGEST_COMBINED_P, Spectrum,
        simd::{LANES, Lanes},
    },
};

/// The tails only weigh the values of c against each other, so a fixed number of Lanczos steps will do.
const STEPS: usize = 16;

pub(crate) struct WeightedScores<'a> {
    engine: &'a mut dyn Engine,
    monitor: &'a Monitor<'a>,
    /// Each feature's tail guard, unless the safeguards are off.
    caps: Option<Vec<Caps>>,
    tails: TailCurves<'a>,
}

/// The tail of every test.
struct TailCurves<'a> {
    projection: &'a Projection,
    kinds: &'a [Kind<'a>],
    /// The tail at c = 0, of u² / |f|².
    single: Curves,
    /// For each kind of neighbour, a curve for each c. There are none for a feature that is not tested with that kind of neighbour.
    curves: Vec<ByFeature<Vec<Curve>>>,
}

impl<'a> WeightedScores<'a> {
    pub fn new(
        projection: &'a Projection,
        kinds: &'a [Kind<'a>],
        caps: Option<Vec<Caps>>,
        engine: &'a mut dyn Engine,
        monitor: &'a Monitor<'a>,
    ) -> Result<Self> {
        let single = Curves::new([&Curve::new(&Spectrum::complete(vec![1.0], projection.residual_df())); 8]);
        let curves = kinds.iter().map(|kind| fit_curves(projection, kind, engine, monitor)).collect::<Result<_>>()?;
        Ok(Self { engine, monitor, caps, tails: TailCurves { projection, kinds, single, curves } })
    }
}

fn fit_curves(
    projection: &Projection,
    kind: &Kind<'_>,
    engine: &mut dyn Engine,
    monitor: &Monitor<'_>,
) -> Result<ByFeature<Vec<Curve>>> {
    let targets = kind.targets(|feature| projection.varies(feature));
    monitor.begin("preparing to permute", targets.len());
    let mut found = vec![vec![Curve::default(); kind.bandwidths.len()]; targets.len()];
    let tasks = targets.chunks(LANES).zip(found.chunks_mut(LANES)).map(|(targets, curves)| {
        defer(move || {
            let tile = kind.tile(targets, projection);
            let open = tile.all_groups();
            Reducing::new(tile, CurveFit { curves, open, df: projection.residual_df(), monitor })
        })
    });
    engine.reduce(&SquareScores::default(), tasks.collect())?;
    let mut curves = ByFeature::filled(Vec::new(), projection.square_norms.len());
    targets.iter().zip(found).for_each(|(&target, found)| curves[target] = found);
    Ok(curves)
}

struct CurveFit<'a> {
    /// `[lane][group]`.
    curves: &'a mut [Vec<Curve>],
    open: Vec<usize>,
    df: usize,
    monitor: &'a Monitor<'a>,
}

impl Inquiry for CurveFit<'_> {
    fn open_groups(&mut self, _: &Tile) -> Vec<usize> {
        self.open.clone()
    }

    fn judge(&mut self, _: &Tile, group: usize, reduction: &Reduction) -> Verdict {
        if reduction.diagonal.len() < STEPS && !reduction.is_complete() {
            return Verdict::MoreSteps;
        }
        let spectrum = reduction.spectra(self.df);
        self.curves.iter_mut().enumerate().for_each(|(lane, curves)| curves[group] = Curve::new(&spectrum(lane)));
        self.open.retain(|&open| open != group);
        Verdict::Enough
    }

    fn finish(&mut self, tile: &Tile) -> Result<()> {
        self.monitor.advance(tile.targets.len())
    }
}

impl TailCurves<'_> {
    fn places(&self) -> usize {
        1 + self.kinds.iter().map(|kind| kind.bandwidths.len()).sum::<usize>()
    }

    fn first_kind_of(&self, feature: Feature) -> Option<usize> {
        self.curves.iter().position(|curves| !curves[feature].is_empty())
    }

    /// The `targets`' terms with one `kind` of neighbour, or with none. The term at c = 0 comes with a target's first.
    fn task<'t>(&self, kind: Option<usize>, targets: &[Feature], sums: &'t mut [Vec<f32>]) -> Combining<'t> {
        let (lanes, places) = (fill_lanes(targets), self.places());
        // Where a feature lacks a kind of neighbour, its test at c = 0 stands in for those values of c.
        let share_alone = |feature: Feature| {
            let borrowing: usize = self.curves.iter().map(|curves| curves[feature].len()).sum();
            if self.first_kind_of(feature) == kind { (places - borrowing) as f32 / places as f32 } else { 0.0 }
        };
        let mut terms =
            vec![Term { curves: [self.single.clone(), self.single.clone()], shares: Lanes(lanes.map(share_alone)) }];
        let mut tiles = vec![Tile::alone(targets)];
        tiles[0].groups[0].trace = Lanes(lanes.map(|target| self.projection.square_norms[target] as f32));
        if let Some(kind) = kind {
            let mut tile = self.kinds[kind].tile(targets, self.projection);
            tile.drop_faint_neighbours();
            terms.extend((0..tile.groups.len()).map(|group| Term {
                curves: Curves::pair(|lane| &self.curves[kind][lanes[lane]][group]),
                shares: Lanes([(places as f32).recip(); LANES]),
            }));
            tiles.push(tile);
        }
        Combining { tiles, terms, sums }
    }
}

impl Statistics for WeightedScores<'_> {
    fn evaluate(&mut self, features: &[Feature], _: &[Series<bool>], draws: &[Draw]) -> Result<Vec<Series<Drawn>>> {
        let (tails, caps, monitor) = (&self.tails, self.caps.as_deref(), self.monitor);
        let largest_p = if caps.is_some() { LARGEST_COMBINED_P } else { 1.0 - 1e-9 };
        let mut position = ByFeature::filled(None, tails.projection.square_norms.len());
        features.iter().enumerate().for_each(|(index, &feature)| position[feature] = Some(index));

        let mut series: Vec<Series<Drawn>> = vec![Series::default(); features.len()];
        for kind in (0..tails.kinds.len()).map(Some).chain([None]) {
            let targets: Vec<Feature> = match kind {
                Some(kind) => tails.kinds[kind].targets(|feature| position[feature].is_some()),
                None => features.iter().copied().filter(|&feature| tails.first_kind_of(feature).is_none()).collect(),
            };
            if targets.is_empty() {
                continue;
            }
            let mut sums = vec![Vec::new(); targets.len()];
            let tiles = targets.chunks(LANES).zip(sums.chunks_mut(LANES));
            let tasks = tiles.map(|(targets, sums)| {
                defer(move || {
                    // A listener that wants to stop says so again below.
                    let _ = monitor.advance(targets.len() * draws.len() / tails.kinds.len().max(1));
                    tails.task(kind, targets, sums)
                })
            });
            self.engine.combine(&Permutations { draws, caps, largest_p }, tasks.collect())?;
            self.monitor.advance(0)?;
            for (index, sums) in targets.iter().filter_map(|&target| position[target]).zip(sums) {
                match &mut series[index].combined {
                    totals if totals.is_empty() => *totals = sums,
                    totals => totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum),
                }
            }
        }
        Ok(series)
    }

    fn rounds(&self) -> (usize, usize) {
        (1024, 4)
    }

    fn most_draws(&self) -> usize {
        self.engine.most_draws()
    }
}
