//! A paragraph of a run's account.

use std::fmt::{self, Display, Formatter};

/// It prints as `Title: lead`, with the details indented below.
pub(crate) struct Topic {
    pub title: &'static str,
    pub lead: String,
    pub details: Vec<String>,
}

impl Topic {
    pub fn new(title: &'static str, lead: impl Into<String>) -> Self {
        Self { title, lead: lead.into(), details: Vec::new() }
    }

    pub fn with(mut self, details: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(details.into_iter().map(Into::into));
        self
    }
}

impl Display for Topic {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.title, self.lead)?;
        self.details.iter().try_for_each(|detail| write!(out, "\n  {detail}"))
    }
}

/// Writes the `topics` below each other, with no line break at the end.
pub(super) fn write_all(out: &mut Formatter<'_>, topics: &[Topic]) -> fmt::Result {
    out.write_str(&topics.iter().map(Topic::to_string).collect::<Vec<_>>().join("\n"))
}
