//! One feature's figure: whom it borrows from, its p-value across c, and its abundance.

use rayon::prelude::*;

use super::{
    abundance,
    figure::Figure,
    plot::{Axis, Font, Frame, GREY, Key, MUTED, PALE, Paint, Path, Point, Svg, legend, series_mark},
    view::{Entry, Kind, View, WIDE, for_file_name, short_id},
};
use crate::{
    data::Feature,
    neighbours::{NOTABLE_WEIGHT, Neighbours, Place},
    numeric::Significant,
};

const HEIGHT: f64 = 350.0;
/// Where the panels' headings stand.
const HEADINGS: f64 = 44.0;
const ROW: f64 = 26.0;
const NEIGHBOURS_LISTED: usize = 8;
/// Fainter neighbours are left out of the shares, and could move only those of a statistic near zero.
const FAINTEST_WEIGHT: f64 = 1e-12;

/// One for each of the view's explained ranks.
pub(super) fn figures(view: &View<'_>) -> Vec<Figure> {
    let figure = |&rank: &usize| {
        let entry = &view.entries[rank];
        let file_name = view.file_name(&format!("feature_{:02}_{}.svg", rank + 1, for_file_name(entry.id)));
        Figure { file_name, heading: "One feature", caption: caption(view), is_wide: true, svg: svg(view, entry) }
    };
    view.explained.par_iter().map(figure).collect()
}

fn caption(view: &View<'_>) -> String {
    let has_levels = !view.results.comparison.outcome.levels().is_empty();
    let summary = if has_levels { "boxes show the median and quartiles" } else { "the line joins local means" };
    let parts = [
        (view.has_shares(), "A feature's share grows with its weight and its own association."),
        (view.borrows(), "Features that differ are dark. In the middle, the large point is the best c."),
        (view.borrows() && view.summary.hits > 0, "A hit's combined p-value is above the dashed line."),
        (true, &format!("Abundances are not adjusted for covariates; {summary}.")),
    ];
    parts.iter().filter(|(applies, _)| *applies).map(|&(_, text)| text).collect::<Vec<_>>().join(" ")
}

fn svg(view: &View<'_>, entry: &Entry<'_>) -> String {
    let (mut svg, font) = (Svg::default(), Font { size: 15.0, ..Font::NORMAL.bold() });
    let verdict = match entry.kind {
        Kind::NoHit => "not a hit",
        Kind::Borrowing { .. } => "a POST hit only",
        Kind::Own { .. } => "differs itself",
    };
    let width = if view.borrows() { WIDE } else { 560.0 };
    let title = format!("{}: {verdict}", font.fit(&name(view, entry.feature), width - 230.0));
    svg.text((4.0, 14.0), &title, font);

    let mut left = 0.0;
    if view.borrows() {
        let group = entry.test.group.map(|group| format!(", for {group}")).unwrap_or_default();
        let kind = if entry.test.best_neighbours == Some(Neighbours::Coabundance) { " by co-abundance" } else { "" };
        heading(
            &mut svg,
            4.0,
            &format!("Neighbourhood{kind} at c = {}, the best{group}", Significant(entry.test.best_c)),
        );
        draw_neighbourhood(&mut svg, view, entry);
        heading(&mut svg, 500.0, "Evidence across c");
        draw_profile(&mut svg, view, entry, (490.0, HEADINGS + 12.0), (750.0, HEIGHT));
        left = 750.0;
    }
    heading(&mut svg, left + 10.0, "Its own abundance");
    abundance::draw(&mut svg, view, entry, (left, HEADINGS + 12.0), (width, HEIGHT));
    svg.finish((width, HEIGHT), &title)
}

fn heading(svg: &mut Svg, x: f64, text: &str) {
    svg.text((x, HEADINGS), &Font::NORMAL.bold().fit(text, 470.0), Font::NORMAL.bold());
}

fn name(view: &View<'_>, feature: Feature) -> String {
    let id = short_id(&view.analysis().study.feature_ids[feature]);
    view.taxon(feature).map_or_else(|| id.to_string(), |taxon| format!("{id} {taxon}"))
}

struct Neighbour {
    feature: Feature,
    /// r.
    weight: f64,
    /// r u² / q.
    share: f64,
}

/// The target, then the others by their shares, or without those their weights. Where it borrows nothing, they are those that it could have.
fn neighbourhood(view: &View<'_>, entry: &Entry<'_>) -> Vec<Neighbour> {
    let (neighbourhoods, target) = (&view.analysis().neighbourhoods, entry.feature);
    let best = view.results.evidence.features[target].best;
    let mut weights = match best {
        Place::ALONE => neighbourhoods.weights(target, neighbourhoods.grid().last(), NOTABLE_WEIGHT),
        _ => neighbourhoods.weights(target, best, FAINTEST_WEIGHT),
    };
    let scores = view.results.evidence.square_scores(target);
    let part = |&(feature, weight): &(Feature, f64)| {
        if view.has_shares() { weight * f64::from(scores[feature]) } else { weight }
    };
    weights
        .sort_by(|left, right| (right.0 == target).cmp(&(left.0 == target)).then(part(right).total_cmp(&part(left))));
    let statistic = weights.iter().map(part).sum::<f64>().max(f64::MIN_POSITIVE);
    let neighbour = |pair @ &(feature, weight): &(Feature, f64)| match best {
        Place::ALONE => {
            Neighbour { feature, weight: f64::from(feature == target), share: f64::from(feature == target) }
        }
        _ => Neighbour { feature, weight, share: part(pair) / statistic },
    };
    weights.iter().map(neighbour).collect()
}

