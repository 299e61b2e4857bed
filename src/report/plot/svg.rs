//! Shapes and text as SVG. Styles are attributes, so that a figure looks the same in a drawing program.

use std::{
    collections::HashSet,
    fmt::{self, Display, Formatter, Write},
};

use super::{
    Colour, Font,
    text::{FAMILY, escaped},
};

/// Across, then down on the page or up in a chart's data.
pub(crate) type Point = (f64, f64);

/// A coordinate, to a tenth of a pixel.
struct Pixels(f64);

impl Display for Pixels {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}", (self.0 * 10.0).round() / 10.0 + 0.0)
    }
}

/// Appends to a string, which cannot fail.
fn put(text: &mut String, more: fmt::Arguments<'_>) {
    let _ = text.write_fmt(more);
}

/// How an outline is filled or drawn.
#[derive(Clone, Copy)]
pub(crate) enum Paint {
    Fill(Colour),
    /// With its width.
    Line(Colour, f64),
    Dashed(Colour),
}

impl Display for Paint {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fill(colour) => write!(out, r#"fill="{colour}""#),
            Self::Line(colour, width) => write!(out, r#"fill="none" stroke="{colour}" stroke-width="{width}""#),
            Self::Dashed(colour) => write!(out, r#"fill="none" stroke="{colour}" stroke-dasharray="4 3""#),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Dot,
    Square,
    Up,
    Down,
}

/// The symbol of a point.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub shape: Shape,
    pub colour: Colour,
    pub radius: f64,
}

impl Mark {
    fn add_to(self, path: &mut Path, (x, y): Point) {
        let radius = self.radius;
        let (side, flank) = (Pixels(1.8 * radius), Pixels(1.2 * radius));
        let rise = if matches!(self.shape, Shape::Up) { 2.1 * radius } else { -2.1 * radius };
        match self.shape {
            // The round cap of a very short line is the shortest way to write a disc.
            Shape::Dot => put(&mut path.move_to((x, y)).0, format_args!("h.01")),
            Shape::Square => {
                put(&mut path.move_to((x - 0.9 * radius, y - 0.9 * radius)).0, format_args!("h{side}v{side}h-{side}z"))
            }
            Shape::Up | Shape::Down => put(
                &mut path.move_to((x, y - 0.6 * rise)).0,
                format_args!("l{flank} {}h{}z", Pixels(rise), Pixels(-2.4 * radius)),
            ),
        }
    }

    fn attributes(self) -> String {
        match self.shape {
            Shape::Dot => format!(r#"{} stroke-linecap="round""#, Paint::Line(self.colour, 2.0 * self.radius)),
            _ => Paint::Fill(self.colour).to_string(),
        }
    }

    /// Tells for each point in turn whether it would show, or an earlier one all but covers it.
    fn thinning(self) -> impl FnMut(Point) -> bool {
        let (mut taken, cell) = (HashSet::with_hasher(foldhash::fast::FixedState::default()), 0.75 * self.radius);
        move |(x, y)| (x + y).is_finite() && taken.insert(((x / cell) as i32, (y / cell) as i32))
    }
}

/// The outline of one or more shapes.
#[derive(Default)]
pub(crate) struct Path(String);

impl Path {
    pub fn through(points: impl IntoIterator<Item = Point>) -> Self {
        let mut path = Self::default();
        for point in points {
            if path.0.is_empty() {
                path.move_to(point)
            } else {
                path.line_to(point)
            };
        }
        path
    }

    pub fn move_to(&mut self, (x, y): Point) -> &mut Self {
        put(&mut self.0, format_args!("M{} {}", Pixels(x), Pixels(y)));
        self
    }

    pub fn line_to(&mut self, (x, y): Point) -> &mut Self {
        put(&mut self.0, format_args!("L{} {}", Pixels(x), Pixels(y)));
        self
    }

    /// Along a circle, through `turn` radians clockwise.
    pub fn arc_to(&mut self, (x, y): Point, radius: f64, turn: f64) -> &mut Self {
        let (radius, is_long, is_clockwise) = (Pixels(radius), turn.abs() > std::f64::consts::PI, turn > 0.0);
        let [long, clockwise] = [is_long, is_clockwise].map(u8::from);
        put(&mut self.0, format_args!("A{radius} {radius} 0 {long} {clockwise} {} {}", Pixels(x), Pixels(y)));
        self
    }
}

/// A drawing in progress. Later shapes cover earlier ones.
#[derive(Clone, Default)]
pub(crate) struct Svg(String);

impl Svg {
    pub fn append(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    /// Shapes whose `data-clade` tells a page's script what they stand for.
    pub fn of_clade(&mut self, number: usize, draw: impl FnOnce(&mut Self)) {
        put(&mut self.0, format_args!(r#"<g data-clade="{number}">"#));
        draw(self);
        self.0.push_str("</g>\n");
    }

    pub fn path(&mut self, path: &Path, paint: Paint) {
        if !path.0.is_empty() {
            put(&mut self.0, format_args!("<path {paint} d=\"{}\"/>\n", path.0));
        }
    }

    pub fn line(&mut self, from: Point, to: Point, paint: Paint) {
        self.path(&Path::through([from, to]), paint);
    }

    /// Between two opposite corners.
    pub fn rectangle(&mut self, from: Point, to: Point, paint: Paint) {
        self.path(&Path::through([from, (to.0, from.1), to, (from.0, to.1), from]), paint);
    }

    /// Leaves out the points that others would hide, so that the size of a figure is bounded by its area.
    pub fn marks(&mut self, mark: Mark, points: impl IntoIterator<Item = Point>) {
        let (mut path, mut shows) = (Path::default(), mark.thinning());
        points.into_iter().filter(|&point| shows(point)).for_each(|point| mark.add_to(&mut path, point));
        if !path.0.is_empty() {
            put(&mut self.0, format_args!("<path {} d=\"{}\"/>\n", mark.attributes(), path.0));
        }
    }

    /// Like [`Self::marks`], but each is an element whose `data-row` tells a page's script what it stands for.
    pub fn row_marks(&mut self, mark: Mark, points: impl IntoIterator<Item = (usize, Point)>) {
        let mut shows = mark.thinning();
        put(&mut self.0, format_args!("<g {}>", mark.attributes()));
        for (row, point) in points.into_iter().filter(|&(_, point)| shows(point)) {
            let mut path = Path::default();
            mark.add_to(&mut path, point);
            put(&mut self.0, format_args!(r#"<path data-row="{row}" d="{}"/>"#, path.0));
        }
        self.0.push_str("</g>\n");
    }

    pub fn text(&mut self, (x, y): Point, text: &str, font: Font) {
        let Font { size, colour, anchor, is_bold, is_upright } = font;
        let weight = if is_bold { r#" font-weight="bold""# } else { "" };
        // Drawing programs ignore `dominant-baseline`, so the baseline is placed here.
        let (x, y, turn) = if is_upright { (-y, x, r#" transform="rotate(-90)""#) } else { (x, y, "") };
        let (x, y, text) = (Pixels(x), Pixels(y + 0.35 * size), escaped(text));
        put(
            &mut self.0,
            format_args!(
                "<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\" fill=\"{colour}\" text-anchor=\"{anchor}\"{weight}{turn}>{text}</text>\n"
            ),
        );
    }

    /// A whole SVG file, which may also stand inside HTML. `title` is for screen readers.
    pub fn finish(self, (width, height): Point, title: &str) -> String {
        let (width, height, title) = (width.ceil(), height.ceil(), escaped(title));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"{FAMILY}\" stroke-linejoin=\"round\" role=\"img\" aria-label=\"{title}\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
            self.0
        )
    }
}
