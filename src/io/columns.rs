//! Which of a table's columns hold counts, and which say something else.

use super::{
    headings::{Heading, LineageColumns},
    lines::Line,
    sheet::Sheet,
};
use crate::data::{
    is_missing,
    numbers::{is_formatted_number, is_plain_number},
};

/// What CoverM and Bracken put after a sample's name, the most useful first.
const MEASURES: [&str; 8] =
    ["_relative_abundance_(%)", "_read_count", "_tpm", "_rpkm", "_trimmed_mean", "_mean", "_num", "_frac"];

pub(super) struct Columns {
    pub id: usize,
    /// Ascending.
    pub counted: Vec<usize>,
    /// The heading of each of those, without the name of the measure.
    pub names: Vec<String>,
    pub lineage: LineageColumns,
    /// The others that have a heading.
    pub set_aside: Vec<usize>,
}

impl Columns {
    pub fn new(sheet: &Sheet<'_>, preview: &[Line]) -> Self {
        let (header, headings, words) = (&sheet.header, sheet.headings(), words(sheet, preview));
        // R's row numbers, or a lineage, may stand before the ids.
        let id = headings.iter().position(|&heading| heading != Heading::Blank && !heading.describes_feature());
        let id = id.filter(|&id| headings[id].is_id()).unwrap_or(0);
        let is_count = |&column: &usize| !headings[column].describes_feature() && words[column] <= 0.5;
        let mut counted: Vec<usize> = (id + 1..header.len()).filter(is_count).collect();

        // QIIME 2's barplots have the metadata after the taxa.
        let is_lineage = |column: &usize| header[*column].contains(';') && header[*column].contains("__");
        if counted.first().is_some_and(is_lineage)
            && 2 * counted.iter().copied().filter(is_lineage).count() > counted.len()
        {
            counted.retain(|&column| header[column].contains([';', '|']) || header[column].contains("__"));
        }
        let is_of = |column: usize, measure: &str| ends_in(&header[column], measure);
        let has_measure = |column: &usize| MEASURES.iter().any(|measure| is_of(*column, measure));
        let are_measures = counted.len() > 1 && 4 * counted.iter().copied().filter(has_measure).count() > counted.len();
        let is_used = |measure: &&str| counted.iter().any(|&column| is_of(column, measure));
        let measure = MEASURES.into_iter().find(is_used).filter(|_| are_measures).unwrap_or_default();
        counted.retain(|&column| is_of(column, measure));

        let others = || (0..header.len()).filter(|column| *column != id && counted.binary_search(column).is_err());
        let lineage = LineageColumns::among(&headings, others());
        Self {
            id,
            names: counted
                .iter()
                .map(|&column| header[column][..header[column].len() - measure.len()].to_owned())
                .collect(),
            set_aside: others()
                .filter(|column| !lineage.columns.contains(column) && !header[*column].is_empty())
                .collect(),
            lineage,
            counted,
        }
    }
}

/// In any letter case, and with spaces for underscores.
fn ends_in(heading: &str, ending: &str) -> bool {
    let own = heading.len().checked_sub(ending.len()).and_then(|start| heading.get(start..));
    own.is_some_and(|own| own.replace(' ', "_").eq_ignore_ascii_case(ending))
}

/// For each column, the share of its cells in the first rows that hold words. One alone is a typo, and counts as none.
pub(super) fn words(sheet: &Sheet<'_>, preview: &[Line]) -> Vec<f64> {
    let mut tallies = vec![(0_u32, 0_u32); sheet.header.len()];
    for line in preview.iter().filter(|line| !line.is_comment()) {
        for ((words, filled), cell) in tallies.iter_mut().zip(sheet.cells(line)) {
            let is_number = is_plain_number(&cell) || is_formatted_number(&cell);
            let is_word = !is_number && !is_missing(&cell);
            (*words, *filled) = (*words + u32::from(is_word), *filled + u32::from(is_word || is_number));
        }
    }
    let share = |(words, filled): (u32, u32)| if words > 1 { f64::from(words) / f64::from(filled) } else { 0.0 };
    tallies.into_iter().map(share).collect()
}
