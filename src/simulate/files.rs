//! A simulated study as files that `phylopost test` and other programs read. An id that a spreadsheet would run as a
//! formula gets the same leading apostrophe in all of them.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use serde_json::json;

use super::{Community, SimulatedStudy};
use crate::{
    data::Tree,
    io::{as_text, delimited},
    numeric::Significant,
};

impl SimulatedStudy {
    /// Writes the counts as tab-separated text, with features as rows.
    pub fn write_table(&self, mut out: impl Write) -> io::Result<()> {
        let samples = self.table.sample_ids();
        writeln!(out, "feature_id\t{}", samples.join("\t"))?;
        // Zeros are written a run at a time, since they are nearly all of a large table.
        let zeros = "\t0".repeat(samples.len());
        for (id, row) in self.table.feature_ids().iter().map(|id| as_text(id)).zip(self.table.values().rows()) {
            let is_plain = !id.contains(['\t', '"', '\n', '\r']);
            if is_plain { write!(out, "{id}") } else { write!(out, "\"{}\"", id.replace('"', "\"\"")) }?;
            let mut written = 0;
            for (sample, count) in row.iter() {
                write!(out, "{}\t{}", &zeros[2 * written..2 * sample], count as u64)?;
                written = sample + 1;
            }
            writeln!(out, "{}", &zeros[2 * written..])?;
        }
        Ok(())
    }

    /// Writes the counts as sparse BIOM 1 (JSON), in which zeros take no room.
    pub fn write_biom(&self, out: impl Write) -> io::Result<()> {
        #[derive(serde::Serialize)]
        struct Biom {
            #[serde(flatten)]
            heading: serde_json::Value,
            data: Vec<(u32, u32, u64)>,
        }
        let (features, samples) = (self.table.feature_ids(), self.table.sample_ids());
        let axis =
            |ids: &[String]| ids.iter().map(|id| json!({"id": as_text(id), "metadata": null})).collect::<Vec<_>>();
        let heading = json!({
            "id": null,
            "format": "Biological Observation Matrix 1.0.0",
            "format_url": "http://biom-format.org",
            "type": "OTU table",
            "generated_by": "phylopost",
            // The format requires a date, and the same seed must give the same bytes.
            "date": "1970-01-01T00:00:00",
            "matrix_type": "sparse",
            "matrix_element_type": "int",
            "shape": [features.len(), samples.len()],
            "rows": axis(features),
            "columns": axis(samples),
        });
        let data = self.table.entries().map(|(row, column, count)| (row as u32, column as u32, count as u64)).collect();
        Ok(serde_json::to_writer(out, &Biom { heading, data })?)
    }

    /// Writes the metadata as tab-separated text.
    pub fn write_metadata(&self, out: impl Write) -> io::Result<()> {
        let mut out = delimited(out, false);
        out.write_record(["sample_id"].into_iter().chain(self.metadata.column_names()))?;
        for (row, id) in self.metadata.sample_ids().iter().enumerate() {
            let cells = [Cow::from(id)].into_iter().chain(self.metadata.columns().map(|column| column.text(row)));
            out.write_record(cells.map(Cow::into_owned))?;
        }
        out.flush()
    }

    /// Writes each feature's β as tab-separated text.
    pub fn write_truth(&self, out: impl Write) -> io::Result<()> {
        let mut out = delimited(out, false);
        out.write_record(["feature_id", "causal", "effect"])?;
        for (id, &effect) in self.table.feature_ids().iter().zip(&self.effects) {
            out.write_record([&*as_text(id), &u8::from(effect != 0.0).to_string(), &Significant(effect).to_string()])?;
        }
        out.flush()
    }
}

impl Community {
    /// Writes the tree as Newick.
    pub fn write_tree(&self, mut out: impl Write) -> io::Result<()> {
        let tree = self.tree();
        let names = (0..tree.tip_count()).map(|tip| as_text(tree.tip_name(tip)).into_owned()).collect();
        let tree = Tree::from_preorder(tree.parents().to_vec(), tree.lengths().to_vec(), names);
        writeln!(out, "{}", tree.map_err(io::Error::other)?.to_newick().trim_end())
    }

    /// Writes the lineages as tab-separated text, under QIIME 2's headings.
    pub fn write_taxonomy(&self, out: impl Write) -> io::Result<()> {
        let mut out = delimited(out, false);
        out.write_record(["Feature ID", "Taxon"])?;
        for id in self.feature_ids() {
            let lineage = self.taxonomy().and_then(|taxonomy| taxonomy.lineage(id)).unwrap_or_default();
            out.write_record([&*as_text(id), &*as_text(lineage)])?;
        }
        out.flush()
    }
}
