// The local Bray-Curtis distance: Σ_l r_l |p_il - p_jl| over Σ_l r_l (p_il + p_jl), or 0 where both lack every feature.

const ABOVE: u32 = 0;
const BELOW: u32 = 1;

fn term(left: vec4f, right: vec4f, part: u32) -> vec4f {
    return select(left + right, abs(left - right), part == ABOVE);
}

@compute @workgroup_size(THREADS)
fn bray_curtis(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let corner = corner_of(block, thread);
    if corner.y > corner.x || 2 * corner.x >= job.dimension {
        return;
    }
    let above = sum_over_members(job, corner, ABOVE);
    let below = sum_over_members(job, corner, BELOW);
    for (var index = 0u; index < 16; index++) {
        let distance = above[index / 4][index % 4] / max(below[index / 4][index % 4], vec4f(1e-37));
        store_pair(job, corner, index / 4, index % 4, distance * distance);
    }
}
