// A group's weights r over the trace, from the exponents that all of a tile's groups share.

const THREADS: u32 = 256;

struct Job {
    exponents: u32,
    narrowing: f32,
    traces: u32,
    size: u32,
    // The rows from `size` up to this are zero.
    reach: u32,
    weights: u32,
}

fn run(job: Job, block: Block, thread: u32) {
    let trace = quads[job.traces + thread % 4];
    for (var index = block.across * THREADS + thread; index < 4 * job.reach; index += block.stride * THREADS) {
        var weight = vec4f();
        if index < 4 * job.size {
            // Exactly 0 far out, as on the host.
            let exponent = max(quads[job.exponents + index], vec4f(-50.0 / job.narrowing)) * job.narrowing;
            weight = select(vec4f(), exp(exponent) / trace, exponent > vec4f(-49.9));
        }
        quads[job.weights + index] = weight;
    }
}
