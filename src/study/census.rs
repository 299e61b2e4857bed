//! Every feature that the kept samples have, the rare ones too.

use super::{Inputs, Values};
use crate::{
    data::{BySample, TableColumn},
    numeric::SparseRows,
};

/// The table cut down to some samples, before any filter.
#[derive(Debug)]
pub(crate) struct Census {
    pub feature_ids: Vec<String>,
    pub sample_ids: BySample<String>,
    pub values: SparseRows<f64>,
    /// Each sample's total.
    pub depths: Vec<f64>,
    /// Each sample's number of reads, where that is known.
    pub reads: Option<Vec<f64>>,
    pub kind: Values,
    /// How many of the table's features none of these samples has.
    pub absent: usize,
}

impl Census {
    pub fn new(inputs: &Inputs<'_>, columns: &BySample<TableColumn>) -> Self {
        let (table, sample_at) = (&*inputs.table, inputs.samples_at(columns));
        let (mut feature_ids, mut values) = (Vec::new(), SparseRows::default());
        for (id, row) in table.feature_ids().iter().zip(table.values().rows()) {
            let entries = row.iter().filter_map(|(column, value)| Some((sample_at[column.into()]?.index(), value)));
            let mut entries = entries.peekable();
            if entries.peek().is_some() {
                feature_ids.push(id.clone());
                values.push_row(entries);
            }
        }
        Self {
            absent: table.feature_ids().len() - feature_ids.len(),
            feature_ids,
            sample_ids: columns.iter().map(|column| table.sample_ids()[column.index()].clone()).collect(),
            values,
            depths: columns.iter().map(|&column| inputs.depths[column]).collect(),
            reads: inputs.reads.as_ref().map(|reads| columns.iter().map(|&column| reads.totals[column]).collect()),
            kind: inputs.values,
        }
    }
}
