//! What the usual column headings mean.

/// The role that a heading gives its column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Heading {
    Blank,
    SampleId,
    FeatureId,
    /// An id, of samples or of features.
    Id,
    /// A whole lineage.
    Lineage,
    /// One rank of a lineage, counted from the top.
    Rank(usize),
    /// Something else about a feature that is not a count.
    Annotation,
    Other,
}

const RANKS: [&str; 9] =
    ["domain", "superkingdom", "kingdom", "phylum", "class", "order", "family", "genus", "species"];

impl Heading {
    pub fn of(heading: &str) -> Self {
        if heading.len() > 24 {
            return Self::Other;
        }
        let word = heading.to_lowercase().replace(['#', ' ', '_', '-', '.'], "");
        match word.as_str() {
            "" => Self::Blank,
            "sampleid" | "samplename" | "sample" | "samples" | "samplefile" => Self::SampleId,
            "featureid" | "feature" | "otuid" | "otu" | "asvid" | "asv" | "taxa" | "cladename" => Self::FeatureId,
            "id" => Self::Id,
            "taxonomy" | "taxon" | "lineage" | "consensuslineage" | "classification" => Self::Lineage,
            "ncbitaxid" | "cladetaxid" | "taxonomyid" | "taxid" | "confidence" | "sequence" | "speciesexact" => {
                Self::Annotation
            }
            _ => RANKS.iter().position(|rank| *rank == word).map_or(Self::Other, Self::Rank),
        }
    }

    pub fn is_id(self) -> bool {
        matches!(self, Self::SampleId | Self::FeatureId | Self::Id)
    }

    pub fn is_taxonomy(self) -> bool {
        matches!(self, Self::Lineage | Self::Rank(_))
    }

    pub fn describes_feature(self) -> bool {
        self.is_taxonomy() || self == Self::Annotation
    }
}

/// Those of the `columns` that give the lineage: the first whole one, or else the ranks from the top down.
pub(super) fn lineage_columns(headings: &[Heading], columns: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut ranks = Vec::new();
    for column in columns {
        match headings[column] {
            Heading::Lineage => return vec![column],
            Heading::Rank(rank) => ranks.push((rank, column)),
            _ => {}
        }
    }
    ranks.sort_unstable();
    ranks.into_iter().map(|(_, column)| column).collect()
}

/// The lineage in these `columns` of a row.
pub(super) fn lineage_in(row: &[impl AsRef<str>], columns: &[usize]) -> String {
    let mut lineage = String::new();
    columns.iter().filter_map(|&column| row.get(column)).for_each(|cell| extend_lineage(&mut lineage, cell.as_ref()));
    lineage
}

/// Adds a cell to a lineage, unless it is missing.
pub(super) fn extend_lineage(lineage: &mut String, cell: &str) {
    if !crate::data::is_missing(cell) {
        lineage.push_str(if lineage.is_empty() { "" } else { "; " });
        lineage.push_str(cell);
    }
}
