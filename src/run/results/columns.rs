//! The columns of the two tables.

use super::{
    Clade, Layout, Row, Test,
    cells::{Cells, Column, ColumnType, LOG_DIGITS},
};
use crate::{inference::Direction, neighbours::Neighbours, numeric::Significant};

impl Layout {
    /// The columns of the table of features.
    pub fn columns<'a>(&self, per_c: bool) -> Vec<Column<Row<'a>>> {
        use Cells::{AtPlace, Flag, Label, Number, Probability, Text, Whole};

        let mut columns = Vec::new();
        let mut add = |name: &str, cells: Cells<Row<'a>>| columns.push(Column { name: name.to_owned(), cells });
        if self.has_several_outcomes {
            add("outcome", Label(|row| row.outcome));
        }
        add("feature_id", Label(|row| row.feature_id));
        add("p_value", Probability(|row| Some(test(row)?.p_value)));
        add("q_value", Probability(|row| Some(test(row)?.q_value)));
        add("log10_p", Number(LOG_DIGITS, |row| Some(test(row)?.p_value.log10())));
        add("best_c", Number(12, |row| Some(test(row)?.best_c)));
        add("single_p_value", Probability(|row| Some(test(row)?.single_p_value)));
        add("single_q_value", Probability(|row| Some(test(row)?.single_q_value)));
        add("effect", Number(8, |row| Some(test(row)?.effect.estimate)));
        add("effect_se", Number(8, |row| Some(test(row)?.effect.standard_error)));
        add("own_share", Number(6, |row| Some(test(row)?.own_share)));
        add("drivers", Text(|row| Some(drivers(test(row)?).into())));
        add("clade", Whole(|row| row.clade));
        add("prevalence", Number(6, |row| Some(row.prevalence)));
        add("mean_abundance", Number(6, |row| Some(row.mean_abundance)));
        add("taxonomy", Label(|row| row.taxonomy.unwrap_or_default()));
        add("status", Label(|row| row.status.name()));
        if self.has_groups {
            add("group", Text(|row| Some(test(row)?.group.unwrap_or_default().into())));
        }
        if self.has_both_kinds {
            add("best_neighbours", Text(|row| Some(best_neighbours(test(row)?).into())));
        }
        if let Some(schedule) = self.permutations {
            add("permutation_p_value", Probability(|row| Some(test(row)?.permutation?.p_value)));
            add("permutation_q_value", Probability(|row| test(row)?.permutation_q_value));
            add("permutations", Whole(|row| Some(test(row)?.permutation?.count as usize)));
            add("at_floor", Flag(|row| Some(test(row)?.permutation?.is_at_floor)));
            if schedule.family_wise > 0 {
                add("family_wise_p_value", Probability(|row| test(row)?.permutation?.family_wise_p_value));
            }
        }
        for (place, c) in self.grid.values().enumerate().filter(|_| per_c) {
            let is_second_kind = self.has_both_kinds && self.grid.kind_at(place) == Some(Neighbours::Coabundance);
            let kind = if is_second_kind { "coabundance_" } else { "" };
            add(
                &format!("log10_p_{kind}c{c}"),
                AtPlace(place, |row, place| Some(test(row)?.p_by_c[place.index()].log10())),
            );
        }
        add("feature_p_value", Probability(|row| Some(row.own?.difference.p_value)));
        add("feature_q_value", Probability(|row| Some(row.own?.q_value)));
        add("feature_direction", Text(|row| Some(Direction::of(row.own?.difference.effect).name().into())));
        add("feature_differs_in", Text(|row| Some(row.own?.difference.differs_in.name().into())));
        add("feature_effect", Number(6, |row| Some(row.own?.difference.effect)));
        add("feature_effect_low", Number(6, |row| Some(row.own?.difference.effect_low)));
        add("feature_effect_high", Number(6, |row| Some(row.own?.difference.effect_high)));
        if self.has_groups {
            add("feature_group", Text(|row| Some(row.own?.group.unwrap_or_default().into())));
        }
        columns
    }

    /// The columns of the table of clades, whose rows are an outcome's name and a clade.
    pub fn clade_columns<'a>(&self) -> Vec<Column<(&'a str, &'a Clade)>> {
        use Cells::{Label, Number, Probability, Whole};

        let mut columns = Vec::new();
        let mut add =
            |name: &str, cells: Cells<(&'a str, &'a Clade)>| columns.push(Column { name: name.to_owned(), cells });
        if self.has_several_outcomes {
            add("outcome", Label(|(outcome, _)| outcome));
        }
        add("clade", Whole(|(_, clade)| Some(clade.number)));
        add("taxon", Label(|(_, clade)| clade.taxon.as_deref().unwrap_or_default()));
        add("features", Whole(|(_, clade)| Some(clade.features)));
        add("direction", Label(|(_, clade)| clade.direction.name()));
        if self.has_groups {
            add("group", Label(|(_, clade)| clade.group.as_deref().unwrap_or_default()));
        }
        add("effect", Number(6, |(_, clade)| Some(clade.difference.effect)));
        add("effect_low", Number(6, |(_, clade)| Some(clade.difference.effect_low)));
        add("effect_high", Number(6, |(_, clade)| Some(clade.difference.effect_high)));
        add("p_value", Probability(|(_, clade)| Some(clade.difference.p_value)));
        add("q_value", Probability(|(_, clade)| Some(clade.q_value)));
        add("differs_in", Label(|(_, clade)| clade.difference.differs_in.name()));
        add("abundance_p_value", Probability(|(_, clade)| clade.abundance_p_value));
        add("presence_p_value", Probability(|(_, clade)| clade.presence_p_value));
        add("prevalence", Number(6, |(_, clade)| Some(clade.prevalence)));
        add("lead", Label(|(_, clade)| &clade.lead_id));
        add("members", Cells::List(|(_, clade)| &clade.members));
        columns
    }

    /// Every column that either table can have, with its type.
    pub fn column_types(&self) -> Vec<(String, ColumnType)> {
        let features = self.columns(true).into_iter().map(|column| (column.name, column.cells.column_type()));
        features
            .chain(self.clade_columns().into_iter().map(|column| (column.name, column.cells.column_type())))
            .collect()
    }
}

fn test<'r, 'a>(row: &'r Row<'a>) -> Option<&'r Test<'a>> {
    row.test.as_ref()
}

fn best_neighbours(test: &Test<'_>) -> &'static str {
    test.best_neighbours.map_or("none", |kind| if kind == Neighbours::Tree { "tree" } else { "coabundance" })
}

fn drivers(test: &Test<'_>) -> String {
    let mut text = String::with_capacity(128);
    for driver in &test.drivers {
        text.extend([if text.is_empty() { "" } else { ";" }, driver.feature_id, ":"]);
        // Writing to a string cannot fail.
        let _ = Significant(driver.share).write(&mut text, 3);
    }
    text
}
