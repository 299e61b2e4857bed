// A Lanczos step, after the route has applied the kernel: full reorthogonalisation, then scaling to length 1.
// Sweep 1 takes out the last two vectors, which is all in exact arithmetic. Sweeps 2 and 3 take out every one: after a
// breakdown only rounding error is left, and once is not enough.

fn first_vector() -> u32 {
    return select(0u, max(stage.step, 1u) - 1, stage.sweep == 1);
}

// Of size 0.5 to 1, so that no feature is missed at the start. Each vector takes its noise one place further along.
fn noise(index: u32, row: u32) -> f32 {
    var bits = (index + row + 1) * 0x9e3779b1u;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    bits = (bits ^ (bits >> 13)) * 0x297a2d39u;
    let centred = f32(bitcast<i32>(bits)) / 4294967296.0;
    return centred + select(0.5, -0.5, centred < 0.0);
}

// A random vector, whose image becomes the first Lanczos vector.
@compute @workgroup_size(THREADS)
fn seed(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let row = block.x * SLOTS + thread / 4;
    if row < job.dimension {
        work[vector_at(job, 0, row, thread % 4)] = vec4f(noise(0, row));
    }
}

fn product_with_image(job: Job, index: u32, thread: u32) -> vec4f {
    var sum = vec4f();
    for (var row = thread / 4; row < job.dimension; row += SLOTS) {
        sum += work[vector_at(job, index, row, thread % 4)] * work[vector_at(job, stage.step + 1, row, thread % 4)];
    }
    return sum_over_slots(thread, sum, SLOTS);
}

// The image's component along one earlier vector in each workgroup.
@compute @workgroup_size(THREADS)
fn find_components(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let index = first_vector() + block.x;
    let component = product_with_image(job, index, thread);
    if thread < 4 {
        work[4 * (job.components + index) + thread] = component;
        if stage.sweep == 1 && index == stage.step {
            results[4 * (job.tridiagonal + 1 + 2 * stage.step) + thread] = component;
        }
    }
}

@compute @workgroup_size(THREADS)
fn remove_components(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let row = block.x * SLOTS + thread / 4;
    let quad = thread % 4;
    if row >= job.dimension {
        return;
    }
    var entry = work[vector_at(job, stage.step + 1, row, quad)];
    for (var index = first_vector(); index <= stage.step; index++) {
        entry -= work[4 * (job.components + index) + quad] * work[vector_at(job, index, row, quad)];
    }
    if stage.sweep == 1 {
        // The random vector's image had a length near √(tr K²).
        let size = results[4 * job.tridiagonal + quad] * inverseSqrt(f32(job.dimension));
        entry += size * stage.restart_noise * noise(stage.step + 1, row);
    }
    work[vector_at(job, stage.step + 1, row, quad)] = entry;
}

@compute @workgroup_size(THREADS)
fn normalise(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let size = sqrt(max(product_with_image(job, stage.step + 1, thread), vec4f(1e-36)));
    let destination = select(stage.step + 1, 0u, stage.sweep == 0);
    for (var row = thread / 4; row < job.dimension; row += SLOTS) {
        work[vector_at(job, destination, row, thread % 4)] = work[vector_at(job, stage.step + 1, row, thread % 4)] / size;
    }
    if thread < 4 {
        results[4 * (job.tridiagonal + 2 * destination) + thread] = size;
    }
}
