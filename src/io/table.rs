//! Feature tables: the choice of reader, and what all tables go through.

use super::{
    biom_hdf5, biom_json, grid, headings::Heading, long::Long, mothur, noted::ReadTable, options::TableOptions, rows,
    sheet::Sheet, source::Content, stream::hold,
};
use crate::{
    data::FeatureTable,
    error::{Result, quoted, refuse},
};

pub(super) fn read(content: Content<'_>, options: &TableOptions) -> Result<ReadTable> {
    let table = match content {
        Content::Hdf5(bytes) => biom_hdf5::parse(hold(bytes)?)?,
        Content::Json(text) => biom_json::parse(&hold(text)?)?,
        other => return read_sheet(other.into_sheet("a feature table", options.sheet.as_deref())?, options),
    };
    vetted(ReadTable { table, notes: Vec::new() }, options)
}

/// What every table goes through, also one that came as a matrix. Its rows may turn out to be the samples.
pub(super) fn vetted(mut read: ReadTable, options: &TableOptions) -> Result<ReadTable> {
    if let Some(label) = &options.label {
        refuse!("the label {} was asked for, but this is not a mothur .shared file", quoted(label));
    }
    refuse_totals(&read.table)?;
    let (rows, columns) = (read.table.feature_ids(), read.table.sample_ids());
    let has_other_rows =
        |ids: &[String]| ids.iter().any(|id| rows::is_unmatched(id)) || rows::parents(ids).iter().any(Option::is_some);
    let are_features = read.table.taxonomy().is_some() || mostly(rows, is_feature_like) || has_other_rows(rows);
    if has_other_rows(columns) && !are_features {
        read.table = read.table.transposed();
    }
    rows::features_only(read, options)
}

pub(super) fn read_sheet(sheet: Sheet<'_>, options: &TableOptions) -> Result<ReadTable> {
    if mothur::is_shared(&sheet) {
        return rows::features_only(mothur::read(sheet, options.label.as_deref())?, options);
    }
    if let Some(long) = Long::of(&sheet) {
        return vetted(long.read(sheet)?, options);
    }
    let corner = Heading::of(&sheet.header[0]);
    let mut read = grid::read(sheet)?;
    refuse_totals(&read.table)?;
    if rows_are_samples(&read.table, corner) {
        read.table = read.table.transposed();
    }
    vetted(read, options)
}

/// A spreadsheet's totals would pass for a feature, and double every sample's depth.
fn refuse_totals(table: &FeatureTable) -> Result<()> {
    const WORDS: [&str; 6] = ["total", "totals", "sum", "grand total", "total reads", "row total"];
    for (axis, ids) in [("row", table.feature_ids()), ("column", table.sample_ids())] {
        if let Some(id) =
            ids.iter().find(|id| WORDS.iter().any(|word| word.eq_ignore_ascii_case(id.trim_end_matches(':'))))
        {
            refuse!("the {axis} {} looks like totals, not a feature or a sample; remove or rename it", quoted(id));
        }
    }
    Ok(())
}

/// A guess from the ids alone. Where there is metadata, its sample ids have the last word.
fn rows_are_samples(table: &FeatureTable, corner: Heading) -> bool {
    let (rows, columns) = (table.feature_ids(), table.sample_ids());
    if table.taxonomy().is_some() || mostly(rows, is_feature_like) {
        return false;
    }
    let is_numbered = |id: &str| id.bytes().all(|byte| byte.is_ascii_digit());
    let has_numbered_otus = columns.len() > rows.len() && mostly(columns, is_numbered) && !mostly(rows, is_numbered);
    mostly(columns, is_feature_like) || corner == Heading::SampleId || corner == Heading::Blank && has_numbered_otus
}

fn mostly(ids: &[String], test: fn(&str) -> bool) -> bool {
    let first = &ids[..ids.len().min(100)];
    2 * first.iter().filter(|id| test(id)).count() > first.len()
}

/// A sequence, its MD5 hash, a lineage, or a name such as `ASV_12`.
fn is_feature_like(id: &str) -> bool {
    let prefix = id.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches(['_', '-', '.', ' ']);
    ["asv", "otu", "zotu", "sv"].iter().any(|word| word.eq_ignore_ascii_case(prefix))
        || id.len() >= 30 && id.bytes().all(|base| b"ACGTN".contains(&base))
        || id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        || id.starts_with("k__")
        || id.starts_with("d__")
}
