//! The columns of the results, defined once for the text table and the Python frame.

use std::{borrow::Cow, fmt::Write};

use super::{Results, Row, Test};
use crate::{Neighbours, PValue, decimal::Significant};

pub(crate) struct Column {
    pub name: String,
    pub cells: Cells,
}

/// How a column's value is got from a row. `None` means that there is none, as for a feature without a test.
pub(crate) enum Cells {
    Text(for<'a> fn(&Row<'a>) -> Option<Cow<'a, str>>),
    Probability(fn(&Test<'_>) -> Option<PValue>),
    /// With the significant digits that it has in text.
    Number(usize, NumberOf),
    Whole(fn(&Test<'_>) -> Option<usize>),
    Flag(fn(&Test<'_>) -> Option<bool>),
}

type NumberOf = Box<dyn Fn(&Row<'_>) -> Option<f64> + Sync>;

fn of_row(digits: usize, get: fn(&Row<'_>) -> f64) -> Cells {
    Cells::Number(digits, Box::new(move |row| Some(get(row))))
}

fn of_test(digits: usize, get: impl Fn(&Test<'_>) -> f64 + Sync + 'static) -> Cells {
    Cells::Number(digits, Box::new(move |row| row.test.as_ref().map(&get).filter(|number| !number.is_nan())))
}

impl Results {
    pub(crate) fn columns(&self, per_c: bool) -> Vec<Column> {
        use Cells::{Flag, Probability, Text, Whole};

        let mut columns = Vec::new();
        let mut add = |name: &str, cells: Cells| columns.push(Column { name: name.to_owned(), cells });
        if self.outcomes.len() > 1 {
            add("outcome", Text(|row| Some(row.outcome.into())));
        }
        add("feature_id", Text(|row| Some(row.feature_id.into())));
        add("p_value", Probability(|test| Some(test.p_value)));
        add("q_value", Probability(|test| Some(test.q_value)));
        add("log10_p", of_test(9, |test| test.p_value.log10()));
        add("best_c", of_test(12, |test| test.best_c));
        add("single_p_value", Probability(|test| Some(test.single_p_value)));
        add("single_q_value", Probability(|test| Some(test.single_q_value)));
        add("effect", of_test(8, |test| test.effect.estimate));
        add("effect_se", of_test(8, |test| test.effect.standard_error));
        add("own_share", of_test(6, |test| test.own_share));
        add("drivers", Text(|row| row.test.as_ref().map(|test| drivers(test).into())));
        add("clade", Whole(|test| test.clade));
        add("prevalence", of_row(6, |row| row.prevalence));
        add("mean_abundance", of_row(6, |row| row.mean_abundance));
        add("taxonomy", Text(|row| Some(row.taxonomy.unwrap_or_default().into())));
        add("status", Text(|row| Some(row.status.to_string().into())));
        if self.outcomes.iter().any(|outcome| !outcome.most_distinct.is_empty()) {
            add("group", Text(|row| row.test.as_ref().map(|test| test.group.unwrap_or_default().into())));
        }
        let (options, analysis) = (&self.summary.options, &self.outcomes[0].shared.analysis);
        let has_both_kinds = options.neighbours == Neighbours::Both;
        if has_both_kinds {
            add("best_neighbours", Text(|row| row.test.as_ref().map(|test| best_neighbours(test).into())));
        }
        if let Some(plan) = analysis.permutations {
            add("permutation_p_value", Probability(|test| Some(test.permutation?.p_value)));
            add("permutation_q_value", Probability(|test| test.permutation_q_value));
            add("permutations", Whole(|test| Some(test.permutation?.count as usize)));
            add("at_floor", Flag(|test| Some(test.permutation?.is_at_floor)));
            if plan.family_wise > 0 {
                add("family_wise_p_value", Probability(|test| test.permutation?.family_wise_p_value));
            }
        }
        for (place, c) in self.outcomes[0].grid().iter().enumerate().filter(|_| per_c) {
            let is_second_kind = has_both_kinds && analysis.neighbours_at(place) == Some(Neighbours::Coabundance);
            let kind = if is_second_kind { "coabundance_" } else { "" };
            add(&format!("log10_p_{kind}c{c}"), of_test(9, move |test| test.p_by_c[place].log10()));
        }
        columns
    }
}

fn best_neighbours(test: &Test<'_>) -> &'static str {
    test.best_neighbours.map_or("none", |kind| if kind == Neighbours::Tree { "tree" } else { "coabundance" })
}

fn drivers(test: &Test<'_>) -> String {
    let mut text = String::with_capacity(128);
    for driver in &test.drivers {
        let separator = if text.is_empty() { "" } else { ";" };
        // Writing to a string cannot fail.
        let _ = write!(text, "{separator}{}:{:.3}", driver.feature_id, Significant(driver.share));
    }
    text
}
