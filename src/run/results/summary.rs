//! The account of a run, as data.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{Clade, NamedFeature, OutcomeResults, cells::ColumnType};
use crate::{
    cohort::Model,
    engine::DeviceAccount,
    error::Result,
    model::Wording,
    monitor::Seconds,
    neighbours::{Neighbours, Place},
    run::{Options, SampleAccount},
    study::{FeatureAccount, Values},
};

/// The account describes so many clades of an outcome, and so many features.
const DESCRIBED: usize = 5;

/// The account of a run. It serialises to the JSON of docs/outputs.md, and prints as the lines that end a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The version of phylopost.
    pub version: &'static str,
    /// The model as given.
    pub model: Model,
    /// The options in effect.
    pub options: Options,
    /// What the table was taken to hold.
    pub values: Values,
    /// What was added before taking logarithms.
    pub pseudo_count: f64,
    /// What was matched or set aside in joining the inputs.
    pub notes: Vec<String>,
    /// Of several outcomes, each that could not be tested, with the reason.
    pub skipped_outcomes: Vec<(String, String)>,
    /// Where the kernels were reduced.
    pub device: DeviceAccount,
    /// One for each of [`Results::outcomes`](super::Results::outcomes), and at least one.
    pub outcomes: Vec<OutcomeSummary>,
    /// Where the time went.
    pub seconds: Seconds,
    pub(crate) columns: Vec<(String, ColumnType)>,
}

/// The account of one outcome.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutcomeSummary {
    /// See [`OutcomeResults::name`].
    pub outcome: String,
    /// The samples, and the coding of the model.
    pub samples: SampleAccount,
    /// The features.
    pub features: FeatureAccount,
    /// s, unless each feature was tested alone.
    pub distance_sd: Option<f64>,
    /// One for each c.
    pub neighbourhoods: Vec<NeighbourhoodSize>,
    /// POST's hits: features with a q-value below alpha.
    pub hits: usize,
    /// The same for the single-feature test.
    pub single_hits: usize,
    /// Features that no permutation matched, so that their permutation p-value is the smallest possible.
    pub at_floor: usize,
    /// How many clades differ.
    pub clades: usize,
    /// The strongest five of those.
    pub top_clades: Vec<Clade>,
    /// How many features differ by their own tests.
    pub named_features: usize,
    /// The strongest five of those.
    pub top_features: Vec<NamedFeature>,
    #[serde(skip)]
    pub(crate) wording: Wording,
}

/// How much is borrowed at one value of c.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct NeighbourhoodSize {
    /// The kind of neighbour, or `None` at c = 0.
    pub kind: Option<Neighbours>,
    /// The value of c.
    pub c: f64,
    /// The mean number of other features with a weight over 0.1.
    pub mean_neighbours: f64,
}

impl OutcomeSummary {
    /// For ranking outcomes: the entries of the two lists, then POST's hits.
    pub(crate) fn discoveries(&self) -> (usize, usize) {
        (self.clades + self.named_features, self.hits)
    }

    pub(crate) fn new(results: &OutcomeResults) -> Self {
        let OutcomeResults { comparison, shared, evidence, discoveries, answers } = results;
        let size = |(place, &c): (Place, &f64)| NeighbourhoodSize {
            kind: shared.layout.grid.kind_at(place),
            c,
            mean_neighbours: evidence.mean_neighbours[place],
        };
        let no_variation = evidence.features.len() - evidence.tested().count();
        let permutations = evidence.tested().filter_map(|feature| evidence.permutation(feature));
        Self {
            outcome: comparison.name.clone(),
            samples: comparison.account.clone(),
            features: FeatureAccount { no_variation, ..results.study().account.clone() },
            distance_sd: shared.analysis.neighbourhoods.distance_sd(),
            neighbourhoods: shared.layout.grid.values().enumerate().map(size).collect(),
            hits: discoveries.post.hits().len(),
            at_floor: permutations.filter(|test| test.is_at_floor).count(),
            single_hits: discoveries.single.hits().len(),
            clades: answers.clades.len(),
            top_clades: results.clades().take(DESCRIBED).collect(),
            named_features: answers.features.hits().len(),
            top_features: results.named_features().take(DESCRIBED).collect(),
            wording: comparison.outcome.wording(&comparison.account.outcome),
        }
    }
}

impl Serialize for Summary {
    /// The first outcome's account stands at the top, so that the usual run reads flat. Any others follow.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            version: &'a str,
            model: &'a Model,
            options: &'a Options,
            values: Values,
            pseudo_count: f64,
            notes: &'a [String],
            skipped_outcomes: &'a [(String, String)],
            device: &'a DeviceAccount,
            #[serde(flatten)]
            first: Option<&'a OutcomeSummary>,
            more_outcomes: &'a [OutcomeSummary],
            seconds: &'a Seconds,
            columns: BTreeMap<&'a str, ColumnType>,
        }
        let Self {
            version,
            model,
            options,
            values,
            pseudo_count,
            notes,
            skipped_outcomes,
            device,
            outcomes,
            seconds,
            columns,
        } = self;
        let columns = columns.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let (first, more_outcomes) = (outcomes.first(), outcomes.get(1..).unwrap_or_default());
        Flat {
            version,
            model,
            options,
            values: *values,
            pseudo_count: *pseudo_count,
            notes,
            skipped_outcomes,
            device,
            first,
            more_outcomes,
            seconds,
            columns,
        }
        .serialize(serializer)
    }
}
