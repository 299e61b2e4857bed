// q = Σ_l r_l u_l² for many permutations: a thread takes four of them, for all sixteen tests.
// The job's `dimension` counts blocks of sixteen permutations, and each member's pair names its feature.

// u², by block, then feature, then permutation.
@group(0) @binding(6) var<storage, read_write> dense: array<vec4f>;

@compute @workgroup_size(THREADS)
fn weighted_sums(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let sixteen = block.x * SLOTS + thread / 4;
    if sixteen >= job.dimension {
        return;
    }
    var sums = array<mat4x4f, 4>();
    for (var member = 0u; member < job.members; member++) {
        let squares = dense[4 * (sixteen * job.dense_stride + pairs[job.member_spans + member].x) + thread % 4];
        let weight = weights_of(job, member);
        sums[0] += weight * squares.x;
        sums[1] += weight * squares.y;
        sums[2] += weight * squares.z;
        sums[3] += weight * squares.w;
    }
    let first = job.squares + 16 * sixteen + 4 * (thread % 4);
    for (var index = 0u; index < 16; index++) {
        results[4 * first + index] = sums[index / 4][index % 4];
    }
}
