//! Squared scores (F'E)² for all of a batch's members, and tr K², which follows from them.

use super::{
    layout::Region,
    members::{Group, Placed, ROW_BYTES, Table},
    pipeline::Plan,
    program::{Cost, Extent},
    shaders::{DENSIFY, DensifyJob, NONE, SCORES, SQUARE_TRACE, ScoresJob, TILE_THREADS, TraceJob, WEIGHTED_SUMS},
};
use crate::{model::Factors, numeric::simd::LANES};

/// The panels of G∘G and of F may take one part in so many of an array.
const PANEL_SHARE: usize = 6;

/// Runs `scores.wgsl` on the `placed` members. The `job` gives all but those.
pub(super) fn add_square_scores(plan: &mut Plan<'_>, factors: &Factors, placed: &Placed, job: ScoresJob) {
    let (count, columns, entries) = (placed.features.len(), 4 * job.width as usize, placed.entries(factors));
    // The squares are written once, and each product that uses them finds most in the cache.
    let cost = Cost::new(entries * columns, entries * columns * 4, (2 * count + factors.rows) * columns * 4);
    let extent = Extent::new(count, (job.width as usize).div_ceil(TILE_THREADS), cost);
    plan.program.run(SCORES, &[(ScoresJob { members: placed.union, count: count as u32, ..job }, extent)]);
}

/// Finds tr K² = r'(G∘G)r for some of the `placed` groups, each into the row that comes with it.
///
/// G = F'F over the batch's members is the scores of the features against themselves, so (G∘G)r is a weighted sum like
/// any statistic. G is made in panels of columns, each of which serves all the groups.
pub(super) fn add_square_traces(plan: &mut Plan<'_>, factors: &Factors, placed: &Placed, groups: &[(&Group, u32)]) {
    if groups.is_empty() {
        return;
    }
    let (count, rows) = (placed.features.len(), factors.rows + 1);
    let all_quads = count.div_ceil(4);
    let widest = (plan.room / PANEL_SHARE / (16 * (count + rows))).max(1);
    let stride = all_quads.div_ceil(all_quads.div_ceil(widest));
    let [columns, squares] = [rows, count].map(|rows| plan.layout.claim(Region::Setup, rows * stride));
    let quads_of = |group: &Group| group.table_rows.start / 4..group.table_rows.end.div_ceil(4);
    let sums: Vec<u32> =
        groups.iter().map(|(group, _)| plan.layout.claim_rows(Region::Setup, 4 * quads_of(group).len())).collect();

    for first in (0..all_quads).step_by(stride) {
        let width = (4 * stride).min(count - 4 * first);
        let densify = DensifyJob {
            members: placed.union + 4 * first as u32,
            count: width as u32,
            is_for_distances: 0,
            table: columns,
            member_stride: 1,
            row_stride: 4 * stride as u32,
        };
        plan.program.run(DENSIFY, &[(densify, densifying(factors, width))]);
        let scores =
            ScoresJob { table: columns, width: stride as u32, squares, scales: NONE, caps: NONE, ..Default::default() };
        add_square_scores(plan, factors, placed, scores);

        let panel = Table { start: squares, stride, is_by_feature: false };
        let order = |(&(group, _), &sums): (&(&Group, u32), &u32)| {
            let wanted = quads_of(group);
            let (start, end) = (wanted.start.max(first), wanted.end.min(first + stride));
            (start < end)
                .then(|| group.sums(panel, start - first..end - first, sums + (LANES * (start - wanted.start)) as u32))
        };
        plan.program.run(WEIGHTED_SUMS, &groups.iter().zip(&sums).filter_map(order).collect::<Vec<_>>());
    }

    let order = |(&(group, total), right): (&(&Group, u32), u32)| {
        let first_column = 4 * quads_of(group).start as u32;
        let job = TraceJob {
            left: group.weights,
            count: group.size as u32,
            members: group.members,
            first_column,
            right,
            total,
        };
        (job, tracing(group.size))
    };
    plan.program.run(SQUARE_TRACE, &groups.iter().zip(sums).map(order).collect::<Vec<_>>());
}

/// The extent of `densify.wgsl` for so many features.
pub(super) fn densifying(factors: &Factors, features: usize) -> Extent {
    let cells = features * factors.rows;
    Extent::new(features, 1, Cost::new(cells * factors.rank(), cells * factors.rank() * 8, cells * 4))
}

/// The extent of `square_trace.wgsl` for so many rows.
pub(super) fn tracing(rows: usize) -> Extent {
    Extent::new(1, 1, Cost::new(rows * LANES, 0, 2 * rows * ROW_BYTES))
}
