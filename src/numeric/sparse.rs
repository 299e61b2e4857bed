//! Compressed sparse rows.

use rayon::prelude::*;

use crate::error::Result;

/// Rows of `(column, value)` entries, stored back to back.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SparseRows<T> {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
}

/// One row of a [`SparseRows`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct SparseRow<'a, T> {
    pub columns: &'a [u32],
    pub values: &'a [T],
}

impl<'a, T: Copy> SparseRow<'a, T> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, T)> + Clone + 'a {
        self.columns.iter().zip(self.values).map(|(&column, &value)| (column as usize, value))
    }

    pub fn len(self) -> usize {
        self.columns.len()
    }
}

impl<T> Default for SparseRows<T> {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }
}

impl<T: Copy + Default> SparseRows<T> {
    pub fn row_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn entry_count(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn row(&self, row: impl Into<usize>) -> SparseRow<'_, T> {
        let row = row.into();
        let span = self.starts[row]..self.starts[row + 1];
        SparseRow { columns: &self.columns[span.clone()], values: &self.values[span] }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = SparseRow<'_, T>> + Clone {
        (0..self.row_count()).map(|row| self.row(row))
    }

    /// Makes room for more entries, or says that memory has run out.
    pub fn try_reserve(&mut self, entries: usize) -> Result<(), std::collections::TryReserveError> {
        self.columns.try_reserve(entries)?;
        self.values.try_reserve(entries)
    }

    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, T)>) {
        for (column, value) in entries {
            self.columns.push(column as u32);
            self.values.push(value);
        }
        self.starts.push(self.values.len());
    }

    /// The same pattern, with each value replaced by `map` of its column and itself.
    pub fn par_map<U: Send>(&self, map: impl Fn(usize, T) -> U + Sync) -> SparseRows<U>
    where
        T: Sync,
    {
        let entries = self.columns.par_iter().zip(&self.values).with_min_len(1 << 14);
        let values = entries.map(|(&column, &value)| map(column as usize, value)).collect();
        SparseRows { starts: self.starts.clone(), columns: self.columns.clone(), values }
    }

    /// The same entries by column; each new row is in ascending order.
    pub fn transposed(&self, column_count: usize) -> Self {
        let mut starts = vec![0; column_count + 1];
        for &column in &self.columns {
            starts[column as usize + 1] += 1;
        }
        for column in 0..column_count {
            starts[column + 1] += starts[column];
        }
        let mut next = starts.clone();
        let mut columns = vec![0; self.entry_count()];
        let mut values = vec![T::default(); self.entry_count()];
        for (index, row) in self.rows().enumerate() {
            for (column, value) in row.iter() {
                columns[next[column]] = index as u32;
                values[next[column]] = value;
                next[column] += 1;
            }
        }
        Self { starts, columns, values }
    }
}

impl<T: Copy + Default, R: IntoIterator<Item = (usize, T)>> FromIterator<R> for SparseRows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut matrix = Self::default();
        rows.into_iter().for_each(|row| matrix.push_row(row));
        matrix
    }
}
