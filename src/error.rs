//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a fallible phylopost call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is written to be shown to the user as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened, read or written.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        error: io::Error,
    },
    /// A file is damaged, ambiguous or not of the kind that was asked for.
    #[error("{}: {message}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// The place, the cause and the remedy.
        message: String,
    },
    /// The data or the model cannot be tested.
    #[error("{0}")]
    Invalid(String),
    /// An option has a value that makes no sense for any data.
    #[error("{0}")]
    Option(String),
    /// The GPU is absent or failed.
    #[error("{0}")]
    Device(String),
    /// The caller stopped the run.
    #[error("the run was cancelled")]
    Cancelled,
}

impl Error {
    /// Names the file that a reader's error is about.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Invalid(message) => Self::Content { path: path.to_owned(), message },
            Self::Io { error, .. } => Self::Io { path: path.to_owned(), error },
            other => other,
        }
    }

    /// Puts the place, such as a line or a column, before the cause.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("{place}: {message}")),
            other => other,
        }
    }
}

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::error::Error::Invalid(format!($($message)*)) };
}

/// Returns an [`Error::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::error::invalid!($($message)*)) };
}

pub(crate) use {invalid, refuse};

/// A user's text for a message: in quotes, shortened, and with control characters made visible.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::from("\"");
    for character in text.chars().take(LONGEST) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.chars().nth(LONGEST).is_some() { "…\"" } else { "\"" }
}

/// The first few of a list of names, as in `"a", "b", "c" and 12 more`.
pub(crate) fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, shown: usize) -> String {
    let mut names = names.into_iter();
    let first: Vec<String> = names.by_ref().take(shown).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
