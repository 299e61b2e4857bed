//! Names for features and clades, from their lineages.

/// A taxon is common to a clade if it holds this share of the hits, so that a few misplaced ones do not hide it.
const COMMON_SHARE: f64 = 0.9;

/// How the names start that databases give in place of one.
const PLACEHOLDERS: [&str; 9] = [
    "uncultured",
    "unclassified",
    "unidentified",
    "unassigned",
    "unknown",
    "incertae",
    "metagenome",
    "gut metagenome",
    "ambiguous",
];

/// A lineage's names from the top, without prefixes such as `g__`, down to the last that names something.
pub(crate) fn ranks(lineage: &str) -> Vec<&str> {
    fn bare(rank: &str) -> &str {
        rank.split_once("__").filter(|(prefix, _)| prefix.len() <= 4).map_or(rank, |(_, name)| name)
    }
    let mut ranks: Vec<&str> = lineage.split([';', '|']).map(|rank| bare(rank.trim())).collect();
    ranks.truncate(ranks.iter().rposition(|name| is_name(name)).map_or(0, |last| last + 1));
    ranks
}

fn is_name(name: &str) -> bool {
    let starts_with = |start: &&str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    !matches!(name, "" | "NA") && !PLACEHOLDERS.iter().any(starts_with)
}

/// The lowest name. An epithet such as `iners`, or a code such as `UCG-005`, gets the name above it too.
pub(crate) fn name(ranks: &[&str]) -> Option<String> {
    let mut names = ranks.iter().rev().filter(|name| is_name(name));
    let lowest = *names.next()?;
    let stands_alone = !lowest.starts_with(char::is_lowercase) && lowest.contains(char::is_lowercase);
    let above = names.next().filter(|_| !stands_alone);
    Some(above.map_or_else(|| lowest.to_owned(), |above| format!("{above} {lowest}")).replace('_', " "))
}

/// The lowest taxon that holds nearly all of the lineages.
pub(crate) fn lowest_common<'a>(lineages: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut lineages: Vec<Vec<&str>> = lineages.map(ranks).filter(|ranks| !ranks.is_empty()).collect();
    // A taxon's lineages sort together, so one with a majority holds the median.
    let middle = lineages.len().checked_sub(1)? / 2;
    let median = lineages.select_nth_unstable(middle).1.clone();
    let is_common = |taxon: &&[&str]| {
        lineages.iter().filter(|lineage| lineage.starts_with(taxon)).count() as f64
            >= COMMON_SHARE * lineages.len() as f64
    };
    name((1..=median.len()).map(|depth| &median[..depth]).take_while(is_common).last()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_say_something() {
        let cases = [
            ("k__Bacteria; o__RF39; f__; g__; s__", Some("Bacteria RF39")),
            ("f__Lactobacillaceae; g__Lactobacillus; s__iners", Some("Lactobacillus iners")),
            ("k__Bacteria|g__Bacteroides|s__Bacteroides_fragilis", Some("Bacteroides fragilis")),
            ("Bacteria;Nocardia;D_6__uncultured bacterium", Some("Nocardia")),
            ("Unassigned", None),
        ];
        for (lineage, expected) in cases {
            assert_eq!(name(&ranks(lineage)).as_deref(), expected);
        }
    }

    #[test]
    fn the_common_taxon_overlooks_one_stray_in_ten() {
        let with_stray = |count| std::iter::repeat_n("Top;Family;Genus", count).chain(["Top;Other;Genus"]);
        assert_eq!(lowest_common(with_stray(9)).as_deref(), Some("Genus"));
        assert_eq!(lowest_common(with_stray(8)).as_deref(), Some("Top"));
        assert_eq!(lowest_common(["One", "Two"].into_iter()), None);
    }
}
