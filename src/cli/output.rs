//! Output files that appear whole or not at all.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use atomic_write_file::AtomicWriteFile;

use crate::Error;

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
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            content(&mut out).and_then(|()| out.flush())
        };
        match path {
            None => Ok(buffered(&mut io::stdout().lock())?),
            Some(path) if is_stream(path) => {
                File::create(path).and_then(|mut file| buffered(&mut file)).with_context(|| cannot_write(path))
            }
            Some(path) => {
                let mut file = AtomicWriteFile::open(resolved(path)).with_context(|| cannot_write(path))?;
                buffered(&mut file).with_context(|| cannot_write(path))?;
                self.0.push((path.to_owned(), file));
                Ok(())
            }
        }
    }

    pub fn commit(self) -> anyhow::Result<()> {
        self.0.into_iter().try_for_each(|(path, file)| file.commit().with_context(|| cannot_write(&path)))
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
