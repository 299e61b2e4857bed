// Turns the squared distances A² into the kernel -½ P D A² D P, in place. P removes D·1, so this is also Gower's
// centring. Sweep 1 scales the matrix and projects its rows; sweep 2 projects its columns.
// `pairs` starts with the design: for each sample and each column of Q, that entry and the sample's D.

fn design_entry(sample: u32, column: u32) -> vec2f {
    return bitcast<vec2f>(pairs[sample * stage.design_rank + column]);
}

fn entry_at(job: Job, line: u32, along: u32, quad: u32) -> u32 {
    let offset = select(along * job.dimension + line, line * job.dimension + along, stage.sweep == 1);
    return 4 * (job.scratch + offset) + quad;
}

fn scaled_entry(job: Job, line: u32, along: u32, quad: u32) -> vec4f {
    let scale = select(1.0, -0.5 * design_entry(line, 0).y * design_entry(along, 0).y, stage.sweep == 1);
    return scale * work[entry_at(job, line, along, quad)];
}

fn component_at(job: Job, line: u32, column: u32, quad: u32) -> u32 {
    return 4 * (job.scratch + job.dimension * job.dimension + line * stage.design_rank + column) + quad;
}

// Each line's component along column `block.z` of Q.
@compute @workgroup_size(THREADS)
fn find_design_components(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let line = block.x * SLOTS + thread / 4;
    if line >= job.dimension {
        return;
    }
    var sum = vec4f();
    for (var along = 0u; along < job.dimension; along++) {
        sum += scaled_entry(job, line, along, thread % 4) * design_entry(along, block.z).x;
    }
    work[component_at(job, line, block.z, thread % 4)] = sum;
}

// Takes those components out of line `block.z`.
@compute @workgroup_size(THREADS)
fn remove_design_components(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let along = block.x * SLOTS + thread / 4;
    if along >= job.dimension {
        return;
    }
    var entry = scaled_entry(job, block.z, along, thread % 4);
    for (var column = 0u; column < stage.design_rank; column++) {
        entry -= work[component_at(job, block.z, column, thread % 4)] * design_entry(along, column).x;
    }
    work[entry_at(job, block.z, along, thread % 4)] = entry;
}
