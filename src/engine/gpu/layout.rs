//! Where a batch's data lie in the shaders' arrays: `pairs`, `quads` and `basis`.

use std::{borrow::Cow, ops::Range};

use bytemuck::Pod;

use super::shaders::RECEIPTS;
use crate::numeric::simd::{LANES, Lanes};

/// Every array and region starts at a multiple of this, the most that an adapter may ask for.
pub(super) const ALIGNMENT: usize = 256;
/// The receipts come first, and then a stand-in for the `basis` of the dispatches that have none.
pub(super) const RECEIPT_BYTES: usize = 4 * RECEIPTS;
pub(super) const PAIR_BYTES: usize = 8;
const QUAD_BYTES: usize = 16;
/// A row of sixteen lanes, in quads.
pub(super) const ROW: usize = LANES / 4;

/// The regions of a batch's memory, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Region {
    GivenPairs,
    ZeroedPairs,
    Pairs,
    GivenQuads,
    /// The host reads these back after each round.
    Results,
    Quads,
    /// Needed only until the Lanczos steps begin.
    Setup,
    /// Needed only from then on, so it lies over the last one.
    Steps,
}

const REGIONS: usize = Region::Steps as usize + 1;

/// Hands out a batch's memory. A region starts where the earlier ones end, so a batch is laid out twice: once to find
/// their sizes, and then [for real](Self::following).
pub(super) struct Layout<'a> {
    /// In bytes, from the start of the batch's memory.
    starts: [usize; REGIONS],
    sizes: [usize; REGIONS],
    /// The most bytes that one of a shader's arrays may have.
    largest_array: usize,
    /// The windows on the Lanczos vectors, in bytes from the end of [`Region::Steps`]. They too lie over the setup.
    windows: Vec<Range<usize>>,
    /// What the host supplies, each part with its place in bytes.
    given: Vec<(Region, usize, Cow<'a, [u8]>)>,
}

impl<'a> Layout<'a> {
    pub fn trial(largest_array: usize) -> Self {
        Self { starts: [0; REGIONS], sizes: [0; REGIONS], largest_array, windows: Vec::new(), given: Vec::new() }
    }

    /// An empty layout with room for the claims of a `trial`.
    pub fn following(trial: &Layout<'_>) -> Self {
        let mut starts = [RECEIPT_BYTES + ALIGNMENT; REGIONS];
        for region in 1..REGIONS {
            // No array may be empty.
            starts[region] = starts[region - 1] + trial.sizes[region - 1].max(1).next_multiple_of(ALIGNMENT);
        }
        starts[Region::Steps as usize] = starts[Region::Setup as usize];
        Self { starts, ..Self::trial(trial.largest_array) }
    }

    /// Takes `count` pairs or quads, and returns the index of the first.
    pub fn claim(&mut self, region: Region, count: usize) -> u32 {
        let (unit, first) = if region < Region::GivenQuads {
            (PAIR_BYTES, Region::GivenPairs)
        } else {
            (QUAD_BYTES, Region::GivenQuads)
        };
        let offset = self.starts[region as usize] + self.sizes[region as usize] - self.starts[first as usize];
        self.sizes[region as usize] += (count * unit).next_multiple_of(size_of::<Lanes>());
        (offset / unit) as u32
    }

    pub fn claim_rows(&mut self, region: Region, rows: usize) -> u32 {
        self.claim(region, ROW * rows)
    }

    /// Takes `rows` for Lanczos vectors, and returns their window and the index of their first quad there.
    pub fn claim_basis(&mut self, rows: usize) -> (usize, u32) {
        let bytes = (rows * size_of::<Lanes>()).next_multiple_of(ALIGNMENT);
        if self.windows.last().is_none_or(|last| last.len() + bytes > self.largest_array) {
            let end = self.windows.last().map_or(0, |last| last.end);
            self.windows.push(end..end);
        }
        let last = self.windows.len() - 1;
        let first = self.windows[last].len() / QUAD_BYTES;
        self.windows[last].end += bytes;
        (last, first as u32)
    }

