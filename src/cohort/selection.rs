//! Dropping samples, with a record of which and why.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::{
    condition::{Condition, Relation},
    variable::{Samples, same_value},
};
use crate::{
    data::{
        BySample, Column, Indexed, Metadata, TableColumn,
        numbers::{finite, iso_days},
    },
    error::{Result, quoted, refuse, some_of},
};

/// Samples left out for one reason.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DroppedSamples {
    /// Why, such as `not in the metadata`.
    pub reason: String,
    /// Which.
    pub ids: Vec<String>,
}

impl Display for DroppedSamples {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "dropped {} {}: {}", self.ids.len(), self.reason, some_of(&self.ids, 3))
    }
}

/// The samples still in play.
pub(super) struct Selection<'a> {
    table_ids: &'a [String],
    metadata: &'a Metadata,
    /// Each sample's column in the table and row in the metadata.
    pub kept: Vec<(TableColumn, usize)>,
    pub dropped: Vec<DroppedSamples>,
}

impl<'a> Selection<'a> {
    /// The samples that are in both files, in the table's order.
    pub fn join(table_ids: &'a [String], metadata: &'a Metadata) -> Self {
        let mut selection = Self { table_ids, metadata, kept: Vec::new(), dropped: Vec::new() };
        let (mut is_in_table, mut unknown) = (vec![false; metadata.sample_ids().len()], Vec::new());
        for (sample, id) in table_ids.iter().enumerate() {
            if let Some(row) = metadata.row_of(id) {
                selection.kept.push((TableColumn::new(sample), row));
                is_in_table[row] = true;
            } else {
                unknown.push(id.clone());
            }
        }
        selection.record("not in the metadata".into(), unknown);
        let absent = metadata.sample_ids().iter().zip(is_in_table).filter(|(_, is_in_table)| !is_in_table);
        selection.record("in the metadata but not in the table".into(), absent.map(|(id, _)| id.clone()).collect());
        selection
    }

    /// Applies `(column, value)` conditions: any of the values, in each of the columns.
    pub fn keep_only(&mut self, conditions: &[(String, String)]) -> Result<()> {
        for (index, (name, _)) in conditions.iter().enumerate() {
            if conditions[..index].iter().all(|(earlier, _)| earlier != name) {
                let values = conditions.iter().filter(|(other, _)| other == name).map(|(_, value)| value.as_str());
                self.keep_values(self.metadata.column(name)?, &values.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// Keeps the samples that have one of `values`, each of which must occur in the column.
    pub fn keep_values(&mut self, column: &Column, values: &[&str]) -> Result<()> {
        let has_one = rows_with(column, values)?;
        self.drop_if(format!("whose {} is not {}", column.name, values.join(" or ")), |_, row| !has_one[row]);
        Ok(())
    }

    /// A missing value meets no condition.
    pub fn keep_where(&mut self, condition: &Condition) -> Result<()> {
        let (Condition { relation, value, .. }, column) = (condition, self.metadata.column(&condition.column)?);
        self.drop_missing(column);
        if *relation == Relation::Not {
            let has_it = rows_with(column, &[value])?;
            self.drop_if(format!("whose {} is {value}", column.name), |_, row| has_it[row]);
            return Ok(());
        }
        let Some(bound) = finite(value).or_else(|| iso_days(value)) else {
            refuse!("the condition {} needs a number or a date", quoted(&condition.to_string()))
        };
        let (rows, mut meets) = (self.rows(), vec![false; column.len()]);
        for (&row, number) in rows.iter().zip(Samples { metadata: self.metadata, rows: &rows }.numbers(column)?) {
            meets[row] = relation.holds(number, bound);
        }
        self.drop_if(format!("without {condition}"), |_, row| !meets[row]);
        Ok(())
    }

    pub fn drop_shallow(&mut self, depths: &Indexed<TableColumn, f64>, min_depth: f64) {
        self.drop_if("with no reads".into(), |sample, _| depths[sample] <= 0.0);
        self.drop_if(format!("with fewer than {min_depth} reads"), |sample, _| depths[sample] < min_depth);
    }

    pub fn drop_missing(&mut self, column: &Column) {
        self.drop_if(format!("with a missing {}", column.name), |_, row| column.is_missing(row));
    }

    pub fn columns(&self) -> BySample<TableColumn> {
        self.kept.iter().map(|&(column, _)| column).collect()
    }

    pub fn rows(&self) -> Vec<usize> {
        self.kept.iter().map(|&(_, row)| row).collect()
    }

    fn drop_if(&mut self, reason: String, applies: impl Fn(TableColumn, usize) -> bool) {
        let gone = self.kept.extract_if(.., |&mut (sample, row)| applies(sample, row));
        let ids = gone.map(|(sample, _)| self.table_ids[sample.index()].clone()).collect();
        self.record(reason, ids);
    }

    fn record(&mut self, reason: String, ids: Vec<String>) {
        if !ids.is_empty() {
            self.dropped.push(DroppedSamples { reason, ids });
        }
    }
}

/// Which rows have one of the `values`, each of which must occur.
fn rows_with(column: &Column, values: &[&str]) -> Result<Vec<bool>> {
    let cells = || (0..column.len()).map(|row| column.text(row));
    if let Some(value) = values.iter().find(|value| !cells().any(|cell| same_value(&cell, value))) {
        let mut levels: Vec<_> = cells().filter(|cell| !cell.is_empty()).collect();
        levels.sort_unstable();
        levels.dedup();
        refuse!(
            "no sample has {} in column {}, which holds {}",
            quoted(value),
            quoted(&column.name),
            some_of(levels, 10)
        );
    }
    // 1.1 and 1.10 are one number but may be two labels, so a value that occurs as typed matches only itself.
    let is_exact: Vec<bool> = values.iter().map(|value| cells().any(|cell| cell == *value)).collect();
    let is_wanted = |cell: &str| {
        values.iter().zip(&is_exact).any(|(value, exact)| cell == *value || !exact && same_value(cell, value))
    };
    Ok(cells().map(|cell| is_wanted(&cell)).collect())
}
