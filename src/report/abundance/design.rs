//! The figure that suits a study's design: groups, a trend, courses over time, or survival.

use statrs::statistics::{Data, OrderStatistics};

use super::{
    scale::{LogScale, jitter},
    survival::Survival,
};
use crate::{
    cohort::{Covariate, Shape},
    model::{Scene, Subjects},
    numeric::{Significant, median},
    report::{
        plot::{Axis, Colour, Font, Frame, INK, Point, Svg},
        view::View,
    },
};

/// More groups than this have their names turned upright.
const MOST_LEVEL_NAMES: usize = 3;
const UPRIGHT_ROOM: f64 = 80.0;
/// Half the width of a group's points and box, where groups are 1 apart.
const HALF_WIDTH: f64 = 0.3;
/// Okabe and Ito's colours for lines, each with a paler one for points. More series than these are not told apart.
const SERIES: [[Colour; 2]; 6] = [
    [INK, "#a5aeb7"],
    ["#c48500", "#f0c566"],
    ["#0072b2", "#7fbfe8"],
    ["#00805d", "#6fcbb1"],
    ["#a8477d", "#e0aeca"],
    ["#c44e00", "#f2a572"],
];
/// A line joins the means of up to so many parts of its samples.
const MOST_PARTS: usize = 8;
/// With more subjects, their own lines would hide all else.
const MOST_THREADS: usize = 100;

pub(super) enum Design {
    Groups(Classes),
    Trend(Trend),
    Survival(Survival),
}

/// The samples in some named classes.
pub(super) struct Classes {
    title: String,
    names: Vec<String>,
    members: Vec<Vec<usize>>,
}

pub(super) struct Trend {
    number: Covariate,
    series: Classes,
    /// For each series, its samples in parts of like numbers.
    parts: Vec<Vec<Vec<usize>>>,
    subjects: Option<Subjects>,
}

impl Classes {
    /// A variable's levels, or its lower and its upper half.
    fn of(Covariate { name, values, shape }: &Covariate) -> Self {
        let with = |is_in: &dyn Fn(f64) -> bool| (0..values.len()).filter(|&sample| is_in(values[sample])).collect();
        let Shape::Levels(levels) = shape else {
            let top = values.iter().copied().fold(f64::MIN, f64::max);
            let under_top = values.iter().copied().filter(|&value| value < top);
            let middle = median(values.iter().copied()).min(under_top.fold(f64::MIN, f64::max));
            let names = ["≤", ">"].map(|sign| format!("{name} {sign} {:.3}", Significant(middle))).into();
            return Self {
                title: String::new(),
                names,
                members: vec![with(&|value| value <= middle), with(&|value| value > middle)],
            };
        };
        let members = (0..levels.len()).map(|level| with(&|value| value as usize == level)).collect();
        Self { title: name.clone(), names: levels.clone(), members }
    }

    /// Each combination of the `variables`' classes that has a sample. Without any variable, all the `samples` are one.
    fn crossing(variables: &[Covariate], samples: usize) -> Self {
        let all = Self { title: String::new(), names: vec![String::new()], members: vec![(0..samples).collect()] };
        let joined =
            |left: &str, right: &str| if left.is_empty() { right.to_owned() } else { format!("{left}, {right}") };
        variables.iter().map(Self::of).fold(all, |outer, inner| {
            let mut crossed =
                Self { title: joined(&outer.title, &inner.title), names: Vec::new(), members: Vec::new() };
            for (outer_name, outer_members) in outer.names.iter().zip(&outer.members) {
                for (name, members) in inner.names.iter().zip(&inner.members) {
                    let both: Vec<usize> =
                        members.iter().copied().filter(|sample| outer_members.binary_search(sample).is_ok()).collect();
                    if !both.is_empty() {
                        crossed.names.push(joined(outer_name, name));
                        crossed.members.push(both);
                    }
                }
            }
            crossed
        })
    }
}

