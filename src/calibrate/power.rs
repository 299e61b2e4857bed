//! What the test finds of planted effects, as the grid of c grows.

use std::{
    collections::HashMap,
    fmt::{self, Display, Formatter},
};

use serde::Serialize;

use super::{
    Accuracy, AccuracyTally, Calibration, ListAccuracy,
    calibration::{MOST_REPLICATES, Replicate, same_features},
    replicates::Tested,
};
use crate::{
    data::{
        Feature, Sample,
        ids::{borrowed, first_duplicate},
    },
    error::{Result, quoted, refuse},
    evidence::{Evidence, Taxa},
    inference::Lists,
    neighbours::{Metric, Neighbours},
    numeric::{Random, Significant, cauchy_combination, normal},
    report::plot::LineChart,
    run::{Analysis, Settings, Setup, require},
    simulate::{MOST_HUBS, Scenario, Sites, weighted_counts},
};

/// The SD of the effects over their mean.
const EFFECT_SPREAD: f64 = 0.2;
/// The suggested c_max is the smallest that has this share of the largest gain in pseudo-F over c = 0.
const ENOUGH_GAIN: f64 = 0.9;
/// A smaller gain than this is not worth any borrowing.
const NEGLIGIBLE_GAIN: f64 = 0.005;

/// The settings of [`Calibration::power`].
#[derive(Clone, Debug, Serialize)]
pub struct PowerCheck {
    /// How many replicates with planted effects to test in each scenario; 0 leaves this check out
    pub planted: usize,

    /// Where the causal features lie, and the signs of their effects; may be several
    pub scenarios: Vec<Scenario>,

    /// What is changed
    pub planting: Planting,

    /// The mean size of the effects
    pub effect: f64,

    /// How many clusters or sets hold causal features
    pub hubs: usize,

    /// Sets of feature ids to draw the hubs from, in place of the tree's clusters. No feature may be in two.
    #[serde(skip)]
    pub feature_sets: Option<Vec<Vec<String>>>,
}

impl Default for PowerCheck {
    fn default() -> Self {
        let scenarios = Scenario::ALL.to_vec();
        Self { planted: 10, scenarios, planting: Planting::default(), effect: 1.0, hubs: 8, feature_sets: None }
    }
}

impl PowerCheck {
    /// Checks each value without looking at any data. [`Calibration::power`] does this too.
    pub fn check(&self) -> Result<()> {
        require("PowerCheck::planted", Some(self.planted as f64), 1.0..=MOST_REPLICATES)?;
        require("PowerCheck::scenarios", Some(self.scenarios.len() as f64), 1.0..=5.0)?;
        require("PowerCheck::effect", Some(self.effect), 0.001..=10.0)?;
        require("PowerCheck::hubs", Some(self.hubs as f64), 1.0..=MOST_HUBS)
    }
}

/// How effects are planted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Planting {
    /// The causal features' reads are thinned by a null outcome; the effect is the log fold change over its range
    #[default]
    Counts,
    /// The outcome follows the causal features; the effect is in SDs of its noise for each SD of a feature
    Outcome,
}

/// The accuracy of one grid in one scenario.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct PowerPoint {
    /// The scenario.
    pub scenario: Scenario,
    /// The grid's largest value. At 0 this is the single-feature test.
    pub c_max: f64,
    /// What was found.
    #[serde(flatten)]
    pub accuracy: Accuracy,
}

/// What the two lists find in one scenario. The grid plays no part in them.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct ScenarioLists {
    /// The scenario.
    pub scenario: Scenario,
    /// The clades.
    pub clades: ListAccuracy,
    /// The features, by their own tests.
    pub features: ListAccuracy,
}

/// The accuracy of the lists and of each grid in each scenario. It prints as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PowerCurves {
    /// Replicates in each scenario.
    pub replicates: usize,
    /// One for each scenario.
    pub lists: Vec<ScenarioLists>,
    /// POST's, by scenario and then by ascending c_max.
    pub points: Vec<PowerPoint>,
    /// The smallest c_max with nine tenths of the largest gain in pseudo-F, averaged over the scenarios.
    pub suggested_c_max: f64,
}

/// Features with their effects.
type Causal = Vec<(usize, f64)>;

