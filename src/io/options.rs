//! The choices in reading a table.

/// Which part to read of a file that holds several tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// The rank of a table that lists several, such as genus (default: every terminal clade). [`Options::rank`](crate::Options::rank) pools any other table
    pub rank: Option<String>,
    /// The label of a mothur .shared table, such as 0.03 (default: the first)
    pub label: Option<String>,
    /// The sheet of a workbook (default: the first visible one that holds a table)
    pub sheet: Option<String>,
    /// Whether the rows of the `rank` come split into their terminal clades and what is left, to be pooled again
    pub(crate) splits_rank: bool,
}
