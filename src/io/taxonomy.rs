//! Lineages: in one column, as QIIME 2 and mothur write them, or in a column for each rank, as DADA2 does.

use super::{
    headings::{Heading, extend_lineage},
    lines::Line,
    sheet::Sheet,
};
use crate::{
    data::Taxonomy,
    error::{Result, refuse, some_of},
};

/// Whether the first line is already a feature's, as in Greengenes' files.
pub(super) fn lacks_header(sheet: &Sheet<'_>) -> bool {
    sheet.header.len() <= 3 && sheet.header.get(1).is_some_and(|cell| cell.contains(';') || cell.contains("__"))
}

pub(super) fn read(mut sheet: Sheet<'_>) -> Result<Taxonomy> {
    let mut taxonomy = Taxonomy::default();
    let headings = sheet.headings();
    let id_column = headings.iter().position(|heading| heading.is_id()).unwrap_or(0);
    let headed = |wanted: Heading| -> Vec<usize> {
        (0..headings.len()).filter(|&column| column != id_column && headings[column] == wanted).collect()
    };
    let columns = match (headed(Heading::Lineage).first(), headed(Heading::Rank)) {
        (Some(&lineage), _) => vec![lineage],
        (None, ranks) if !ranks.is_empty() => ranks,
        _ if lacks_header(&sheet) => {
            taxonomy.insert(sheet.header[0].clone(), sheet.header[1].clone())?;
            vec![1]
        }
        _ => refuse!(
            "found no column called Taxon or Taxonomy, and none named after a rank, among {}",
            some_of(&sheet.header, 5)
        ),
    };
    let mut line = Line::default();
    while sheet.read_held_row(&mut line)? {
        if !line.is_comment() {
            let (row, mut lineage) = (sheet.full_row(&line)?, String::new());
            columns.iter().for_each(|&column| extend_lineage(&mut lineage, &row[column]));
            let inserted = taxonomy.insert(row[id_column].to_string(), lineage);
            inserted.map_err(|error| error.at(format_args!("line {}", line.number)))?;
        }
    }
    if taxonomy.feature_count() == 0 {
        refuse!("there are no rows below the header");
    }
    Ok(taxonomy)
}
