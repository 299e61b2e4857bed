//! The products that apply a group's kernels in a Lanczos step, on each route.

use super::{
    kernels::{centring_cost, distance_cost},
    layout::{PAIR_BYTES, Region},
    members::{Group, MEMBERS_A_MARK, ROW_BYTES},
    pipeline::Plan,
    program::{Cost, Extent, Order},
    shaders::{ExplicitJob, SLOTS, SparseJob, THREADS, TRANSPOSE, TransposeJob, shape},
    study,
};
use crate::{
    engine::{Route, route::TYPICAL_STEPS},
    model::Factors,
    neighbours::Tile,
    numeric::simd::LANES,
};

/// A row of a sparse product gets threads enough to leave each about so many entries.
const ENTRIES_A_THREAD: usize = 32;

/// What a Lanczos vector runs over. The numbers are those of `lanczos.wgsl`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    AmongMembers = 0,
    AmongSamples = 1,
    Explicit = 2,
}

/// How a tile's kernels are applied. It follows from the tile alone, and not from its batch.
pub(super) struct Sparsity {
    /// `entries[count]` bounds the entries of the first `count` members.
    entries: Vec<usize>,
    /// The blocks of a gather, as `sparse_product.wgsl` reads them.
    blocks: Vec<[u32; 2]>,
    pub is_explicit: bool,
}

/// The binary logarithm of the slots for a row of this length.
fn slot_bits(entries: usize) -> u32 {
    entries.div_ceil(ENTRIES_A_THREAD).next_power_of_two().min(SLOTS).ilog2()
}

impl Sparsity {
    /// `room` is the most bytes for a batch.
    pub fn new(factors: &Factors, tile: &Tile, route: Route, room: usize) -> Self {
        let (mut entries, mut blocks) = (vec![0], Vec::<[u32; 2]>::new());
        for (member, &feature) in tile.members().iter().enumerate() {
            let length = study::entries_of(factors, feature);
            entries.push(entries[member] + length);
            // The members of each group come longest first, so a block's first row mostly speaks for all.
            match blocks.last_mut() {
                Some([_, block]) if slot_bits(length) <= *block & 7 && (*block >> 3) < SLOTS as u32 >> (*block & 7) => {
                    *block += 8
                }
                _ => blocks.push([member as u32, 8 + slot_bits(length)]),
            }
        }

        let (mut explicit, mut factored) = (0.0, 0.0);
        let centring = 2.0 * centring_cost(factors).slow_seconds();
        for &crate::neighbours::Group { size, .. } in &tile.groups {
            explicit += distance_cost(factors.rows, size).slow_seconds() + centring;
            explicit += TYPICAL_STEPS * explicit_cost(factors.rows).slow_seconds();
            // tr K² is a sum over all the members of a batch, which are seldom under some thousands.
            let trace_terms = size * factors.sparse.row_count().min(4000).max(size);
            factored += Cost::new(trace_terms * LANES, trace_terms * 4, 0).slow_seconds();
            factored += 2.0 * TYPICAL_STEPS * sparse_cost(entries[size], factors.rows + size, 0).slow_seconds();
        }
        let has_room = 2 * factors.rows.pow(2) * ROW_BYTES < room;
        let is_explicit = route.is_explicit(factors, if has_room { explicit } else { f64::INFINITY }, factored);
        Self { entries, blocks, is_explicit }
    }

    pub fn form(&self, factors: &Factors, members: usize) -> Form {
        match self.is_explicit {
            true => Form::Explicit,
            false if members > factors.rows => Form::AmongSamples,
            false => Form::AmongMembers,
        }
    }
}

fn explicit_cost(rows: usize) -> Cost {
    Cost::new(rows * rows * LANES, 0, (rows + 2) * rows * ROW_BYTES)
}

/// `unshared` entries are those that no other job of the dispatch brings into the cache.
fn sparse_cost(entries: usize, vector_rows: usize, unshared: usize) -> Cost {
    Cost::new(entries * LANES, entries * (ROW_BYTES + PAIR_BYTES), vector_rows * ROW_BYTES + unshared * PAIR_BYTES)
}

/// From a group's `source` rows to its `image` rows.
pub(super) struct Operator {
    pub source: u32,
    pub image: u32,
    pub products: Products,
}

pub(super) enum Products {
    Sparse([Order<SparseJob>; 2]),
    Explicit(Order<ExplicitJob>),
}

