//! Splitting a line into cells.
//!
//! A general CSV reader visits every cell. This one lets its caller step over the bytes itself, which is what makes a
//! table of 99% zeros quick to read.

use std::borrow::Cow;

/// The cells of one line, each trimmed and without its quotes.
#[derive(Clone)]
pub(super) struct Cells<'a> {
    /// From the start of the next cell; `None` after the last.
    pub rest: Option<&'a [u8]>,
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// Whether the line ended inside quotes.
    pub is_unclosed: bool,
}

/// What a quote at the start of a cell turns out to be.
enum Quote {
    /// The cell's closing quote is at this position.
    Closed(usize),
    /// Part of the text, as in mothur's `"Bacteroidetes"(100);`.
    Literal,
    Unclosed,
}

impl<'a> Cells<'a> {
    pub fn new(line: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(line), delimiter, is_unclosed: false }
    }

    /// Whether the line ends inside a quoted cell.
    pub fn ends_inside_quotes(mut self) -> bool {
        let Some(line) = self.rest else { return false };
        let Some(last_quote) = memchr::memrchr(b'"', line) else { return false };
        while self.rest.is_some_and(|rest| rest.len() >= line.len() - last_quote) {
            self.next_raw();
        }
        self.is_unclosed
    }

    /// The next cell's bytes, and whether they were in quotes.
    fn next_raw(&mut self) -> Option<(&'a [u8], bool)> {
        let cell = without_leading_spaces(self.rest.take()?);
        if let [b'"', inside @ ..] = cell {
            match self.closing_quote(inside) {
                Quote::Closed(end) => {
                    let after = &inside[end + 1..];
                    self.rest = after.iter().position(|&byte| byte == self.delimiter).map(|at| &after[at + 1..]);
                    return Some((&inside[..end], true));
                }
                Quote::Unclosed => self.is_unclosed = true,
                Quote::Literal => {}
            }
        }
        let end = cell.iter().position(|&byte| byte == self.delimiter);
        self.rest = end.map(|end| &cell[end + 1..]);
        Some((&cell[..end.unwrap_or(cell.len())], false))
    }

    fn closing_quote(&self, inside: &[u8]) -> Quote {
        let mut quotes = memchr::memchr_iter(b'"', inside);
        while let Some(at) = quotes.next() {
            let after = &inside[at + 1..];
            let ends_cell = after.iter().find(|&&byte| byte != b' ' || byte == self.delimiter);
            if ends_cell.is_none_or(|&byte| byte == self.delimiter) {
                return Quote::Closed(at);
            }
            // R's write.table escapes a quote with a backslash, and everything else doubles it.
            if inside[..at].ends_with(b"\\") {
                continue;
            }
            if after[0] != b'"' {
                return Quote::Literal;
            }
            quotes.next();
        }
        Quote::Unclosed
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        let (bytes, was_quoted) = self.next_raw()?;
        let is_padding = |character: char| character.is_whitespace() || matches!(character, '\0' | '\u{200B}');
        let mut cell: Cow<'a, str> = match String::from_utf8_lossy(bytes) {
            Cow::Borrowed(text) => text.trim_matches(is_padding).into(),
            Cow::Owned(text) => text.trim_matches(is_padding).to_owned().into(),
        };
        if was_quoted && cell.contains('"') {
            cell = cell.replace("\\\"", "\"").replace("\"\"", "\"").into();
        }
        if !cell.is_ascii() && cell.contains('\u{A0}') {
            cell = cell.replace('\u{A0}', " ").into();
        }
        Some(cell)
    }

    fn count(mut self) -> usize {
        std::iter::from_fn(|| self.next_raw()).count()
    }
}

fn without_leading_spaces(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == b' ').count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str, delimiter: u8) -> Vec<String> {
        Cells::new(line.as_bytes(), delimiter).map(String::from).collect()
    }

    #[test]
    fn quotes_are_read_as_spreadsheets_r_and_mothur_write_them() {
        assert_eq!(split(r#" a , "b,""c""" ,"",d"#, b','), ["a", r#"b,"c""#, "", "d"]);
        assert_eq!(split(r#""a \"b\""   1 "x y""#, b' '), [r#"a "b""#, "1", "x y"]);
        assert_eq!(split("\"Bacteria\"(100);\t5\" pot\t", b'\t'), ["\"Bacteria\"(100);", "5\" pot", ""]);
    }

    #[test]
    fn only_an_opening_quote_continues_a_line() {
        assert!(Cells::new(b"a,\"two", b',').ends_inside_quotes());
        assert!(!Cells::new(b"a,5\" pot,\"b\"", b',').ends_inside_quotes());
    }
}
