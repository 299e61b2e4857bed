// What every shader shares. A shader adds its `Job`, its `THREADS`, and `run`, which one workgroup does for one job.
//
// Tests come in groups of sixteen lanes. A "row" is four consecutive `quads`, with one value for each lane. Every
// offset in a job counts the elements of the array that it points into.

struct Stage {
    first_job: u32,
    // Which step or pass this is, for a shader that runs more than once on the same jobs.
    step: u32,
    // What each workgroup adds to the receipts. No two dispatches have the same.
    ticket: u32,
    // Where a job too long for one submission goes on.
    first_across: u32,
    first_deep: u32,
}

// F = S - B A. `pairs` starts with the `Entries` of each feature. An entry is a row, and the bits of its value.
struct Study {
    rows: u32,
    design_rank: u32,
    // Where B starts, column by column. Each of its values is paired with the row's weight D.
    directions: u32,
    centre_square_norm: f32,
    pairs: array<vec2u>,
}

// A feature's entries: its loadings, in the rows after n; its values in S; and a 1 in row n if it is centred.
struct Entries {
    loadings: u32,
    values: u32,
    centre: u32,
    end: u32,
}

// A workgroup's place among those of its job.
struct Block {
    across: u32,
    // How many there are across. A shader with more to do goes on in strides of this.
    stride: u32,
    deep: u32,
}

const RECEIPTS: u32 = 64;
const NONE: u32 = 0xffffffff;

@group(0) @binding(0) var<uniform> stage: Stage;
@group(0) @binding(1) var<storage, read> jobs: array<Job>;
@group(0) @binding(2) var<storage, read> study: Study;
// Lists and sparse matrices. In a list of members each pair is a feature, and its row in the batch's tables.
@group(0) @binding(3) var<storage, read_write> pairs: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> quads: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> receipts: array<atomic<u32>, RECEIPTS>;

fn entries_of(feature: u32) -> Entries {
    let first = study.pairs[2 * feature];
    let second = study.pairs[2 * feature + 1];
    return Entries(first.x, first.y, second.x, second.y);
}

// Column `design_rank` is the centre g.
fn direction(column: u32, row: u32) -> f32 {
    return bitcast<f32>(study.pairs[study.directions + column * study.rows + row].x);
}

fn row_weight(row: u32) -> f32 {
    return bitcast<f32>(study.pairs[study.directions + row].y);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    run(jobs[stage.first_job + id.y], Block(stage.first_across + id.x, grid.x, stage.first_deep + id.z), thread);
    if thread == 0 {
        atomicAdd(&receipts[(id.x + id.y + id.z) % RECEIPTS], stage.ticket);
    }
}
