//! Where a batch's data lie in the device's two arrays, `pairs` and `quads`.

use std::{borrow::Cow, ops::Range};

use bytemuck::Pod;

use super::shaders::RECEIPTS;
use crate::simd::{LANES, Lanes};

/// Every array and region starts at a multiple of this, the most that an adapter may ask for.
pub(super) const ALIGNMENT: usize = 256;
/// The receipts come first.
pub(super) const RECEIPT_BYTES: usize = 4 * RECEIPTS;
const PAIR_BYTES: usize = 8;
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
#[derive(Default)]
pub(super) struct Layout<'a> {
    /// In bytes, from the start of the batch's memory.
    starts: [usize; REGIONS],
    sizes: [usize; REGIONS],
    /// What the host supplies, each part with its place in bytes.
    given: Vec<(Region, usize, Cow<'a, [u8]>)>,
}

impl<'a> Layout<'a> {
    /// An empty layout with room for the claims of a `trial`.
    pub fn following(trial: &Layout<'_>) -> Self {
        let mut starts = [RECEIPT_BYTES; REGIONS];
        for region in 1..REGIONS {
            // No array may be empty.
            starts[region] = starts[region - 1] + trial.sizes[region - 1].max(1).next_multiple_of(ALIGNMENT);
        }
        starts[Region::Steps as usize] = starts[Region::Setup as usize];
        Self { starts, ..Self::default() }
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

    /// In bytes: the whole batch.
    pub fn size(&self) -> usize {
        let overlaid = self.sizes[Region::Setup as usize].max(self.sizes[Region::Steps as usize]);
        Self::following(self).starts[Region::Setup as usize] + overlaid
    }

    /// The index of the first quad of the results.
    pub fn first_result(&self) -> u32 {
        ((self.starts[Region::Results as usize] - self.starts[Region::GivenQuads as usize]) / QUAD_BYTES) as u32
    }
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
