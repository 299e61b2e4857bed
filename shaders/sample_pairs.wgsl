// What the distance shaders share. A workgroup takes 32 × 32 pairs of samples, and a thread 2 × 2 of them for all
// sixteen tests. Each shader defines `term`, and leaves its squared distances in the job's scratch space.

const SIDE: u32 = 32;

// For the pairs (even, even), (even, odd), (odd, even) and (odd, odd), a quad of lanes in each column.
alias Square = array<mat4x4f, 4>;

// A thread's two samples along each side, counted in twos. It has work where `y <= x`, within the samples.
fn corner_of(block: vec3u, thread: u32) -> vec2u {
    return block.xz * (SIDE / 2) + vec2u(thread / 16, thread % 16);
}

// Σ_l r_l term(value_il, value_jl, part). A member's values are stored two to a pair.
fn sum_over_members(job: Job, corner: vec2u, part: u32) -> Square {
    var sums = Square();
    for (var member = 0u; member < job.members; member++) {
        let values = pairs[job.member_spans + member].x;
        let terms = term(bitcast<vec2f>(pairs[values + corner.x]).xxyy, bitcast<vec2f>(pairs[values + corner.y]).xyxy, part);
        let weight = weights_of(job, member);
        sums[0] += weight * terms.x;
        sums[1] += weight * terms.y;
        sums[2] += weight * terms.z;
        sums[3] += weight * terms.w;
    }
    return sums;
}

fn store_pair(job: Job, corner: vec2u, pair: u32, quad: u32, square_distance: vec4f) {
    let samples = 2 * corner + vec2u(pair / 2, pair % 2);
    if samples.x < job.dimension && samples.y <= samples.x {
        work[4 * (job.scratch + samples.x * job.dimension + samples.y) + quad] = square_distance;
        work[4 * (job.scratch + samples.y * job.dimension + samples.x) + quad] = square_distance;
    }
}
