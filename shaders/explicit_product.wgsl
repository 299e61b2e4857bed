// The explicit route's v → K v, with K in the job's scratch space. The first product also leaves each row's part
// of tr K².

@compute @workgroup_size(THREADS)
fn explicit_product(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let row = block.x * (SLOTS / SLICES) + thread / (4 * SLICES);
    let slice = (thread / 4) % SLICES;
    let quad = thread % 4;
    var sum = vec4f();
    var squares = vec4f();
    if row < job.dimension {
        for (var column = slice; column < job.dimension; column += SLICES) {
            let entry = work[4 * (job.scratch + row * job.dimension + column) + quad];
            sum += entry * work[vector_at(job, stage.step, column, quad)];
            squares += entry * entry;
        }
    }
    let is_writer = row < job.dimension && slice == 0;
    sum = sum_over_slots(thread, sum, SLICES);
    if is_writer {
        work[vector_at(job, stage.step + 1, row, quad)] = sum;
    }
    if stage.sweep == 0 {
        squares = sum_over_slots(thread, squares, SLICES);
        if is_writer {
            results[4 * (job.squares + row) + quad] = squares;
        }
    }
}
