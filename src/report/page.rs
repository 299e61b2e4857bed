//! Fills the page's template.

use std::{cmp::Reverse, fmt};

use askama::Template;
use rayon::prelude::*;

use super::{
    Figure, hit, methods, overview, rows,
    view::{Entry, Kind, View, short_id},
};
use crate::{Clade, Directions, OutcomeSummary, Results, Summary, decimal::Significant};

/// The table of clades lists so many.
const CLADES_LISTED: usize = 200;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    run: &'a Summary,
    sections: Vec<Section<'a>>,
    rows: String,
}

/// One outcome's part of the page.
struct Section<'a> {
    view: &'a View<'a>,
    figures: Vec<Figure>,
    /// For each of the view's explained ranks.
    explanations: Vec<Figure>,
    rows_listed: usize,
}

pub(super) fn render(results: &Results, views: &[View<'_>]) -> String {
    let section = |view| {
        let (figures, explanations) = rayon::join(|| overview::figures(view), || hit::figures(view));
        Section { view, figures, explanations, rows_listed: rows::listed(view, views.len()) }
    };
    let (sections, rows) = rayon::join(|| views.par_iter().map(section).collect(), || rows::json(views));
    Page { run: results.summary(), sections, rows }.to_string()
}

/// With commas between the thousands.
fn count(number: impl fmt::Display) -> String {
    let mut text = number.to_string();
    (1..text.len()).rev().skip(2).step_by(3).for_each(|place| text.insert(place, ','));
    text
}

fn brief(number: f64) -> String {
    format!("{:.2}", Significant(number)).replacen('-', "−", usize::from(number < 0.0))
}

/// A clade's hits by themselves and through neighbours, each with the class of its triangles.
fn directions(clade: &Clade) -> [(Directions, &'static str); 2] {
    let (all, own) = (clade.hits, clade.hits_by_themselves);
    [(own, "own "), (Directions { higher: all.higher - own.higher, lower: all.lower - own.lower }, "")]
}

impl Page<'_> {
    /// Each outcome with its section, if it has one. Where some have none, those with the most hits come first.
    fn outcomes(&self) -> Vec<(&OutcomeSummary, Option<usize>)> {
        let section_of = |outcome: usize| self.sections.iter().position(|section| section.view.index == outcome);
        let mut outcomes: Vec<_> = self.run.outcomes.iter().zip((0..).map(section_of)).collect();
        if outcomes.len() > self.sections.len() {
            outcomes.sort_by_key(|(outcome, _)| Reverse(outcome.hits));
        }
        outcomes
    }
}

impl Section<'_> {
    fn hits_by_themselves(&self) -> usize {
        self.view.hits().iter().filter(|hit| matches!(hit.kind, Kind::Own { .. })).count()
    }

    /// Each topic of the run's account, with its lines.
    fn account(&self) -> Vec<(String, Vec<String>)> {
        let text = fmt::from_fn(|out| self.view.run.write_tested(out, self.view.summary)).to_string();
        let mut topics: Vec<(String, Vec<String>)> = Vec::new();
        for line in text.lines() {
            match (line.split_once(": ").filter(|_| !line.starts_with(' ')), topics.last_mut()) {
                (Some((topic, first)), _) => topics.push((topic.to_owned(), vec![first.to_owned()])),
                (None, Some((_, lines))) => lines.push(line.trim().to_owned()),
                (None, None) => {}
            }
        }
        topics
    }

    fn clades(&self) -> &[Clade] {
        &self.view.clades[..self.view.clades.len().min(CLADES_LISTED)]
    }

    fn lead_of(&self, clade: &Clade) -> Option<&Entry<'_>> {
        self.view.entry_of(self.view.results.grouping.leads[clade.number - 1] as usize)
    }

    fn explained(&self) -> impl Iterator<Item = (&Entry<'_>, &Figure)> {
        self.view.explained.iter().map(|&rank| &self.view.entries[rank]).zip(&self.explanations)
    }
}
