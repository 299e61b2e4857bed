//! The order of a column's levels. The alphabet's is never trusted: it puts high before low.

use super::variable::{Factor, same_value};
use crate::{
    data::{Column, numbers::finite},
    error::{Result, quoted, refuse, some_of},
};

/// Words that have an order among themselves.
const SCALES: [&[&str]; 4] = [
    &["0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"],
    &["none", "low", "medium", "moderate", "intermediate", "mid", "high"],
    &["none", "mild", "moderate", "severe"],
    &["early", "mid", "middle", "late"],
];

/// The `factor` with its levels in the `given` order, or else in that which its `column` declares or its levels show.
pub(super) fn in_order(factor: Factor, column: &Column, given: &[String]) -> Result<Factor> {
    let levels = &factor.levels;
    let ranks = if !given.is_empty() {
        let rank = |level: &String| given.iter().position(|typed| same_value(level, typed));
        if let Some(unlisted) = levels.iter().find(|level| rank(level).is_none()) {
            refuse!("column {} has {}, which the levels of ordered() lack", quoted(&column.name), quoted(unlisted));
        }
        levels.iter().filter_map(rank).map(|rank| rank as f64).collect()
    } else if column.has_level_order() {
        return Ok(factor);
    } else if let Some(ranks) = evident_ranks(levels) {
        ranks
    } else {
        refuse!(
            "the order of {} in column {} cannot be told; list them from the lowest, as in ordered({}, low, high)",
            some_of(levels, 10),
            quoted(&column.name),
            column.name
        );
    };
    let mut order: Vec<usize> = (0..levels.len()).collect();
    order.sort_by(|&left, &right| ranks[left].total_cmp(&ranks[right]));
    Ok(factor.reordered(&order))
}

/// For numbers and the words of one scale, also after a start that all share, as in `Stage II` or `T3`.
fn evident_ranks(levels: &[String]) -> Option<Vec<f64>> {
    let levels: Vec<String> = levels.iter().map(|level| level.to_lowercase()).collect();
    let first = levels.first()?;
    let starts = first.char_indices().map(|(end, _)| &first[..end]);
    for start in starts.take_while(|start| levels.iter().all(|level| level.starts_with(start))) {
        let rests = || levels.iter().map(|level| level[start.len()..].trim_start());
        // In `day-7`, the hyphen is no minus.
        let is_hyphenated = !start.is_empty() && rests().all(|rest| rest.starts_with('-'));
        let numbers = rests().map(|rest| finite(rest).filter(|_| !is_hyphenated)).collect::<Option<Vec<f64>>>();
        let on_scale = |scale: &&[&str]| {
            rests().map(|rest| scale.iter().position(|word| *word == rest).map(|rank| rank as f64)).collect()
        };
        if let Some(ranks) = numbers.or_else(|| SCALES.iter().find_map(on_scale)) {
            return Some(ranks);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_numerals_and_grades_have_an_order_and_names_have_none() {
        let ranks = |levels: &str| evident_ranks(&levels.split(',').map(String::from).collect::<Vec<_>>());
        assert_eq!(ranks("T10,T2,T1"), Some(vec![10.0, 2.0, 1.0]));
        assert_eq!(ranks("day-14,day-7"), Some(vec![14.0, 7.0]));
        assert_eq!(ranks("day-1,day0,day7"), Some(vec![-1.0, 0.0, 7.0]));
        assert_eq!(ranks("Stage IV,Stage I,Stage III"), Some(vec![4.0, 1.0, 3.0]));
        assert_eq!(ranks("High,Low,Medium"), Some(vec![6.0, 1.0, 2.0]));
        assert_eq!(ranks("adenoma,cancer,healthy"), None);
    }
}
