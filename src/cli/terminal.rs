//! Messages for the user.

use std::io::{self, Write};

/// Writes a line to standard error.
pub(super) fn tell(message: impl std::fmt::Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(message));
}

/// Replaces the control characters from users' files, which could otherwise steer a terminal.
pub(crate) fn printable(message: impl std::fmt::Display) -> String {
    message.to_string().replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
