// What every shader shares. A job is one group: sixteen tests, held as four quads of four lanes.
// A "row" of `weights`, `work` or `results` is four consecutive vec4f, and a job's offsets there count rows.

struct Job {
    // The length of a Lanczos vector: members on the factored route, samples on the explicit one.
    dimension: u32,
    members: u32,
    // In `weights`: r of each member, for kernels with a trace of 1.
    weights: u32,
    // In `pairs`: where each member's entries, or its dense values, start and end.
    member_spans: u32,
    // In `pairs`: the same for each row of the transposed factor.
    row_spans: u32,
    rows: u32,
    // In `work`: the Lanczos vectors, their components along each other, and the route's own space.
    basis: u32,
    components: u32,
    scratch: u32,
    // In `dense`, counting floats: the factor with all its zeros, and the length of its rows.
    dense: u32,
    dense_stride: u32,
    // In `results`: the first vector's length, then a diagonal and an off-diagonal entry for each step.
    tridiagonal: u32,
    // In `results`: parts of tr K², for the host to add up.
    squares: u32,
}

struct Stage {
    // The Lanczos vector that the kernel is applied to. The next one receives the image.
    step: u32,
    // 0 while the first vector is made, then 1 to 3 for each step's orthogonalisations.
    sweep: u32,
    design_rank: u32,
    restart_noise: f32,
}

@group(0) @binding(0) var<uniform> stage: Stage;
@group(0) @binding(1) var<storage, read> jobs: array<Job>;
@group(0) @binding(2) var<storage, read> pairs: array<vec2u>;
@group(0) @binding(3) var<storage, read> weights: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> work: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> results: array<vec4f>;

const THREADS: u32 = 256;
// Rows that a workgroup covers at once, with a thread for each quad.
const SLOTS: u32 = 64;
// Threads that share a row of a matrix, so that a long row does not hold up the rest.
const SLICES: u32 = 8;

var<workgroup> partial_sums: array<vec4f, THREADS>;

// Adds up `value` over each run of `slots` slots, quad by quad. Every thread of the run gets the sum.
fn sum_over_slots(thread: u32, value: vec4f, slots: u32) -> vec4f {
    let slot = (thread / 4) % slots;
    workgroupBarrier();
    partial_sums[thread] = value;
    for (var reach = slots / 2; reach > 0; reach /= 2) {
        workgroupBarrier();
        if slot < reach {
            partial_sums[thread] += partial_sums[thread + 4 * reach];
        }
    }
    workgroupBarrier();
    return partial_sums[thread - 4 * slot];
}

fn vector_at(job: Job, index: u32, row: u32, quad: u32) -> u32 {
    return 4 * (job.basis + index * job.dimension + row) + quad;
}

// A member's r in all sixteen tests, a quad in each column.
fn weights_of(job: Job, member: u32) -> mat4x4f {
    let first = 4 * (job.weights + member);
    return mat4x4f(weights[first], weights[first + 1], weights[first + 2], weights[first + 3]);
}
