//! A run's tree or distance matrix, under the table's own ids.

use std::{borrow::Cow, sync::Arc};

use crate::{
    data::{DistanceMatrix, Tree, ids::IdMap},
    error::some_of,
    neighbours::{Relatedness, Spread, match_labels},
    numeric::Significant,
};

pub(crate) struct Relatives<'a> {
    source: Source<'a>,
    /// For each tip, whether the table has it.
    is_feature: Vec<bool>,
    /// The user's own label for each feature that has another id in the table.
    pub labels: Arc<IdMap<String, String>>,
}

enum Source<'a> {
    None,
    Tree(Cow<'a, Tree>),
    Distances(Cow<'a, DistanceMatrix>),
}

impl<'a> Relatives<'a> {
    /// The `notes` are told of any ids that are matched in another spelling.
    pub fn new(given: Relatedness<'a>, feature_ids: &[String], notes: &mut Vec<String>) -> Self {
        let (own, mut labels) = (labels_of(given), IdMap::default());
        let (matching, mut names) = (match_labels(feature_ids, own.iter().copied()), own.clone());
        for (feature, tip) in matching.respelt() {
            labels.insert(feature_ids[feature].clone(), own[tip].to_owned());
            names[tip] = &feature_ids[feature];
        }
        notes.extend(matching.note("features", if given.tree().is_some() { "the tree" } else { "the distances" }));
        let source = match given {
            Relatedness::None => Source::None,
            Relatedness::Tree(tree) if labels.is_empty() => Source::Tree(Cow::Borrowed(tree)),
            Relatedness::Tree(tree) => Source::Tree(Cow::Owned(tree.with_tip_names(&names))),
            Relatedness::Distances(matrix) if labels.is_empty() => Source::Distances(Cow::Borrowed(matrix)),
            Relatedness::Distances(matrix) => Source::Distances(Cow::Owned(matrix.with_ids(&names))),
        };
        Self { source, is_feature: matching.is_taken, labels: Arc::new(labels) }
    }

    pub fn relatedness(&self) -> Relatedness<'_> {
        match &self.source {
            Source::None => Relatedness::None,
            Source::Tree(tree) => Relatedness::Tree(tree),
            Source::Distances(matrix) => Relatedness::Distances(matrix),
        }
    }

    /// s, if there are distances. The `notes` are told of any tips that it leaves out.
    pub fn distance_sd(&self, is_guarded: bool, notes: &mut Vec<String>) -> Option<f64> {
        let is_feature = is_guarded.then_some(&self.is_feature[..]);
        let Spread { sd, outlying, sd_of_all } = match self.relatedness() {
            Relatedness::None => return None,
            Relatedness::Tree(tree) => Spread::of_tree(tree, is_feature),
            Relatedness::Distances(matrix) => Spread::of_matrix(matrix, is_feature),
        };
        if !outlying.is_empty() {
            let labels = labels_of(self.relatedness());
            notes.push(format!(
                "left the outlying {} out of the SD of the distances, which is {:.3} and would be {:.3}",
                some_of(outlying.iter().map(|&tip| labels[tip]), 5),
                Significant(sd),
                Significant(sd_of_all)
            ));
        }
        Some(sd)
    }
}

fn labels_of(relatedness: Relatedness<'_>) -> Vec<&str> {
    match relatedness {
        Relatedness::None => Vec::new(),
        Relatedness::Tree(tree) => (0..tree.tip_count()).map(|tip| tree.tip_name(tip)).collect(),
        Relatedness::Distances(matrix) => matrix.ids().iter().map(String::as_str).collect(),
    }
}
