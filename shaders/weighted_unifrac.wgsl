// The squared local weighted UniFrac distance: Σ_t b_t |Σ_{l under t} r_l (p_il - p_jl)| over the branches t.
// The first pass finds each branch's amount in each sample, and the second compares the samples.

const THREADS: u32 = 256;
const SLOTS: u32 = 64;
// A workgroup takes so many samples along each side, and a thread four of them for one quad of lanes.
const SIDE: u32 = 32;
const FIND_AMOUNTS: u32 = 0;

struct Job {
    members: u32,
    weights: u32,
    // The features' proportions, in rows of `stride` quads.
    table: u32,
    stride: u32,
    // Children first, as two pairs each: (parent, length) and (member, 0).
    branches: u32,
    branch_count: u32,
    // For each branch, a row for each of 4 · `stride` samples.
    amounts: u32,
    distances: u32,
}

fn find_amounts(job: Job, sample: u32, quad: u32) {
    let first = job.amounts + 4 * sample + quad;
    let stride = 16 * job.stride;
    for (var branch = 0u; branch < job.branch_count; branch++) {
        quads[first + branch * stride] = vec4f();
    }
    for (var branch = 0u; branch < job.branch_count; branch++) {
        let parent_and_length = pairs[job.branches + 2 * branch];
        let member = pairs[job.branches + 2 * branch + 1].x;
        var amount = quads[first + branch * stride];
        if member != NONE {
            let shares = job.table + pairs[job.members + member].y * job.stride;
            amount += quads[shares + sample / 4][sample % 4] * quads[job.weights + 4 * member + quad];
        }
        if parent_and_length.x != NONE {
            quads[first + parent_and_length.x * stride] += amount;
        }
        quads[first + branch * stride] = amount * bitcast<f32>(parent_and_length.y);
    }
}

fn four_amounts(start: u32) -> mat4x4f {
    return mat4x4f(quads[start], quads[start + 4], quads[start + 8], quads[start + 12]);
}

fn gaps(own: vec4f, others: mat4x4f) -> mat4x4f {
    return mat4x4f(abs(own - others[0]), abs(own - others[1]), abs(own - others[2]), abs(own - others[3]));
}

fn store_pair(job: Job, sample: u32, other: u32, quad: u32, distance: vec4f) {
    if sample < study.rows && other <= sample {
        quads[job.distances + 4 * (sample * study.rows + other) + quad] = distance * distance;
        quads[job.distances + 4 * (other * study.rows + sample) + quad] = distance * distance;
    }
}

fn store_pairs(job: Job, sample: u32, first_other: u32, quad: u32, distances: mat4x4f) {
    store_pair(job, sample, first_other, quad, distances[0]);
    store_pair(job, sample, first_other + 1, quad, distances[1]);
    store_pair(job, sample, first_other + 2, quad, distances[2]);
    store_pair(job, sample, first_other + 3, quad, distances[3]);
}

fn compare_samples(job: Job, first: u32, first_other: u32, quad: u32) {
    var a = mat4x4f();
    var b = mat4x4f();
    var c = mat4x4f();
    var d = mat4x4f();
    for (var branch = 0u; branch < job.branch_count; branch++) {
        let amounts = job.amounts + branch * 16 * job.stride + quad;
        let own = four_amounts(amounts + 4 * first);
        let others = four_amounts(amounts + 4 * first_other);
        a += gaps(own[0], others);
        b += gaps(own[1], others);
        c += gaps(own[2], others);
        d += gaps(own[3], others);
    }
    store_pairs(job, first, first_other, quad, a);
    store_pairs(job, first + 1, first_other, quad, b);
    store_pairs(job, first + 2, first_other, quad, c);
    store_pairs(job, first + 3, first_other, quad, d);
}

fn run(job: Job, block: Block, thread: u32) {
    let slot = thread / 4;
    if stage.step == FIND_AMOUNTS {
        let sample = block.across * SLOTS + slot;
        if sample < 4 * job.stride {
            find_amounts(job, sample, thread % 4);
        }
        return;
    }
    let first = block.across * SIDE + 4 * (slot / (SIDE / 4));
    let first_other = block.deep * SIDE + 4 * (slot % (SIDE / 4));
    if first < study.rows && first_other <= first {
        compare_samples(job, first, first_other, thread % 4);
    }
}