impl Calibration<'_> {
    /// Plants effects, and tests them with every leading part of the grid. A grid that was not given is taken twice
    /// as far, so that the curves show their turn.
    pub fn power(&self, check: &PowerCheck) -> Result<PowerCurves> {
        check.check()?;
        let settings = &self.setup.settings;
        settings.on_threads(|| {
            let (sites, setup) = (self.sites(check)?, self.post.setup(&self.widened())?);
            let (shared, _) = setup.analysis(&setup.inputs, &self.key.columns, self.key.filters, None)?;
            let grid = shared.neighbourhoods.grid();
            let grid = if self.is_swept() { grid.values().to_vec() } else { vec![0.0, grid.values()[grid.last()]] };
            let count = check.scenarios.len() * check.planted;
            let draw = |index: usize| {
                let scenario = check.scenarios[index / check.planted];
                // After the streams of the null outcomes, and the same whichever other scenarios are run.
                let mut random =
                    self.random((scenario as usize + 1) * MOST_REPLICATES as usize + index % check.planted);
                let (causal, replicate) = self.draw_planted(&setup, &sites, check, scenario, &mut random)?;
                Ok(((index / check.planted, causal), replicate))
            };
            let mut tallies = vec![
                vec![AccuracyTally::new(settings.rule.adjustment, settings.rule.alpha); grid.len()];
                check.scenarios.len()
            ];
            let mut listed = vec![Vec::new(); check.scenarios.len()];
            let receive = |(scenario, causal): &(usize, Causal), tested: Tested<'_>| {
                self.tally(causal, tested.analysis, &tested.evidence, &mut tallies[*scenario]);
                listed[*scenario].push(self.accuracy_of(&tested.lists, tested.taxa, causal));
            };
            self.test_replicates("planted effects", &shared, count, draw, receive)?;

            let mut points = Vec::new();
            for (&scenario, tallies) in check.scenarios.iter().zip(tallies) {
                let point =
                    |(&c_max, tally): (&f64, AccuracyTally)| PowerPoint { scenario, c_max, accuracy: tally.accuracy() };
                points.extend(grid.iter().zip(tallies).map(point));
            }
            let means = |(&scenario, replicates): (&Scenario, Vec<[ListAccuracy; 2]>)| {
                let [clades, features] =
                    [0, 1].map(|list| ListAccuracy::mean(replicates.iter().map(|lists| lists[list])));
                ScenarioLists { scenario, clades, features }
            };
            let lists = check.scenarios.iter().zip(listed).map(means).collect();
            Ok(PowerCurves { replicates: check.planted, lists, suggested_c_max: suggestion(&grid, &points), points })
        })
    }

    /// The run's settings, with the grid that the curves cover.
    fn widened(&self) -> Settings {
        let (options, mut settings) = (&self.post.options, self.setup.settings.clone());
        if self.is_swept() && options.c.is_none() && options.coabundance_c.is_none() {
            (settings.borrowing.grid, settings.borrowing.checks_scale) = (settings.borrowing.grid.doubled(), false);
        }
        settings
    }

    /// Whether each c_max has its own p-value. With two kinds of neighbour or a permuted metric, only the whole grid has.
    fn is_swept(&self) -> bool {
        self.post.options.neighbours != Neighbours::Both && self.post.options.metric == Metric::Aitchison
    }

    pub(super) fn accuracy_of(&self, lists: &Lists, taxa: &Taxa, causal: &Causal) -> [ListAccuracy; 2] {
        let ids = causal.iter().map(|&(feature, _)| &self.analysis.study.feature_ids[Feature::new(feature)]);
        ListAccuracy::of(lists, taxa, &ids.collect())
    }

    pub(super) fn draw_planted(
        &self,
        setup: &Setup<'_>,
        sites: &Sites,
        check: &PowerCheck,
        scenario: Scenario,
        random: &mut Random,
    ) -> Result<(Causal, Replicate)> {
        let signs = sites.draw(scenario, check.hubs, random);
        let effect = |(feature, sign)| (feature, check.effect * (sign + EFFECT_SPREAD * normal(random)));
        let causal: Causal = signs.into_iter().map(effect).collect();
        self.plant(setup, &causal, check.planting, random).map(|replicate| (causal, replicate))
    }

    pub(super) fn sites(&self, check: &PowerCheck) -> Result<Sites> {
        let study = &self.analysis.study;
        let features = study.feature_ids.len();
        let Some(sets) = &check.feature_sets else {
            let abundances: Vec<f64> =
                study.feature_ids.positions().map(|feature| study.mean_abundance(feature)).collect();
            return match self.setup.relatives.relatedness().proximity(&study.feature_ids)? {
                Some(proximity) => Ok(Sites::clusters(proximity, &abundances, check.hubs)),
                // Without a tree any features make a hub.
                None => Ok(Sites::given(
                    features,
                    (0..check.hubs).map(|first| (first..features).step_by(check.hubs).collect()).collect(),
                )),
            };
        };
        let ids = sets.concat();
        if let Some((first, _)) = first_duplicate(borrowed(&ids)) {
            refuse!("the feature {} is named twice in the sets", quoted(&ids[first]));
        }
        let mut features_of_ids = same_features(&ids, &study.feature_ids).into_iter();
        let mut sets: Vec<Vec<usize>> = sets
            .iter()
            .map(|set| features_of_ids.by_ref().take(set.len()).flatten().map(Feature::index).collect())
            .collect();
        sets.retain(|set| set.len() > 1);
        if sets.is_empty() {
            refuse!(
                "no set has two features that pass the filters; check that the sets spell their ids as the table does"
            );
        }
        Ok(Sites::given(features, sets))
    }

    fn plant(&self, setup: &Setup<'_>, causal: &Causal, planting: Planting, random: &mut Random) -> Result<Replicate> {
        let study = &self.analysis.study;
        if planting == Planting::Outcome {
            let shares = study.values.par_map(|sample, value| value / study.depths[sample]);
            let signal = weighted_counts(&shares, causal, study.depths.len());
            return self.sequence(setup, self.draw(Some(&signal), random)?, None, random);
        }
        let replicate = self.draw(None, random)?;
        let exposure = replicate.outcome.exposure();
        let by_id: HashMap<&String, f64> =
            causal.iter().map(|&(feature, effect)| (&study.feature_ids[Feature::new(feature)], effect)).collect();
        let effects: Vec<Option<&f64>> = setup.inputs.table.feature_ids().iter().map(|id| by_id.get(id)).collect();
        // Reads can only be taken away, so a rise in the exposed samples is a fall in the others.
        let share = |row: usize, sample: Sample| {
            effects[row].map_or(1.0, |effect| (effect * exposure[sample.index()] - effect.max(0.0)).exp())
        };
        self.sequence(setup, replicate, Some(&share), random)
    }

    /// Adds one replicate to the tally of each c_max. A causal feature that thinning has removed counts as missed.
    fn tally(&self, causal: &Causal, analysis: &Analysis, evidence: &Evidence, tallies: &mut [AccuracyTally]) {
        let own = same_features(&self.analysis.study.feature_ids, &analysis.study.feature_ids);
        let mut is_causal = vec![false; own.len()];
        causal.iter().for_each(|&(feature, _)| is_causal[feature] = true);
        let safeguards = self.setup.settings.method.safeguards;
        for (last, tally) in tallies.iter_mut().enumerate() {
            let p_values = evidence.p_values(|feature| match last == 0 || self.is_swept() {
                true => cauchy_combination(evidence.by_c(feature)[..=last].iter().copied(), safeguards && last > 0),
                false => evidence.features[feature].combined,
            });
            tally.add(own.iter().map(|feature| p_values[(*feature)?]).zip(is_causal.iter().copied()));
        }
    }
}

