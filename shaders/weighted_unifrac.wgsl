// The local weighted UniFrac distance: Σ_t b_t |Σ_{l under t} r_l (p_il - p_jl)| over the branches t.
// The job's `rows` branches are at `row_spans`, children first, as two pairs each: (parent, length), (member, 0).

const NONE: u32 = 0xffffffff;

fn term(left: vec4f, right: vec4f, part: u32) -> vec4f {
    return abs(left - right);
}

// The amounts lie after the kernels and their components. They start as zeros.
fn amount_at(job: Job, branch: u32, sample: u32, quad: u32) -> u32 {
    let samples = job.dimension;
    return 4 * (job.scratch + samples * (samples + stage.design_rank + branch) + min(sample, samples - 1)) + quad;
}

// b_t Σ_{l under t} r_l p_il, for every branch and sample.
@compute @workgroup_size(THREADS)
fn branch_amounts(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let sample = block.x * SLOTS + thread / 4;
    let quad = thread % 4;
    if sample >= job.dimension {
        return;
    }
    for (var branch = 0u; branch < job.rows; branch++) {
        let parent_and_length = pairs[job.row_spans + 2 * branch];
        let member = pairs[job.row_spans + 2 * branch + 1].x;
        var amount = work[amount_at(job, branch, sample, quad)];
        if member != NONE {
            let share = bitcast<f32>(pairs[pairs[job.member_spans + member].x + sample / 2][sample % 2]);
            amount += share * weights[4 * (job.weights + member) + quad];
        }
        if parent_and_length.x != NONE {
            work[amount_at(job, parent_and_length.x, sample, quad)] += amount;
        }
        work[amount_at(job, branch, sample, quad)] = amount * bitcast<f32>(parent_and_length.y);
    }
}

@compute @workgroup_size(THREADS)
fn weighted_unifrac(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let corner = corner_of(block, thread);
    if corner.y > corner.x || 2 * corner.x >= job.dimension {
        return;
    }
    for (var quad = 0u; quad < 4; quad++) {
        var sums = mat4x4f();
        for (var branch = 0u; branch < job.rows; branch++) {
            let even = work[amount_at(job, branch, 2 * corner.x, quad)];
            let odd = work[amount_at(job, branch, 2 * corner.x + 1, quad)];
            let other_even = work[amount_at(job, branch, 2 * corner.y, quad)];
            let other_odd = work[amount_at(job, branch, 2 * corner.y + 1, quad)];
            sums += mat4x4f(term(even, other_even, 0), term(even, other_odd, 0), term(odd, other_even, 0), term(odd, other_odd, 0));
        }
        for (var pair = 0u; pair < 4; pair++) {
            store_pair(job, corner, pair, quad, sums[pair] * sums[pair]);
        }
    }
}
