//! The parsers on random input.

use phylopost::{FeatureTable, Metadata, Tree};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// A tree's shape, with a length on each branch.
#[derive(Clone, Debug)]
struct Clade(Vec<(Clade, f64)>);

impl Clade {
    /// Newick without the final `;`. `label` names the tips, and `gap` goes between tokens.
    fn newick(&self, tips: &mut usize, label: &impl Fn(usize) -> String, gap: &str) -> String {
        if self.0.is_empty() {
            *tips += 1;
            return label(*tips - 1);
        }
        let child = |(child, length): &(Self, f64)| {
            format!("{gap}{}{gap}:{gap}{length:e}{gap}", child.newick(tips, label, gap))
        };
        format!("({})", self.0.iter().map(child).collect::<Vec<_>>().join(","))
    }

    fn length(&self) -> f64 {
        self.0.iter().map(|(child, length)| child.length() + length).sum()
    }
}

fn clades() -> impl Strategy<Value = Clade> {
    let fork = |inner| vec((inner, 1e-6..2.0), 1..4).prop_map(Clade);
    fork(Just(Clade(Vec::new())).prop_recursive(5, 40, 3, fork).boxed())
}

fn gaps() -> impl Strategy<Value = &'static str> {
    select(vec!["", " ", "\r\n\t", "[98]", "[&a={1,2};it's [nested]]"])
}

fn in_quotes(name: &str) -> String {
    format!("'{}'", name.replace('\'', "''"))
}

/// Mostly zeros, in runs of every length.
fn counts() -> impl Strategy<Value = (usize, Vec<f64>)> {
    let value = prop_oneof![12 => Just(0.0), 2 => (1..100_000_u32).prop_map(f64::from), 1 => (0..999_u32).prop_map(|n| f64::from(n) + 0.25)];
    (2..60_usize, 1..6_usize)
        .prop_flat_map(move |(samples, features)| (Just(samples), vec(value.clone(), samples * features)))
}

fn table_text(samples: usize, values: &[f64], delimiter: &str, zero: &str, ending: &str) -> String {
    let header: String = (0..samples).map(|sample| format!("{delimiter}s{sample}")).collect();
    let cell = |&value: &f64| if value == 0.0 { format!("{delimiter}{zero}") } else { format!("{delimiter}{value}") };
    let row =
        |(feature, row): (usize, &[f64])| format!("f{feature}{}{ending}", row.iter().map(cell).collect::<String>());
    format!("id{header}{ending}{}", values.chunks(samples).enumerate().map(row).collect::<String>())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn newick_keeps_names_and_lengths(clade in clades(), gap in gaps(), stem in "[a-c_ ;:,()'\"\\[\\]é]{0,6}") {
        let mut tips = 0;
        let tree = Tree::from_newick(&(clade.newick(&mut tips, &|tip| in_quotes(&format!("{stem}{tip}")), gap) + ";"))?;
        prop_assert_eq!(tree.tip_count(), tips);
        prop_assert!((0..tips).all(|tip| tree.tip_name(tip) == stem.clone() + &tip.to_string()));
        prop_assert!((tree.total_branch_length() - clade.length()).abs() < 1e-9);
        prop_assert_eq!(Tree::from_newick(&tree.to_newick())?, tree);
    }

    #[test]
    fn nexus_gives_the_tree_that_newick_does(clade in clades(), gap in gaps(), stem in "[a-c ;,=']{0,6}") {
        let (mut tips, name) = (0, |tip: usize| in_quotes(&format!("{stem}{tip}")));
        let numbered = clade.newick(&mut tips, &|tip| (tip + 1).to_string(), gap);
        let pairs: Vec<String> = (0..tips).map(|tip| format!("{} {}", tip + 1, name(tip))).collect();
        let nexus = format!(
            "#nexus\nBEGIN TAXA; TAXLABELS {} tree; END;\nBegin trees;{gap} Translate {};\ntree * t{gap} = [&R] {numbered};\nend;",
            name(0),
            pairs.join(",\n")
        );
        prop_assert_eq!(Tree::from_bytes(nexus.as_bytes())?, Tree::from_newick(&(clade.newick(&mut 0, &name, "") + ";"))?);
    }

    #[test]
    fn a_tree_cut_anywhere_is_refused(clade in clades(), gap in gaps(), cut: Index, start in select(vec!["", "#NEXUS begin trees; tree t = "])) {
        let text = format!("{start}{};", clade.newick(&mut 0, &|tip| format!("t{tip}"), gap));
        prop_assert!(Tree::from_bytes(text.as_bytes()).is_ok());
        prop_assert!(Tree::from_bytes(&text.as_bytes()[..cut.index(text.len())]).is_err());
    }

    #[test]
    fn a_table_keeps_its_values(
        (samples, values) in counts(),
        delimiter in select(vec!["\t", ",", ";", " ", ", "]),
        zero in select(vec!["0", "0.0", "0.00", "0.000000", "\"0\"", "0.000000000000000000e+00"]),
        ending in select(vec!["\n", "\r\n", "\r"]),
    ) {
        let table = FeatureTable::from_bytes(table_text(samples, &values, delimiter, zero, ending).as_bytes())?;
        let features = (0..values.len() / samples).map(|feature| format!("f{feature}"));
        prop_assert_eq!(table, FeatureTable::from_dense(features, (0..samples).map(|sample| format!("s{sample}")), &values)?);
    }

    #[test]
    fn a_row_with_a_cell_too_few_or_too_many_is_refused((samples, values) in counts(), extra in 1..20_usize, too_few: bool) {
        let cells = if too_few { samples.saturating_sub(extra) } else { samples + extra };
        let text = table_text(samples, &values, "\t", "0", "\n") + "last" + &"\t0".repeat(cells);
        prop_assert!(FeatureTable::from_bytes(text.as_bytes()).is_err());
    }

    #[test]
    fn damage_gives_a_sound_table_or_an_error((samples, values) in counts(), edits in vec((any::<Index>(), select(&b"\t\n\r\",;#-.e0\xFF"[..])), 1..6)) {
        let mut bytes = table_text(samples, &values, "\t", "0", "\n").into_bytes();
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Ok(table) = FeatureTable::from_bytes(&bytes) {
            prop_assert!(table.entries().all(|(_, sample, value)| sample < table.sample_ids().len() && value > 0.0));
        }
        if let Ok(metadata) = Metadata::from_bytes(&bytes) {
            prop_assert!(metadata.sample_ids().iter().all(|id| !id.is_empty()));
        }
    }
}
