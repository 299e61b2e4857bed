//! Text in figures: its look, its width, and its escaping.

use std::borrow::Cow;

use super::{Colour, INK};

/// Helvetica, Arial and Liberation Sans have the same widths, which [`Font::width`] follows.
pub(super) const FAMILY: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";

/// How a text is set. Its position is at half its height.
#[derive(Clone, Copy)]
pub(crate) struct Font {
    pub size: f64,
    pub colour: Colour,
    /// SVG's `text-anchor`.
    pub anchor: &'static str,
    pub is_bold: bool,
    /// Whether it reads upwards.
    pub is_upright: bool,
}

impl Font {
    pub const SMALL: Self = Self { size: 12.0, colour: INK, anchor: "start", is_bold: false, is_upright: false };
    pub const NORMAL: Self = Self { size: 13.0, ..Self::SMALL };

    pub const fn centred(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub const fn ending(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub const fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub const fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// An estimate that errs on the wide side.
    pub fn width(self, text: &str) -> f64 {
        let ems = |character: char| match character {
            'i' | 'j' | 'l' | 'f' | 't' | 'I' | ' ' | '.' | ',' | ':' | ';' | '\'' | '/' | '[' | ']' => 0.29,
            'r' | '(' | ')' | '-' | '"' | '₀'..='₉' => 0.38,
            'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' => 0.51,
            'm' | 'M' | '%' => 0.89,
            'W' | '@' | '…' | '\u{2e80}'.. => 1.02,
            'w' | '&' | 'A'..='Z' => 0.75,
            _ => 0.58,
        };
        text.chars().map(ems).sum::<f64>() * self.size * if self.is_bold { 1.08 } else { 1.0 }
    }

    /// As much of `text` as fits in `width`, with an ellipsis where it is cut.
    pub fn fit(self, text: &str, width: f64) -> Cow<'_, str> {
        if self.width(text) <= width {
            return text.into();
        }
        let mut room = width - self.width("…");
        let fits = |character: &char| {
            room -= self.width(character.encode_utf8(&mut [0; 4]));
            room >= 0.0
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }
}

/// Text for an element or a quoted attribute. XML has no way to write most control characters, so they become spaces.
pub(super) fn escaped(text: &str) -> String {
    let text =
        text.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " ");
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}
