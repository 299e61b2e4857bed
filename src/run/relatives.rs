//! A run's tree or distance matrix, under the table's own ids.

use std::{borrow::Cow, sync::Arc};

use crate::{
    data::{DistanceMatrix, Pooling, Tree, ids::IdMap},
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

impl Source<'static> {
    fn renamed(given: Relatedness<'_>, names: &[&str]) -> Self {
        match given {
            Relatedness::None => Self::None,
            Relatedness::Tree(tree) => Self::Tree(Cow::Owned(tree.with_tip_names(names))),
            Relatedness::Distances(matrix) => Self::Distances(Cow::Owned(matrix.with_ids(names))),
        }
    }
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
            Relatedness::Tree(tree) if labels.is_empty() => Source::Tree(Cow::Borrowed(tree)),
            Relatedness::Distances(matrix) if labels.is_empty() => Source::Distances(Cow::Borrowed(matrix)),
            _ => Source::renamed(given, &names),
        };
        Self { source, is_feature: matching.is_taken, labels: Arc::new(labels) }
    }

    pub fn of_tree(tree: Tree) -> Self {
        Self {
            is_feature: vec![true; tree.tip_count()],
            source: Source::Tree(Cow::Owned(tree)),
            labels: Arc::default(),
        }
    }

    /// Each pooled taxon takes the place of its most abundant member that has one. `ids` are those before the `pooling`.
    pub fn pooled(self, pooling: &Pooling, ids: &[String]) -> Self {
        let own = labels_of(self.relatedness());
        let tips: IdMap<&str, usize> = own.iter().copied().zip(0..).collect();
        let taxa: IdMap<&str, ()> = pooling.table.feature_ids().iter().map(|id| (id.as_str(), ())).collect();
        // No other tip may pass for a taxon of its name.
        let unlike_a_taxon =
            |&name: &&str| if taxa.contains_key(name) { format!("{name} (a tip)") } else { name.to_owned() };
        let (mut names, mut labels) = (own.iter().map(unlike_a_taxon).collect::<Vec<_>>(), IdMap::default());
        for (taxon, members) in pooling.table.feature_ids().iter().zip(&pooling.members) {
            if let Some(&tip) = members.iter().find_map(|&member| tips.get(ids[member].as_str())) {
                names[tip].clone_from(taxon);
                labels.insert(taxon.clone(), self.labels.get(own[tip]).map_or(own[tip], String::as_str).to_owned());
            }
        }
        let source = Source::renamed(self.relatedness(), &names.iter().map(String::as_str).collect::<Vec<_>>());
        Self { source, is_feature: self.is_feature, labels: Arc::new(labels) }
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
