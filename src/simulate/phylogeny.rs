//! An invented tree, and lineages that follow it.

use std::collections::HashSet;

use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};

use crate::{
    data::{Taxonomy, Tree},
    error::Result,
    numeric::Random,
};

/// The root's height in substitutions per site, about that of a tree of 16S sequences.
const ROOT_HEIGHT: f64 = 0.7;
/// A clade's height goes as this power of its share of the tips.
const HEIGHT_POWER: f64 = 0.5;
/// Each rank's prefix, the ending of its names, and the greatest height of its clades as a share of the root's.
const RANKS: [(&str, &str, f64); 5] =
    [("p", "ota", 0.55), ("c", "ia", 0.42), ("o", "ales", 0.3), ("f", "aceae", 0.2), ("g", "", 0.11)];
const ONSETS: [&str; 16] = ["b", "c", "d", "f", "g", "l", "m", "n", "p", "r", "s", "t", "v", "br", "cl", "th"];
const VOWELS: [&str; 5] = ["a", "e", "i", "o", "u"];
const GENUS_ENDINGS: [&str; 6] = ["ella", "ibacter", "ococcus", "omonas", "ispira", "ovibrio"];

/// A clade that is still to be split.
struct Clade {
    parent: u32,
    parent_height: f64,
    height: f64,
    tips: usize,
    lineage: String,
    named_ranks: usize,
}

/// A tree of uniformly random splits, with the features at its tips in random order.
pub(super) fn invent(feature_ids: &[String], scale: f64, random: &mut Random) -> Result<(Tree, Taxonomy)> {
    let mut tip_names = feature_ids.to_vec();
    tip_names.shuffle(random);
    let (mut parents, mut lengths, mut lineages) = (Vec::new(), Vec::new(), Vec::new());
    let (mut stems, lineage) = (HashSet::new(), "d__Bacteria".to_owned());
    let mut open =
        vec![Clade { parent: 0, parent_height: 1.0, height: 1.0, tips: tip_names.len(), lineage, named_ranks: 0 }];
    while let Some(Clade { parent, parent_height, height, tips, mut lineage, mut named_ranks }) = open.pop() {
        let node = parents.len() as u32;
        parents.push(parent);
        // Lineages evolve at different rates, so the tips are not level.
        let length = (parent_height - height) * random.random_range(0.6..1.4) * ROOT_HEIGHT;
        lengths.push((length * 1e6).round() * scale / 1e6);

        let reached = RANKS.iter().take_while(|rank| height <= rank.2).count();
        if reached > named_ranks {
            let stem = new_stem(&mut stems, random);
            for (prefix, ending, _) in &RANKS[named_ranks..reached] {
                let genus_ending = GENUS_ENDINGS.choose(random).filter(|_| ending.is_empty());
                lineage += &format!("; {prefix}__{stem}{}", genus_ending.unwrap_or(ending));
            }
            named_ranks = reached;
        }
        if tips == 1 {
            lineages.push(lineage);
            continue;
        }
        let left = random.random_range(1..tips);
        open.extend([left, tips - left].map(|part| {
            let shrink = ((part - 1) as f64 / (tips - 1) as f64).powf(HEIGHT_POWER);
            let lineage = lineage.clone();
            Clade { parent: node, parent_height: height, height: height * shrink, tips: part, lineage, named_ranks }
        }));
    }
    let taxonomy = Taxonomy::new(tip_names.iter().zip(lineages))?;
    Ok((Tree::from_preorder(parents, lengths, tip_names)?, taxonomy))
}

/// The start of a Latin-sounding name that is not yet `taken`.
fn new_stem(taken: &mut HashSet<String>, random: &mut Random) -> String {
    let mut pick = |parts: &[&'static str]| parts[random.random_range(0..parts.len())];
    let mut stem = [pick(&ONSETS), pick(&VOWELS), pick(&ONSETS)].concat();
    stem[..1].make_ascii_uppercase();
    loop {
        stem.extend([pick(&VOWELS), pick(&ONSETS)]);
        if taken.insert(stem.clone()) {
            return stem;
        }
    }
}
