//! What became of the samples and the model, for the user.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::{Topic, topic};
use crate::{
    cohort::DroppedSamples,
    error::{quoted, some_of},
    model::{OutcomeCoding, with_sizes},
};

/// Which samples were used and how the model was coded. Its [`Display`] is a few lines for the reader of a log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SampleAccount {
    /// How many samples the table has.
    pub in_table: usize,
    /// How many samples the metadata has.
    pub in_metadata: usize,
    /// How many samples were tested.
    pub kept: usize,
    /// The samples left out, each under the first reason that applied.
    pub dropped: Vec<DroppedSamples>,
    /// The outcome's column.
    pub outcome: String,
    /// How the outcome was coded.
    pub coding: OutcomeCoding,
    /// The terms adjusted for, with the levels of each factor.
    pub covariates: Vec<String>,
    /// The covariate columns left out, each with the reason.
    pub dropped_covariates: Vec<(String, String)>,
    /// What was fitted, in words.
    pub null_model: String,
    /// The degrees of freedom that it leaves. With subjects, they are the observations.
    pub residual_df: usize,
    /// How many subjects the samples come from, if the model names them.
    pub subjects: Option<usize>,
    /// The column of those subjects. Of nested groups it is the outer one.
    pub subject_column: Option<String>,
    /// How many of them have a sample in each of the outcome's groups.
    pub subjects_by_group: Vec<(String, usize)>,
    /// Where the model names none: a column that looks like repeated subjects, and how many it has.
    pub possible_subjects: Option<(String, usize)>,
    /// Where depth follows the outcome: by what factor the deepest samples were thinned, to match the shallowest.
    pub matched_depth_ratio: Option<f64>,
    /// Whether the table shows its reads. Otherwise depths are matched by a common detection limit.
    pub are_reads_known: bool,
}

impl SampleAccount {
    pub(super) fn topics(&self) -> [Topic; 4] {
        let subjects = self.subjects.map(|subjects| format!(", from {subjects} subjects")).unwrap_or_default();
        let thinned = self.matching().map(|(ratio, remedy)| format!("depth differs {ratio}-fold with it, so {remedy}"));
        let covariates = if self.covariates.is_empty() { "none".to_owned() } else { self.covariates.join(", ") };
        let dropped = |same: &[(String, String)]| {
            format!("dropped {}: {}", some_of(same.iter().map(|(name, _)| name), 5), same[0].1)
        };
        let warn = |(column, count): &(String, usize)| {
            format!(
                "the samples are taken to be independent, but {} has only {count} values; if those are subjects, name that \
                 column as the subject",
                quoted(column)
            )
        };
        [
            Topic::new("Samples", format!("kept {} of the table's {}{subjects}", self.kept, self.in_table))
                .with(self.dropped.iter().map(DroppedSamples::to_string)),
            Topic::new("Outcome", format!("{}, {}", self.outcome, self.coding)).with(thinned),
            Topic::new("Covariates", covariates).with(self.dropped_covariates.chunk_by(|a, b| a.1 == b.1).map(dropped)),
            Topic::new("Null model", self.fit())
                .with(self.group_sizes())
                .with(self.possible_subjects.as_ref().map(warn)),
        ]
    }

    /// The ratio of the depths and what was done about it, where they were matched.
    pub(crate) fn matching(&self) -> Option<(String, &'static str)> {
        let remedy = match self.are_reads_known {
            true => "the deeper samples were thinned to match",
            false => "all samples were given the detection limit of the shallower",
        };
        self.matched_depth_ratio
            .map(|ratio| (format!("{ratio:.digits$}", digits = if ratio < 1.2 { 2 } else { 1 }), remedy))
    }

    pub(crate) fn fit(&self) -> String {
        format!("{}, which leaves {} degrees of freedom", self.null_model, self.residual_df)
    }

    pub(crate) fn group_sizes(&self) -> Option<String> {
        let sizes = with_sizes(&self.subjects_by_group);
        (!sizes.is_empty()).then(|| format!("subjects in each group: {}", sizes.join(", ")))
    }
}

impl Display for SampleAccount {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        topic::write_all(out, &self.topics())
    }
}
