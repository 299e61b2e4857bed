//! Telling the delimiter and the header from a file's first lines.

use std::borrow::Cow;

use super::{cells::Cells, headings::Heading, lines::Line};
use crate::data::numbers::is_plain_number;

/// The delimiter on which the most lines agree in width. A tab wins whenever it splits the typical line.
pub(super) fn delimiter(lines: &[Line]) -> Option<u8> {
    let split = |delimiter: u8| {
        let width = |line: &Line| Cells::new(&line.bytes, delimiter).count();
        let widths: Vec<(usize, bool)> =
            lines.iter().filter(|line| !line.is_blank()).map(|line| (width(line), line.is_comment())).collect();
        let typical = typical(widths.iter().copied());
        // R leaves its header one cell short.
        let agrees = |&&(width, _): &&(usize, bool)| width >= 2 && (width == typical || width + 1 == typical);
        Split { delimiter, width: typical, lines: widths.iter().filter(agrees).count() }
    };
    if split(b'\t').lines > 0 {
        return Some(b'\t');
    }
    let [comma, semicolon, space] = b",; ".map(split);
    // A file with semicolons may have a decimal comma on every line, and titles and lineages are full of spaces.
    let mark = if semicolon.lines >= comma.lines { semicolon } else { comma };
    let best = if space.lines > mark.lines && space.width > mark.width { space } else { mark };
    (best.lines > 0).then_some(best.delimiter)
}

/// What a delimiter makes of some lines: their typical width, and how many have it.
struct Split {
    delimiter: u8,
    width: usize,
    lines: usize,
}

/// How many empty columns stand left of the table.
pub(super) fn margin(lines: &[Line], delimiter: u8) -> usize {
    let indent = |line: &Line| line.bytes.iter().take_while(|&&byte| byte == delimiter).count();
    typical(lines.iter().filter(|line| !line.is_blank()).map(|line| (indent(line), line.is_comment())))
}

/// The most common of `(value, is_comment)`, and the last of equals, as titles come first. Comments count only if
/// there is nothing else.
fn typical(values: impl Iterator<Item = (usize, bool)> + Clone) -> usize {
    let has_rows = values.clone().any(|(_, is_comment)| !is_comment);
    let values: Vec<usize> = values.filter(|&(_, is_comment)| is_comment != has_rows).map(|(value, _)| value).collect();
    values.iter().copied().max_by_key(|value| values.iter().filter(|&other| other == value).count()).unwrap_or(0)
}

/// What matters about a line for finding the header.
struct Shape {
    /// Cells that hold something.
    filled: usize,
    /// Cells up to the last that holds something.
    reach: usize,
    width: usize,
    first: Heading,
    is_comment: bool,
}

/// Where the header is among some lines.
pub(super) struct Header {
    pub index: usize,
    /// Whether it lacks a cell above the ids, as R's `write.table` leaves it.
    pub is_one_short: bool,
}

/// Finds the header among non-blank `lines`, below any titles and comments.
pub(super) fn header(lines: &[Line], delimiter: u8) -> Option<Header> {
    let shapes: Vec<Shape> = lines.iter().map(|line| shape(line, delimiter)).collect();
    let filled = typical(shapes.iter().map(|shape| (shape.filled, shape.is_comment)));
    let is_wide = |index: &usize| {
        let is_set_apart = lines.get(index + 1).is_some_and(|next| next.number > lines[*index].number + 1);
        let shape = &shapes[*index];
        shape.filled >= filled || shape.filled + 1 == filled && (shape.first == Heading::Blank || !is_set_apart)
    };
    let first_row = (0..lines.len()).filter(is_wide).find(|&index| !shapes[index].is_comment);
    // One line further, in case a row of group names stands above the column names.
    let nearby = 0..first_row.map_or(lines.len(), |row| lines.len().min(row + 2));
    let named = nearby.filter(|index| shapes[*index].first.is_id() && (is_wide(index) || shapes[*index].reach > 2));
    // A comment that starts like a header gives way to one that is no comment.
    let named = named.min_by_key(|&index| lines[index].bytes.starts_with(b"# "));
    // A heading such as #NAME. With a space it could be a comment, unless the line below is a row like the next.
    let marked = || {
        let is_marked = |&index: &usize| {
            let is_header = !lines[index].bytes.starts_with(b"# ") || starts_with_rows(&lines[index + 1..], delimiter);
            shapes[index].is_comment && shapes[index].filled >= filled && is_header
        };
        first_row?.checked_sub(1).filter(is_marked)
    };
    let index = named.or_else(marked).or(first_row)?;

    Some(Header { index, is_one_short: is_one_short(&lines[index..], &shapes[index..], delimiter) })
}

/// Whether the first of the `lines` has mostly numbers, or has them where the second does.
fn starts_with_rows(lines: &[Line], delimiter: u8) -> bool {
    let is_number = |cell: Cow<'_, str>| is_plain_number(&cell);
    let [first, second, ..] = lines else { return false };
    let [own, next] = [first, second].map(|line| Cells::new(&line.bytes, delimiter).map(is_number).collect::<Vec<_>>());
    let numbers = own.iter().filter(|&&is_number| is_number).count();
    let is_like_a_row = 2 * numbers > own.len() || numbers > 0 && own == next;
    delimiter != b' ' && shape(first, delimiter).first == Heading::Other && is_like_a_row
}

/// Whether the first of `lines` is R's header, not one that has lost its last heading.
fn is_one_short(lines: &[Line], shapes: &[Shape], delimiter: u8) -> bool {
    let header = &shapes[0];
    let rows = lines.iter().zip(shapes).skip(1).filter(|(_, shape)| !shape.is_comment);
    let is_longer = |(_, row): &(&Line, &Shape)| row.reach == header.reach + 1 && row.width == header.width + 1;
    // A heading such as sample_id belongs above the first column, unless R's row names stand before the ids.
    let starts_with_row_name = |(line, _): (&Line, &Shape)| {
        let mut cells = Cells::new(&line.bytes, delimiter);
        let first = cells.next().unwrap_or_default();
        first.bytes().all(|byte| byte.is_ascii_digit()) || Some(first) == cells.next()
    };
    header.first != Heading::Blank
        && !header.is_comment
        && 2 * rows.clone().filter(is_longer).count() > rows.clone().count()
        && (!header.first.is_id() || rows.clone().all(starts_with_row_name))
}

fn shape(line: &Line, delimiter: u8) -> Shape {
    let cells = Cells::new(&line.bytes, delimiter);
    let first = Heading::of(&cells.clone().next().unwrap_or_default());
    let width = cells.clone().count();
    let filled = cells.enumerate().filter(|(_, cell)| !cell.is_empty());
    let (filled, reach) = filled.fold((0, 0), |(filled, _), (index, _)| (filled + 1, index + 1));
    Shape { filled, reach, width, first, is_comment: line.is_comment() }
}
