//! The two lists: which clades and which features differ.

use std::collections::HashSet;

use phylopost::{
    Calibration, Clade, Direction, FeatureTable, Metadata, Model, NullCheck, Nulls, Options, OutcomeResults, PValue,
    Post, PowerCheck, Results, Scenario, Taxonomy, Trait, Tree,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::support::shared;

const SAMPLES: usize = 120;
const GENERA: usize = 30;
const IN_A_GENUS: usize = 8;

/// Genera of eight features each, whose last two are rare. Odd samples are cases, and four in a row share a subject.
struct Community {
    counts: Vec<Vec<f64>>,
    random: ChaCha8Rng,
}

fn id(feature: usize) -> String {
    format!("g{}f{}", feature / IN_A_GENUS, feature % IN_A_GENUS)
}

fn genus(number: usize) -> std::ops::Range<usize> {
    number * IN_A_GENUS..(number + 1) * IN_A_GENUS
}

fn is_case(sample: usize) -> bool {
    sample % 2 == 1
}

impl Community {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut count = |feature: usize| {
            let is_present = random.random_bool(if feature % IN_A_GENUS < 6 { 0.5 } else { 0.04 });
            if is_present { (6.0 + random.sample::<f64, _>(StandardNormal)).exp().ceil() } else { 0.0 }
        };
        let counts = (0..GENERA * IN_A_GENUS).map(|feature| (0..SAMPLES).map(|_| count(feature)).collect()).collect();
        Self { counts, random }
    }

    fn multiply(&mut self, features: impl IntoIterator<Item = usize>, fold: impl Fn(usize) -> f64) {
        for feature in features {
            (0..SAMPLES)
                .for_each(|sample| self.counts[feature][sample] = (self.counts[feature][sample] * fold(sample)).ceil());
        }
    }

    fn in_cases(&mut self, features: impl IntoIterator<Item = usize>, fold: f64) {
        self.multiply(features, |sample| if is_case(sample) { fold } else { 1.0 });
    }

    /// Genus 3 is four times as abundant in the cases, and genus 7 is gone from three quarters of them.
    fn with_two_effects(seed: u64) -> Self {
        let mut community = Self::new(seed);
        community.in_cases(genus(3), 4.0);
        community.multiply(genus(7), |sample| f64::from(!is_case(sample) || sample % 8 == 1));
        community
    }

    fn table(&self, scale: impl Fn(usize) -> f64) -> FeatureTable {
        let values: Vec<f64> =
            self.counts.concat().iter().enumerate().map(|(cell, count)| count * scale(cell % SAMPLES)).collect();
        FeatureTable::from_dense((0..self.counts.len()).map(id), samples(), &values).unwrap()
    }

    fn run(&self, model: Model) -> Results {
        Post::new(&self.table(|_| 1.0), &metadata(), model)
            .tree(&tree())
            .taxonomy(&taxonomy())
            .options(options())
            .run()
            .unwrap()
    }
}

fn samples() -> impl Iterator<Item = String> {
    (0..SAMPLES).map(|sample| format!("s{sample}"))
}

fn metadata() -> Metadata {
    let numbers = |of: fn(usize) -> usize| (0..SAMPLES).map(move |sample| of(sample) as f64);
    let texts = |of: fn(usize) -> &'static str| (0..SAMPLES).map(of);
    let metadata =
        Metadata::new(samples()).unwrap().with_text("group", texts(|sample| ["healthy", "ill"][sample % 2])).unwrap();
    let metadata = metadata.with_text("site", texts(|sample| ["a", "b", "c"][sample % 3])).unwrap();
    let metadata = metadata.with_numbers("subject", numbers(|sample| sample / 4)).unwrap();
    let metadata = metadata.with_numbers("ward", numbers(|sample| sample / 4 % 2)).unwrap();
    metadata.with_numbers("dose", numbers(|sample| sample * 7 % 11)).unwrap()
}

/// Ladders within the genera, and three families of ten genera.
fn tree() -> Tree {
    let of_genus =
        |number| genus(number).map(id).reduce(|clade, id| format!("({clade}:0.01,{id}:0.01)")).unwrap() + ":0.2";
    let genera: Vec<String> = (0..GENERA).map(of_genus).collect();
    let families: Vec<String> = genera.chunks(10).map(|genera| format!("({}):0.2", genera.join(","))).collect();
    Tree::from_newick(&format!("({});", families.join(","))).unwrap()
}

