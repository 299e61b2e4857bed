//! s, the standard deviation of all distances, which sets the width of the neighbourhoods.

use crate::{
    data::{DistanceMatrix, Tree},
    numeric::{quantile, sample_sd},
};

/// So many tips are few, or that share of them. More are a part of the tree, however far out they lie.
const FEW_TIPS: usize = 10;
const FEW_SHARE: f64 = 0.005;
/// A tip is outlying if its mean distance to the others is so many times that of all but a few.
const OUTLYING_DISTANCE: f64 = 1.5;
/// Those that the table lacks are left out where they raise s by more than this factor. The study's own features are
/// part of the paper's s, and stay unless they raise it by that one.
const TOLERATED_FACTOR: f64 = 1.5;
const TOLERATED_OF_FEATURES: f64 = 3.0;

#[derive(Debug)]
pub(crate) struct Spread {
    pub sd: f64,
    /// The tips that were left out, and s with them.
    pub outlying: Vec<usize>,
    pub sd_of_all: f64,
}

impl Spread {
    /// Without `is_feature`, which says of each tip whether the table has it, all tips count.
    pub fn of_tree(tree: &Tree, is_feature: Option<&[bool]>) -> Self {
        Self::new(&distance_sums(tree), |counts| tree_sd(tree, counts), is_feature)
    }

    pub fn of_matrix(matrix: &DistanceMatrix, is_feature: Option<&[bool]>) -> Self {
        let sums: Vec<f64> = (0..matrix.ids().len()).map(|row| matrix.row(row).iter().sum()).collect();
        let sd = |counts: &[bool]| {
            let (mut sum, mut squares) = (0.0, 0.0);
            for row in (0..counts.len()).filter(|&row| counts[row]) {
                let distances = matrix.row(row).iter().zip(counts).filter(|(_, counts)| **counts);
                sum += distances.clone().map(|(distance, _)| distance).sum::<f64>();
                squares += distances.map(|(distance, _)| distance * distance).sum::<f64>();
            }
            sample_sd(sum, squares, (counts.iter().filter(|&&counts| counts).count() as f64).powi(2))
        };
        Self::new(&sums, sd, is_feature)
    }

    /// Safeguard: one long branch to an outgroup would otherwise widen every neighbourhood. `sums` are each tip's
    /// distances to all others, and `sd_among` gives s for the tips that count.
    fn new(sums: &[f64], sd_among: impl Fn(&[bool]) -> f64, is_feature: Option<&[bool]>) -> Self {
        let sd_of_all = sd_among(&vec![true; sums.len()]);
        let few = (FEW_TIPS as f64 / sums.len() as f64).clamp(FEW_SHARE, 0.25);
        let limit = OUTLYING_DISTANCE * quantile(sums.iter().copied(), 1.0 - few);
        let without = |(spares_features, tolerated): (bool, f64)| {
            let is_feature = is_feature?;
            let counts: Vec<bool> = sums
                .iter()
                .zip(is_feature)
                .map(|(&sum, &is_feature)| sum <= limit || spares_features && is_feature)
                .collect();
            let outlying: Vec<usize> = (0..counts.len()).filter(|&tip| !counts[tip]).collect();
            let sd = outlying.first().map(|_| sd_among(&counts))?;
            (sd > 0.0 && sd_of_all > tolerated * sd).then_some(Self { sd, outlying, sd_of_all })
        };
        let found = [(false, TOLERATED_OF_FEATURES), (true, TOLERATED_FACTOR)].into_iter().find_map(without);
        found.unwrap_or(Self { sd: sd_of_all, outlying: Vec::new(), sd_of_all })
    }
}

/// Each tip's distances to all tips. A branch counts once for each tip on its far side.
fn distance_sums(tree: &Tree) -> Vec<f64> {
    let (parents, lengths, tips) = (tree.parents(), tree.lengths(), tree.tip_count() as f64);
    let (mut below, mut sums) = (vec![0.0; parents.len()], vec![0.0; parents.len()]);
    tree.tip_nodes().iter().for_each(|&node| below[node as usize] = 1.0);
    for node in (1..parents.len()).rev() {
        below[parents[node] as usize] += below[node];
        sums[0] += lengths[node] * below[node];
    }
    for node in 1..parents.len() {
        sums[node] = sums[parents[node] as usize] + lengths[node] * (tips - 2.0 * below[node]);
    }
    tree.tip_nodes().iter().map(|&node| sums[node as usize]).collect()
}

/// The sample SD of all the distances among the tips that count, the zero diagonal included, in one pass.
fn tree_sd(tree: &Tree, counts: &[bool]) -> f64 {
    // Per node: how many tips lie below it, and the sums of their distances to it and of their squares.
    let mut below = vec![[0.0_f64; 3]; tree.parents().len()];
    tree.tip_nodes().iter().zip(counts).for_each(|(&node, &counts)| below[node as usize][0] = counts.into());
    let (mut pair_sum, mut pair_squares) = (0.0, 0.0);
    for (node, (&parent, &length)) in tree.parents().iter().zip(tree.lengths()).enumerate().skip(1).rev() {
        let [tips, sum, squares] = below[node];
        let (sum, squares) = (sum + length * tips, squares + length * (2.0 * sum + length * tips));
        let [other_tips, other_sum, other_squares] = below[parent as usize];
        pair_sum += sum * other_tips + other_sum * tips;
        pair_squares += squares * other_tips + other_squares * tips + 2.0 * sum * other_sum;
        below[parent as usize] = [other_tips + tips, other_sum + sum, other_squares + squares];
    }
    sample_sd(2.0 * pair_sum, 2.0 * pair_squares, below[0][0].powi(2))
}
