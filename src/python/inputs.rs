//! The inputs that came as Python objects, in the plain forms that `phylopost._inputs` gives them.

use std::collections::HashSet;

use pyo3::{
    buffer::{Element, PyBuffer},
    prelude::*,
    pybacked::PyBackedBytes,
};

use crate::{
    cli::{InMemory, StudyArguments, StudyFiles},
    data::{DistanceMatrix, FeatureTable, Metadata, Taxonomy, Tree},
    error::{Error, Result},
    io::TableOptions,
};

/// `None` stands for an input that is a file, or absent.
#[derive(FromPyObject)]
pub(super) struct Objects {
    table: Option<Table>,
    tree: Option<Nodes>,
    distances: Option<Square>,
    metadata: Option<PyBackedBytes>,
    outcomes: Option<PyBackedBytes>,
    taxonomy: Option<PyBackedBytes>,
}

#[derive(FromPyObject)]
enum Table {
    Text(PyBackedBytes),
    Entries {
        row_ids: Vec<String>,
        column_ids: Vec<String>,
        #[pyo3(from_py_with = copied)]
        rows: Vec<usize>,
        #[pyo3(from_py_with = copied)]
        columns: Vec<usize>,
        #[pyo3(from_py_with = copied)]
        values: Vec<f64>,
    },
}

/// In preorder.
#[derive(FromPyObject)]
struct Nodes {
    parents: Vec<u32>,
    lengths: Vec<f64>,
    tip_names: Vec<String>,
}

#[derive(FromPyObject)]
struct Square {
    ids: Vec<String>,
    #[pyo3(from_py_with = copied)]
    values: Vec<f64>,
}

/// An array's values in row-major order. Python may change the array while the run goes on.
fn copied<T: Element>(array: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    PyBuffer::get(array)?.to_vec(array.py())
}

/// Makes an input of an object, and names it in any error.
fn convert<T, U>(name: &str, object: Option<T>, make: impl FnOnce(T) -> Result<U>) -> Result<Option<U>> {
    object.map(make).transpose().map_err(|error| error.at(name))
}

impl Objects {
    /// The study of these objects and of the files that the arguments name.
    pub fn complete(self, study: &StudyArguments) -> Result<StudyFiles> {
        let mut files = study.read_beside(InMemory {
            table: convert("table", self.table, |table| table.read(&study.table_options()))?,
            metadata: convert("metadata", self.metadata, |text| Metadata::from_bytes(&text))?,
            outcomes: convert("outcomes", self.outcomes, |text| Metadata::from_bytes(&text))?,
        })?;
        files.tree = convert("tree", self.tree, |nodes| nodes.spelt_as(&files.table))?.or(files.tree);
        let distances = convert("distances", self.distances, |Square { ids, values }| DistanceMatrix::new(ids, values));
        files.distances = distances?.or(files.distances);
        files.taxonomy = convert("taxonomy", self.taxonomy, |text| Taxonomy::from_bytes(&text))?.or(files.taxonomy);
        if files.tree.is_some() && files.distances.is_some() {
            return Err(Error::Option("give a tree or distances, not both".into()));
        }
        Ok(files)
    }
}

impl Table {
    fn read(self, options: &TableOptions) -> Result<(FeatureTable, Vec<String>)> {
        match self {
            Self::Text(text) => crate::io::table_from_bytes(&text, options),
            Self::Entries { row_ids, column_ids, rows, columns, values } => {
                let entries =
                    rows.into_iter().zip(columns).zip(values).map(|((row, column), value)| (row, column, value));
                crate::io::vetted_table(FeatureTable::from_triplets(row_ids, column_ids, entries)?, options)
            }
        }
    }
}

impl Nodes {
    /// scikit-bio reads the underscores of a Newick file as spaces. They are put back where the table has them.
    fn spelt_as(mut self, table: &FeatureTable) -> Result<Tree> {
        let ids: HashSet<&str> = table.feature_ids().iter().chain(table.sample_ids()).map(String::as_str).collect();
        for name in self.tip_names.iter_mut().filter(|name| name.contains(' ') && !ids.contains(name.as_str())) {
            let underscored = name.replace(' ', "_");
            if ids.contains(underscored.as_str()) {
                *name = underscored;
            }
        }
        Tree::from_preorder(self.parents, self.lengths, self.tip_names)
    }
}