fn taxonomy() -> Taxonomy {
    let lineage = |number: usize| format!("k__Top; f__Family{}; g__Genus{number}; s__Incertae_Sedis", number / 10);
    Taxonomy::new((0..GENERA * IN_A_GENUS).map(|feature| (id(feature), lineage(feature / IN_A_GENUS)))).unwrap()
}

/// POST's grid plays no part in the lists.
fn options() -> Options {
    Options { c: Some(vec![0.0]), ..Options::default() }
}

#[track_caller]
fn clade(outcome: &OutcomeResults, taxon: &str) -> Clade {
    let mut named = outcome.clades().filter(|clade| clade.taxon.as_deref() == Some(taxon));
    let found = named.next().unwrap_or_else(|| panic!("no {taxon} in {:#?}", outcome.clades().collect::<Vec<_>>()));
    assert!(named.next().is_none() && found.features >= 6, "{found:?}");
    found
}

#[track_caller]
fn assert_near(clade: &Clade, direction: Direction, fold: f64) {
    let (found, margin) = (clade.difference, clade.difference.effect_high - clade.difference.effect);
    assert!(
        clade.direction == direction
            && (found.effect - fold.log2()).abs() < 1.5 * margin
            && margin < 0.5 * found.effect.abs(),
        "{clade:?}"
    );
}

#[test]
fn a_clade_is_found_whole_with_its_name_its_fold_change_and_what_differs() {
    let results = Community::with_two_effects(1).run(Model::new("group").covariates("dose"));
    let outcome = &results.outcomes()[0];
    let (higher, lower) = (clade(outcome, "Genus3"), clade(outcome, "Genus7"));
    assert_near(&higher, Direction::Higher, 4.0);
    assert_near(&lower, Direction::Lower, 0.25);
    assert_eq!([higher.difference.differs_in, lower.difference.differs_in], [Trait::Abundance, Trait::Presence]);
    assert!(outcome.clades().len() <= 3 && higher.members.contains(&higher.lead_id));
    assert!(higher.members.iter().any(|member| outcome.row(member).is_none()), "a rare member counts too");

    let named: HashSet<String> = outcome.named_features().map(|feature| feature.feature_id).collect();
    let planted: HashSet<String> = genus(3).take(6).chain(genus(7).take(6)).map(id).collect();
    assert!(named.is_superset(&planted) && named.len() <= 13, "{named:?}");
    assert_eq!(outcome.row("g3f0").unwrap().clade, Some(higher.number));
    let account = results.summary().to_string();
    assert!(
        account.contains(&format!("Genus3 ({} features) is higher in ill than in healthy: ", higher.features))
            && account.contains("typical feature"),
        "{account}"
    );
}

#[test]
fn a_feature_that_one_sample_lacks_is_named_as_if_all_had_it() {
    let mut through_both = 0;
    for seed in 0..12 {
        let mut community = Community::new(seed);
        let mut count = |sample: usize| {
            (6.0 + f64::from(is_case(sample)) + community.random.sample::<f64, _>(StandardNormal)).exp().ceil()
        };
        community.counts[0] = (0..SAMPLES).map(|sample| if sample == 0 { 0.0 } else { count(sample) }).collect();
        let results = community.run(Model::new("group"));
        let row = results.outcomes()[0].row(&id(0)).unwrap();
        let own = row.own.unwrap();
        if own.difference.p_value < PValue::new(1e-5) {
            assert!(own.q_value < PValue::new(0.05) && row.clade.is_some(), "{row:?}");
            through_both += usize::from(own.difference.differs_in == Trait::Both);
        }
    }
    assert!(through_both > 0);
}

#[test]
fn three_samples_cannot_give_a_tiny_p_value_however_far_the_majority_moves() {
    let mut community = Community::new(5);
    community.in_cases(0..GENERA * IN_A_GENUS - 1, 1000.0);
    community.counts[GENERA * IN_A_GENUS - 1] =
        (0..SAMPLES).map(|sample| if sample < 3 { 400.0 } else { 0.0 }).collect();
    let options = Options { min_prevalence: 0.0, keep_all_reads: true, ..options() };
    let results =
        Post::new(&community.table(|_| 1.0), &metadata(), Model::new("group")).options(options).run().unwrap();
    let row = results.outcomes()[0].row(&id(GENERA * IN_A_GENUS - 1)).unwrap();
    assert!(row.own.unwrap().difference.p_value > PValue::new(0.01), "{row:?}");
}

