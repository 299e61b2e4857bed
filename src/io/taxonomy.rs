//! Lineages: in one column, as QIIME 2, mothur, GTDB-Tk and SINTAX write them, or in one for each rank, as DADA2 does.

use super::{headings::LineageColumns, lines::Line, sheet::Sheet};
use crate::{
    data::{Taxonomy, numbers::finite},
    error::{Result, refuse, some_of},
};

/// SINTAX's author advises this cutoff, for a file that was written without one.
const LEAST_CONFIDENCE: f64 = 0.8;

/// Whether the first line is already a feature's, as in Greengenes' and SINTAX's files.
pub(super) fn lacks_header(sheet: &Sheet<'_>) -> bool {
    is_sintax(sheet)
        || sheet.header.len() <= 3 && sheet.header.get(1).is_some_and(|cell| cell.contains(';') || cell.contains("__"))
}

fn is_sintax(sheet: &Sheet<'_>) -> bool {
    matches!(&sheet.header[..], [_, ranks, strand, ..] if ranks.get(1..2) == Some(":") && matches!(&**strand, "+" | "-"))
}

/// A row's id and lineage. It has the prediction with confidences, the strand, and perhaps what passed a cutoff.
fn of_sintax(row: &[impl AsRef<str>]) -> (String, String) {
    let cell = |column: usize| row.get(column).map(AsRef::as_ref);
    let named = |rank: &str| match rank.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((name, confidence)) if row.len() < 4 => {
            (finite(confidence)? >= LEAST_CONFIDENCE).then(|| name.replacen(':', "__", 1))
        }
        _ => Some(rank.replacen(':', "__", 1)),
    };
    let ranks: Vec<String> = cell(3).or(cell(1)).unwrap_or_default().split(',').map_while(named).collect();
    (cell(0).and_then(|label| label.split(';').next()).unwrap_or_default().to_owned(), ranks.join("; "))
}

pub(super) fn read(mut sheet: Sheet<'_>) -> Result<Taxonomy> {
    let (mut taxonomy, headings, is_sintax) = (Taxonomy::default(), sheet.headings(), is_sintax(&sheet));
    let id_column = headings.iter().position(|heading| heading.is_id()).unwrap_or(0);
    let mut ranks = LineageColumns::among(&headings, (0..headings.len()).filter(|&column| column != id_column));
    if is_sintax {
        let (id, lineage) = of_sintax(&sheet.header);
        taxonomy.insert(id, lineage)?;
    } else if ranks.columns.is_empty() && lacks_header(&sheet) {
        taxonomy.insert(sheet.header[0].clone(), sheet.header[1].clone())?;
        ranks = LineageColumns::whole(1);
    } else if ranks.columns.is_empty() {
        refuse!(
            "found no column called Taxon or Taxonomy, and none named after a rank, among {}",
            some_of(&sheet.header, 5)
        );
    }
    let mut line = Line::default();
    while sheet.read_held_row(&mut line)? {
        if line.is_comment() {
            continue;
        }
        let (id, lineage) = if is_sintax {
            of_sintax(&sheet.cells(&line).collect::<Vec<_>>())
        } else {
            sheet.full_row(&line).map(|row| (row[id_column].to_string(), ranks.lineage_in(&row)))?
        };
        taxonomy.insert(id, lineage).map_err(|error| error.at(format_args!("line {}", line.number)))?;
    }
    if taxonomy.feature_count() == 0 {
        refuse!("there are no rows below the header");
    }
    Ok(taxonomy)
}
