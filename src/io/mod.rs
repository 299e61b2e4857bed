//! Reading files: one module for each format, told apart by content.

mod biom_hdf5;
mod biom_json;
mod cells;
mod columns;
mod counts;
mod delimited;
mod distances;
mod grid;
mod headings;
mod inspect;
mod layout;
mod lines;
mod long;
mod metadata;
mod mothur;
mod newick;
mod nexus;
mod noted;
mod options;
mod rows;
mod sheet;
mod source;
mod stream;
mod table;
mod taxonomy;
mod workbook;

use std::path::Path;

pub(crate) use delimited::{as_text, delimited};
pub use inspect::{Contents, FileKind, inspect};
pub use options::TableOptions;
use source::Content;

use crate::{
    data::{DistanceMatrix, FeatureTable, Metadata, Taxonomy, Tree},
    error::{Result, refuse},
};

impl FeatureTable {
    /// Reads delimited text, xlsx, BIOM 1 or 2, a `.qza`, a mothur `.shared` file or a long table, gzipped or not.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, &TableOptions::default())
    }

    /// Reads a table, choosing among the ranks or labels that the file holds.
    pub fn read_with(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        Ok(read_table(path.as_ref(), options)?.0)
    }

    /// Reads the bytes of a file in any form that [`Self::read`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        source::read_bytes(bytes, |content| Ok(table::read(content, &TableOptions::default())?.table))
    }
}

impl Metadata {
    /// Reads delimited text, xlsx or a QIIME mapping file, with a row for each sample.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_sheet(path, None)
    }

    /// The same from a workbook's sheet with this name, if one is given.
    pub fn read_sheet(path: impl AsRef<Path>, name: Option<&str>) -> Result<Self> {
        source::read_file(path.as_ref(), |content| metadata::read(content.into_sheet("sample metadata", name)?))
    }

    /// Reads the bytes of a file in any form that [`Self::read`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        source::read_bytes(bytes, |content| metadata::read(content.into_sheet("sample metadata", None)?))
    }
}

impl Taxonomy {
    /// Reads QIIME 2's TSV or `.qza`, mothur's `.cons.taxonomy`, GTDB-Tk's or SINTAX's output, or a table with a column for each rank.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_sheet(path, None)
    }

    /// The same from a workbook's sheet with this name, if one is given.
    pub fn read_sheet(path: impl AsRef<Path>, name: Option<&str>) -> Result<Self> {
        source::read_file(path.as_ref(), |content| taxonomy::read(content.into_sheet("a taxonomy", name)?))
    }

    /// Reads the bytes of a file in any form that [`Self::read`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        source::read_bytes(bytes, |content| taxonomy::read(content.into_sheet("a taxonomy", None)?))
    }
}

impl DistanceMatrix {
    /// Reads a square matrix, in delimited text or xlsx, with ids along both sides.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        source::read_file(path.as_ref(), |content| distances::read(content.into_sheet("a distance matrix", None)?))
    }
}

impl Tree {
    /// Reads Newick, NEXUS or a `.qza`, gzipped or not.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        source::read_file(path.as_ref(), |content| read_tree(content)?.with_unique_tips())
    }

    /// Reads the bytes of a file in any form that [`Self::read`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        source::read_bytes(bytes, |content| read_tree(content)?.with_unique_tips())
    }

    /// Parses one tree in Newick form. Underscores in labels stay underscores.
    pub fn from_newick(text: &str) -> Result<Self> {
        newick::parse(text)?.with_unique_tips()
    }

    /// The tree in Newick form, with every digit of its branch lengths.
    pub fn to_newick(&self) -> String {
        newick::write(self)
    }
}

/// A table, with a sentence on each rank or label that was chosen in reading it.
pub(crate) fn read_table(path: &Path, options: &TableOptions) -> Result<(FeatureTable, Vec<String>)> {
    source::read_file(path, |content| table::read(content, options).map(|read| (read.table, read.notes)))
}

/// Whether there is a workbook at this path. A pipe is not looked into, since that would use it up.
#[cfg(feature = "cli")]
pub(crate) fn is_workbook(path: &Path) -> bool {
    path.is_file() && source::read_file(path, |content| Ok(matches!(content, Content::Workbook(_)))).unwrap_or(false)
}

/// As [`read_table`], for the bytes of a file.
#[cfg(feature = "python")]
pub(crate) fn table_from_bytes(bytes: &[u8], options: &TableOptions) -> Result<(FeatureTable, Vec<String>)> {
    source::read_bytes(bytes, |content| table::read(content, options).map(|read| (read.table, read.notes)))
}

/// As [`read_table`], for a table that is already in memory.
#[cfg(feature = "python")]
pub(crate) fn vetted_table(table: FeatureTable, options: &TableOptions) -> Result<(FeatureTable, Vec<String>)> {
    table::vetted(noted::ReadTable { table, notes: Vec::new() }, options).map(|read| (read.table, read.notes))
}

fn read_tree(content: Content<'_>) -> Result<Tree> {
    match content {
        Content::Newick(text) => newick::parse(&String::from_utf8_lossy(&stream::hold(text)?)),
        Content::Nexus(text) => nexus::parse(&String::from_utf8_lossy(&stream::hold(text)?)),
        other => refuse!("this looks like {}, not a tree in Newick or NEXUS form", other.description()),
    }
}
