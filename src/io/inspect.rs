//! What a file of unknown kind holds.

use std::path::Path;

use serde::Serialize;

use super::{
    columns::{Columns, words},
    distances,
    headings::Heading,
    lines::Line,
    long::Long,
    metadata, mothur,
    noted::ReadTable,
    options::TableOptions,
    read_tree,
    sheet::Sheet,
    source::{self, Content},
    table, taxonomy,
};
use crate::{data::is_missing, error::Result};

/// How many ids of each kind are shown.
const SHOWN: usize = 3;

/// The kinds of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Counts or proportions of features in samples.
    Table,
    /// A phylogeny.
    Tree,
    /// Variables that describe the samples.
    Metadata,
    /// The lineage of each feature.
    Taxonomy,
    /// A square matrix of distances between features.
    Distances,
}

/// The size and first ids of an input.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub enum Contents {
    Table {
        samples: usize,
        features: usize,
        total_count: f64,
        non_zero: usize,
        has_taxonomy: bool,
        first_samples: Vec<String>,
        first_features: Vec<String>,
        /// The choices made in reading it.
        notes: Vec<String>,
    },
    Tree {
        tips: usize,
        total_branch_length: f64,
        first_tips: Vec<String>,
        notes: Vec<String>,
    },
    Metadata {
        samples: usize,
        first_samples: Vec<String>,
        columns: Vec<String>,
    },
    Taxonomy {
        features: usize,
    },
    Distances {
        features: usize,
        first_features: Vec<String>,
    },
}

/// Reads a file whole, as the given `kind` or as the kind that it looks like, and says what it holds.
pub fn inspect(path: impl AsRef<Path>, kind: Option<FileKind>, options: &TableOptions) -> Result<Contents> {
    source::read_file(path.as_ref(), |content| match (kind, &content) {
        (Some(FileKind::Tree), _) | (None, Content::Newick(_) | Content::Nexus(_)) => {
            let tree = read_tree(content)?;
            let first_tips = (0..tree.tip_count().min(SHOWN)).map(|tip| tree.tip_name(tip).to_owned()).collect();
            let (tips, total_branch_length) = (tree.tip_count(), tree.total_branch_length());
            let notes = Vec::from_iter(tree.with_unique_tips().err().map(|error| format!("Not usable: {error}.")));
            Ok(Contents::Tree { tips, total_branch_length, first_tips, notes })
        }
        (Some(FileKind::Table), _) | (None, Content::Hdf5(_) | Content::Json(_)) => {
            table::read(content, options).map(table_contents)
        }
        _ => {
            let mut sheet = content.into_sheet("rows and columns", options.sheet.as_deref())?;
            let kind = kind.map_or_else(|| sheet.peek(likely_kind), Ok)?;
            sheet_contents(sheet, kind, options)
        }
    })
}

fn sheet_contents(sheet: Sheet<'_>, kind: FileKind, options: &TableOptions) -> Result<Contents> {
    Ok(match kind {
        FileKind::Metadata => {
            let metadata = metadata::read(sheet)?;
            let (ids, columns) =
                (metadata.sample_ids(), metadata.column_names().into_iter().map(String::from).collect());
            Contents::Metadata { samples: ids.len(), first_samples: first(ids), columns }
        }
        FileKind::Taxonomy => Contents::Taxonomy { features: taxonomy::read(sheet)?.feature_count() },
        FileKind::Distances => {
            let matrix = distances::read(sheet)?;
            Contents::Distances { features: matrix.ids().len(), first_features: first(matrix.ids()) }
        }
        FileKind::Table | FileKind::Tree => table_contents(table::read_sheet(sheet, options)?),
    })
}

fn table_contents(ReadTable { table, notes }: ReadTable) -> Contents {
    Contents::Table {
        samples: table.sample_ids().len(),
        features: table.feature_ids().len(),
        total_count: table.entries().fold(0.0, |total, (_, _, value)| total + value),
        non_zero: table.values().entry_count(),
        has_taxonomy: table.taxonomy().is_some(),
        first_samples: first(table.sample_ids()),
        first_features: first(table.feature_ids()),
        notes,
    }
}

fn first(ids: &[String]) -> Vec<String> {
    ids.iter().take(SHOWN).cloned().collect()
}

/// One bad cell leaves a table a table, so that it is refused rather than taken for metadata.
fn likely_kind(sheet: &Sheet<'_>, preview: &[Line]) -> FileKind {
    let (headings, Columns { id, counted, names, .. }) = (sheet.headings(), Columns::new(sheet, preview));
    if mothur::is_shared(sheet) || Long::of(sheet).is_some() {
        return FileKind::Table;
    }
    let words = words(sheet, preview);
    let rows: Vec<&Line> = preview.iter().filter(|line| !line.is_comment()).collect();
    let mut gaps = vec![0; headings.len()];
    for row in &rows {
        gaps.iter_mut().zip(sheet.cells(row)).for_each(|(gaps, cell)| *gaps += usize::from(is_missing(&cell)));
    }
    let is_variable = |column: usize| words[column] >= 0.25 || gaps[column] >= 2 && 4 * gaps[column] >= rows.len();
    let has_text = (id + 1..headings.len()).any(|column| is_variable(column) && !headings[column].describes_feature());
    // A table has a few descriptions before all its counts, or else metadata after its lineages.
    let is_described =
        headings[id] == Heading::Other && counted.len() > 8 && words.iter().skip(id + 4).all(|&words| words < 0.25);
    let is_mostly_counts = is_described || names.first().is_some_and(|name| name.contains("__"));
    let has_lineages = headings.iter().any(|heading| heading.is_taxonomy());
    let is_of_samples = headings[id] == Heading::SampleId || preview.iter().any(metadata::is_types_row);
    let has_no_counts =
        names.iter().all(|name| name == "Size") || headings.get(1) == Some(&Heading::Lineage) && has_text;
    if taxonomy::lacks_header(sheet) || has_no_counts && has_lineages && !is_of_samples {
        return FileKind::Taxonomy;
    }
    if headings[id] != Heading::FeatureId
        && (has_text && !is_mostly_counts || preview.iter().any(metadata::is_types_row))
    {
        return FileKind::Metadata;
    }
    let is_on_diagonal = |(row, name): (&&Line, &String)| sheet.cells(row).next().is_some_and(|id| id == *name);
    let is_square = (2..=names.len()).contains(&rows.len()) && rows.iter().zip(&names).all(is_on_diagonal);
    if is_square && headings[id] != Heading::FeatureId { FileKind::Distances } else { FileKind::Table }
}
