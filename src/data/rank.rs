//! The ranks of a lineage, and where each stands in one.

use std::str::FromStr;

use serde::Serialize;

use super::lineage;
use crate::error::{Error, Result, quoted, refuse};

/// A taxonomic rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    /// `d__`.
    Domain,
    /// `k__`.
    Kingdom,
    /// `p__`.
    Phylum,
    /// `c__`.
    Class,
    /// `o__`.
    Order,
    /// `f__`.
    Family,
    /// `g__`.
    Genus,
    /// `s__`.
    Species,
    /// `t__`.
    Strain,
}

/// From the top down, with the letter that marks each in a lineage.
const RANKS: [(Rank, &str, &str); 9] = [
    (Rank::Domain, "d", "domain"),
    (Rank::Kingdom, "k", "kingdom"),
    (Rank::Phylum, "p", "phylum"),
    (Rank::Class, "c", "class"),
    (Rank::Order, "o", "order"),
    (Rank::Family, "f", "family"),
    (Rank::Genus, "g", "genus"),
    (Rank::Species, "s", "species"),
    (Rank::Strain, "t", "strain"),
];

/// Unmarked lineages are counted from one of these, and must go down to the family at least and the species at most.
const KINGDOMS: [&str; 6] = ["bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses"];

impl Rank {
    pub(crate) fn name(self) -> &'static str {
        RANKS[self as usize].2
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        RANKS.iter().find(|rank| rank.2 == name).map(|rank| rank.0)
    }

    /// Such as `g__`.
    pub(crate) fn mark(self) -> String {
        format!("{}__", RANKS[self as usize].1)
    }

    /// The ranks of a lineage's names, where they have no marks.
    pub(crate) fn by_place() -> impl Iterator<Item = Self> {
        RANKS[Self::Kingdom as usize..].iter().map(|rank| rank.0).chain(std::iter::repeat(Self::Strain))
    }

    /// The rank that a name such as `g__Blautia` is marked with.
    pub(crate) fn marked(name: &str) -> Option<Self> {
        let letter = name.trim_start().get(..3)?.strip_suffix("__")?;
        RANKS.iter().find(|rank| rank.1 == letter).map(|rank| rank.0)
    }

    /// A `lineage`'s bare names with their ranks, as far as they name something. Those without a mark count from the kingdom.
    pub(crate) fn of_each(lineage: &str) -> Vec<(Self, &str)> {
        let names = lineage::parts(lineage).zip(lineage::ranks(lineage));
        let names = names.skip_while(|(_, name)| name.eq_ignore_ascii_case("root"));
        names
            .zip(Self::by_place())
            .map(|((part, name), by_place)| (Self::marked(part).unwrap_or(by_place), name))
            .collect()
    }

    /// Refuses `lineages` in which [`Self::of_each`] would only be guessing.
    pub(crate) fn check_known(lineages: &[&str]) -> Result<()> {
        let is_marked =
            lineages.iter().flat_map(|lineage| lineage::parts(lineage)).any(|part| Self::marked(part).is_some());
        let named: Vec<Vec<(Self, &str)>> = lineages.iter().map(|lineage| Self::of_each(lineage)).collect();
        let has_kingdom =
            named.iter().filter_map(|names| names.first()).any(|(_, top)| KINGDOMS.contains(&&*top.to_lowercase()));
        let lowest = named.iter().filter_map(|names| Some(names.last()?.0)).max().unwrap_or(Self::Domain);
        if !(is_marked || has_kingdom && (Self::Family..=Self::Species).contains(&lowest)) {
            refuse!(
                "the lineages do not run from the kingdom down in the seven usual ranks, so it is not clear which name has \
                 which rank; mark the names as in p__Firmicutes or g__Blautia"
            );
        }
        Ok(())
    }
}

impl FromStr for Rank {
    type Err = Error;

    /// From its name or its letter.
    fn from_str(text: &str) -> Result<Self> {
        let found =
            RANKS.iter().find(|(_, letter, name)| [letter, name].iter().any(|form| form.eq_ignore_ascii_case(text)));
        let names = RANKS.map(|rank| rank.2).join(", ");
        found
            .map(|rank| rank.0)
            .ok_or_else(|| Error::Option(format!("{} is not a rank; use one of {names}", quoted(text))))
    }
}
