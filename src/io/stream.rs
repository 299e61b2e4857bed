//! Streams of bytes, and how reading them can fail.

use std::{
    io::{self, Read},
    path::PathBuf,
};

use crate::{
    data::limits,
    error::{Error, Result, invalid},
};

pub(super) type Stream<'a> = Box<dyn Read + 'a>;

/// All of a stream, for the formats that cannot be read piece by piece.
pub(super) fn hold(mut stream: Stream<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.by_ref().take(limits::HELD_BYTES.most).read_to_end(&mut bytes).map_err(read_failure)?;
    limits::HELD_BYTES.check(bytes.len() + stream.read(&mut [0]).map_err(read_failure)?)?;
    Ok(bytes)
}

/// Tells the system's failures from a decompressor's. The path is filled in by [`Error::in_file`].
pub(super) fn read_failure(error: io::Error) -> Error {
    if error.raw_os_error().is_some() || error.kind() == io::ErrorKind::OutOfMemory {
        return Error::Io { path: PathBuf::new(), error };
    }
    damaged(error)
}

pub(super) fn out_of_memory(error: std::collections::TryReserveError) -> Error {
    read_failure(error.into())
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid!("the file is damaged or truncated ({cause}); copy or export it again")
}
