//! Fills the page's template.

use std::{cmp::Reverse, fmt};

use askama::Template;
use rayon::prelude::*;

use super::{abundance::Canvas, data::Data, hit, methods, overview::Overview, plot::CHART_SIZE, view::View};
use crate::{
    numeric::Significant,
    run::{OutcomeSummary, Results, Summary, Topic},
};

/// The page stays under so many bytes, unless its figures and its clades alone take more.
const MOST_BYTES: usize = 9_800_000;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    run: &'a Summary,
    sections: &'a [Section<'a>],
    data: Data<'a>,
}

/// One outcome's part of the page.
struct Section<'a> {
    view: &'a View<'a>,
    overview: Overview,
    canvas: &'a Canvas,
    /// The neighbourhood of each of the view's explained ranks.
    borrowings: Vec<(usize, String)>,
}

pub(super) fn render(results: &Results, views: &[View<'_>]) -> String {
    let canvases: Vec<Canvas> = views.par_iter().map(|view| Canvas::new(view, (0.0, 4.0), CHART_SIZE)).collect();
    let sections: Vec<Section<'_>> = views.par_iter().zip(&canvases).map(Section::new).collect();
    let page = |bytes: usize| {
        Page { run: results.summary(), sections: &sections, data: Data::new(views, &canvases, bytes) }.to_string()
    };
    page(MOST_BYTES.saturating_sub(page(0).len()))
}

/// With commas between the thousands.
fn count(number: impl fmt::Display) -> String {
    let mut text = number.to_string();
    (1..text.len()).rev().skip(2).step_by(3).for_each(|place| text.insert(place, ','));
    text
}

fn percent(share: f64) -> String {
    format!("{}%", Significant(100.0 * share))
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

    fn label<'s>(&'s self, id: &'s str) -> &'s str {
        self.sections.first().map_or(id, |section| section.view.labels.of(id))
    }
}

impl<'a> Section<'a> {
    fn new((view, canvas): (&'a View<'a>, &'a Canvas)) -> Self {
        let explained = view.explained.par_iter().filter(|_| view.borrows());
        let borrowings = explained.map(|&rank| (rank, hit::borrowing(view, &view.entries[rank]))).collect();
        Self { view, overview: Overview::new(view), canvas, borrowings }
    }

    fn account(&self) -> Vec<Topic> {
        self.view.run.tested(self.view.summary)
    }

    fn blank_figure(&self) -> String {
        self.canvas.blank(CHART_SIZE, "Abundance against the outcome")
    }
}
