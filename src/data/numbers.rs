//! Numbers as people write them: with a decimal point or a decimal comma, never guessed between.

use crate::error::{Result, quoted, refuse};

/// Parses the numbers of one column or table, and remembers how they were written.
#[derive(Debug, Default)]
pub(crate) struct Notation {
    point: Mark,
    comma: Mark,
    largest_whole: f64,
}

/// The evidence on one of the two marks.
#[derive(Debug, Default)]
struct Mark {
    /// The first number with this mark: its value, its text and its place.
    first: Option<(f64, String, String)>,
    /// Whether some number could not have had it as a thousands separator.
    is_decimal: bool,
}

impl Notation {
    /// The finite number that `text` spells, if any. `place` says where it stands, for [`Self::check`].
    pub fn parse(&mut self, text: &str, place: impl FnOnce() -> String) -> Option<f64> {
        let Some(at) = text.bytes().position(|byte| matches!(byte, b'.' | b',')) else {
            return finite(text).inspect(|&value| self.note_whole(value.abs()));
        };
        let (value, mark) = match text.as_bytes()[at] {
            b'.' => (finite(text)?, &mut self.point),
            _ => (finite(&text.replacen(',', ".", 1))?, &mut self.comma),
        };
        mark.is_decimal = mark.is_decimal || !could_be_thousands(&text[..at], &text[at + 1..]);
        mark.first.get_or_insert_with(|| (value.abs(), quoted(text), place()));
        Some(value)
    }

    /// Records a number that was written without a mark.
    #[inline]
    pub fn note_whole(&mut self, value: f64) {
        if value > self.largest_whole {
            self.largest_whole = value;
        }
    }

    /// Refuses the numbers seen so far if their marks may separate thousands.
    pub fn check(&self) -> Result<()> {
        const REMEDY: &str = "save the numbers with a decimal point and without thousands separators";
        match (&self.point.first, &self.comma.first) {
            (Some((_, point, point_place)), Some((_, comma, comma_place))) => {
                refuse!("{comma_place}: {comma} has a comma, but {point} ({point_place}) has a point; {REMEDY}")
            }
            (None, Some((_, text, place))) if !self.comma.is_decimal => {
                refuse!("{place}: the comma in {text} may be a decimal comma or a thousands separator; {REMEDY}")
            }
            // 1.204 among whole numbers such as 850.
            (Some((value, text, place)), None) if !self.point.is_decimal && self.largest_whole >= 10.0 * value => {
                refuse!(
                    "{place}: the point in {text} may be a thousands separator, as the other numbers are whole; \
                     remove it, or add a 0 at the end if it is a decimal point"
                )
            }
            _ => Ok(()),
        }
    }
}

/// The finite number that `text` spells with a decimal point.
pub(crate) fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Whether `text` is a number with a decimal point, a decimal comma or neither.
pub(crate) fn is_plain_number(text: &str) -> bool {
    finite(&text.replace(',', ".")).is_some()
}

fn could_be_thousands(before: &str, after: &str) -> bool {
    let before = before.trim_start_matches(['-', '+']);
    (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && after.len() == 3
        && after.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is a number dressed up for display, such as `1,234.5`, `1 234` or `12%`.
pub(crate) fn is_formatted_number(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '−', '+', '<', '>', '$', '€', '£']).trim_end_matches(['%', '€']);
    digits.chars().any(char::is_numeric)
        && digits
            .chars()
            .all(|character| character.is_numeric() || character.is_whitespace() || ".,'’".contains(character))
}

/// Whether `text` is a number with a word after it, such as `21 y` or `3.5mg/L`.
pub(crate) fn has_unit(text: &str) -> bool {
    let Some((number, unit)) =
        text.find(|letter: char| letter.is_alphabetic() || letter == '°').map(|at| text.split_at(at))
    else {
        return false;
    };
    is_formatted_number(number.trim_end()) && unit.len() <= 12
}

/// Whether `text` has the form of a date, in any order.
pub(crate) fn is_date_like(text: &str) -> bool {
    let parts: Vec<&str> = text.split([' ', 'T']).next().unwrap_or(text).split(['-', '/', '.']).take(4).collect();
    parts.len() == 3 && parts.iter().all(|part| part.len() <= 4 && part.parse::<u16>().is_ok())
}

/// The days from 1970 to an ISO date, with any time of day.
pub(crate) fn iso_days(text: &str) -> Option<f64> {
    let time: jiff::civil::DateTime =
        text.strip_suffix('Z').unwrap_or(text).parse().ok().filter(|_| is_date_like(text))?;
    Some(time.duration_since(jiff::civil::date(1970, 1, 1).into()).as_secs_f64() / 86_400.0)
}

/// What to tell the user about a cell that should have been a number.
pub(crate) fn not_a_number(text: &str) -> String {
    let hint = match text {
        _ if is_date_like(text) => " (write all dates as 2021-03-29)",
        _ if is_formatted_number(text) || has_unit(text) => {
            " (write plain digits, with no thousands separators or units)"
        }
        _ => "",
    };
    format!("{} is not a number{hint}", quoted(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> Result<Vec<f64>> {
        let mut notation = Notation::default();
        let values = cells.iter().map(|cell| notation.parse(cell, String::new).unwrap()).collect();
        notation.check().map(|()| values)
    }

    #[test]
    fn one_plain_decimal_settles_the_mark() {
        assert_eq!(read(&["1,234", "2,5", "7"]).unwrap(), [1.234, 2.5, 7.0]);
        assert_eq!(read(&["1.234", "0.125", "850"]).unwrap(), [1.234, 0.125, 850.0]);
        assert_eq!(read(&["1.000", "20.000"]).unwrap(), [1.0, 20.0]);
    }

    #[test]
    fn marks_that_may_separate_thousands_are_refused() {
        for cells in [["1,234", "850"], ["1.234", "850"], ["1,234", "2.5"], ["1.234", "2,5"]] {
            assert!(read(&cells).unwrap_err().to_string().contains("thousands"), "{cells:?}");
        }
    }
}
