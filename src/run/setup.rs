//! From a run's inputs to what is tested: a comparison for each outcome, and a study for each set of samples.

use std::{borrow::Cow, sync::Arc};

use super::{Catalogue, SampleAccount, Settings, relatives::Relatives};
use crate::{
    cohort::{Cohort, Covariate, Model, Roster, joined, named_like_subjects},
    data::{BySample, FeatureTable, Metadata, Pooling, TableColumn, Taxonomy, ids::IdMap},
    engine::Compute,
    error::{Result, quoted, refuse, some_of},
    evidence::{Method, Taxa, Tester},
    model::{Covariates, NullModel, Outcome, Subjects, code_outcome, level_sizes},
    neighbours::{Hierarchy, Neighbourhoods, Relatedness, tree_of_lineages},
    numeric::median,
    study::{Census, FeatureAccount, Filters, Inputs, Study, Values, check_abundances},
};

/// Depth matching may leave the usual sample under this share of its reads, or under that many, but not both.
const LEAST_KEPT_SHARE: f64 = 0.1;
const FEWEST_KEPT_READS: f64 = 1000.0;

/// A run's inputs and settings.
pub(crate) struct Setup<'a> {
    pub inputs: Inputs<'a>,
    pub metadata: &'a Metadata,
    pub relatives: Relatives<'a>,
    pub taxonomy: Option<Cow<'a, Taxonomy>>,
    catalogue: Arc<Catalogue>,
    pub settings: Settings,
    /// What was matched or set aside in joining the inputs.
    pub notes: Vec<String>,
    subject_like: Vec<String>,
}

/// The samples, reads and design of a test. Outcomes with equal keys share their study and its projections.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WorkKey {
    pub columns: BySample<TableColumn>,
    /// The share of its reads that each sample keeps, where depths are matched.
    pub kept_reads: Option<BySample<f64>>,
    pub filters: Filters,
    pub covariates: Covariates,
}

/// One outcome, as it is tested.
#[derive(Debug)]
pub(crate) struct Comparison {
    /// The outcome's column, or `column: level vs reference`.
    pub name: String,
    pub outcome: Arc<dyn Outcome>,
    pub account: SampleAccount,
    pub subjects: Option<Subjects>,
    /// When each sample was taken, where subjects were followed over time.
    pub times: Option<Covariate>,
}

/// A comparison that is ready to be tested.
pub(super) struct Planned {
    pub comparison: Comparison,
    pub key: WorkKey,
    pub null_models: Vec<NullModel>,
}

/// A study with its neighbourhoods: all that does not depend on the outcome.
#[derive(Debug)]
pub(crate) struct Analysis {
    pub study: Study,
    /// The same samples with all their features, and the ids of those that thinning then took.
    pub census: Census,
    pub lost_in_thinning: Vec<String>,
    pub catalogue: Arc<Catalogue>,
    pub neighbourhoods: Neighbourhoods,
    /// The tree's own label for each feature that has another id in the table.
    pub labels: Arc<IdMap<String, String>>,
}

impl<'a> Setup<'a> {
    pub fn new(
        table: &'a FeatureTable,
        metadata: &'a Metadata,
        mut relatedness: Relatedness<'a>,
        taxonomy: Option<&'a Taxonomy>,
        settings: &Settings,
    ) -> Result<Self> {
        let (mut settings, mut notes) = (settings.clone(), Vec::new());
        let (mut table, mut taxonomy) = (joined(table, metadata, &mut notes)?, taxonomy.map(Cow::Borrowed));
        if settings.borrows_by_lineage && !matches!(relatedness, Relatedness::None) {
            relatedness = Relatedness::None;
            notes.push("used no tree or distances, since the lineages give both the neighbours and the clades".into());
        }
        let mut relatives = Relatives::new(relatedness, table.feature_ids(), &mut notes);
        let own_sd = || relatives.distance_sd(settings.method.safeguards, &mut notes);
        settings.borrowing.distance_sd = settings.borrowing.distance_sd.or_else(own_sd);

        let mut pooled = Vec::new();
        if let Some(rank) = settings.rank
            && let Some(pooling) = Pooling::new(&table, taxonomy.as_deref(), rank)?
        {
            // Sums would hide that the values are logarithms, or only presence.
            check_abundances(&table, settings.values)?;
            let ids = table.feature_ids();
            notes.push(format!(
                "pooled the {} features into {} taxa, by {}",
                ids.len(),
                pooling.members.len(),
                rank.name()
            ));
            for (taxon, members) in pooling.members.iter().enumerate() {
                pooled.extend(members.iter().map(|&member| (ids[member].clone(), taxon)));
            }
            relatives = relatives.pooled(&pooling, ids);
            (taxonomy, table) = (pooling.table.taxonomy().cloned().map(Cow::Owned), Cow::Owned(pooling.table));
        }
        if settings.borrows_by_lineage {
            relatives = Relatives::of_tree(tree_of_lineages(table.feature_ids(), taxonomy.as_deref())?);
        }
        let catalogue = Arc::new(Catalogue::new(&table, taxonomy.as_deref(), pooled));
        let (inputs, subject_like) = (Inputs::new(table, settings.values)?, named_like_subjects(metadata));
        Ok(Self { inputs, metadata, relatives, taxonomy, catalogue, settings, notes, subject_like })
    }

