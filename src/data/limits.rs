//! The sizes past which an input is refused. `docs/inputs.md` lists them for users.

use crate::error::{Result, refuse};

/// A ceiling on how many of something an input may hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub most: u64,
    what: &'static str,
}

pub(crate) const IDS: Limit = Limit { most: 10_000_000, what: "samples, features or tips" };
pub(crate) const NODES: Limit = Limit { most: 2 * IDS.most, what: "tree nodes" };
pub(crate) const ENTRIES: Limit = Limit { most: 500_000_000, what: "non-zero values" };
pub(crate) const DISTANCE_IDS: Limit = Limit { most: 30_000, what: "rows in a distance matrix" };
pub(crate) const METADATA_COLUMNS: Limit = Limit { most: 100_000, what: "metadata columns" };
pub(crate) const LINES: Limit = Limit { most: 2 * IDS.most, what: "lines" };
pub(crate) const LINE_BYTES: Limit = Limit { most: 256 << 20, what: "bytes in one line" };
pub(crate) const HELD_BYTES: Limit =
    Limit { most: 1_000_000_000, what: "bytes (after decompression) in this kind of file" };
pub(crate) const STREAMED_BYTES: Limit = Limit { most: 64 << 30, what: "bytes after decompression" };
pub(crate) const ARCHIVE_LAYERS: Limit = Limit { most: 3, what: "layers of compression" };
pub(crate) const FORMULA_DEPTH: Limit = Limit { most: 32, what: "nested brackets" };
pub(crate) const FORMULA_TERMS: Limit = Limit { most: 1_000, what: "terms" };
pub(crate) const CURVE_COLUMNS: Limit = Limit { most: 20, what: "columns in a spline or polynomial" };
pub(crate) const TESTED_COLUMNS: Limit = Limit { most: 200, what: "columns in a tested interaction" };
pub(crate) const DESIGN_COLUMNS: Limit = Limit { most: 2_000, what: "covariate columns" };

impl Limit {
    pub fn check(self, count: impl TryInto<u64>) -> Result<()> {
        if !count.try_into().is_ok_and(|count| count <= self.most) {
            refuse!("past the limit of {} {}", self.most, self.what);
        }
        Ok(())
    }
}
