//! Output files that appear whole or not at all.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;

use crate::error::Error;

/// Files that are written beside their destinations, and moved there together once all are complete.
#[derive(Default)]
pub(super) struct Outputs(Vec<(PathBuf, AtomicWriteFile)>);

impl Outputs {
    /// Refuses, before any work is done, outputs that cannot be written or would overwrite an input or each other.
    pub fn check<'a>(
        outputs: impl IntoIterator<Item = &'a Path>,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> anyhow::Result<()> {
        let mut taken: Vec<PathBuf> = inputs.into_iter().map(resolved).collect();
        for path in outputs.into_iter().filter(|path| !is_stream(path)) {
            let destination = resolved(path);
            if taken.contains(&destination) {
                return Err(Error::Option(format!(
                    "{} would overwrite another file of this run; choose another name",
                    path.display()
                ))
                .into());
            }
            anyhow::ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
            AtomicWriteFile::open(&destination)
                .and_then(AtomicWriteFile::discard)
                .with_context(|| cannot_write(path))?;
            taken.push(destination);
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
    pub fn finish(&mut self, mut output: Output<'_>, written: io::Result<()>) -> anyhow::Result<()> {
        let written = written.and_then(|()| output.flush());
        let Some(path) = output.path else { return Ok(written?) };
        written.with_context(|| cannot_write(path))?;
        if let Some((Destination::File(file), _)) = output.open.map(BufWriter::into_parts) {
            self.0.push((path.to_owned(), file));
        }
        Ok(())
    }

    pub fn commit(self) -> anyhow::Result<()> {
        self.0.into_iter().try_for_each(|(path, file)| file.commit().with_context(|| cannot_write(&path)))
    }
}

/// A file, or standard output without a path. It is opened when it is first written to.
pub(super) struct Output<'a> {
    path: Option<&'a Path>,
    open: Option<BufWriter<Destination>>,
}

enum Destination {
    Stream(Box<dyn Write + Send>),
    File(AtomicWriteFile),
}

impl<'a> Output<'a> {
    pub fn new(path: Option<&'a Path>) -> Self {
        Self { path, open: None }
    }

    fn opened(&mut self) -> io::Result<&mut BufWriter<Destination>> {
        let writer = match (self.open.take(), self.path) {
            (Some(writer), _) => writer,
            (None, None) => BufWriter::new(Destination::Stream(Box::new(io::stdout()))),
            (None, Some(path)) if is_stream(path) => BufWriter::new(Destination::Stream(Box::new(File::create(path)?))),
            (None, Some(path)) => BufWriter::new(Destination::File(AtomicWriteFile::open(resolved(path))?)),
        };
        Ok(self.open.insert(writer))
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.opened()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.opened()?.flush()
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

pub(super) fn is_csv(path: Option<&Path>) -> bool {
    path.and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A pipe or a device such as /dev/null, which must be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// The file that `path` leads to, so that a link is followed and not replaced.
fn resolved(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}