    pub fn roster(&self) -> Roster<'_> {
        let Inputs { table, depths, values, .. } = &self.inputs;
        let min_depth = if *values == Values::Counts { self.settings.min_depth } else { 0.0 };
        Roster {
            table_ids: table.sample_ids(),
            depths,
            metadata: self.metadata,
            min_depth,
            subject_like: &self.subject_like,
        }
    }

    pub fn comparison(&self, model: &Model) -> Result<(Comparison, WorkKey)> {
        let Cohort { columns, design, subjects, possible_subjects, times, outcome, dropped } =
            self.roster().cohort(model)?;
        let (name, residual_df) = (model.outcome_name()?.to_owned(), columns.len() - design.rank());
        let outcome =
            code_outcome(outcome, &design).map_err(|error| error.at(format_args!("outcome {}", quoted(&name))))?;
        let covariates = Covariates::new(design.basis, subjects.as_ref().and_then(|ids| Subjects::new(&ids.codes)));
        let mut key = WorkKey { filters: self.filters(&*outcome), columns, kept_reads: None, covariates };
        key.kept_reads = self.matching_shares(&self.inputs, &key, &*outcome);
        self.check_matching(&key, &*outcome)?;
        let account = SampleAccount {
            in_table: self.inputs.depths.len(),
            in_metadata: self.metadata.sample_ids().len(),
            kept: key.columns.len(),
            dropped,
            outcome: name.clone(),
            coding: outcome.coding(),
            covariates: design.used,
            dropped_covariates: design.dropped,
            residual_df,
            null_model: String::new(),
            subjects: subjects.as_ref().map(|groups| groups.count),
            subject_column: subjects.map(|groups| groups.name),
            subjects_by_group: key
                .covariates
                .subjects
                .as_ref()
                .map(|subjects| count_by_group(subjects, &*outcome))
                .unwrap_or_default(),
            possible_subjects,
            are_reads_known: self.inputs.reads.is_some(),
            matched_depth_ratio: key
                .kept_reads
                .as_ref()
                .map(|shares| shares.iter().copied().fold(1.0, f64::min).recip()),
        };
        Ok((Comparison { name, outcome, account, subjects: key.covariates.subjects.clone(), times }, key))
    }

    fn filters(&self, outcome: &dyn Outcome) -> Filters {
        let Settings { filters, filter_follows_groups, .. } = self.settings;
        if !filter_follows_groups || outcome.levels().is_empty() {
            return filters;
        }
        let smallest = level_sizes(outcome.levels(), outcome.values()).into_iter().map(|(_, size)| size).min();
        filters.following(smallest.unwrap_or(0), outcome.values().len())
    }

    /// Refuses depths that no detection limit can match, and to thin the samples to some that have next to no reads.
    fn check_matching(
        &self,
        WorkKey { columns, kept_reads, covariates, .. }: &WorkKey,
        outcome: &dyn Outcome,
    ) -> Result<()> {
        if !self.settings.matches_depths {
            return Ok(());
        }
        let depths_differ = || {
            kept_reads.is_some() || self.inputs.richness_follows(columns, &outcome.regressors(), covariates.design())
        };
        if self.inputs.floors.is_some() && depths_differ() {
            refuse!(
                "the table has no zeros, since a pseudo-count stands in their place, and sequencing depth differs with the \
                 outcome. That would give false discoveries; give the table as it was before the pseudo-count"
            );
        }
        if !self.inputs.shows_depths() {
            return Ok(());
        }
        let reads = self.inputs.apparent_reads(columns);
        if self.inputs.reads.is_none() && depths_differ() && self.inputs.varies_by_luck(columns, &reads) {
            refuse!(
                "sequencing depth differs with the outcome, and the samples differ by little but the luck of sequencing, \
                 as technical replicates do. Shares that show no reads cannot be matched in depth then, and would give \
                 false discoveries; give the counts, or profile equally many reads of each sample"
            );
        }
        let Some(shares) = kept_reads else { return Ok(()) };
        let (share, usual) = (median(shares.iter().copied()), median(reads.iter().copied()));
        if share >= LEAST_KEPT_SHARE || share * usual >= FEWEST_KEPT_READS {
            return Ok(());
        }
        let enough = (LEAST_KEPT_SHARE * usual).min(FEWEST_KEPT_READS).ceil();
        let shallow = columns.iter().zip(&reads).filter(|&(_, &reads)| reads < enough);
        refuse!(
            "{} have under {enough} reads, and matching the others' depth to theirs would cost those {:.1}% of their reads; \
             if they are blanks or failed samples, drop them with Options::min_depth {enough} or Model::only",
            some_of(shallow.map(|(column, _)| &self.inputs.table.sample_ids()[column.index()]), 6),
            100.0 * (1.0 - share)
        )
    }

    /// The shares of their reads in these `inputs` that the `key`'s samples keep, where depth follows the `outcome`.
    pub fn matching_shares(&self, inputs: &Inputs<'_>, key: &WorkKey, outcome: &dyn Outcome) -> Option<BySample<f64>> {
        let shares = || inputs.matching_shares(&key.columns, &outcome.regressors(), key.covariates.design());
        self.settings.matches_depths.then(shares).flatten()
    }

    /// The study of some `columns` of these `inputs`, with so much of their reads, and its taxa.
    pub fn analysis(
        &self,
        inputs: &Inputs<'_>,
        columns: &BySample<TableColumn>,
        filters: Filters,
        kept_reads: Option<&BySample<f64>>,
    ) -> Result<(Analysis, Taxa)> {
        let (Settings { transform, borrowing, .. }, relatedness) = (&self.settings, self.relatives.relatedness());
        let mut census = Census::new(inputs, columns);
        let (absent, mut lost_in_thinning) = (census.absent, Vec::new());
        if let Some(shares) = kept_reads {
            let before = std::mem::replace(&mut census, Census::new(&inputs.matched(columns, shares)?, columns));
            let mut left = census.feature_ids.iter().peekable();
            lost_in_thinning.extend(before.feature_ids.into_iter().filter(|id| left.next_if_eq(&id).is_none()));
        }
        let mut study = Study::new(&census, filters, *transform)?;
        let hierarchy = || Hierarchy::new(&census.feature_ids, relatedness.tree(), self.taxonomy.as_deref());
        let (neighbourhoods, taxa) = rayon::join(
            || Neighbourhoods::new(&study, relatedness, borrowing),
            || Taxa::new(&census, &study, filters, hierarchy()),
        );
        let neighbourhoods = neighbourhoods?;
        let unplaced: Vec<_> =
            study.feature_ids.positions().filter(|&feature| !neighbourhoods.is_placed(feature)).collect();
        let their_reads =
            unplaced.iter().flat_map(|&feature| study.values.row(feature).values).fold(0.0, |sum, value| sum + value);
        study.account = FeatureAccount {
            absent,
            lost_in_thinning: lost_in_thinning.len(),
            not_in_tree: unplaced.len(),
            share_not_in_tree: their_reads / study.depths.iter().sum::<f64>(),
            ..study.account
        };
        let (catalogue, labels) = (Arc::clone(&self.catalogue), Arc::clone(&self.relatives.labels));
        Ok((Analysis { study, census, lost_in_thinning, catalogue, neighbourhoods, labels }, taxa))
    }
}

/// How many subjects have a sample in each of the `outcome`'s groups.
fn count_by_group(subjects: &Subjects, outcome: &dyn Outcome) -> Vec<(String, usize)> {
    if outcome.groups().is_empty() {
        return Vec::new();
    }
    let mut pairs: Vec<(usize, usize)> =
        subjects.of_each_sample().zip(outcome.values().iter().map(|&place| place as usize)).collect();
    pairs.sort_unstable();
    pairs.dedup();
    level_sizes(outcome.groups(), &pairs.into_iter().map(|(_, place)| place as f64).collect::<Vec<_>>())
}

impl Comparison {
    /// Fits the null models, and enters them in the account.
    pub fn fit(&mut self, covariates: &Covariates, safeguards: bool) -> Result<Vec<NullModel>> {
        let models = self.outcome.null_models(covariates, safeguards)?;
        (self.account.null_model, self.account.residual_df) =
            (models[0].description(), models[0].space().residual_df());
        Ok(models)
    }
}

impl Analysis {
    pub fn tester<'a>(&'a self, covariates: &'a Covariates, method: Method, compute: &'a Compute<'a>) -> Tester<'a> {
        Tester { study: &self.study, neighbourhoods: &self.neighbourhoods, covariates, method, compute }
    }
}