fn suggestion(grid: &[f64], points: &[PowerPoint]) -> f64 {
    let curves = points.chunks(grid.len());
    let gain = |place: usize| {
        let gains = curves.clone().map(|curve| curve[place].accuracy.pseudo_f - curve[0].accuracy.pseudo_f);
        gains.sum::<f64>() / curves.len() as f64
    };
    let best = (0..grid.len()).map(gain).fold(0.0, f64::max);
    let place = (0..grid.len()).find(|&place| best < NEGLIGIBLE_GAIN || gain(place) >= ENOUGH_GAIN * best);
    grid[place.unwrap_or(0)]
}

impl PowerCurves {
    /// Pseudo-F against c_max in each scenario, as an SVG document.
    pub fn pseudo_f_plot(&self) -> String {
        let curves = self.points.chunk_by(|left, right| left.c_max < right.c_max);
        let names: Vec<String> =
            curves.clone().map(|curve| format!("Scenario {}", curve[0].scenario as usize + 1)).collect();
        let line = |curve: &[PowerPoint]| curve.iter().map(|point| (point.c_max, point.accuracy.pseudo_f)).collect();
        let series: Vec<_> = names.iter().map(String::as_str).zip(curves.map(line)).collect();
        let title = "Accuracy with planted effects";
        LineChart { title, x_label: "Largest c", y_label: "Pseudo-F", series: &series, level: None }.svg()
    }
}

impl Display for PowerCurves {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "With planted effects, {} replicates in each scenario", self.replicates)?;
        writeln!(out, "  scenario  clades    covered  false    features  covered  false")?;
        for ScenarioLists { scenario, clades, features } in &self.lists {
            writeln!(out, "  {:<10}{clades}    {features}", *scenario as usize + 1)?;
        }
        writeln!(out, "POST's hits, as the grid of c grows")?;
        writeln!(out, "  scenario  c_max     TPR    FPR    pseudo-F  AUC    power  FDR")?;
        for PowerPoint { scenario, c_max, accuracy } in &self.points {
            let Accuracy { true_positive_rate, false_positive_rate, pseudo_f, auc, power, false_discovery_rate } =
                accuracy;
            writeln!(
                out,
                "  {:<10}{:<10}{true_positive_rate:<7.3}{false_positive_rate:<7.3}{pseudo_f:<10.3}{auc:<7.3}{power:<7.3}\
                 {false_discovery_rate:.3}",
                *scenario as usize + 1,
                Significant(*c_max).to_string(),
            )?;
        }
        write!(out, "Suggested c_max: {}", Significant(self.suggested_c_max))
    }
}
