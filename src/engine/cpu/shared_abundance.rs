//! Squared Bray-Curtis and weighted UniFrac distances between samples.
//!
//! Both sum |a - b| over terms, the features or the branches. That is a + b - 2 min(a, b), and only samples that both
//! have a term share any of it, so the work follows the table's non-zeros.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::{
    data::Feature,
    model::Factors,
    neighbours::{Group, Metric},
    numeric::simd::Lanes,
};

/// A term's amounts in the samples that have it, ascending.
type Term = Vec<(usize, Lanes)>;

/// `factors` hold the proportions.
#[simd]
pub(super) fn square_distances<S: Simd>(
    simd: S,
    factors: &Factors,
    members: &[Feature],
    group: &Group,
    metric: Metric,
) -> Vec<Lanes> {
    let rows = factors.rows;
    let (mut shared, mut totals) = (vec![Lanes::ZERO; rows * rows], vec![Lanes::ZERO; rows]);
    let own = |member: usize| {
        let weights = group.weights[member];
        factors
            .sparse
            .row(members[member])
            .iter()
            .map(move |(sample, share)| (sample, Lanes(weights.0.map(|weight| weight * share))))
    };
    if metric == Metric::BrayCurtis {
        for member in 0..group.size {
            add_term(simd, &own(member).collect(), 1.0, &mut shared, &mut totals);
        }
    } else {
        let mut below: Vec<Term> = vec![Vec::new(); group.branches.len()];
        for (index, branch) in group.branches.iter().enumerate() {
            let mut term = std::mem::take(&mut below[index]);
            term.extend(branch.member.into_iter().flat_map(|member| own(member as usize)));
            term.sort_by_key(|&(sample, _)| sample);
            term.dedup_by(|later, first| {
                let is_same = later.0 == first.0;
                if is_same {
                    first.1 = Lanes::from_fn(|lane| first.1.0[lane] + later.1.0[lane]);
                }
                is_same
            });
            add_term(simd, &term, branch.length, &mut shared, &mut totals);
            if let Some(parent) = branch.parent {
                below[parent as usize].append(&mut term);
            }
        }
    }

    for row in 0..rows {
        for column in 0..row {
            let both = totals[row].load(simd) + totals[column].load(simd);
            let mut distance = shared[row * rows + column].load(simd).mul_add(-2.0, both).max(0.0);
            if metric == Metric::BrayCurtis {
                // Two samples that both lack the whole neighbourhood are alike in it.
                distance /= both.max(f32::MIN_POSITIVE);
            }
            shared[row * rows + column].store(distance * distance);
            shared[column * rows + row].store(distance * distance);
        }
    }
    shared
}

/// Adds to the lower triangle of `shared`.
#[inline(always)]
fn add_term<S: Simd>(simd: S, term: &Term, length: f32, shared: &mut [Lanes], totals: &mut [Lanes]) {
    let (rows, length) = (totals.len(), f32x16::splat(simd, length));
    for (index, &(sample, amount)) in term.iter().enumerate() {
        let (amount, row) = (amount.load(simd), &mut shared[sample * rows..][..rows]);
        totals[sample] = amount.mul_add(length, totals[sample].load(simd)).into();
        for (other, other_amount) in &term[..index] {
            row[*other] = amount.min(other_amount.load(simd)).mul_add(length, row[*other].load(simd)).into();
        }
    }
}
