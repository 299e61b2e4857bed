// The squared local distances between samples. Follows `tiled_product.wgsl`.
//
// Aitchison's is Σ_l r_l (z_il - z_jl)². Bray-Curtis is Σ_l r_l |p_il - p_jl| over Σ_l r_l (p_il + p_jl), or 0 where
// both lack every feature. A thread takes one sample i, and four samples j.

const BLOCK_HEIGHT: u32 = 16;
const BLOCK_WIDTH: u32 = 32;

struct Job {
    members: u32,
    size: u32,
    weights: u32,
    // The features' values, in rows of `stride` quads.
    table: u32,
    stride: u32,
    // For Bray-Curtis alone, a row for each sample with its Σ_l r_l p_il.
    totals: u32,
    distances: u32,
}

struct Source {
    members: u32,
    stride: u32,
    // The quad that holds sample i, and 1 in its place there.
    own: u32,
    own_place: vec4f,
    others: u32,
    is_absolute: bool,
}

fn place_of(source: Source, row: u32) -> u32 {
    return pairs[source.members + row].y * source.stride;
}

fn term(source: Source, place: u32) -> vec4f {
    let gap = quads[source.others + place] - dot(quads[source.own + place], source.own_place);
    return select(gap * gap, abs(gap), source.is_absolute);
}

fn bray_curtis(job: Job, sample: u32, other: u32, quad: u32, gaps: vec4f) -> vec4f {
    let both = quads[job.totals + 4 * sample + quad] + quads[job.totals + 4 * other + quad];
    let distance = gaps / max(both, vec4f(1e-37));
    return distance * distance;
}

fn store_pair(job: Job, sample: u32, other: u32, sums: mat4x4f) {
    if sample >= study.rows || other > sample {
        return;
    }
    var squares = sums;
    if job.totals != NONE {
        squares = mat4x4f(
            bray_curtis(job, sample, other, 0, sums[0]),
            bray_curtis(job, sample, other, 1, sums[1]),
            bray_curtis(job, sample, other, 2, sums[2]),
            bray_curtis(job, sample, other, 3, sums[3]),
        );
    }
    store_row(job.distances + 4 * (sample * study.rows + other), squares);
    store_row(job.distances + 4 * (other * study.rows + sample), squares);
}

fn run(job: Job, block: Block, thread: u32) {
    if block.deep * BLOCK_WIDTH >= (block.across + 1) * BLOCK_HEIGHT {
        return;
    }
    let sample = block.across * BLOCK_HEIGHT + thread / (BLOCK_WIDTH / 4);
    let first_other = block.deep * BLOCK_WIDTH + 4 * (thread % (BLOCK_WIDTH / 4));
    let own = job.table + min(sample / 4, job.stride - 1);
    let own_place = vec4f(vec4u(0, 1, 2, 3) == vec4u(sample % 4));
    let others = job.table + min(first_other / 4, job.stride - 1);
    let source = Source(job.members, job.stride, own, own_place, others, job.totals != NONE);
    var sums = Sums();
    add_rows(&sums, source, job.weights, job.size, thread);
    store_pair(job, sample, first_other, sums.x);
    store_pair(job, sample, first_other + 1, sums.y);
    store_pair(job, sample, first_other + 2, sums.z);
    store_pair(job, sample, first_other + 3, sums.w);
}
