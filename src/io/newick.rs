//! Newick trees, read and written without recursion so that depth is no limit.

use std::borrow::Cow;
use std::fmt::Write;

use crate::{
    data::{Strings, Tree, limits, numbers::finite},
    error::{Error, Result, invalid, quoted},
};

const PUNCTUATION: &[u8] = b"(),:;[]\n\r";

/// The bytes that end a bare label or a number.
const ENDS_WORD: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    while index < PUNCTUATION.len() {
        table[PUNCTUATION[index] as usize] = true;
        index += 1;
    }
    table
};

pub(super) fn parse(text: &str) -> Result<Tree> {
    let mut scanner = Scanner::new(text);
    let tree = scanner.tree(|name| name)?;
    match scanner.peek()? {
        None => Ok(tree),
        Some(b'(') => Err(scanner.fault("a second tree begins; give a file with one tree")),
        Some(_) => Err(scanner.expected("nothing after the tree's final ;")),
    }
}

/// A position in Newick or NEXUS text.
pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Reads a tree up to its `;`. `rename` turns each tip's label into its name.
    pub fn tree(&mut self, rename: impl Fn(Cow<'a, str>) -> Cow<'a, str>) -> Result<Tree> {
        let (mut parents, mut lengths, mut names) = (Vec::<u32>::new(), Vec::new(), Strings::default());
        let mut parent = 0;
        loop {
            let mut node = parents.len();
            limits::NODES.check(node + 1)?;
            parents.push(parent);
            lengths.push(f64::NAN);
            if self.eat(b'(')? {
                parent = node as u32;
                continue;
            }
            let label = self.label()?;
            if label.is_empty() {
                return Err(self.expected("a tip's name"));
            }
            names.push(&rename(label));
            lengths[node] = self.length()?;
            while node != 0 && self.eat(b')')? {
                node = parents[node] as usize;
                // Support values and clade names play no part.
                self.label()?;
                lengths[node] = self.length()?;
            }
            if node == 0 {
                return if self.eat(b';')? {
                    Tree::from_arrays(parents, lengths, names)
                } else {
                    Err(self.expected(";"))
                };
            }
            if !self.eat(b',')? {
                return Err(self.expected("a comma or a closing bracket"));
            }
            parent = parents[node];
        }
    }

    /// The next byte that is neither white space nor part of a `[comment]`.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b'[') => self.skip_comment()?,
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                next => return Ok(next.copied()),
            }
        }
    }

    #[inline]
    pub fn eat(&mut self, symbol: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(symbol);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    fn skip_comment(&mut self) -> Result<()> {
        let (rest, mut depth) = (&self.text.as_bytes()[self.at..], 0_usize);
        for offset in memchr::memchr2_iter(b'[', b']', rest) {
            depth = if rest[offset] == b'[' { depth + 1 } else { depth - 1 };
            if depth == 0 {
                self.at += offset + 1;
                return Ok(());
            }
        }
        Err(self.fault("a [ is never closed; the file may be truncated"))
    }

    /// A label, which may be empty. A bare one keeps its underscores and inner spaces.
    #[inline]
    fn label(&mut self) -> Result<Cow<'a, str>> {
        self.word(|byte| ENDS_WORD[usize::from(byte)])
    }

    /// A quoted text, or the bytes up to one that `ends` it, which must be ASCII.
    #[inline]
    pub fn word(&mut self, ends: impl Fn(u8) -> bool) -> Result<Cow<'a, str>> {
        match self.peek()? {
            Some(quote @ (b'\'' | b'"')) => self.quoted(quote),
            _ => Ok(self.bare(ends).into()),
        }
    }

    #[inline]
    fn bare(&mut self, ends: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(ends).unwrap_or(rest.len());
        self.at += length;
        rest[..length].trim_ascii_end()
    }

    fn quoted(&mut self, quote: u8) -> Result<Cow<'a, str>> {
        let (mark, inside) = self.text[self.at..].split_at(1);
        let (mut quotes, mut has_doubled) = (memchr::memchr_iter(quote, inside.as_bytes()), false);
        while let Some(end) = quotes.next() {
            if inside.as_bytes().get(end + 1) != Some(&quote) {
                self.at += end + 2;
                let label = &inside[..end];
                return Ok(if has_doubled { label.replace(&mark.repeat(2), mark).into() } else { label.into() });
            }
            has_doubled = quotes.next().is_some();
        }
        Err(self.fault("a quote is never closed; the file may be truncated"))
    }

    /// The branch length that follows a label, or NaN if there is none.
    #[inline]
    fn length(&mut self) -> Result<f64> {
        if !self.eat(b':')? {
            return Ok(f64::NAN);
        }
        self.peek()?;
        let start = self.at;
        finite(self.bare(|byte| ENDS_WORD[usize::from(byte)])).ok_or_else(|| {
            self.at = start;
            self.expected("a branch length (put a label that holds a colon in 'quotes')")
        })
    }

    pub fn expected(&self, what: &str) -> Error {
        match &self.text[self.at..] {
            "" => self.fault(&format!("the text ends where {what} should follow; the file may be truncated")),
            rest => self
                .fault(&format!("expected {what}, but found {}", quoted(&rest.chars().take(20).collect::<String>()))),
        }
    }

    pub fn fault(&self, cause: &str) -> Error {
        let before = &self.text[..self.at];
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let character = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        invalid!("line {line}, character {character}: {cause}")
    }
}

pub(super) fn write(tree: &Tree) -> String {
    let (parents, lengths) = (tree.parents(), tree.lengths());
    let mut text = String::new();
    let mut tip = 0;
    for first in 0..parents.len() {
        if tree.tip_nodes()[tip] as usize != first {
            text.push('(');
            continue;
        }
        let name = tree.tip_name(tip);
        tip += 1;
        if name.bytes().any(|byte| ENDS_WORD[usize::from(byte)] || b"'\"".contains(&byte) || byte <= b' ') {
            text.extend(["'", &name.replace('\'', "''"), "'"]);
        } else {
            text.push_str(name);
        }
        // Close every clade that ends with this tip.
        let (mut node, next_parent) = (first, parents.get(first + 1));
        while node != 0 {
            let _ = write!(text, ":{}", lengths[node]);
            if next_parent == Some(&parents[node]) {
                text.push(',');
                break;
            }
            text.push(')');
            node = parents[node] as usize;
        }
    }
    text + ";"
}
