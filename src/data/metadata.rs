//! What is known about each sample.

use std::borrow::Cow;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::{
    Strings,
    ids::{IdMap, borrowed, check_decoded, check_ids},
    table::owned,
};
use crate::error::{Result, quoted, refuse, some_of};

/// Named columns with a value for each sample. Cloning shares the data.
///
/// ```
/// let metadata = phylopost::Metadata::new(["a", "b", "c"])?
///     .with_text("group", ["ill", "well", "ill"])?
///     .with_numbers("age", [31.0, f64::NAN, 58.0])?;
/// assert_eq!(metadata.column_names(), ["group", "age"]);
/// # Ok::<(), phylopost::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metadata {
    sample_ids: Arc<[String]>,
    rows: Arc<IdMap<String, usize>>,
    columns: Vec<Arc<Column>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub cells: Cells,
}

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Numbers or levels, whichever the samples in the model turn out to hold. Empty is missing, here and below.
    Text(Strings),
    /// Text that is declared to hold numbers.
    Numeric(Strings),
    /// Text that is declared to hold levels, with the order of those that have one.
    Categorical(Strings, Vec<String>),
    /// The same, where the levels are steps on a scale.
    Ordered(Strings, Vec<String>),
}

impl Metadata {
    /// Metadata for these samples, with no columns yet.
    pub fn new(sample_ids: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let sample_ids = owned(sample_ids);
        check_ids("sample", borrowed(&sample_ids))?;
        let rows = Arc::new(sample_ids.iter().cloned().zip(0..).collect());
        Ok(Self { sample_ids: sample_ids.into(), rows, columns: Vec::new() })
    }

    /// Adds a column of numbers, in which NaN is a missing value.
    pub fn with_numbers(self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Result<Self> {
        self.with_new_column(name.into(), Cells::Numbers(values.into_iter().collect()))
    }

    /// Adds a column that is read as a file's would be: as numbers if it holds numbers, with an empty text, `NA` and
    /// the like as missing values.
    pub fn with_text(self, name: impl Into<String>, values: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        self.with_new_column(name.into(), Cells::Text(cleaned(values, is_missing)))
    }

    /// Adds a column of levels, even if they look like numbers. Only an empty text is missing.
    ///
    /// `levels` gives their order, with the reference first. Levels that it leaves out follow in sorted order.
    pub fn with_categories(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl AsRef<str>>,
        levels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.with_new_column(name.into(), Cells::Categorical(values.into_iter().collect(), owned(levels)))
    }

    fn with_new_column(self, name: String, cells: Cells) -> Result<Self> {
        if self.columns.iter().any(|column| column.name == name) {
            refuse!("the metadata already has a column {}", quoted(&name));
        }
        self.with_column(Column { name, cells })
    }

    /// Adds a column even if its name is taken, which matters only when a model uses that name.
    pub(crate) fn with_column(mut self, column: Column) -> Result<Self> {
        let (values, samples) = (column.len(), self.sample_ids.len());
        if values != samples {
            refuse!("column {} has {values} values for {samples} samples", quoted(&column.name));
        }
        self.columns.push(Arc::new(column));
        Ok(self)
    }

    /// Adds the columns of `other`, matched by sample id. Samples that `other` lacks get missing values.
    pub fn join(&self, other: &Self) -> Result<Self> {
        let rows: Vec<Option<usize>> = self.sample_ids.iter().map(|id| other.row_of(id)).collect();
        if rows.iter().all(Option::is_none) {
            let (ours, theirs) = (some_of(self.sample_ids(), 3), some_of(other.sample_ids(), 3));
            refuse!("the two tables of metadata share no sample id: one has {ours}, and the other {theirs}");
        }
        if self.sample_ids == other.sample_ids {
            return Ok(Self { columns: [&self.columns[..], &other.columns].concat(), ..self.clone() });
        }
        other.columns.iter().try_fold(self.clone(), |joined, column| joined.with_column(column.picked(&rows)))
    }

    /// These `rows`, which may repeat, under new `ids`. The `replaced` column takes the place of any of its name.
    pub(crate) fn picked(&self, rows: &[usize], ids: &[String], replaced: Option<Column>) -> Result<Self> {
        let rows: Vec<Option<usize>> = rows.iter().copied().map(Some).collect();
        let others = self.columns().filter(|column| replaced.as_ref().is_none_or(|new| new.name != column.name));
        let columns: Vec<Column> = others.map(|column| column.picked(&rows)).collect();
        columns.into_iter().chain(replaced).try_fold(Self::new(ids)?, Self::with_column)
    }

    /// The same metadata with the values of `column` as the sample ids.
    pub(crate) fn keyed_by(&self, column: &Column) -> Result<Self> {
        let ids = (0..column.len()).map(|row| column.text(row));
        Ok(Self { columns: self.columns.clone(), ..Self::new(ids)? })
    }

    /// The ids of the samples, in the order given.
    pub fn sample_ids(&self) -> &[String] {
        &self.sample_ids
    }

    /// The names of the columns, in the order given.
    pub fn column_names(&self) -> Vec<&str> {
        self.columns().map(|column| column.name.as_str()).collect()
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().map(Arc::as_ref)
    }

    pub(crate) fn row_of(&self, sample_id: &str) -> Option<usize> {
        self.rows.get(sample_id).copied()
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.columns().any(|column| column.name == name)
    }

    /// The column with this name, or a refusal with the nearest names.
    pub(crate) fn column(&self, name: &str) -> Result<&Column> {
        let mut named = self.columns().filter(|column| column.name == name);
        match (named.next(), named.next()) {
            (Some(column), None) => return Ok(column),
            (Some(_), Some(_)) => refuse!("the metadata has more than one column {}; rename one", quoted(name)),
            (None, _) => {}
        }
        let wanted = name.to_lowercase();
        let likeness = |other: &str| strsim::jaro_winkler(&wanted, &other.to_lowercase());
        let mut names: Vec<(f64, &str)> = self.column_names().into_iter().map(|name| (likeness(name), name)).collect();
        names.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(_, nearest)) = names.first() else { refuse!("the metadata has no columns, so no {}", quoted(name)) };
        check_decoded(nearest)
            .map_err(|error| error.at(format_args!("the metadata has no column {}", quoted(name))))?;
        let nearest = some_of(names.iter().take(3).map(|&(_, name)| name), 3);
        refuse!("the metadata has no column {}; the nearest names are {nearest}", quoted(name))
    }
}

