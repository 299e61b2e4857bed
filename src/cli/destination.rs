//! Where an output goes: a stream that is written to as it is, or a file that is replaced whole.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

/// The system gives up at about so many links too.
const MOST_LINKS: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    StandardOutput,
    StandardError,
    /// A pipe, a device, or a file that the shell has opened. What it holds already must stay.
    Stream(PathBuf),
    /// At the end of any links, which are not replaced. It need not exist yet.
    File(PathBuf),
}

pub(super) enum Destination {
    Stream(Box<dyn Write + Send>),
    File(AtomicWriteFile),
}

impl Target {
    /// No path, or `-`, is standard output.
    pub fn of(path: Option<&Path>) -> Self {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else { return Self::StandardOutput };
        // Only a file is opened to be compared, since opening a pipe would wait for its other end.
        let handle = path.is_file().then(|| Handle::from_path(path).ok()).flatten();
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        match handle {
            Some(handle) if Handle::stdout().is_ok_and(|own| own == handle) => Self::StandardOutput,
            Some(handle) if Handle::stderr().is_ok_and(|own| own == handle) => Self::StandardError,
            _ if is_special || is_descriptor(path) => Self::Stream(path.to_owned()),
            _ => Self::File(resolved(path)),
        }
    }

    pub fn open(self) -> io::Result<Destination> {
        Ok(match self {
            Self::StandardOutput => Destination::Stream(Box::new(io::stdout())),
            Self::StandardError => Destination::Stream(Box::new(io::stderr())),
            Self::Stream(path) => Destination::Stream(Box::new(OpenOptions::new().append(true).open(path)?)),
            Self::File(path) if path.is_symlink() => return Err(io::Error::other("its links go round in a circle")),
            Self::File(path) => Destination::File(AtomicWriteFile::open(path)?),
        })
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::File(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.flush(),
            Self::File(file) => file.flush(),
        }
    }
}

/// The `path`, then where each link leads, with their folders spelt in full.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_full = |path: &Path| {
        let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
        in_folder().unwrap_or_else(|| path.to_owned())
    };
    let next = move |link: &PathBuf| Some(in_full(&link.parent()?.join(fs::read_link(link).ok()?)));
    std::iter::successors(Some(in_full(path)), next).take(MOST_LINKS)
}

pub(super) fn resolved(path: &Path) -> PathBuf {
    links(path).last().unwrap_or_default()
}

/// Whether the `path` is such as `/dev/stdout` or `/dev/fd/3`.
pub(super) fn is_descriptor(path: &Path) -> bool {
    let is_one = |link: PathBuf| {
        link.starts_with("/dev/fd")
            || link.starts_with("/proc") && link.parent().is_some_and(|folder| folder.ends_with("fd"))
    };
    links(path).any(is_one)
}
