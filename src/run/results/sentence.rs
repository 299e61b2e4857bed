//! A clade or a feature in words that can be quoted.

use super::{Clade, NamedFeature};
use crate::{
    error::quoted,
    evidence::{Difference, Trait},
    inference::Direction,
    model::Wording,
    numeric::{PValue, Significant},
};

impl Clade {
    pub(crate) fn sentence(&self, wording: &Wording) -> String {
        let lead = quoted(&self.lead_id);
        let subject = match (&self.taxon, self.features) {
            (Some(taxon), 1) => format!("{taxon} (1 feature)"),
            (Some(taxon), count) => format!("{taxon} ({count} features)"),
            (None, 1) => lead,
            (None, count) => format!("The clade of {lead} ({count} features)"),
        };
        let mixed = if self.direction == Direction::Mixed { "; some of its features go the other way" } else { "" };
        format!("{subject} {}{mixed}", finding(self.difference, self.q_value, self.group.as_deref(), wording))
    }
}

impl NamedFeature {
    pub(crate) fn sentence(&self, wording: &Wording) -> String {
        let taxon = self.taxon.as_ref().filter(|&taxon| *taxon != self.feature_id);
        let taxon = taxon.map(|taxon| format!(" ({taxon})")).unwrap_or_default();
        let finding = finding(self.difference, self.q_value, self.group.as_deref(), wording);
        format!("{}{taxon} {finding}", quoted(&self.feature_id))
    }
}

fn finding(difference: Difference, q_value: PValue, group: Option<&str>, wording: &Wording) -> String {
    let Difference { effect, effect_low, effect_high, differs_in, .. } = difference;
    // The fold change for one unit of a number may be very near 1, and a large one reads best in full.
    let digits = |effect: f64| (2.0 - effect.abs().log10()).clamp(2.0, 9.0) as usize;
    let [fold, low, high] = [effect, effect_low, effect_high].map(|value| match value.exp2() {
        fold @ 99.5..1e6 => format!("{fold:.0}"),
        fold => format!("{:.digits$}", Significant(fold), digits = digits(value).min(digits(effect) + 1)),
    });
    let what = match differs_in {
        Trait::Abundance => "as abundant where present",
        Trait::Presence => "as often present",
        Trait::Both => "as abundant overall",
    };
    let (direction, comparison, per) = (Direction::of(effect).name(), wording.comparison(group), &wording.per);
    format!("is {direction} {comparison}: {fold} times {what}{per} (95% interval {low} to {high}), q = {q_value:.2}")
}
