// Writes the sparse factor into `dense`, which starts as zeros.

@group(0) @binding(6) var<storage, read_write> dense: array<f32>;

@compute @workgroup_size(THREADS)
fn densify(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let row = block.x * (SLOTS / SLICES) + thread / (4 * SLICES);
    // The jobs of one tile come in a run and share the matrix, so only the last of them writes it.
    let is_last = block.y + 1 == arrayLength(&jobs) || jobs[block.y + 1].dense != job.dense;
    if row >= job.rows || !is_last {
        return;
    }
    let span = pairs[job.row_spans + row];
    for (var position = span.x + thread % (4 * SLICES); position < span.y; position += 4 * SLICES) {
        let entry = pairs[position];
        dense[job.dense + row * job.dense_stride + entry.x] = bitcast<f32>(entry.y);
    }
}
