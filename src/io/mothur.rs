//! mothur's `.shared` files: a row for each sample, in a block for each clustering label.

use super::{
    counts::CountReader,
    lines::Line,
    noted::ReadTable,
    sheet::{RowIds, Sheet},
};
use crate::{
    data::{FeatureTable, ids::IdMap},
    error::{Result, quoted, refuse, some_of},
};

/// `label`, `Group` and `numOtus` stand before the counts.
const LEADING_COLUMNS: usize = 3;

pub(super) fn is_shared(sheet: &Sheet<'_>) -> bool {
    matches!(&sheet.header[..], [label, group, size, ..]
        if label.eq_ignore_ascii_case("label") && group.eq_ignore_ascii_case("group") && size.starts_with("num"))
}

/// Reads the block with the `wanted` label, or the first.
pub(super) fn read(mut sheet: Sheet<'_>, wanted: Option<&str>) -> Result<ReadTable> {
    let mut wanted = wanted.map(String::from);
    let mut labels: IdMap<String, u64> = IdMap::default();
    let (mut names, mut otu_ids) = (sheet.header[LEADING_COLUMNS..].to_vec(), None);
    let (mut samples, mut counts, mut line) = (RowIds::default(), CountReader::new(sheet.delimiter), Line::default());
    while sheet.read_row(&mut line)? {
        if line.is_comment() {
            continue;
        }
        let mut cells = sheet.cells(&line);
        let (Some(label), Some(sample), Some(size)) = (cells.next(), cells.next(), cells.next()) else {
            return Err(sheet.wrong_width(&line));
        };
        // Some versions of mothur repeat the header above each block.
        if label.eq_ignore_ascii_case("label") {
            names = cells.filter(|name| !name.is_empty()).map(String::from).collect();
            continue;
        }
        labels.entry(label.to_string()).or_insert(line.number);
        if *wanted.get_or_insert_with(|| label.to_string()) != label {
            continue;
        }
        let Some(named) = size.parse().ok().and_then(|size: usize| names.get(..size)) else {
            refuse!("line {}: numOtus is {}, but the header names {} OTUs", line.number, quoted(&size), names.len());
        };
        let columns = otu_ids.get_or_insert_with(|| named.to_vec());
        if !counts.read_row(&mut cells, columns, line.number, &sample)? || cells.any(|cell| !cell.is_empty()) {
            let (number, sample, otus) = (line.number, quoted(&sample), columns.len());
            refuse!("line {number} ({sample}) does not have {otus} counts; the file may be truncated or edited");
        }
        samples.push(&sample, line.number)?;
    }
    let mut labels: Vec<(String, u64)> = labels.into_iter().collect();
    labels.sort_by_key(|&(_, line)| line);
    let listed = some_of(labels.iter().map(|(label, _)| label), 15);
    let label = quoted(&wanted.unwrap_or_default());
    if otu_ids.is_none() && !labels.is_empty() {
        refuse!("there is no label {label}; the file has {listed}");
    }
    let (sample_ids, otu_ids) = (samples.finish()?, otu_ids.unwrap_or_default());
    let values = counts.finish()?.transposed(otu_ids.len());
    let notes = (labels.len() > 1).then(|| format!("Read mothur's label {label}; the file has {listed}."));
    Ok(ReadTable { table: FeatureTable::from_rows(otu_ids, sample_ids, values)?, notes: Vec::from_iter(notes) })
}
