//! Output files that appear whole or not at all.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;
use flate2::{Compression, write::GzEncoder};

use super::destination::{Destination, Target, is_descriptor, resolved};
use crate::error::Error;

/// Files that are written beside their destinations, and moved there together once all are complete.
#[derive(Default)]
pub(super) struct Outputs(Vec<(PathBuf, AtomicWriteFile)>);

impl Outputs {
    /// Refuses, before any work is done, outputs that cannot be written or would overwrite an input or each other. One
    /// without a path is standard output.
    pub fn check<'a>(
        outputs: impl IntoIterator<Item = Option<&'a Path>>,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> anyhow::Result<()> {
        let mut taken: Vec<Target> = inputs.into_iter().map(|path| Target::File(resolved(path))).collect();
        for path in outputs {
            let (target, shown) = (Target::of(path), path.unwrap_or(Path::new("standard output")));
            if taken.contains(&target) && !path.is_some_and(is_descriptor) {
                let message =
                    format!("{} would overwrite another file of this run; choose another name", shown.display());
                return Err(Error::Option(message).into());
            }
            match &target {
                Target::File(file) => {
                    anyhow::ensure!(!file.is_dir(), "{} is a folder; name a file", shown.display());
                    Target::File(file.clone()).open().with_context(|| cannot_write(shown))?;
                }
                Target::StandardOutput => {}
                Target::StandardError | Target::Stream(_) => continue,
            }
            taken.push(target);
        }
        Ok(())
    }

    /// Writes to `path`, or to standard output without one.
    pub fn write(
        &mut self,
        path: Option<&Path>,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let mut output = Output::new(path);
        let written = content(&mut output);
        self.finish(output, written)
    }

    /// Takes an `output` on, unless what was `written` to it has failed.
    pub fn finish(&mut self, output: Output<'_>, written: io::Result<()>) -> anyhow::Result<()> {
        let path = output.path;
        let closed = written.and_then(|()| output.close());
        let Some(path) = path else { return Ok(closed.map(drop)?) };
        if let Destination::File(file) = closed.with_context(|| cannot_write(path))? {
            self.0.push((path.to_owned(), file));
        }
        Ok(())
    }

    /// One that fails does not hold back the others.
    pub fn commit(self) -> anyhow::Result<()> {
        let commit = |(path, file): (PathBuf, AtomicWriteFile)| file.commit().with_context(|| cannot_write(&path));
        self.0.into_iter().map(commit).fold(Ok(()), Result::and)
    }
}

/// A file, or standard output without a path. It is opened when it is first written to.
pub(super) struct Output<'a> {
    path: Option<&'a Path>,
    open: Option<BufWriter<Encoder>>,
}

enum Encoder {
    Plain(Destination),
    Gzip(Box<GzEncoder<Destination>>),
}

impl<'a> Output<'a> {
    pub fn new(path: Option<&'a Path>) -> Self {
        Self { path, open: None }
    }

    fn take_open(&mut self) -> io::Result<BufWriter<Encoder>> {
        if let Some(writer) = self.open.take() {
            return Ok(writer);
        }
        let destination = Target::of(self.path).open()?;
        Ok(BufWriter::new(match ends_in(self.path, "gz") {
            true => Encoder::Gzip(Box::new(GzEncoder::new(destination, Compression::new(3)))),
            false => Encoder::Plain(destination),
        }))
    }

    fn close(mut self) -> io::Result<Destination> {
        let mut destination = match self.take_open()?.into_inner()? {
            Encoder::Plain(destination) => destination,
            Encoder::Gzip(encoder) => encoder.finish()?,
        };
        destination.flush().map(|()| destination)
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.open {
            Some(writer) => writer.write(bytes),
            None => self.take_open().and_then(|writer| self.open.insert(writer).write(bytes)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open.as_mut().map_or(Ok(()), Write::flush)
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(destination) => destination.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(destination) => destination.flush(),
            Self::Gzip(encoder) => encoder.flush(),
        }
    }
}

fn ends_in(path: Option<&Path>, ending: &str) -> bool {
    path.and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}

pub(super) fn is_csv(path: Option<&Path>) -> bool {
    ends_in(if ends_in(path, "gz") { path.and_then(Path::file_stem).map(Path::new) } else { path }, "csv")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