impl Column {
    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(values) => values.len(),
            Cells::Text(cells) | Cells::Numeric(cells) | Cells::Categorical(cells, _) | Cells::Ordered(cells, _) => {
                cells.len()
            }
        }
    }

    /// A cell as text, empty if it is missing.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        match &self.cells {
            Cells::Numbers(values) if values[row].is_nan() => "".into(),
            Cells::Numbers(values) => values[row].to_string().into(),
            Cells::Text(cells) | Cells::Numeric(cells) | Cells::Categorical(cells, _) | Cells::Ordered(cells, _) => {
                cells.get(row).into()
            }
        }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(values) => values[row].is_nan(),
            _ => self.text(row).is_empty(),
        }
    }

    pub fn declared_levels(&self) -> &[String] {
        if let Cells::Categorical(_, levels) | Cells::Ordered(_, levels) = &self.cells { levels } else { &[] }
    }

    pub fn has_level_order(&self) -> bool {
        !self.declared_levels().is_empty()
    }

    fn picked(&self, rows: &[Option<usize>]) -> Self {
        let pick = |cells: &Strings| rows.iter().map(|row| row.map_or("", |row| cells.get(row))).collect();
        let cells = match &self.cells {
            Cells::Numbers(all) => {
                Cells::Numbers(rows.iter().map(|row| row.map_or(f64::NAN, |row| all[row])).collect())
            }
            Cells::Text(cells) => Cells::Text(pick(cells)),
            Cells::Numeric(cells) => Cells::Numeric(pick(cells)),
            Cells::Categorical(cells, levels) => Cells::Categorical(pick(cells), levels.clone()),
            Cells::Ordered(cells, levels) => Cells::Ordered(pick(cells), levels.clone()),
        };
        Self { name: self.name.clone(), cells }
    }
}

/// Cells with missing values made empty, and accents in one form, so that levels that look alike are alike.
pub(crate) fn cleaned(values: impl IntoIterator<Item = impl AsRef<str>>, is_missing: fn(&str) -> bool) -> Strings {
    let mut cells = Strings::default();
    for value in values {
        match value.as_ref().trim() {
            value if is_missing(value) => cells.push(""),
            value if value.is_ascii() => cells.push(value),
            value => cells.push(&value.nfc().collect::<String>()),
        }
    }
    // A table of outcomes may have thousands of columns, and is held for the whole run.
    cells.shrink_to_fit();
    cells
}

/// Whether a cell says that it has no value, in the words of R, pandas, spreadsheets or the sequence archives.
pub(crate) fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 21] = [
        "",
        "NA",
        "N/A",
        "#N/A",
        "#REF!",
        "#DIV/0!",
        "#VALUE!",
        "#NAME?",
        "#NUM!",
        "#NULL!",
        "<NA>",
        "NaN",
        "null",
        "missing",
        "unknown",
        "unspecified",
        "not available",
        "not applicable",
        "not collected",
        "not provided",
        "restricted access",
    ];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
        || cell.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("missing:"))
}
