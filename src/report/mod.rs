//! The results explained: one page, its figures, and annotation for tree viewers.

mod abundance;
mod annotation;
mod data;
mod fan;
mod figure;
mod forest;
mod hit;
mod labels;
mod methods;
mod overview;
mod page;
pub(crate) mod plot;
mod taxon_bands;
mod untested;
mod view;

use std::cmp::Reverse;

use overview::Overview;
use rayon::prelude::*;
use view::View;

use crate::{
    error::{Result, quoted, refuse},
    run::Results,
};

/// Of more outcomes than this, those with the most discoveries get figures.
const OUTCOMES_SHOWN: usize = 12;
/// The outcomes share so many figures of single hits, though each gets a few.
const HITS_EXPLAINED: usize = 24;
const FEWEST_EXPLAINED: usize = 6;

/// A page and figures that show which taxa differ, and what that rests on.
///
/// ```
/// use phylopost::{FeatureTable, Metadata, Model, Post, Report, Tree};
///
/// let table = FeatureTable::read("examples/study/table.tsv")?;
/// let metadata = Metadata::read("examples/study/metadata.tsv")?;
/// let tree = Tree::read("examples/study/tree.nwk")?;
/// let results = Post::new(&table, &metadata, Model::new("group")).tree(&tree).run()?;
///
/// let report = Report::new(&results).explain("asv001")?;
/// assert!(report.html().starts_with("<!doctype html>"));
/// assert_eq!(report.figures()[0].name, "forest.svg");
/// # Ok::<(), phylopost::Error>(())
/// ```
pub struct Report<'a> {
    results: &'a Results,
    views: Vec<View<'a>>,
}

/// A figure or an annotation file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportFile {
    /// A name that is safe on any file system, such as `tree.svg`. With several outcomes it starts with the outcome's.
    pub name: String,
    /// The file's content.
    pub text: String,
}

impl<'a> Report<'a> {
    /// Covers every outcome, or of more than twelve, the twelve with the most clades, features that differ, or else hits.
    pub fn new(results: &'a Results) -> Self {
        let mut shown: Vec<usize> = (0..results.outcomes().len()).collect();
        shown.sort_by_key(|&outcome| Reverse(results.summary().outcomes[outcome].discoveries()));
        shown.truncate(OUTCOMES_SHOWN);
        shown.sort_unstable();
        let explained = (HITS_EXPLAINED / shown.len().max(1)).max(FEWEST_EXPLAINED);
        Self { results, views: shown.into_par_iter().map(|outcome| View::new(results, outcome, explained)).collect() }
    }

    /// Draws this feature's neighbourhood, and gives it a file, as the top features have. It must have a p-value.
    pub fn explain(mut self, feature_id: &str) -> Result<Self> {
        if self.views.iter_mut().filter_map(|view| view.explain(feature_id)).count() == 0 {
            refuse!(
                "{} cannot be explained, since it has no p-value; check its id and the filters",
                quoted(feature_id)
            );
        }
        Ok(self)
    }

    /// The whole report as one page, which needs no other file and no network.
    pub fn html(&self) -> String {
        page::render(self.results, &self.views)
    }

    /// The page's overview figures as SVG, and those of the top clades and features.
    pub fn figures(&self) -> Vec<ReportFile> {
        let of_outcome = |view: &View<'_>| {
            let figures = Overview::new(view)
                .into_figures()
                .map(|figure| ReportFile { name: figure.file_name, text: figure.svg });
            figures.chain(hit::files(view)).collect::<Vec<_>>()
        };
        self.views.par_iter().flat_map_iter(of_outcome).collect()
    }

    /// Files that mark the hits on the run's tree in iTOL and Empress. Without a tree there are none.
    pub fn annotations(&self) -> Vec<ReportFile> {
        self.views.iter().filter(|view| view.tree().is_some()).flat_map(annotation::files).collect()
    }
}
