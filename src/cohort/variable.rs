//! A metadata column over the kept samples, as numbers or as levels.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::{
    data::{
        Cells, Column, Metadata,
        ids::{IdMap, check_decoded},
        numbers::{Notation, finite, has_unit, is_date_like, is_formatted_number, iso_days, not_a_number},
    },
    error::{Result, quoted, refuse, some_of},
};

/// Dates, and numbers with a unit, are levels where there are at most so many, as with sequencing runs or doses.
const MOST_MEASURED_LEVELS: usize = 8;

/// The kept samples, as rows of the metadata. None has a missing value in a column that the model uses.
#[derive(Clone, Copy)]
pub(super) struct Samples<'a> {
    pub metadata: &'a Metadata,
    pub rows: &'a [usize],
}

pub(super) enum Values {
    Numbers(Vec<f64>),
    Levels(Factor),
}

/// Levels that all occur, the reference first, and each sample's position among them.
#[derive(Debug)]
pub(crate) struct Factor {
    pub levels: Vec<String>,
    pub codes: Vec<u32>,
}

impl Samples<'_> {
    /// Numbers if most cells are numbers, when the others are typos; levels otherwise.
    pub fn values(self, column: &Column) -> Result<Values> {
        let mostly = |test: fn(&str) -> bool| {
            2 * self.rows.iter().filter(|&&row| test(&column.text(row))).count() > self.rows.len()
        };
        let is_numeric = match &column.cells {
            Cells::Numbers(_) | Cells::Numeric(_) => true,
            Cells::Categorical(..) | Cells::Ordered(..) => return self.labels(column).map(Values::Levels),
            Cells::Text(_) => mostly(|cell| finite(cell).is_some() || is_formatted_number(cell)),
        };
        if is_numeric {
            return self.numbers(column).map(Values::Numbers);
        }
        let factor = self.labels(column)?;
        if factor.levels.len() > MOST_MEASURED_LEVELS && mostly(|cell| is_date_like(cell) || has_unit(cell)) {
            return self.numbers(column).map(Values::Numbers);
        }
        let mut spellings = IdMap::default();
        for level in &factor.levels {
            if let Some(other) =
                spellings.insert(level.trim_end_matches('.').nfkc().collect::<String>().to_lowercase(), level)
            {
                let (name, other, level) = (quoted(&column.name), quoted(other), quoted(level));
                refuse!(
                    "column {name} has both {other} and {level}; spell them alike, or write factor({}) if they differ",
                    column.name
                );
            }
        }
        Ok(Values::Levels(factor))
    }

    pub fn numbers(self, column: &Column) -> Result<Vec<f64>> {
        let (mut notation, are_dates) = (Notation::default(), self.has_dates(column));
        let numbers = self.rows.iter().map(|&row| {
            let number = match &column.cells {
                Cells::Numbers(values) => Some(values[row]).filter(|value| value.is_finite()),
                _ if are_dates => iso_days(&column.text(row)),
                _ => notation.parse(&column.text(row), || self.place(column, row)),
            };
            let Some(number) = number else {
                refuse!(
                    "{}: {}; correct it, leave it blank if it is missing, or write factor({}) if the column holds \
                     categories",
                    self.place(column, row),
                    not_a_number(&column.text(row)),
                    column.name
                );
            };
            Ok(number)
        });
        let numbers: Vec<f64> = numbers.collect::<Result<_>>()?;
        if let Some(index) = code_for_missing(&numbers).filter(|_| !matches!(column.cells, Cells::Numeric(_))) {
            refuse!(
                "{}: {} is far from all other values, and looks like a code for a missing one; leave such cells blank, or \
                 if it is real, mark the column numeric in a #q2:types row",
                self.place_of(column, index),
                numbers[index]
            );
        }
        notation.check().map(|()| numbers)
    }

    /// Whether the column's numbers are days.
    pub fn has_dates(self, column: &Column) -> bool {
        self.rows.first().is_some_and(|&row| iso_days(&column.text(row)).is_some())
    }

    /// Each distinct text as a level: in the declared order, then numbers by size, then texts alphabetically.
    pub fn labels(self, column: &Column) -> Result<Factor> {
        let mut seen: IdMap<Cow<'_, str>, u32> = IdMap::default();
        let mut codes = Vec::with_capacity(self.rows.len());
        for &row in self.rows {
            let (cell, next) = (column.text(row), seen.len() as u32);
            check_decoded(&cell).map_err(|error| error.at(self.place(column, row)))?;
            codes.push(*seen.entry(cell).or_insert(next));
        }
        let declared: IdMap<&str, usize> = column.declared_levels().iter().map(String::as_str).zip(0..).collect();
        let keyed = seen.into_iter().map(|(level, code)| {
            let rank = declared.get(&*level).copied().unwrap_or(usize::MAX);
            (rank, finite(&level).unwrap_or(f64::INFINITY), (level.to_lowercase(), level), code)
        });
        let mut sorted: Vec<_> = keyed.collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| a.2.cmp(&b.2)));
        let mut position = vec![0; sorted.len()];
        sorted.iter().zip(0..).for_each(|(level, index)| position[level.3 as usize] = index);
        codes.iter_mut().for_each(|code| *code = position[*code as usize]);
        Ok(Factor { levels: sorted.into_iter().map(|level| level.2.1.into_owned()).collect(), codes })
    }

    /// The cell of the `index`th kept sample, for a message.
    pub fn place_of(self, column: &Column, index: usize) -> String {
        self.place(column, self.rows[index])
    }

    fn place(self, column: &Column, row: usize) -> String {
        format!("metadata column {}, sample {}", quoted(&column.name), quoted(&self.metadata.sample_ids()[row]))
    }
}

