//! Squared Bray-Curtis and weighted UniFrac distances between samples.
//!
//! Both sum |a - b| over terms, the features or the branches. That is a + b - 2 min(a, b), and only samples that both
//! have a term share any of it, so the work follows the table's non-zeros.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::{
    data::Feature,
    model::Factors,
    neighbours::{Group, Metric},
    numeric::simd::Lanes,
};

/// A term's amounts in the samples that have it, ascending.
type Term = Vec<(usize, Lanes)>;

/// Terms are added once they have so many amounts together, which is about what the second-level cache holds.
const AMOUNTS_AT_ONCE: usize = 12_000;
/// Distances are mirrored in squares of this side.
const SQUARE: usize = 8;

/// Σ length · min(a, b) for each pair of samples, in the lower triangle, and Σ length · a for each sample.
struct Sums {
    shared: Vec<Lanes>,
    totals: Vec<Lanes>,
    /// The terms that wait, one after another and times their lengths.
    samples: Vec<u32>,
    amounts: Vec<Lanes>,
    /// For each sample and each of those terms that it has: from the term's start to its own amount.
    spans: Vec<Vec<Range<usize>>>,
}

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
    let mut sums = Sums::new(rows);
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
            sums.add(simd, &own(member).collect(), 1.0);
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
            sums.add(simd, &term, branch.length);
            if let Some(parent) = branch.parent {
                below[parent as usize].append(&mut term);
            }
        }
    }

    sums.add_waiting(simd);
    let Sums { mut shared, totals, .. } = sums;
    for first_row in (0..rows).step_by(SQUARE) {
        for column in 0..rows.min(first_row + SQUARE) {
            for row in first_row.max(column + 1)..rows.min(first_row + SQUARE) {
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
    }
    shared
}

impl Sums {
    fn new(rows: usize) -> Self {
        let (shared, totals) = (vec![Lanes::ZERO; rows * rows], vec![Lanes::ZERO; rows]);
        Self { shared, totals, samples: Vec::new(), amounts: Vec::new(), spans: vec![Vec::new(); rows] }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, term: &Term, length: f32) {
        let start = self.samples.len();
        for &(sample, amount) in term {
            self.spans[sample].push(start..self.samples.len());
            self.samples.push(sample as u32);
            self.amounts.push((amount.load(simd) * length).into());
        }
        if self.samples.len() >= AMOUNTS_AT_ONCE {
            self.add_waiting(simd);
        }
    }

    /// A row at a time, which then stays in the first-level cache.
    #[inline(always)]
    fn add_waiting<S: Simd>(&mut self, simd: S) {
        let rows = self.shared.chunks_exact_mut(self.totals.len());
        for ((row, total), spans) in rows.zip(&mut self.totals).zip(&mut self.spans) {
            for span in spans.drain(..) {
                let amount = self.amounts[span.end].load(simd);
                total.store(total.load(simd) + amount);
                for (&other, other_amount) in self.samples[span.clone()].iter().zip(&self.amounts[span]) {
                    let sum = &mut row[other as usize];
                    sum.store(sum.load(simd) + amount.min(other_amount.load(simd)));
                }
            }
        }
        self.samples.clear();
        self.amounts.clear();
    }
}
