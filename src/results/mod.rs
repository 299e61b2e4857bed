//! What a run found.

mod columns;
mod row;
mod summary;
mod table;

use std::sync::Arc;

pub(crate) use columns::Cells;
pub use row::{Driver, Row, Status, Test};
pub use summary::{NeighbourhoodSize, OutcomeSummary, Summary};
pub use table::TableFormat;
pub(crate) use table::{as_text, delimited};

use crate::{
    Adjustment, Model, Options, PValue, Taxonomy, Values,
    analysis::{Analysis, Tested},
    clades::Grouping,
    cohort::{Cohort, Outcome},
    compute::Compute,
    groups,
};

/// The results of a run, by outcome.
#[derive(Debug)]
pub struct Results {
    outcomes: Vec<OutcomeResults>,
    summary: Summary,
}

impl Results {
    pub(crate) fn new(
        outcomes: Vec<OutcomeResults>,
        model: &Model,
        options: &Options,
        values: Values,
        compute: &Compute<'_>,
    ) -> Self {
        let summary = Summary {
            version: env!("CARGO_PKG_VERSION"),
            model: model.clone(),
            options: options.clone(),
            values,
            device: compute.account(),
            outcomes: outcomes.iter().map(OutcomeSummary::new).collect(),
            seconds: compute.monitor.seconds(),
        };
        Self { outcomes, summary }
    }

    /// The results of each outcome, in the order given. An outcome with three or more groups has its test of any
    /// difference, then each level against the reference.
    pub fn outcomes(&self) -> &[OutcomeResults] {
        &self.outcomes
    }

    /// Every row: outcome by outcome, the smallest p-value first.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.outcomes.iter().flat_map(OutcomeResults::rows)
    }

    /// The rows with a q-value below [`Options::alpha`].
    pub fn hits(&self) -> impl Iterator<Item = Row<'_>> {
        self.outcomes.iter().flat_map(OutcomeResults::hits)
    }

    /// What went in, what was dropped and why, and where the time went.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}

/// What the outcomes on one set of samples have in common.
#[derive(Debug)]
pub(crate) struct Shared {
    pub analysis: Analysis,
    pub lineages: Vec<Option<String>>,
    pub mean_abundances: Vec<f64>,
    pub adjustment: Adjustment,
    pub alpha: f64,
}

impl Shared {
    pub fn new(analysis: Analysis, taxonomy: Option<&Taxonomy>, options: &Options) -> Self {
        let ids = &analysis.study.feature_ids;
        let lineages = ids.iter().map(|id| taxonomy?.lineage(id).map(str::to_owned)).collect();
        let mean_abundances = (0..ids.len()).map(|feature| analysis.study.mean_abundance(feature)).collect();
        Self { analysis, lineages, mean_abundances, adjustment: options.adjust, alpha: options.alpha }
    }
}

/// The results for one outcome. Its q-values count its own tests alone.
#[derive(Debug)]
pub struct OutcomeResults {
    name: String,
    pub(crate) cohort: Cohort,
    pub(crate) shared: Arc<Shared>,
    pub(crate) tested: Tested,
    /// For a test of several groups, each feature's most distinct level.
    most_distinct: Vec<u32>,
    /// Features by p-value, and those without one last.
    pub(crate) order: Vec<u32>,
    /// For the features that have a p-value, in that order: POST's q-value and the single-feature test's.
    q_values: Vec<[PValue; 2]>,
    /// The same for the permutation p-values, if there are any.
    permutation_q_values: Vec<PValue>,
    pub(crate) grouping: Grouping,
}

impl OutcomeResults {
    /// `parts` are the tests of [`groups::responses`].
    pub(crate) fn new(name: String, cohort: Cohort, mut parts: Vec<Tested>, shared: Arc<Shared>) -> Self {
        let (tested, most_distinct) = match cohort.outcome {
            Outcome::Groups { .. } => groups::any_difference(&parts, shared.analysis.safeguards),
            _ => (parts.swap_remove(0), Vec::new()),
        };
        let evidence = |feature: u32| &tested.evidence[feature as usize];
        let (mut order, untested): (Vec<u32>, Vec<u32>) =
            (0..tested.evidence.len() as u32).partition(|&feature| evidence(feature).status != Status::NoVariation);
        order.sort_by(|&left, &right| evidence(left).combined.ln_upper.total_cmp(&evidence(right).combined.ln_upper));

        let adjust = |p_value: &dyn Fn(u32) -> PValue| {
            shared.adjustment.apply(&order.iter().map(|&feature| p_value(feature)).collect::<Vec<_>>(), shared.alpha)
        };
        let combined = adjust(&|feature| evidence(feature).combined.p_value());
        let single = adjust(&|feature| tested.by_c[feature as usize * shared.analysis.grid.len()].p_value());
        let level = PValue::new(shared.alpha);
        let hits = &order[..combined.partition_point(|&q_value| q_value < level)];
        let grouping = Grouping::new(hits.iter().map(|&feature| (feature, &evidence(feature).drivers)));
        let q_values = combined.into_iter().zip(single).map(Into::into).collect();
        let permuted = order.iter().filter_map(|&feature| Some((*tested.permutations.get(feature as usize)?)?.p_value));
        let permutation_q_values = shared.adjustment.apply(&permuted.collect::<Vec<_>>(), shared.alpha);
        order.extend(untested);
        Self { name, cohort, shared, tested, most_distinct, order, q_values, permutation_q_values, grouping }
    }

    /// The outcome's column, or `column: level vs reference`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values of c that [`Test::p_by_c`] follows: 0, then those for the tree, then those for co-abundance.
    pub fn grid(&self) -> &[f64] {
        &self.shared.analysis.grid
    }

    /// A row for each feature that passed the filters, the smallest p-value first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.order.len()).map(|rank| self.row_at(rank))
    }

    /// The rows with a q-value below [`Options::alpha`].
    pub fn hits(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows().take(self.grouping.of_hit.len())
    }

    /// Every feature's u² in the statistic that `target`'s shares describe.
    pub(crate) fn square_scores(&self, target: usize) -> &[f32] {
        let (level, features) = (self.most_distinct.get(target).map_or(0, |&level| level as usize), self.order.len());
        &self.tested.square_scores[level * features..][..features]
    }

    /// One feature's row.
    pub fn row(&self, feature_id: &str) -> Option<Row<'_>> {
        let ids = &self.shared.analysis.study.feature_ids;
        self.order.iter().position(|&feature| ids[feature as usize] == feature_id).map(|rank| self.row_at(rank))
    }
}
