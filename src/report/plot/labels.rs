//! Names beside points, placed where they hide the least.

use std::f64::consts::TAU;

use super::{Font, Frame, MUTED, Paint, Point, Svg};

const FONT: Font = Font::SMALL.centred();
const HALF_HEIGHT: f64 = 7.5;
const GAPS: [f64; 5] = [7.0, 16.0, 28.0, 44.0, 64.0];
const DIRECTIONS: u32 = 12;
/// Hiding a point is as bad as so many pixels of distance.
const COST_OF_HIDING: f64 = 45.0;
/// A label is left out where its best place costs more.
const MOST_COST: f64 = 100.0;

#[derive(Clone, Copy)]
struct Place {
    centre: Point,
    half_width: f64,
    /// The line from the point to the label's edge.
    leader: [Point; 2],
}

impl Place {
    fn covers(&self, (x, y): Point, (across, down): Point) -> bool {
        (x - self.centre.0).abs() < self.half_width + across && (y - self.centre.1).abs() < HALF_HEIGHT + down
    }

    fn is_crossed_by(&self, [from, to]: [Point; 2]) -> bool {
        let along = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
        (0..=8).any(|step| self.covers(along(f64::from(step) / 8.0), (0.0, 0.0)))
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.covers(other.centre, (other.half_width + 4.0, HALF_HEIGHT))
            || self.is_crossed_by(other.leader)
            || other.is_crossed_by(self.leader)
    }
}

/// Writes each label near its point of the page, in the order given, and leaves out those that find no room.
/// `obstacles` are the points that labels should not hide.
pub(crate) fn place_labels(svg: &mut Svg, frame: &Frame, labels: &[(Point, String)], obstacles: &[Point]) {
    let mut placed: Vec<Place> = Vec::new();
    for &(point, ref text) in labels {
        let half_width = FONT.width(text) / 2.0;
        let is_near = |&(x, y): &Point| (x - point.0).abs() < 2.0 * half_width + 70.0 && (y - point.1).abs() < 85.0;
        let near: Vec<Point> = obstacles.iter().copied().filter(is_near).collect();
        let candidate = |gap: f64, direction: u32| {
            let (across, up) = (TAU * f64::from(direction) / f64::from(DIRECTIONS)).sin_cos();
            let out = |distance: f64| (point.0 + distance * across, point.1 - distance * up);
            let side = |part: f64| (2.0 * part).clamp(-1.0, 1.0);
            let centre = (out(gap).0 + half_width * side(across), out(gap).1 - HALF_HEIGHT * side(up));
            Place { centre, half_width, leader: [out(5.0), out(gap)] }
        };
        let mut best: Option<(f64, Place)> = None;
        for (gap, direction) in GAPS.into_iter().flat_map(|gap| (0..DIRECTIONS).map(move |direction| (gap, direction)))
        {
            let place = candidate(gap, direction);
            let (x, y) = place.centre;
            let is_inside = (frame.left + half_width + 3.0..frame.right - half_width + 12.0).contains(&x)
                && (frame.top..frame.bottom - HALF_HEIGHT - 2.0).contains(&y);
            let to_beat = best.map_or(MOST_COST, |(cost, _)| cost);
            if gap < to_beat && is_inside && !placed.iter().any(|other| place.clashes_with(other)) {
                let hidden = near.iter().filter(|&&obstacle| place.covers(obstacle, (2.0, 1.5))).take(4).count();
                let cost = gap + COST_OF_HIDING * hidden as f64;
                best = if cost < to_beat { Some((cost, place)) } else { best };
            }
        }
        if let Some((_, place)) = best {
            svg.line(place.leader[0], place.leader[1], Paint::Line(MUTED, 0.7));
            svg.text(place.centre, text, FONT);
            placed.push(place);
        }
    }
}
