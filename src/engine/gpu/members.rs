//! Puts tiles' members and weights on the device, and takes the sums over them.

use std::ops::Range;

use super::{
    layout::{ROW, Region},
    pipeline::Plan,
    program::{Cost, Extent, Order},
    shaders::{SLOTS, SumsJob, TILE_THREADS, WEIGHTS, WeightsJob},
    study,
};
use crate::{
    data::Feature,
    model::Factors,
    neighbours::Tile,
    numeric::simd::{LANES, Lanes},
};

pub(super) const ROW_BYTES: usize = size_of::<Lanes>();
/// The marks of `transpose.wgsl` let a row end only after a multiple of so many members.
pub(super) const MEMBERS_A_MARK: usize = 32;

/// Which of a tile's neighbours take part.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Those in the kernels.
    Members,
    /// The faint ones too.
    Neighbours,
}

/// A group whose weights are on the device.
#[derive(Clone)]
pub(super) struct Group {
    /// The tile's list of members.
    pub members: u32,
    pub size: usize,
    /// The weights go on with zeros up to this, a multiple of [`MEMBERS_A_MARK`] or the end of the list.
    pub reach: usize,
    pub weights: u32,
    /// The members' rows in the batch's tables lie within this.
    pub table_rows: Range<usize>,
}

/// Some tiles on the device.
pub(super) struct Placed {
    /// Each tile's groups.
    pub groups: Vec<Vec<Group>>,
    /// The list of all their members, each once. These are the rows of the batch's tables.
    pub union: u32,
    pub features: Vec<Feature>,
}

/// Places the chosen, ascending groups of each tile.
pub(super) fn place<'a>(
    plan: &mut Plan<'a>,
    factors: &Factors,
    chosen: impl IntoIterator<Item = (&'a Tile, Vec<usize>)>,
    reach: Reach,
) -> Placed {
    let (mut row_of, mut features) = (vec![u32::MAX; factors.sparse.row_count()], Vec::new());
    let (mut groups, mut orders) = (Vec::new(), Vec::new());
    for (tile, chosen) in chosen {
        let size_of =
            |group: usize| if reach == Reach::Members { tile.groups[group].size } else { tile.neighbours.len() };
        let count = chosen.last().map_or(0, |&widest| size_of(widest));
        plan.longest_side = plan.longest_side.max(count);
        let mut list = Vec::with_capacity(count);
        for &feature in &tile.neighbours[..count] {
            if row_of[feature.index()] == u32::MAX {
                row_of[feature.index()] = features.len() as u32;
                features.push(feature);
            }
            list.push([feature.index() as u32, row_of[feature.index()]]);
        }
        let (mut low, mut high, mut seen) = (u32::MAX, 0, 0);
        let mut table_rows = |size: usize| {
            list[seen..size].iter().for_each(|&[_, row]| (low, high) = (low.min(row), high.max(row + 1)));
            seen = size;
            low.min(high) as usize..high as usize
        };
        let table_rows: Vec<_> = chosen.iter().map(|&group| table_rows(size_of(group))).collect();
        let members = plan.layout.give_pairs(list);
        let exponents = tile.exponents.get(..count).map(|exponents| plan.layout.give_quads(exponents));

        let place_group = |(&index, table_rows): (&usize, Range<usize>)| {
            let (group, size) = (&tile.groups[index], size_of(index));
            let reach = size.next_multiple_of(MEMBERS_A_MARK).min(count);
            let Some(exponents) = exponents else {
                let weights: Vec<Lanes> =
                    group.unit_weights().chain(std::iter::repeat(Lanes::ZERO)).take(reach).collect();
                return Group { members, size, reach, weights: plan.layout.give_quads(weights), table_rows };
            };
            let job = WeightsJob {
                exponents,
                // WGSL promises nothing of a division by more.
                narrowing: group.narrowing.min(1e36),
                traces: plan.layout.give_quads(std::slice::from_ref(&group.trace)),
                size: size as u32,
                reach: reach as u32,
                weights: plan.layout.claim_rows(Region::Quads, reach),
            };
            orders.push((job, Extent::strided(reach.div_ceil(SLOTS), Cost::new(0, 0, 2 * reach * ROW_BYTES))));
            Group { members, size, reach, weights: job.weights, table_rows }
        };
        groups.push(chosen.iter().zip(table_rows).map(place_group).collect());
    }
    plan.program.run(WEIGHTS, &orders);
    let union = plan.layout.give_pairs(features.iter().map(|&feature| [feature.index() as u32, 0]).collect::<Vec<_>>());
    Placed { groups, union, features }
}

impl Placed {
    /// A bound on the entries of all the members.
    pub fn entries(&self, factors: &Factors) -> usize {
        self.features.iter().map(|&feature| study::entries_of(factors, feature)).sum()
    }
}

/// Rows of whole quads on the device.
#[derive(Clone, Copy)]
pub(super) struct Table {
    pub start: u32,
    /// In quads.
    pub stride: usize,
    /// Whether there is a row for every feature of the study, and not for each of the batch's members.
    pub is_by_feature: bool,
}

impl Table {
    /// How many rows the sums over all its columns take.
    pub fn sum_rows(self) -> usize {
        4 * self.stride
    }
}

impl Group {
    /// Σ r_l · `table`[l] over some quads of its columns, into a row of `sums` for each column.
    pub fn sums(&self, table: Table, quads: Range<usize>, sums: u32) -> Order<SumsJob> {
        let job = SumsJob {
            members: self.members,
            size: self.size as u32,
            weights: self.weights,
            table: table.start + quads.start as u32,
            is_by_feature: table.is_by_feature.into(),
            stride: table.stride as u32,
            width: quads.len() as u32,
            sums,
        };
        let (columns, blocks) = (ROW * quads.len(), quads.len().div_ceil(TILE_THREADS));
        let cost =
            Cost::new(self.size * columns * LANES, self.size * columns * 4, (blocks * self.size + columns) * ROW_BYTES);
        (job, Extent::new(1, blocks, cost))
    }
}
