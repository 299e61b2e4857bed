//! The main taxa, as coloured bands along the features.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::plot::{Colour, Key, PALE};
use crate::data::lineage;

/// From Paul Tol's muted scheme for colour-blind readers, less the hues that mark hits.
const COLOURS: [Colour; 7] = ["#44aa99", "#ddcc77", "#332288", "#999933", "#882255", "#117733", "#aa4499"];
/// The bands show the lowest rank at which the coloured taxa hold this share of the features that have a lineage.
const LEAST_COVER: f64 = 0.75;
const MOST_RANKS: usize = 8;

pub(super) struct TaxonBands {
    /// The largest first.
    names: Vec<String>,
    /// By position.
    taxon_at: Vec<Option<usize>>,
}

impl TaxonBands {
    pub fn new<'a>(lineages: impl Iterator<Item = Option<&'a str>>) -> Self {
        let lineages: Vec<Vec<&str>> = lineages.map(|lineage| lineage::ranks(lineage.unwrap_or_default())).collect();
        let named = lineages.iter().filter(|ranks| !ranks.is_empty()).count() as f64;
        let mut chosen: Vec<&[&str]> = Vec::new();
        for depth in 1..=MOST_RANKS {
            let mut sizes = HashMap::with_hasher(foldhash::fast::FixedState::default());
            lineages
                .iter()
                .filter_map(|ranks| ranks.get(..depth))
                .for_each(|taxon| *sizes.entry(taxon).or_insert(0_u32) += 1);
            let mut sizes: Vec<(&[&str], u32)> = sizes.into_iter().collect();
            sizes.sort_unstable_by_key(|&(taxon, size)| (Reverse(size), taxon));
            sizes.truncate(COLOURS.len());
            let covered: u32 = sizes.iter().map(|&(_, size)| size).sum();
            if chosen.len() > 1 && f64::from(covered) < LEAST_COVER * named || sizes.is_empty() {
                break;
            }
            chosen = sizes.into_iter().map(|(taxon, _)| taxon).collect();
        }
        Self {
            names: chosen.iter().map(|taxon| lineage::name(taxon).unwrap_or_else(|| "Unnamed".to_owned())).collect(),
            taxon_at: lineages.iter().map(|ranks| chosen.iter().position(|taxon| ranks.starts_with(taxon))).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = (Key, &str)> {
        let other = (!self.is_empty() && self.taxon_at.contains(&None)).then_some((Key::Patch(PALE), "Other"));
        COLOURS.into_iter().zip(&self.names).map(|(colour, name)| (Key::Patch(colour), name.as_str())).chain(other)
    }

    /// The first `count` positions as runs of one colour. Where several share one of `pixels`, the commonest wins.
    pub fn runs(&self, count: usize, pixels: f64) -> Vec<(Range<usize>, Colour)> {
        let (mut runs, step) = (Vec::<(Range<usize>, Colour)>::new(), (count as f64 / pixels).ceil().max(1.0) as usize);
        for (index, taxa) in self.taxon_at[..count].chunks(step).enumerate().filter(|_| !self.is_empty()) {
            let votes = |taxon: &usize| taxa.iter().filter(|own| own.unwrap_or(COLOURS.len()) == *taxon).count();
            let colour = (0..=COLOURS.len())
                .max_by_key(votes)
                .and_then(|taxon| COLOURS.get(taxon))
                .map_or(PALE, |colour| colour);
            let span = index * step..index * step + taxa.len();
            match runs.last_mut() {
                Some((run, last)) if *last == colour => run.end = span.end,
                _ => runs.push((span, colour)),
            }
        }
        runs
    }
}
