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
    /// One rank of a lineage.
    Rank,
    /// Something else about a feature that is not a count.
    Annotation,
    Other,
}

impl Heading {
    pub fn of(heading: &str) -> Self {
        if heading.len() > 24 {
            return Self::Other;
        }
        let word = heading.to_lowercase().replace(['#', ' ', '_', '-', '.'], "");
        match word.as_str() {
            "" => Self::Blank,
            "sampleid" | "samplename" | "sample" | "samples" => Self::SampleId,
            "featureid" | "feature" | "otuid" | "otu" | "asvid" | "asv" | "taxa" | "cladename" => Self::FeatureId,
            "id" => Self::Id,
            "taxonomy" | "taxon" | "lineage" | "consensuslineage" => Self::Lineage,
            "domain" | "superkingdom" | "kingdom" | "phylum" | "class" | "order" | "family" | "genus" | "species" => {
                Self::Rank
            }
            "ncbitaxid" | "cladetaxid" | "confidence" | "sequence" => Self::Annotation,
            _ => Self::Other,
        }
    }

    pub fn is_id(self) -> bool {
        matches!(self, Self::SampleId | Self::FeatureId | Self::Id)
    }

    pub fn is_taxonomy(self) -> bool {
        matches!(self, Self::Lineage | Self::Rank)
    }

    pub fn describes_feature(self) -> bool {
        self.is_taxonomy() || self == Self::Annotation
    }
}

/// Adds a cell to a lineage, unless it is missing.
pub(super) fn extend_lineage(lineage: &mut String, cell: &str) {
    if !crate::data::is_missing(cell) {
        lineage.push_str(if lineage.is_empty() { "" } else { "; " });
        lineage.push_str(cell);
    }
}
