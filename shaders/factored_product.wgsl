// The factored route's v → √r F'F √r v, as two sparse products. F'F = S'S - low rank, and the term of low rank is
// a few more rows of the sparse factor. An entry is a pair: an index, and the bits of its value.

// Into the job's scratch space: the factor times √r v.
@compute @workgroup_size(THREADS)
fn spread(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    if block.x * (SLOTS / SLICES) >= job.rows {
        return;
    }
    let row = block.x * (SLOTS / SLICES) + thread / (4 * SLICES);
    let slice = (thread / 4) % SLICES;
    let quad = thread % 4;
    var sum = vec4f();
    if row < job.rows {
        let span = pairs[job.row_spans + row];
        for (var position = span.x + slice; position < span.y; position += SLICES) {
            let entry = pairs[position];
            // A tile's groups share their rows, in which the members of the wider groups come last.
            if entry.x >= job.members {
                break;
            }
            let root = sqrt(weights[4 * (job.weights + entry.x) + quad]);
            sum += bitcast<f32>(entry.y) * root * work[vector_at(job, stage.step, entry.x, quad)];
        }
    }
    sum = sum_over_slots(thread, sum, SLICES);
    if row < job.rows && slice == 0 {
        work[4 * (job.scratch + row) + quad] = sum;
    }
}

// Into the next vector: √r times the transposed factor times the scratch space.
@compute @workgroup_size(THREADS)
fn gather(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    if block.x * (SLOTS / SLICES) >= job.members {
        return;
    }
    let member = block.x * (SLOTS / SLICES) + thread / (4 * SLICES);
    let slice = (thread / 4) % SLICES;
    let quad = thread % 4;
    var sum = vec4f();
    if member < job.members {
        let span = pairs[job.member_spans + member];
        for (var position = span.x + slice; position < span.y; position += SLICES) {
            let entry = pairs[position];
            sum += bitcast<f32>(entry.y) * work[4 * (job.scratch + entry.x) + quad];
        }
    }
    sum = sum_over_slots(thread, sum, SLICES);
    if member < job.members && slice == 0 {
        work[vector_at(job, stage.step + 1, member, quad)] = sum * sqrt(weights[4 * (job.weights + member) + quad]);
    }
}
