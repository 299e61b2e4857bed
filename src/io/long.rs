//! Long tables, with a row for each sample and feature, as `psmelt` and the tidyverse write them.

use super::{
    headings::{Heading, LineageColumns},
    lines::Line,
    noted::ReadTable,
    sheet::Sheet,
};
use crate::{
    data::{
        FeatureTable, check_count,
        ids::IdMap,
        limits,
        numbers::{Notation, not_a_number},
    },
    error::{Result, invalid, quoted},
};

const VALUE_HEADINGS: [&str; 8] =
    ["count", "counts", "reads", "abundance", "taxonomic_abundance", "relative_abundance", "value", "n"];
const FEATURE_HEADINGS: [&str; 6] = ["name", "genome", "genome_file", "pathway", "gene", "function"];

/// The columns of a long table.
#[derive(Clone, Copy)]
pub(super) struct Long {
    sample: usize,
    feature: usize,
    value: usize,
}

/// Ids in the order in which they first come.
#[derive(Default)]
struct Numbered {
    ids: Vec<String>,
    numbers: IdMap<String, usize>,
}

impl Numbered {
    fn number(&mut self, id: &str) -> usize {
        self.numbers.get(id).copied().unwrap_or_else(|| {
            self.ids.push(id.to_owned());
            *self.numbers.entry(id.to_owned()).or_insert(self.ids.len() - 1)
        })
    }
}

impl Long {
    pub fn of(sheet: &Sheet<'_>) -> Option<Self> {
        let headings = sheet.headings();
        let headed = |wanted: Heading| headings.iter().position(|&heading| heading == wanted);
        let named = |names: &[&str]| {
            names.iter().find_map(|name| sheet.header.iter().position(|heading| heading.eq_ignore_ascii_case(name)))
        };
        let lowest_rank = || LineageColumns::among(&headings, 0..headings.len()).columns.pop();
        let feature = headed(Heading::FeatureId).or_else(|| named(&FEATURE_HEADINGS)).or_else(lowest_rank)?;
        Some(Self { sample: headed(Heading::SampleId)?, feature, value: named(&VALUE_HEADINGS)? })
    }

    pub fn read(self, mut sheet: Sheet<'_>) -> Result<ReadTable> {
        let ranks = LineageColumns::among(&sheet.headings(), 0..sheet.header.len());
        let (mut samples, mut features, mut lineages) = (Numbered::default(), Numbered::default(), Vec::new());
        let (mut entries, mut notation, mut line) = (Vec::new(), Notation::default(), Line::default());
        while sheet.read_row(&mut line)? {
            if line.is_comment() && sheet.cells(&line).count() < sheet.header.len() {
                continue;
            }
            let (row, place) = (sheet.full_row(&line)?, || format!("line {}", line.number));
            let value =
                notation.parse(&row[self.value], place).ok_or_else(|| invalid!("{}", not_a_number(&row[self.value])));
            let value =
                value.and_then(|value| check_count(value).map(|()| value)).map_err(|error| error.at(place()))?;
            let (feature, sample) = (features.number(&row[self.feature]), samples.number(&row[self.sample]));
            if feature == lineages.len() {
                lineages.push(ranks.lineage_in(&row));
            }
            entries.push((feature, sample, value));
            limits::ENTRIES.check(entries.len())?;
        }
        notation.check()?;
        let [sample, feature, value] =
            [self.sample, self.feature, self.value].map(|column| quoted(&sheet.header[column]));
        let notes =
            vec![format!("Read a long table: {value} for each {sample} and {feature}. A pair that it lacks is 0.")];
        Ok(ReadTable {
            table: FeatureTable::from_triplets(features.ids, samples.ids, entries)?.with_lineages(lineages)?,
            notes,
        })
    }
}
