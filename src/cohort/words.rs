//! The names and symbols of a formula, one after the other.

use crate::error::{Result, quoted, refuse};

const SYMBOLS: [char; 8] = ['+', '*', ':', '(', ')', ',', '=', '~'];
pub(super) const QUOTES: [char; 3] = ['`', '"', '\''];

/// What is left of a formula's text.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.trim())
    }

    pub fn next(self) -> Option<char> {
        self.0.chars().next()
    }

    pub fn eat(&mut self, symbol: char) -> bool {
        self.0.strip_prefix(symbol).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    pub fn close(&mut self) -> Result<()> {
        if self.eat(')') { Ok(()) } else { self.expected(")") }
    }

    /// A quoted name, or a bare one, which may hold spaces and hyphens since formulas here never subtract. That ends at
    /// a symbol or at one of the `stops`.
    pub fn name(&mut self, what: &str, stops: &[char]) -> Result<&'a str> {
        let (name, rest) = match self.next().filter(|first| QUOTES.contains(first)) {
            Some(quote) => match self.0[1..].split_once(quote) {
                Some(parts) => parts,
                None => refuse!("the {quote} before {} is never closed", quoted(&self.0[1..])),
            },
            None => {
                let end = self.0.find(|letter| SYMBOLS.contains(&letter) || stops.contains(&letter));
                let (name, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
                (name.trim_end(), rest)
            }
        };
        if name.is_empty() {
            return self.expected(what);
        }
        self.0 = rest.trim_start();
        Ok(name)
    }

    /// A function's further values, which may follow `keyword =` and stand in `c()`.
    pub fn arguments(&mut self, keyword: &str) -> Result<Vec<String>> {
        let (mut values, mut is_vector) = (Vec::new(), false);
        while self.eat(',') {
            let mut value = self.name("a value", &[])?;
            if values.is_empty() && value == keyword && self.eat('=') {
                value = self.name("a value", &[])?;
            }
            if values.is_empty() && value == "c" && self.eat('(') {
                (value, is_vector) = (self.name("a value", &[])?, true);
            }
            values.push(value.to_owned());
        }
        if is_vector { self.close().map(|()| values) } else { Ok(values) }
    }

    /// Moves past a `|` or `||`, if the bracket that has just opened holds one.
    pub fn skip_to_bar(&mut self) -> bool {
        let Some(bar) = find_outside_brackets(self.0, '|') else { return false };
        self.0 = self.0[bar..].trim_start_matches('|').trim_start();
        true
    }

    pub fn expected<T>(self, what: &str) -> Result<T> {
        let place = if self.0.is_empty() { "the end".to_owned() } else { quoted(self.0) };
        refuse!("expected {what} at {place}; write a formula such as age + sex + factor(batch)")
    }
}

/// The first `wanted` that stands in no brackets and no backticks, and before any bracket that closes unopened.
pub(crate) fn find_outside_brackets(text: &str, wanted: char) -> Option<usize> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    for (place, letter) in text.char_indices() {
        match letter {
            '`' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            _ if depth == 0 && letter == wanted => return Some(place),
            _ => {}
        }
    }
    None
}
