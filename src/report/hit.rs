//! One feature's figure: whom it borrows from, its p-value across c, and its abundance. And one clade's abundance.

use rayon::prelude::*;

use super::{
    ReportFile,
    abundance::Canvas,
    plot::{Axis, CHART_SIZE, Font, Frame, GREY, Key, MUTED, PALE, Paint, Path, Point, Svg, legend, series_mark},
    view::{CLADES_NAMED, Entry, Kind, View, WIDE, for_file_name},
};
use crate::{
    data::Feature,
    neighbours::{NOTABLE_WEIGHT, Neighbours, Place},
    numeric::Significant,
    run::Clade,
};

const HEIGHT: f64 = 350.0;
/// Where the panels' headings stand.
const HEADINGS: f64 = 44.0;
const TITLE: Font = Font { size: 15.0, ..Font::NORMAL.bold() };
const ROW: f64 = 26.0;
const NEIGHBOURS_LISTED: usize = 8;
/// Fainter neighbours are left out of the shares, and could move only those of a statistic near zero.
const FAINTEST_WEIGHT: f64 = 1e-12;

/// Where the panels on the neighbourhood end.
const NEIGHBOURHOOD_WIDTH: f64 = 750.0;

/// One for each of the top clades, and for each of the view's explained ranks.
pub(super) fn files(view: &View<'_>) -> Vec<ReportFile> {
    let (left, width) = if view.borrows() { (NEIGHBOURHOOD_WIDTH, WIDE) } else { (0.0, 560.0) };
    let [of_clades, of_features] = [((0.0, 30.0), CHART_SIZE), ((left, HEADINGS + 12.0), (width, HEIGHT))]
        .map(|(from, to)| Canvas::new(view, from, to));
    let clade_file = |clade: &Clade| {
        let (mut svg, title) = titled(&view.clade_name(clade), CHART_SIZE.0);
        of_clades.paint(&mut svg, &of_clades.drawing(&view.percents(clade.members.iter().map(String::as_str))));
        ReportFile {
            name: view.file_name(&format!("clade_{:02}.svg", clade.number)),
            text: svg.finish(CHART_SIZE, &title),
        }
    };
    let feature_file = |&rank: &usize| {
        let entry = &view.entries[rank];
        let verdict = match entry.kind {
            Kind::NoHit => "not a hit",
            Kind::Borrowing => "a POST hit only",
            Kind::Own { .. } => "differs itself",
        };
        let (mut svg, title) =
            titled(&format!("{}: {verdict}", TITLE.fit(&view.feature_name(entry.feature), width - 230.0)), width);
        if view.borrows() {
            draw_borrowing(&mut svg, view, entry);
        }
        heading(&mut svg, left + 10.0, "Its own abundance");
        of_features.paint(&mut svg, &of_features.drawing(&view.percents([entry.id])));
        let name = view.file_name(&format!("feature_{:02}_{}.svg", rank + 1, for_file_name(view.labels.of(entry.id))));
        ReportFile { name, text: svg.finish((width, HEIGHT), &title) }
    };
    view.clades
        .par_iter()
        .take(CLADES_NAMED)
        .map(clade_file)
        .chain(view.explained.par_iter().map(feature_file))
        .collect()
}

/// What a feature's POST test rests on, for the page.
pub(super) fn borrowing(view: &View<'_>, entry: &Entry<'_>) -> String {
    let (mut svg, title) =
        titled(&format!("What POST's test of {} rests on", view.labels.of(entry.id)), NEIGHBOURHOOD_WIDTH);
    draw_borrowing(&mut svg, view, entry);
    svg.finish((NEIGHBOURHOOD_WIDTH, HEIGHT), &title)
}

pub(super) fn borrowing_caption(view: &View<'_>) -> String {
    let parts = [
        (view.has_shares(), "A feature's share grows with its weight and its own association."),
        (true, "On the right, the large point is the best c."),
        (view.summary.hits > 0, "A hit's combined p-value is above the dashed line."),
    ];
    parts.iter().filter(|(applies, _)| *applies).map(|&(_, text)| text).collect::<Vec<_>>().join(" ")
}

fn titled(title: &str, width: f64) -> (Svg, String) {
    let mut svg = Svg::default();
    svg.text((4.0, 14.0), &TITLE.fit(title, width - 8.0), TITLE);
    (svg, title.to_owned())
}

fn draw_borrowing(svg: &mut Svg, view: &View<'_>, entry: &Entry<'_>) {
    let group = entry.test.group.map(|group| format!(", for {group}")).unwrap_or_default();
    let kind = if entry.test.best_neighbours == Some(Neighbours::Coabundance) { " by co-abundance" } else { "" };
    heading(svg, 4.0, &format!("Neighbourhood{kind} at c = {}, the best{group}", Significant(entry.test.best_c)));
    draw_neighbourhood(svg, view, entry);
    heading(svg, 500.0, "Evidence across c");
    draw_profile(svg, view, entry, (490.0, HEADINGS + 12.0), (NEIGHBOURHOOD_WIDTH, HEIGHT));
}

fn heading(svg: &mut Svg, x: f64, text: &str) {
    svg.text((x, HEADINGS), &Font::NORMAL.bold().fit(text, 470.0), Font::NORMAL.bold());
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
    svg.text((4.0, y), "Feature: ▲ ▼ differs itself", muted);
    svg.text((SINGLE, y), "p alone", muted.ending());
    svg.text((WEIGHT, y), "Weight", muted);
    svg.text((SHARE, y), if view.has_shares() { "Share of the statistic" } else { "" }, muted);
    svg.line((4.0, y + 11.0), (478.0, y + 11.0), Paint::Line(GREY, 1.0));

    let neighbours = neighbourhood(view, entry);
    let (listed, others) = neighbours.split_at(neighbours.len().min(NEIGHBOURS_LISTED + 1));
    for &Neighbour { feature, weight, share } in listed {
        y += ROW;
        let font = if feature == entry.feature { Font::SMALL.bold() } else { Font::SMALL };
        svg.text((20.0, y), &font.fit(&view.feature_name(feature), SINGLE - 74.0), font);
        bar(svg, (WEIGHT, y), 46.0, weight, MUTED, &format!("{weight:.2}"));
        let Some(Entry { test, kind, .. }) = view.entry_of(feature) else { continue };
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
