// The explicit route's v → K v, where each lane has an n × n kernel of its own.

const THREADS: u32 = 256;
const ROWS_IN_BLOCK: u32 = 16;
// Threads that share a row and a quad.
const SLICES: u32 = 4;

struct Job {
    kernels: u32,
    source: u32,
    image: u32,
}

var<workgroup> partial_sums: array<vec4f, THREADS>;

fn run(job: Job, block: Block, thread: u32) {
    let team = 4 * SLICES;
    let row = block.across * ROWS_IN_BLOCK + thread / team;
    let entries = job.kernels + 4 * row * study.rows;
    let end = select(0u, 4 * study.rows, row < study.rows);
    var sum = vec4f();
    var index = thread % team;
    for (; index + team < end; index += 2 * team) {
        sum += quads[entries + index] * quads[job.source + index];
        sum += quads[entries + index + team] * quads[job.source + index + team];
    }
    if index < end {
        sum += quads[entries + index] * quads[job.source + index];
    }
    partial_sums[thread] = sum;
    workgroupBarrier();
    if thread % team < 4 && row < study.rows {
        let others = partial_sums[thread + 8] + partial_sums[thread + 12];
        quads[job.image + 4 * row + thread % 4] = sum + partial_sums[thread + 4] + others;
    }
}
