// A(i, j)² = Σ_l r_l (z_il - z_jl)² for every pair of samples, into the job's scratch space.
// A workgroup takes 32 × 32 pairs, and a thread 2 × 2 of them for all sixteen tests.

const SIDE: u32 = 32;

fn store_pair(job: Job, first: u32, second: u32, distances: mat4x4f) {
    if first < job.dimension && second <= first {
        for (var quad = 0u; quad < 4; quad++) {
            work[4 * (job.scratch + first * job.dimension + second) + quad] = distances[quad];
            work[4 * (job.scratch + second * job.dimension + first) + quad] = distances[quad];
        }
    }
}

@compute @workgroup_size(THREADS)
fn local_distance(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    // A member's values are stored two to a pair.
    let first = (block.x * SIDE) / 2 + thread / 16;
    let second = (block.z * SIDE) / 2 + thread % 16;
    if second > first || 2 * first >= job.dimension {
        return;
    }
    var even_even = mat4x4f();
    var even_odd = mat4x4f();
    var odd_even = mat4x4f();
    var odd_odd = mat4x4f();
    for (var member = 0u; member < job.members; member++) {
        let values = pairs[job.member_spans + member].x;
        let gaps = bitcast<vec2f>(pairs[values + first]).xxyy - bitcast<vec2f>(pairs[values + second]).xyxy;
        let squares = gaps * gaps;
        let own = 4 * (job.weights + member);
        let weight = mat4x4f(weights[own], weights[own + 1], weights[own + 2], weights[own + 3]);
        even_even += weight * squares.x;
        even_odd += weight * squares.y;
        odd_even += weight * squares.z;
        odd_odd += weight * squares.w;
    }
    store_pair(job, 2 * first, 2 * second, even_even);
    store_pair(job, 2 * first, 2 * second + 1, even_odd);
    store_pair(job, 2 * first + 1, 2 * second, odd_even);
    store_pair(job, 2 * first + 1, 2 * second + 1, odd_odd);
}