impl Trend {
    fn new(number: Covariate, others: &[Covariate], subjects: Option<Subjects>) -> Self {
        let mut series = Classes::crossing(others, number.values.len());
        if series.names.len() > SERIES.len() {
            series = Classes::crossing(&[], number.values.len());
        }
        let parts_of = |members: &Vec<usize>| {
            let mut sorted = members.clone();
            sorted.sort_by(|&left, &right| number.values[left].total_cmp(&number.values[right]));
            let count = (sorted.len() / 12).clamp(2, MOST_PARTS);
            let part = |&sample: &usize| {
                sorted.partition_point(|&other| number.values[other] < number.values[sample]) * count / sorted.len()
            };
            sorted.chunk_by(|left, right| part(left) == part(right)).map(<[usize]>::to_vec).collect()
        };
        Self { parts: series.members.iter().map(parts_of).collect(), number, series, subjects }
    }
}

fn mean(values: &[f64], samples: &[usize]) -> f64 {
    samples.iter().map(|&sample| values[sample]).sum::<f64>() / samples.len() as f64
}

impl Design {
    pub fn new(view: &View<'_>) -> Self {
        let comparison = &view.results.comparison;
        let mut variables = match comparison.outcome.scene(&view.summary.samples.outcome) {
            Scene::Lifetimes { times, event } => return Self::Survival(Survival::new(&times, event)),
            Scene::Variables(variables) => variables,
        };
        let is_number = |variable: &Covariate| !matches!(variable.shape, Shape::Levels(_));
        let (subjects, times) = (comparison.subjects.clone(), comparison.times.clone());
        let varies_within =
            |number: &Covariate| subjects.as_ref().is_some_and(|own| !own.is_constant_within(&number.values));
        match (variables.iter().rposition(is_number).map(|place| variables.remove(place)), times) {
            (Some(number), times) => {
                let is_time = varies_within(&number) && times.is_none_or(|times| times.values == number.values);
                Self::Trend(Trend::new(number, &variables, subjects.filter(|_| is_time)))
            }
            (None, Some(times)) if Classes::crossing(&variables, times.values.len()).names.len() <= SERIES.len() => {
                Self::Trend(Trend::new(times, &variables, subjects))
            }
            (None, _) => Self::Groups(Classes::crossing(&variables, view.summary.samples.kept)),
        }
    }

    pub fn caption(&self) -> String {
        let shown = match self {
            Self::Groups(_) => "Each point is a sample, and the boxes show the median and quartiles.",
            Self::Trend(_) if self.threads().is_empty() => "Each point is a sample, and a line joins local means.",
            Self::Trend(_) => "Faint lines join each subject's samples, and a bold one local means.",
            Self::Survival(_) => {
                "Kaplan–Meier curves, for the samples with over the median share of it and for the others."
            }
        };
        format!("{shown} Nothing here is adjusted for covariates.")
    }

    pub fn keys(&self) -> Vec<(Colour, String)> {
        let names = match self {
            Self::Trend(trend) if trend.series.names.len() > 1 => trend.series.names.clone(),
            Self::Survival(_) => vec!["Less of it, or none".to_owned(), "More of it".to_owned()],
            _ => Vec::new(),
        };
        SERIES.map(|[line, _]| line).into_iter().zip(names).collect()
    }

    pub fn draw_axes(&self, svg: &mut Svg, scale: &LogScale, from: Point, to: Point) -> Frame {
        let frame = match self {
            Self::Groups(groups) => return draw_groups(svg, groups, scale.axis(), from, to),
            Self::Trend(Trend { number, .. }) => {
                Frame::within(from, to, Axis::linear(&number.name, number.values.iter().copied()), scale.axis())
            }
            Self::Survival(survival) => {
                let y = Axis::linear(&format!("Share without {}", survival.event), [0.0, 1.0]);
                Frame::within(from, to, Axis::linear("Time", survival.times()), y)
            }
        };
        frame.draw_axes(svg);
        frame
    }

    /// Each sample's place along the x axis.
    pub fn places(&self) -> Vec<f64> {
        let groups = match self {
            Self::Groups(groups) => &groups.members,
            Self::Trend(trend) => return trend.number.values.clone(),
            Self::Survival(_) => return Vec::new(),
        };
        let mut places = vec![0.0; groups.iter().map(Vec::len).sum()];
        for (place, members) in (0..).map(f64::from).zip(groups) {
            members
                .iter()
                .for_each(|&sample| places[sample] = place + 0.85 * HALF_WIDTH * jitter(sample, 0.569_840_291));
        }
        places
    }

