//! Fills the page's template.

use std::{cmp::Reverse, fmt};

use askama::Template;
use rayon::prelude::*;

use super::{
    figure::Figure,
    hit, methods, overview, rows,
    view::{Entry, View, short_id},
};
use crate::{
    numeric::Significant,
    run::{Clade, OutcomeSummary, Results, Summary, Topic},
};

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

impl Page<'_> {
    /// Each outcome with its section, if it has one. Where some have none, those with the most discoveries come first.
    fn outcomes(&self) -> Vec<(&OutcomeSummary, Option<usize>)> {
        let section_of = |outcome: usize| self.sections.iter().position(|section| section.view.index == outcome);
        let mut outcomes: Vec<_> = self.run.outcomes.iter().zip((0..).map(section_of)).collect();
        if outcomes.len() > self.sections.len() {
            outcomes.sort_by_key(|(outcome, _)| Reverse(outcome.discoveries()));
        }
        outcomes
    }
}

impl Section<'_> {
    fn account(&self) -> Vec<Topic> {
        self.view.run.tested(self.view.summary)
    }

    fn clades(&self) -> &[Clade] {
        &self.view.clades[..self.view.clades.len().min(CLADES_LISTED)]
    }

    fn explained(&self) -> impl Iterator<Item = (&Entry<'_>, &Figure)> {
        self.view.explained.iter().map(|&rank| &self.view.entries[rank]).zip(&self.explanations)
    }
}