impl Factor {
    /// Each distinct number as a level, ascending, so that `1` and `1.0` are one level.
    pub fn of_numbers(numbers: &[f64]) -> Self {
        let mut distinct = numbers.to_vec();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let codes = numbers.iter().map(|number| distinct.partition_point(|level| level < number) as u32).collect();
        Self { levels: distinct.iter().map(f64::to_string).collect(), codes }
    }

    /// The code of the level that the user named. `column` is for the message.
    pub fn code_of(&self, level: &str, column: &str) -> Result<u32> {
        let exact = self.levels.iter().position(|other| other == level);
        match exact.or_else(|| self.levels.iter().position(|other| same_value(other, level))) {
            Some(code) => Ok(code as u32),
            None => refuse!(
                "no kept sample has {} in column {}; its levels are {}",
                quoted(level),
                quoted(column),
                some_of(&self.levels, 10)
            ),
        }
    }

    /// Moves a level to the front.
    pub fn set_reference(&mut self, reference: u32) {
        self.levels[..=reference as usize].rotate_right(1);
        for code in &mut self.codes {
            *code = if *code == reference { 0 } else { *code + u32::from(*code < reference) };
        }
    }

    /// `order` lists all the codes, from the new first level on.
    pub fn reordered(self, order: &[usize]) -> Self {
        let mut new_codes = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&old, new)| new_codes[old] = new);
        Self {
            levels: order.iter().map(|&old| self.levels[old].clone()).collect(),
            codes: self.codes.into_iter().map(|old| new_codes[old as usize]).collect(),
        }
    }

    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.levels.len()];
        self.codes.iter().for_each(|&code| sizes[code as usize] += 1);
        sizes
    }
}

/// A sample whose value is such as -99 or 9999, and lies further from the others than those do from each other.
fn code_for_missing(numbers: &[f64]) -> Option<usize> {
    const CODES: [f64; 13] = [-9., -99., -999., -9999., -99999., -888., -777., 99., 888., 999., 8888., 9999., 99999.];
    let is_code = |number: &f64| CODES.contains(number);
    let others = numbers.iter().filter(|number| !is_code(number));
    let (low, high) =
        others.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &number| (low.min(number), high.max(number)));
    numbers.iter().position(|&number| {
        // A large value may be the real end of a skewed column.
        let is_far = low - number > high - low || number - high > 3.0 * (high - low);
        is_code(&number)
            && high > low
            && is_far
            && (number.abs() > 99.0 || numbers.iter().filter(|&&other| other == number).count() > 1)
    })
}

/// Whether a cell holds what the user typed: the same text, or the same number.
pub(super) fn same_value(cell: &str, typed: &str) -> bool {
    cell == typed || finite(typed).is_some_and(|number| finite(cell) == Some(number))
}