    pub fn series(&self) -> Vec<(Colour, Vec<usize>)> {
        match self {
            Self::Groups(groups) => vec![(SERIES[0][1], groups.members.concat())],
            Self::Trend(trend) => {
                SERIES.map(|[_, points]| points).into_iter().zip(trend.series.members.clone()).collect()
            }
            Self::Survival(_) => Vec::new(),
        }
    }

    pub fn threads(&self) -> Vec<Vec<usize>> {
        let Self::Trend(Trend { number, subjects: Some(subjects), .. }) = self else { return Vec::new() };
        let mut threads = if subjects.count() <= MOST_THREADS { subjects.groups().to_vec() } else { Vec::new() };
        for thread in &mut threads {
            thread.sort_by(|&left, &right| number.values[left].total_cmp(&number.values[right]));
        }
        threads
    }

    /// Each line's colour, its width, and its places along the x axis.
    pub fn strokes(&self) -> Vec<(Colour, f64, Vec<f64>)> {
        match self {
            Self::Groups(groups) => {
                let sides = |place: f64, sides: &[f64]| sides.iter().map(|side| place + side * HALF_WIDTH).collect();
                let of_group = |place| {
                    [(INK, 1.0, sides(place, &[-1.0, -1.0, 1.0, 1.0, -1.0])), (INK, 2.5, sides(place, &[-1.0, 1.0]))]
                };
                (0..).map(f64::from).take(groups.names.len()).flat_map(of_group).collect()
            }
            Self::Trend(Trend { number, parts, .. }) => {
                let places = |parts: &Vec<Vec<usize>>| parts.iter().map(|part| mean(&number.values, part)).collect();
                SERIES.iter().zip(parts).map(|([line, _], parts)| (*line, 2.2, places(parts))).collect()
            }
            Self::Survival(survival) => SERIES[..2].iter().map(|[line, _]| (*line, 2.0, survival.corners())).collect(),
        }
    }

    /// The y of all those lines in turn, for a taxon with these `percents`.
    pub fn heights(&self, percents: &[f64], scale: &LogScale) -> Vec<f64> {
        match self {
            Self::Groups(groups) => {
                let of_group = |members: &Vec<usize>| {
                    let mut own = Data::new(members.iter().map(|&sample| percents[sample]).collect::<Vec<_>>());
                    let [low, middle, high] =
                        [own.lower_quartile(), own.median(), own.upper_quartile()].map(|percent| scale.at(percent));
                    [low, high, high, low, low, middle, middle]
                };
                groups.members.iter().flat_map(of_group).collect()
            }
            Self::Trend(trend) => trend.parts.iter().flatten().map(|part| scale.at(mean(percents, part))).collect(),
            Self::Survival(survival) => survival.heights(percents),
        }
    }
}

fn draw_groups(svg: &mut Svg, Classes { title, names, .. }: &Classes, y: Axis, from: Point, to: Point) -> Frame {
    let is_upright = names.len() > MOST_LEVEL_NAMES;
    let x = Axis::with_ticks(if is_upright { "" } else { title }, -0.5, names.len() as f64 - 0.5, Vec::new());
    let frame = Frame::within(from, (to.0, to.1 - if is_upright { UPRIGHT_ROOM - 38.0 } else { 0.0 }), x, y);
    frame.draw_axes(svg);
    let room = (frame.right - frame.left) / names.len() as f64;
    for (x, name) in (0..).map(f64::from).zip(names) {
        let centre = frame.at((x, 0.0)).0;
        if is_upright {
            let font = Font { is_upright, size: (0.85 * room).floor().clamp(1.0, 12.0), ..Font::SMALL.ending() };
            svg.text((centre, frame.bottom + 6.0), &font.fit(name, UPRIGHT_ROOM), font);
        } else {
            svg.text((centre, frame.bottom + 14.0), &Font::SMALL.fit(name, room - 4.0), Font::SMALL.centred());
        }
    }
    frame
}