#[test]
fn clades_are_disjoint_and_every_interval_agrees_with_its_p_value() {
    for (seed, model) in
        [Model::new("group"), Model::new("dose"), Model::new("site"), Model::new("ward").subject("subject")]
            .into_iter()
            .enumerate()
    {
        let table = Community::with_two_effects(seed as u64).table(|_| 1.0);
        let options = Options { min_prevalence: 0.0, alpha: 0.6, ..options() };
        let results = Post::new(&table, &metadata(), model).tree(&tree()).options(options).run().unwrap();
        let outcome = &results.outcomes()[0];
        let members: Vec<String> = outcome.clades().flat_map(|clade| clade.members).collect();
        assert_eq!(members.len(), members.iter().collect::<HashSet<_>>().len());
        let features = outcome.rows().map(|row| row.own.map(|own| (own.difference, own.q_value)).unwrap());
        for (found, q_value) in features.chain(outcome.clades().map(|clade| (clade.difference, clade.q_value))) {
            assert_eq!(found.p_value < PValue::new(0.05), found.effect_low * found.effect_high > 0.0, "{found:?}");
            assert!(q_value >= found.p_value && (found.effect_high - found.effect_low).is_finite(), "{found:?}");
        }
    }
}

#[test]
fn a_third_of_the_features_falling_does_not_make_the_others_rise() {
    let mut community = Community::new(2);
    let fallen: Vec<usize> = (0..GENERA * IN_A_GENUS).filter(|_| community.random.random_bool(1.0 / 3.0)).collect();
    community.in_cases(fallen.iter().copied(), 0.1);
    let results = community.run(Model::new("group"));
    let named: Vec<_> = results.outcomes()[0].named_features().collect();
    let wrong = named.iter().filter(|found| !fallen.iter().any(|&feature| id(feature) == found.feature_id)).count();
    assert!(named.len() > 50 && wrong <= 4, "{wrong} of {}", named.len());
}

#[test]
fn relatives_that_agree_lower_a_q_value_but_make_no_discovery_of_a_feature_that_does_not_differ() {
    let mut community = Community::new(3);
    (0..4).for_each(|number| community.in_cases(genus(number).skip(1), 2.2));
    let (table, metadata) = (community.table(|_| 1.0), metadata());
    let alone = Post::new(&table, &metadata, Model::new("group")).run().unwrap();
    let guided = community.run(Model::new("group"));
    let [alone, guided] = [&alone, &guided].map(|results| &results.outcomes()[0]);
    assert!(guided.named_features().len() > alone.named_features().len() && alone.named_features().len() > 5);
    assert!(guided.named_features().all(|found| !found.feature_id.ends_with("f0")));
    assert!(alone.clades().len() > 5 && alone.clades().all(|clade| clade.features == 1));
}

#[test]
fn without_a_tree_the_clades_are_taxa_and_proportions_serve_as_counts_do() {
    let community = Community::with_two_effects(4);
    let depth = |sample: usize| community.counts.iter().map(|row| row[sample]).sum::<f64>();
    for table in [community.table(|_| 1.0), community.table(|sample| depth(sample).recip())] {
        let results = Post::new(&table, &metadata(), Model::new("group")).taxonomy(&taxonomy()).run().unwrap();
        assert_near(&clade(&results.outcomes()[0], "Genus3"), Direction::Higher, 4.0);
        assert_eq!(clade(&results.outcomes()[0], "Genus7").features, IN_A_GENUS);
    }
}

#[test]
fn numbers_groups_and_subjects_have_their_own_effects() {
    let mut community = Community::new(5);
    community.multiply(genus(1), |sample| 1.25_f64.powi((sample * 7 % 11) as i32));
    community.multiply(genus(12), |sample| if sample % 3 == 2 { 0.2 } else { 1.0 });
    community.multiply(genus(23), |sample| if sample / 4 % 2 == 1 { 4.0 } else { 1.0 });
    for model in [Model::new("dose"), Model::new("dose").subject("subject")] {
        assert_near(&clade(&community.run(model).outcomes()[0], "Genus1"), Direction::Higher, 1.25);
    }
    let of_site = clade(&community.run(Model::new("site")).outcomes()[0], "Genus12");
    assert_near(&of_site, Direction::Lower, 0.2);
    assert_eq!(of_site.group.as_deref(), Some("c"));
    let of_ward = community.run(Model::new("ward").subject("subject"));
    assert_near(&clade(&of_ward.outcomes()[0], "Genus23"), Direction::Higher, 4.0);
}

