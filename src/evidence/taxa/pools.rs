//! The pooled values of each clade, in time and memory that stay linear even on a ladder.

use std::ops::Range;

/// A clade is a candidate only if it has this many times the features of the largest candidate within it.
const LEAST_GROWTH: f64 = 1.05;

/// A feature or a candidate clade.
pub(super) struct Pool<T> {
    pub members: Range<usize>,
    /// `(sample, value)`, ascending.
    pub entries: Vec<(usize, f64)>,
    /// What the caller made of it.
    pub made: T,
}

/// Calls `make` on each of the `groups` that is a candidate, from the tips up, with its members, its pooled entries and
/// the largest candidates or features within it. `groups` are in preorder, and `single` gives one member.
pub(super) fn for_each_clade<T>(
    groups: &[Range<usize>],
    samples: usize,
    single: impl Fn(usize) -> Pool<T>,
    mut make: impl FnMut(&Range<usize>, &[(usize, f64)], &[Pool<T>]) -> T,
) {
    // The finished pools, the leftmost on top.
    let (mut finished, mut sums) = (Vec::<Pool<T>>::new(), Sums::new(samples));
    for group in candidates(groups) {
        let (mut parts, mut next) = (Vec::new(), group.start);
        while next < group.end {
            let part = finished.pop_if(|pool| pool.members.start == next).unwrap_or_else(|| single(next));
            next = part.members.end;
            parts.push(part);
        }
        let entries = sums.of(&parts);
        let made = make(group, &entries, &parts);
        finished.push(Pool { members: group.clone(), entries, made });
    }
}

/// Room to add up sparse rows. It is all zeros between uses.
struct Sums {
    values: Vec<f64>,
    /// A bit for each sample, which gives them in order with no sorting.
    present: Vec<u64>,
}

impl Sums {
    fn new(samples: usize) -> Self {
        Self { values: vec![0.0; samples], present: vec![0; samples.div_ceil(64)] }
    }

    fn of<T>(&mut self, parts: &[Pool<T>]) -> Vec<(usize, f64)> {
        for part in parts {
            for &(sample, value) in &part.entries {
                self.values[sample] += value;
                self.present[sample / 64] |= 1 << (sample % 64);
            }
        }
        let mut entries = Vec::with_capacity(self.present.iter().map(|bits| bits.count_ones() as usize).sum());
        for (word, bits) in self.present.iter_mut().enumerate() {
            while let Some(bit) = bits.lowest_one() {
                let sample = 64 * word + bit as usize;
                entries.push((sample, std::mem::take(&mut self.values[sample])));
                *bits &= *bits - 1;
            }
        }
        entries
    }
}

/// In reverse preorder.
fn candidates(groups: &[Range<usize>]) -> Vec<&Range<usize>> {
    // For each finished group: where it starts, and the size of its largest candidate.
    let (mut finished, mut candidates) = (Vec::<(usize, usize)>::new(), Vec::new());
    for group in groups.iter().rev() {
        let mut largest = 1;
        while let Some((_, size)) = finished.pop_if(|(start, _)| *start < group.end) {
            largest = largest.max(size);
        }
        if group.len() as f64 >= LEAST_GROWTH * largest as f64 {
            largest = group.len();
            candidates.push(group);
        }
        finished.push((group.start, largest));
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ladder_has_few_candidates_and_each_pools_all_its_members() {
        let ladder: Vec<Range<usize>> = (2..=100_000).rev().map(|size| 0..size).collect();
        let single = |member: usize| Pool { members: member..member + 1, entries: vec![(member % 3, 1.0)], made: () };
        let mut sizes = Vec::new();
        for_each_clade(&ladder, 3, single, |members, entries, _| {
            assert!(entries.is_sorted_by_key(|entry| entry.0));
            assert_eq!(entries.iter().map(|entry| entry.1).sum::<f64>(), members.len() as f64);
            sizes.push(members.len());
        });
        assert!(sizes.len() < 200 && sizes[..3] == [2, 3, 4] && sizes[sizes.len() - 1] > 95_000, "{sizes:?}");
    }
}
