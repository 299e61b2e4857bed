// The local Aitchison distance: A(i, j)² = Σ_l r_l (z_il - z_jl)².

fn term(left: vec4f, right: vec4f, part: u32) -> vec4f {
    return (left - right) * (left - right);
}

@compute @workgroup_size(THREADS)
fn local_distance(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let corner = corner_of(block, thread);
    if corner.y > corner.x || 2 * corner.x >= job.dimension {
        return;
    }
    let sums = sum_over_members(job, corner, 0);
    for (var index = 0u; index < 16; index++) {
        store_pair(job, corner, index / 4, index % 4, sums[index / 4][index % 4]);
    }
}
