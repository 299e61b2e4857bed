//! What the usual column headings mean.

use crate::data::{Rank, is_missing};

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
    Rank(Rank),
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
            "sampleid" | "samplename" | "sample" | "samples" | "samplefile" => Self::SampleId,
            "featureid" | "feature" | "otuid" | "otu" | "asvid" | "asv" | "taxa" | "cladename" => Self::FeatureId,
            "id" => Self::Id,
            "taxonomy" | "taxon" | "lineage" | "consensuslineage" | "classification" => Self::Lineage,
            "ncbitaxid" | "cladetaxid" | "taxonomyid" | "taxid" | "confidence" | "sequence" | "speciesexact" => {
                Self::Annotation
            }
            "superkingdom" => Self::Rank(Rank::Domain),
            // Samples have strains too.
            name => Rank::named(name).filter(|&rank| rank != Rank::Strain).map_or(Self::Other, Self::Rank),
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

/// The columns that give the lineage: the first whole one, or else the ranks from the top down.
#[derive(Default)]
pub(super) struct LineageColumns {
    pub columns: Vec<usize>,
    /// What goes before each name, such as `g__`, where counting from the kingdom would not tell its rank.
    marks: Vec<String>,
}

impl LineageColumns {
    pub fn whole(column: usize) -> Self {
        Self { columns: vec![column], marks: Vec::new() }
    }

    pub fn among(headings: &[Heading], columns: impl Iterator<Item = usize>) -> Self {
        let mut ranks = Vec::new();
        for column in columns {
            match headings[column] {
                Heading::Lineage => return Self::whole(column),
                Heading::Rank(rank) => ranks.push((rank, column)),
                _ => {}
            }
        }
        ranks.sort_unstable();
        let is_usual = Rank::by_place().zip(&ranks).all(|(usual, &(rank, _))| rank.max(Rank::Kingdom) == usual);
        let marks = ranks.iter().filter(|_| !is_usual).map(|&(rank, _)| rank.mark()).collect();
        Self { columns: ranks.into_iter().map(|(_, column)| column).collect(), marks }
    }

    pub fn lineage_in(&self, row: &[impl AsRef<str>]) -> String {
        let mut lineage = Lineage::default();
        for (place, cell) in self.columns.iter().filter_map(|&column| row.get(column)).enumerate() {
            lineage.push(self.marks.get(place).map_or("", String::as_str), cell.as_ref());
        }
        lineage.text
    }
}

/// A lineage that grows by a rank at a time.
#[derive(Default)]
pub(super) struct Lineage {
    pub text: String,
    /// The missing names since the last one. They keep their places only if another follows.
    gaps: usize,
}

impl Lineage {
    /// The `name` gets the `mark` unless it has one.
    pub fn push(&mut self, mark: &str, name: &str) {
        if is_missing(name) {
            self.gaps += 1;
            return;
        }
        let (separator, gaps) = (if self.text.is_empty() { "" } else { "; " }, std::mem::take(&mut self.gaps));
        self.text.extend([separator, &"NA; ".repeat(gaps), if name.contains("__") { "" } else { mark }, name]);
    }
}
