// Turns the squared distances A² into the kernel -½ P D A² D P, in place. P removes D·1, so this is also Gower's
// centring. The first pass scales the matrix and projects its rows, and the second projects its columns.
// A workgroup takes eight lines of the matrix.

const THREADS: u32 = 256;
const LINES_IN_BLOCK: u32 = 8;
// Threads that share a line and a quad.
const SLICES: u32 = 8;
const ROWS: u32 = 0;

struct Job {
    kernels: u32,
}

var<workgroup> partial_sums: array<vec4f, THREADS>;

fn entry_at(job: Job, line: u32, along: u32, quad: u32) -> u32 {
    return job.kernels + 4 * select(along * study.rows + line, line * study.rows + along, stage.step == ROWS) + quad;
}

fn run(job: Job, block: Block, thread: u32) {
    let quad = thread % 4;
    let team = thread / (4 * SLICES);
    let slice = thread / 4 % SLICES;
    let line = block.across * LINES_IN_BLOCK + team;
    let end = select(0u, study.rows, line < study.rows);
    for (var column = 0u; column < study.design_rank; column++) {
        let is_unscaled = stage.step == ROWS && column == 0;
        let line_scale = -0.5 * row_weight(min(line, study.rows - 1));
        var part = vec4f();
        for (var along = slice; along < end; along += SLICES) {
            let scale = select(1.0, line_scale * row_weight(along), is_unscaled);
            part += quads[entry_at(job, line, along, quad)] * (scale * direction(column, along));
        }
        workgroupBarrier();
        partial_sums[thread] = part;
        workgroupBarrier();
        var component = vec4f();
        for (var other = 0u; other < SLICES; other++) {
            component += partial_sums[4 * (team * SLICES + other) + quad];
        }
        for (var along = slice; along < end; along += SLICES) {
            let scale = select(1.0, line_scale * row_weight(along), is_unscaled);
            let entry = entry_at(job, line, along, quad);
            quads[entry] = quads[entry] * scale - component * direction(column, along);
        }
    }
}
