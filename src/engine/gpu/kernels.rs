//! The n × n local distances and Gower-centred kernels.

use super::{
    layout::Region,
    members::{Group, Placed, ROW_BYTES, Table},
    pipeline::Plan,
    program::{Cost, Extent, Order},
    scores::densifying,
    shaders::{
        DENSIFY, DensifyJob, DistanceJob, GOWER, GowerJob, LOCAL_DISTANCE, NONE, SLOTS, UnifracJob, WEIGHTED_SUMS,
        WEIGHTED_UNIFRAC, shape,
    },
};
use crate::{
    engine::Matrices,
    model::Factors,
    neighbours::{Branch, Metric},
    numeric::simd::LANES,
};

/// A group's matrices that are to be built.
pub(super) struct Wanted<'a> {
    pub group: &'a Group,
    /// For UniFrac.
    pub branches: &'a [Branch],
    /// Room for n² rows.
    pub matrices: u32,
}

/// Builds matrices for some of the `placed` groups.
pub(super) fn add(plan: &mut Plan<'_>, factors: &Factors, placed: &Placed, form: Matrices<'_>, wanted: &[Wanted<'_>]) {
    if wanted.is_empty() {
        return;
    }
    let (count, stride) = (placed.features.len(), factors.rows.div_ceil(4));
    let values = Table { start: plan.layout.claim(Region::Setup, count * stride), stride, is_by_feature: false };
    let densify = DensifyJob {
        members: placed.union,
        count: count as u32,
        is_for_distances: 1,
        table: values.start,
        member_stride: 4 * stride as u32,
        row_stride: 1,
    };
    plan.program.run(DENSIFY, &[(densify, densifying(factors, count))]);
    match form.metric {
        Metric::WeightedUnifrac => add_unifrac(plan, factors.rows, values, wanted),
        metric => add_distances(plan, factors.rows, values, metric == Metric::BrayCurtis, wanted),
    }
    if form.is_centred {
        let list = plan.program.list(GOWER, wanted.iter().map(|wanted| GowerJob { kernels: wanted.matrices }));
        let extent = Extent::new(factors.rows.div_ceil(shape::LINES_IN_BLOCK), 1, centring_cost(factors));
        (0..2).for_each(|pass| plan.program.dispatch(list, pass, wanted.iter().map(|_| extent)));
    }
}

/// What the local distances of a group with so many `members` cost.
pub(super) fn distance_cost(rows: usize, members: usize) -> Cost {
    let pairs = rows * (rows + shape::BLOCK_WIDTH) / 2;
    Cost::new(pairs * members * (LANES + 3), pairs * members / 2, rows * rows * ROW_BYTES)
}

/// What one of the two passes of the centring costs.
pub(super) fn centring_cost(factors: &Factors) -> Cost {
    let entries = factors.rows.pow(2);
    Cost::new(
        2 * entries * factors.design_rank * LANES,
        3 * entries * factors.design_rank * ROW_BYTES,
        2 * entries * ROW_BYTES,
    )
}

fn add_distances(plan: &mut Plan<'_>, rows: usize, values: Table, is_bray_curtis: bool, wanted: &[Wanted<'_>]) {
    let (mut totalling, mut comparing) = (Vec::new(), Vec::<Order<DistanceJob>>::new());
    for &Wanted { group, matrices, .. } in wanted {
        let mut totals = NONE;
        if is_bray_curtis {
            totals = plan.layout.claim_rows(Region::Setup, values.sum_rows());
            totalling.push(group.sums(values, 0..values.stride, totals));
        }
        let job = DistanceJob {
            members: group.members,
            size: group.size as u32,
            weights: group.weights,
            table: values.start,
            stride: values.stride as u32,
            totals,
            distances: matrices,
        };
        let (across, deep) = (rows.div_ceil(shape::BLOCK_HEIGHT), rows.div_ceil(shape::BLOCK_WIDTH));
        comparing.push((job, Extent::new(across, deep, distance_cost(rows, group.size))));
    }
    plan.program.run(WEIGHTED_SUMS, &totalling);
    plan.program.run(LOCAL_DISTANCE, &comparing);
}

fn add_unifrac(plan: &mut Plan<'_>, rows: usize, values: Table, wanted: &[Wanted<'_>]) {
    let pairs = |branch: &Branch| {
        [[branch.parent.unwrap_or(NONE), branch.length.to_bits()], [branch.member.unwrap_or(NONE), 0]]
    };
    let job = |&Wanted { group, branches, matrices }: &Wanted<'_>| UnifracJob {
        members: group.members,
        weights: group.weights,
        table: values.start,
        stride: values.stride as u32,
        branches: plan.layout.give_pairs(branches.iter().flat_map(pairs).collect::<Vec<_>>()),
        branch_count: branches.len() as u32,
        amounts: plan.layout.claim_rows(Region::Setup, branches.len() * values.sum_rows()),
        distances: matrices,
    };
    let list = plan.program.list(WEIGHTED_UNIFRAC, wanted.iter().map(job));
    let amounts = |wanted: &Wanted<'_>| {
        let cost = Cost::new(0, 0, 5 * wanted.branches.len() * rows * ROW_BYTES);
        Extent::new(values.sum_rows().div_ceil(SLOTS), 1, cost)
    };
    plan.program.dispatch(list, 0, wanted.iter().map(amounts));
    let distances = |wanted: &Wanted<'_>| {
        let (terms, side) = (wanted.branches.len() * rows * rows / 2 * LANES, rows.div_ceil(shape::SIDE));
        Extent::new(side, side, Cost::new(terms, terms / 4, rows * rows * ROW_BYTES))
    };
    plan.program.dispatch(list, 1, wanted.iter().map(distances));
}