fn draw_neighbourhood(svg: &mut Svg, view: &View<'_>, entry: &Entry<'_>) {
    const SINGLE: f64 = 262.0;
    const WEIGHT: f64 = 276.0;
    const SHARE: f64 = 364.0;
    let bar = |svg: &mut Svg, (x, y): Point, length: f64, part: f64, colour, text: &str| {
        svg.line((x, y), (x + length, y), Paint::Line(PALE, 12.0));
        svg.line((x, y), (x + length * part, y), Paint::Line(colour, 12.0));
        svg.text((x + length + 4.0, y), text, Font::SMALL);
    };
    let percent = |share: f64| format!("{:.*}%", usize::from((0.0005..0.0095).contains(&share)), 100.0 * share);

    let (mut y, muted) = (HEADINGS + 26.0, Font::SMALL.coloured(MUTED));
    svg.text((4.0, y), "Feature: ▲ higher, ▼ lower", muted);
    svg.text((SINGLE, y), "p alone", muted.ending());
    svg.text((WEIGHT, y), "Weight", muted);
    svg.text((SHARE, y), if view.has_shares() { "Share of the statistic" } else { "" }, muted);
    svg.line((4.0, y + 11.0), (478.0, y + 11.0), Paint::Line(GREY, 1.0));

    let neighbours = neighbourhood(view, entry);
    let (listed, others) = neighbours.split_at(neighbours.len().min(NEIGHBOURS_LISTED + 1));
    for &Neighbour { feature, weight, share } in listed {
        y += ROW;
        let font = if feature == entry.feature { Font::SMALL.bold() } else { Font::SMALL };
        svg.text((20.0, y), &font.fit(&name(view, feature), SINGLE - 74.0), font);
        bar(svg, (WEIGHT, y), 46.0, weight, MUTED, &format!("{weight:.2}"));
        let Some(Entry { test, kind, .. }) = view.entry_of(feature) else { continue };
        let kind = match kind {
            // Its direction is for another group than the target's.
            _ if test.group != entry.test.group => Kind::NoHit,
            Kind::Own { .. } => *kind,
            _ => Kind::Borrowing { is_higher: test.effect.estimate > 0.0 },
        };
        svg.marks(kind.mark(0.9), [(9.0, y)]);
        svg.text((SINGLE, y), &format!("{:.2}", test.single_p_value), Font::SMALL.ending());
        if view.has_shares() {
            bar(svg, (SHARE, y), 78.0, share, kind.colour(), &percent(share));
        }
    }
    let share: f64 = others.iter().map(|other| other.share).sum();
    if view.has_shares() && share >= 0.0005 {
        svg.text((20.0, y + ROW), "All other neighbours", muted);
        bar(svg, (SHARE, y + ROW), 78.0, share, MUTED, &percent(share));
    }
}

fn draw_profile(svg: &mut Svg, view: &View<'_>, entry: &Entry<'_>, from: Point, to: Point) {
    let (grid, threshold) = (view.results.grid(), view.threshold(|test| (test.p_value, test.q_value)));
    let evidence = || entry.test.p_by_c.iter().map(|p| -p.log10());
    let ticks = grid.iter().enumerate().map(|(place, &c)| (place as f64, format!("{:.3}", Significant(c))));
    let x = Axis::with_ticks("c (0 is the feature alone)", -0.4, grid.len() as f64 - 0.6, ticks.collect());
    let names = (view.run.options.neighbours == Neighbours::Both).then_some(["Tree", "Co-abundance"]);
    let keys = names.into_iter().flatten().enumerate().map(|(index, name)| (Key::Mark(series_mark(index, 3.0)), name));
    let top = legend(svg, (from.0 + 48.0, from.1), to.0 - from.0 - 48.0, keys);
    let frame = Frame::within((from.0, top), to, x, Axis::linear("−log₁₀ p", evidence().chain(threshold).chain([0.0])));
    frame.draw_axes(svg);
    threshold.inspect(|&level| frame.level(svg, level));
    let points: Vec<Point> = evidence().enumerate().map(|(place, value)| frame.at((place as f64, value))).collect();
    let best = view.results.evidence.features[entry.feature].best.index();
    let series_at = |place: usize| {
        usize::from(
            names.is_some()
                && view.analysis().neighbourhoods.grid().kind_at(Place::new(place)) == Some(Neighbours::Coabundance),
        )
    };
    for series in 0..2 {
        let own = (0..points.len()).filter(|&place| series_at(place) == series).map(|place| points[place]);
        svg.path(&Path::through(own.clone()), Paint::Line(series_mark(series, 2.5).colour, 1.3));
        svg.marks(series_mark(series, 2.5), own);
    }
    svg.marks(series_mark(series_at(best), 5.0), [points[best]]);
}
