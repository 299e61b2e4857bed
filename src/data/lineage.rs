//! Names for features and clades, from their lineages.

/// No database has more, and the work on a lineage grows with their square.
const MOST_RANKS: usize = 64;

/// How the names start that databases give in place of one.
const PLACEHOLDERS: [&str; 8] = [
    "uncultured",
    "unclassified",
    "unidentified",
    "unassigned",
    "unknown",
    "metagenome",
    "gut metagenome",
    "ambiguous",
];

pub(super) fn parts(lineage: &str) -> impl Iterator<Item = &str> {
    lineage.split([';', '|']).take(MOST_RANKS).map(|part| without_confidence(part.trim()))
}

/// mothur writes `Blautia(97)`, and with RDP's names `"Bacteroidetes"(100)`.
fn without_confidence(part: &str) -> &str {
    let split = part.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    split.filter(|(_, confidence)| confidence.parse::<f64>().is_ok()).map_or(part, |(name, _)| name).trim_matches('"')
}

/// A lineage's names from the top, without prefixes such as `g__`, down to the last that names something.
pub(crate) fn ranks(lineage: &str) -> Vec<&str> {
    fn bare(rank: &str) -> &str {
        rank.split_once("__").filter(|(prefix, _)| prefix.len() <= 4).map_or(rank, |(_, name)| name)
    }
    let mut ranks: Vec<&str> = parts(lineage).map(bare).collect();
    ranks.truncate(ranks.iter().rposition(|name| is_name(name)).map_or(0, |last| last + 1));
    ranks
}

pub(crate) fn is_name(name: &str) -> bool {
    let starts_with = |start: &&str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    // This one also follows the name of the rank above, as in `Bacillales_Incertae_Sedis_XI`.
    let is_of_uncertain_place = name.as_bytes().windows(8).any(|word| word.eq_ignore_ascii_case(b"incertae"));
    !matches!(name, "" | "NA") && !is_of_uncertain_place && !PLACEHOLDERS.iter().any(starts_with)
}

/// The lowest name. An epithet such as `iners`, or a code such as `UCG-005`, gets the name above it too.
pub(crate) fn name(ranks: &[&str]) -> Option<String> {
    let mut names = ranks.iter().rev().filter(|name| is_name(name));
    let lowest = *names.next()?;
    let stands_alone = !lowest.starts_with(char::is_lowercase) && lowest.contains(char::is_lowercase);
    let above = names.next().filter(|_| !stands_alone);
    Some(above.map_or_else(|| lowest.to_owned(), |above| format!("{above} {lowest}")).replace('_', " "))
}

pub(crate) fn lowest_name(lineage: &str) -> Option<String> {
    name(&ranks(lineage))
}

/// The name of the lowest taxon that has more than half of the weight of all the `members`.
pub(crate) fn of_majority<'a>(members: impl Iterator<Item = (Option<&'a str>, f64)>) -> Option<String> {
    let mut members: Vec<(Vec<&str>, f64)> =
        members.map(|(lineage, weight)| (lineage.map(ranks).unwrap_or_default(), weight)).collect();
    members.sort_by(|left, right| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)));
    let weight_of = |members: &[(Vec<&str>, f64)]| members.iter().map(|member| member.1).sum::<f64>();
    let (half, mut taxon, mut depth) = (0.5 * weight_of(&members), &members[..], 0);
    while let Some(below) = taxon
        .chunk_by(|left, right| left.0.get(depth) == right.0.get(depth))
        .find(|below| depth < below[0].0.len() && weight_of(below) > half)
    {
        (taxon, depth) = (below, depth + 1);
    }
    name(&taxon.first()?.0[..depth])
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
            ("o__Bacillales; f__Bacillales_Incertae_Sedis_XI; g__Incertae Sedis", Some("Bacillales")),
            ("Bacteria(100);\"Bacteroidetes\"(97);unclassified(97);", Some("Bacteroidetes")),
            ("Unassigned", None),
        ];
        for (lineage, expected) in cases {
            assert_eq!(name(&ranks(lineage)).as_deref(), expected);
        }
    }

    #[test]
    fn a_clade_is_named_for_most_of_its_reads() {
        let named = |weights: [f64; 3]| {
            of_majority([Some("Top;Family;One"), Some("Top;Family;Two"), None].into_iter().zip(weights))
        };
        assert_eq!(named([6.0, 3.0, 1.0]).as_deref(), Some("One"));
        assert_eq!(named([4.0, 3.0, 1.0]).as_deref(), Some("Family"));
        assert_eq!(named([1.0, 1.0, 5.0]), None);
    }
}
