//! Which samples depend on each other: those of one subject, of the widest group that holds the subjects, or of a batch.

use super::{
    covariate::{Covariate, Shape},
    formula::Formula,
    model::Model,
    variable::{Factor, Samples, Values},
};
use crate::{
    data::{Cells, Column, Metadata, ids::IdMap},
    error::{Result, quoted, refuse},
};

/// A column is taken for one of subjects if its name is one of these, or ends in one, with or without `id`.
const SUBJECT_WORDS: &str = "subject subj patient participant individual person donor volunteer host infant child baby \
    mother twin animal mouse rat pig cow calf dog bird fish cage tank pen litter household family pair";
/// The same for batches, whose numbers are only their names.
const BATCH_WORDS: &str = "batch run plate lane site center centre cohort";
/// A covariate is taken for the time if its name has one of these.
const TIME_WORDS: [&str; 9] = ["time", "hour", "day", "week", "month", "year", "date", "visit", "age"];
/// With fewer values it rather tells kinds apart, such as mothers from infants.
const FEWEST_SUBJECTS: usize = 4;
/// The usual batch has at least so many samples.
const FEWEST_IN_A_BATCH: usize = 4;

/// The ways in which a model groups the samples. Each has the columns whose values together make one group.
pub(super) struct Groupings<'a>(Vec<Vec<&'a Column>>);

/// The groups of the kept samples.
pub(crate) struct Groups {
    pub name: String,
    pub codes: Vec<u32>,
    pub count: usize,
}

impl<'a> Groupings<'a> {
    pub fn find(metadata: &'a Metadata, model: &Model, formula: &Formula) -> Result<Self> {
        let outer = |name: &str| match name.split_once('/') {
            Some((outer, _)) if !metadata.has_column(name) => vec![outer.trim().to_owned()],
            _ => vec![name.to_owned()],
        };
        let groupings = model.subject.as_deref().map(outer).into_iter().chain(formula.groupings.iter().cloned());
        let columns = |names: Vec<String>| names.iter().map(|name| metadata.column(name)).collect();
        groupings.map(columns).collect::<Result<_>>().map(Self)
    }

    pub fn columns(&self) -> impl Iterator<Item = &'a Column> {
        self.0.iter().flatten().copied()
    }

    /// The widest groups. Any dependence is allowed within those, so the ones inside them need no more.
    pub fn read(&self, samples: Samples<'_>) -> Result<Option<Groups>> {
        let mut all = self.0.iter().map(|columns| Groups::read(columns, samples)).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|groups| groups.count);
        if let Some(other) = all.iter().find(|groups| !groups.lie_within(&all[0])) {
            let (widest, other) = (&all[0].name, &other.name);
            refuse!(
                "the groups of {} and of {} cross; if each {widest} numbers its own, write (1|{widest}/{other}), and \
                 otherwise make {widest} an ordinary covariate",
                quoted(widest),
                quoted(other)
            );
        }
        Ok(all.into_iter().next())
    }
}

impl Groups {
    fn read(columns: &[&Column], samples: Samples<'_>) -> Result<Self> {
        let mut codes = vec![0; samples.rows.len()];
        for column in columns {
            let pairs: Vec<(u32, u32)> = codes.into_iter().zip(samples.labels(column)?.codes).collect();
            let mut distinct = pairs.clone();
            distinct.sort_unstable();
            distinct.dedup();
            codes = pairs.iter().map(|pair| distinct.partition_point(|other| other < pair) as u32).collect();
        }
        let name = columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(":");
        Ok(Self { name, count: codes.iter().max().map_or(0, |&last| last as usize + 1), codes })
    }

    fn lie_within(&self, wider: &Self) -> bool {
        let mut homes = IdMap::default();
        self.codes.iter().zip(&wider.codes).all(|(code, home)| *homes.entry(code).or_insert(home) == home)
    }
}

/// The columns whose names suggest subjects.
pub(crate) fn named_like_subjects(metadata: &Metadata) -> Vec<String> {
    let is_like = |name: &&str| name.eq_ignore_ascii_case("pid") || ends_in_one_of(SUBJECT_WORDS, name);
    metadata.column_names().into_iter().filter(is_like).map(str::to_owned).collect()
}

fn ends_in_one_of(words: &str, name: &str) -> bool {
    let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let ends = ["id", "number", "num", "no", "nr", "code", "name"];
    let stem = ends.iter().find_map(|end| letters.strip_suffix(end)).unwrap_or(&letters);
    words.split_whitespace().any(|word| stem.ends_with(word))
}

/// The `covariate` as levels, if its `column` numbers batches. A straight line through those would leave their effects in.
pub(super) fn with_batches_as_levels(covariate: Covariate, column: &Column) -> Covariate {
    let is_plain_number = matches!(covariate.shape, Shape::Number) && covariate.name == column.name;
    if !is_plain_number || matches!(column.cells, Cells::Numeric(_)) || !ends_in_one_of(BATCH_WORDS, &column.name) {
        return covariate;
    }
    let batches = Factor::of_numbers(&covariate.values);
    let are_whole = covariate.values.iter().all(|value| value.fract() == 0.0);
    if are_whole && (3..=covariate.values.len() / FEWEST_IN_A_BATCH).contains(&batches.levels.len()) {
        Covariate::new(covariate.name, Values::Levels(batches))
    } else {
        covariate
    }
}

/// How many subjects the `column` would give the `samples`, if enough of them repeat for that to matter.
pub(super) fn repeats(column: &Column, samples: Samples<'_>) -> Option<usize> {
    let mut cells: Vec<_> = samples.rows.iter().map(|&row| column.text(row)).filter(|cell| !cell.is_empty()).collect();
    let known = cells.len();
    cells.sort_unstable();
    cells.dedup();
    (cells.len() >= FEWEST_SUBJECTS && 10 * cells.len() <= 9 * known).then_some(cells.len())
}

/// The first of the `covariates` that is named like a time, and whose numbers change within a subject.
pub(super) fn times(covariates: &[&Column], subjects: &Groups, samples: Samples<'_>) -> Option<Covariate> {
    let is_time = |column: &&&Column| TIME_WORDS.iter().any(|word| column.name.to_lowercase().contains(word));
    covariates.iter().filter(is_time).find_map(|column| {
        let (values, mut firsts) = (samples.numbers(column).ok()?, IdMap::default());
        let changes =
            subjects.codes.iter().zip(&values).any(|(subject, time)| *firsts.entry(subject).or_insert(time) != time);
        changes.then(|| Covariate { name: column.name.clone(), values, shape: Shape::Number })
    })
}