#[test]
fn a_clade_that_holds_a_feature_going_the_other_way_is_mixed() {
    let mut community = Community::new(6);
    community.in_cases(genus(3).filter(|feature| feature % IN_A_GENUS != 2), 8.0);
    community.in_cases([genus(3).start + 2], 0.3);
    let table = community.table(|_| 1.0);
    let results = Post::new(&table, &metadata(), Model::new("group")).taxonomy(&taxonomy()).run().unwrap();
    let directions: Vec<_> = results.outcomes()[0]
        .clades()
        .filter(|clade| clade.members.contains(&"g3f2".to_owned()))
        .map(|clade| (clade.features, clade.direction))
        .collect();
    assert!(directions == [(1, Direction::Lower)] || directions == [(IN_A_GENUS, Direction::Mixed)], "{directions:?}");
}

#[test]
fn each_of_many_outcomes_has_the_lists_of_its_own_run() {
    let (table, metadata, tree) = (Community::with_two_effects(7).table(|_| 1.0), metadata(), tree());
    let post = |outcome| {
        Post::new(&table, &metadata, Model::new(outcome)).tree(&tree).options(Options { alpha: 0.5, ..options() })
    };
    let together = post("dose").more_outcomes(["group", "subject"]).run().unwrap();
    for (found, name) in together.outcomes().iter().zip(["dose", "group", "subject"]) {
        let lists = |outcome: &OutcomeResults| {
            format!("{:?}", (Vec::from_iter(outcome.clades()), Vec::from_iter(outcome.rows().map(|row| row.own))))
        };
        assert_eq!(lists(found), lists(&post(name).run().unwrap().outcomes()[0]));
    }
}

#[test]
fn calibrate_checks_both_lists() {
    let (table, metadata, tree) = (Community::new(8).table(|_| 1.0), metadata(), tree());
    let post = Post::new(&table, &metadata, Model::new("group"))
        .tree(&tree)
        .options(Options { alpha: 0.2, ..Options::default() });
    let calibration = Calibration::new(&post, Nulls::default()).unwrap();
    let errors = calibration.null_errors(&NullCheck { replicates: 200 }).unwrap();
    for rate in [errors.any_clade, errors.any_feature] {
        assert!(rate.share > 0.03 && rate.share < 0.2 + 2.0 * rate.standard_error, "{rate:?}");
    }
    let check = PowerCheck { scenarios: vec![Scenario::SignByHub], effect: 1.5, hubs: 4, ..PowerCheck::default() };
    let lists = calibration.power(&check).unwrap().lists[0];
    for list in [lists.clades, lists.features] {
        assert!(list.covered > 0.7 && list.false_discovery_rate < 0.3, "{lists:?}");
    }
}

#[test]
fn imsms_has_the_taxa_that_its_authors_name() {
    let Some(folder) = shared("studies/imsms") else { return };
    let (table, tree) =
        (FeatureTable::read(folder.join("table.tsv.gz")).unwrap(), Tree::read(folder.join("tree.nwk")).unwrap());
    let (metadata, taxonomy) =
        (Metadata::read(folder.join("metadata.tsv")).unwrap(), Taxonomy::read(folder.join("taxonomy.tsv")).unwrap());
    for min_prevalence in [0.1, 0.0] {
        let post = Post::new(&table, &metadata, Model::new("disease").case("MS").covariates("age + sex + site"));
        let results =
            post.tree(&tree).taxonomy(&taxonomy).options(Options { min_prevalence, ..options() }).run().unwrap();
        let clades: Vec<Clade> = results.outcomes()[0].clades().collect();
        let directions = |taxon: &str| {
            Vec::from_iter(
                clades.iter().filter(|clade| clade.taxon.as_deref() == Some(taxon)).map(|clade| clade.direction),
            )
        };
        for taxon in ["Akkermansia", "Ruthenibacterium", "Eisenbergiella"] {
            assert_eq!(directions(taxon), [Direction::Higher], "{taxon}");
        }
        assert!(clades.len() <= 100 && directions("Faecalibacterium").contains(&Direction::Lower));
    }
}