    pub fn give_pairs(&mut self, pairs: impl Into<Cow<'a, [[u32; 2]]>>) -> u32 {
        self.give(Region::GivenPairs, PAIR_BYTES, pairs.into())
    }

    /// `values` are whole quads.
    pub fn give_quads<T: Pod>(&mut self, values: impl Into<Cow<'a, [T]>>) -> u32 {
        self.give(Region::GivenQuads, QUAD_BYTES, values.into())
    }

    fn give<T: Pod>(&mut self, region: Region, unit: usize, values: Cow<'a, [T]>) -> u32 {
        let bytes = match values {
            Cow::Borrowed(values) => Cow::Borrowed(bytemuck::cast_slice(values)),
            Cow::Owned(values) => Cow::Owned(bytemuck::cast_slice(&values).to_vec()),
        };
        let (place, count) = (self.sizes[region as usize], bytes.len() / unit);
        self.given.push((region, place, bytes));
        self.claim(region, count)
    }

    /// In bytes.
    pub fn range(&self, region: Region) -> Range<usize> {
        self.starts[region as usize]..self.starts[region as usize] + self.sizes[region as usize]
    }

    /// The parts of a given `region` in order, each with its place there.
    pub fn given(&self, region: Region) -> impl Iterator<Item = (usize, &[u8])> {
        self.given.iter().filter(move |part| part.0 == region).map(|(_, place, bytes)| (*place, &bytes[..]))
    }

    /// The arrays of a dispatch without a window, and then those with each window. No two of one dispatch overlap.
    pub fn arrays(&self) -> Vec<Arrays> {
        let starts = Self::following(self).starts;
        let end_of = |region: Region| starts[region as usize] + self.sizes[region as usize].next_multiple_of(ALIGNMENT);
        let (first_quad, steps_end) = (starts[Region::GivenQuads as usize], end_of(Region::Steps));
        let pairs = starts[Region::GivenPairs as usize]..first_quad;
        let quads = first_quad..end_of(Region::Setup).max(steps_end);
        let without = Arrays { pairs: pairs.clone(), quads, basis: RECEIPT_BYTES..pairs.start };
        let with = |window: &Range<usize>| Arrays {
            pairs: pairs.clone(),
            quads: first_quad..steps_end,
            basis: steps_end + window.start..steps_end + window.end,
        };
        [without].into_iter().chain(self.windows.iter().map(with)).collect()
    }

    /// In bytes: the whole batch.
    pub fn size(&self) -> usize {
        self.arrays().iter().map(|arrays| arrays.quads.end.max(arrays.basis.end)).max().unwrap_or(0)
    }

    /// The largest array over the most that it may have. A full window does not count, since another can follow it.
    pub fn fullest_array(&self) -> f64 {
        let basis = |arrays: &Arrays| Some(arrays.basis.len()).filter(|&bytes| bytes > self.largest_array).unwrap_or(0);
        let longest =
            self.arrays().iter().map(|arrays| arrays.pairs.len().max(arrays.quads.len()).max(basis(arrays))).max();
        longest.unwrap_or(0) as f64 / self.largest_array as f64
    }

    /// The index of the first quad of the results.
    pub fn first_result(&self) -> u32 {
        ((self.starts[Region::Results as usize] - self.starts[Region::GivenQuads as usize]) / QUAD_BYTES) as u32
    }
}

/// Where the shaders' arrays are, in bytes.
#[derive(Clone, Debug)]
pub(super) struct Arrays {
    pub pairs: Range<usize>,
    pub quads: Range<usize>,
    pub basis: Range<usize>,
}

/// The results region, as the host has read it back.
#[derive(Clone, Copy)]
pub(super) struct Results<'a> {
    pub rows: &'a [[f32; LANES]],
    pub first_quad: u32,
}

impl<'a> Results<'a> {
    /// `count` rows from the quad that was claimed for them.
    pub fn rows(self, start: u32, count: usize) -> &'a [[f32; LANES]] {
        &self.rows[(start - self.first_quad) as usize / ROW..][..count]
    }

    pub fn lanes(self, start: u32, count: usize) -> Vec<Lanes> {
        self.rows(start, count).iter().copied().map(Lanes).collect()
    }
}