impl Operator {
    pub fn explicit(plan: &mut Plan<'_>, rows: usize, kernels: u32) -> Self {
        let [source, image] = [rows; 2].map(|rows| plan.layout.claim_rows(Region::Steps, rows));
        let extent = Extent::new(rows.div_ceil(shape::ROWS_IN_BLOCK), 1, explicit_cost(rows));
        Self { source, image, products: Products::Explicit((ExplicitJob { kernels, source, image }, extent)) }
    }
}

/// The operators of each tile's groups on the factored route. It has the device transpose the tiles' entries.
pub(super) fn factored<'a, 'g>(
    plan: &mut Plan<'a>,
    factors: &Factors,
    tiles: impl Iterator<Item = (&'a Sparsity, &'g [Group])>,
) -> Vec<Vec<Operator>> {
    let rows = study::entry_rows(factors);
    let (mut transposing, mut operators) = (Vec::new(), Vec::new());
    for (sparsity, groups) in tiles {
        let (members, size) = groups.last().map_or((0, 0), |widest| (widest.members, widest.size));
        let (marks, entries) = ((size.div_ceil(MEMBERS_A_MARK) + 1) * rows, sparsity.entries[size]);
        let job = TransposeJob {
            members,
            size: size as u32,
            marks: plan.layout.claim(Region::ZeroedPairs, marks),
            cursor: plan.layout.claim(Region::ZeroedPairs, 1),
            entries: plan.layout.claim(Region::Pairs, entries),
        };
        let by_member = Extent::strided(
            size.div_ceil(shape::MEMBERS_IN_BLOCK),
            Cost::new(0, 64 * entries, PAIR_BYTES * (marks + entries)),
        );
        let by_row = Extent::strided(rows.div_ceil(THREADS), Cost::new(0, 0, 2 * PAIR_BYTES * marks));
        transposing.push((job, [by_member, by_row, by_member]));

        let blocks_within = |reach: usize| sparsity.blocks.partition_point(|block| (block[0] as usize) < reach);
        let blocks = plan.layout.give_pairs(&sparsity.blocks[..blocks_within(size)]);
        let operator = |group: &Group| {
            let shared = SparseJob {
                is_among_samples: (sparsity.form(factors, group.size) == Form::AmongSamples).into(),
                members,
                reach: group.reach as u32,
                blocks,
                block_count: blocks_within(group.reach) as u32,
                marks: job.marks,
                weights: group.weights,
                ..SparseJob::default()
            };
            let entries = sparsity.entries[group.size];
            sparse_operator(plan, factors, shared, group.size, entries, group.size == size)
        };
        operators.push(groups.iter().map(operator).collect());
    }
    let list = plan.program.list(TRANSPOSE, transposing.iter().map(|order| order.0));
    (0..3).for_each(|pass| plan.program.dispatch(list, pass, transposing.iter().map(|order| order.1[pass])));
    operators
}

/// `gather` lacks only its vectors. A tile's groups share their entries, which count for the widest.
fn sparse_operator(
    plan: &mut Plan<'_>,
    factors: &Factors,
    gather: SparseJob,
    size: usize,
    entries: usize,
    is_widest: bool,
) -> Operator {
    let (reach, is_among_samples) = (gather.reach as usize, gather.is_among_samples != 0);
    let rows = if is_among_samples { factors.rows + 1 } else { study::entry_rows(factors) };
    let [by_member, by_row] = [reach, rows].map(|rows| plan.layout.claim_rows(Region::Steps, rows));

    let values = entries - size * (factors.rank() + 1);
    let slot_bits = slot_bits(values / factors.rows);
    let spread_blocks = factors.rows.div_ceil(SLOTS >> slot_bits) + rows - factors.rows;
    let spread = SparseJob {
        is_spread: 1,
        block_count: spread_blocks as u32,
        slot_bits,
        source: by_member,
        image: by_row,
        ..gather
    };
    let gather = SparseJob { source: by_row, image: by_member, ..gather };

    let used = if is_among_samples { values } else { entries };
    let weights = if is_among_samples { reach } else { 0 };
    let spread =
        (spread, Extent::strided(spread_blocks, sparse_cost(used, reach + rows, if is_widest { used } else { 0 })));
    let gather = (gather, Extent::strided(gather.block_count as usize, sparse_cost(used, reach + rows + weights, 0)));
    let (vector, products) = if is_among_samples { (by_row, [gather, spread]) } else { (by_member, [spread, gather]) };
    Operator { source: vector, image: vector, products: Products::Sparse(products) }
}
