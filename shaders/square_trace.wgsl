// The factored route's tr K² = r'(G∘G)r. A workgroup takes 64 columns of G, four to a thread, from the diagonal
// down, and never stores them.

@group(0) @binding(6) var<storage, read_write> dense: array<vec4f>;

const PANEL: u32 = 64;

fn weight_or_zero(job: Job, member: u32, quad: u32) -> vec4f {
    return select(vec4f(), weights[4 * (job.weights + min(member, job.members - 1)) + quad], member < job.members);
}

fn column_weights(job: Job, first: u32, quad: u32) -> mat4x4f {
    return mat4x4f(
        weight_or_zero(job, first, quad),
        weight_or_zero(job, first + 1, quad),
        weight_or_zero(job, first + 2, quad),
        weight_or_zero(job, first + 3, quad),
    );
}

// Adds up `value` over the whole workgroup.
fn sum_over_threads(thread: u32, value: vec4f) -> vec4f {
    _ = sum_over_slots(thread, value, SLOTS);
    return (partial_sums[0] + partial_sums[1]) + (partial_sums[2] + partial_sums[3]);
}

@compute @workgroup_size(THREADS)
fn square_trace(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[block.y];
    let first = block.x * PANEL;
    if first >= job.members {
        return;
    }
    let column = first + 4 * (thread % 16);
    let columns_0 = column_weights(job, column, 0);
    let columns_1 = column_weights(job, column, 1);
    let columns_2 = column_weights(job, column, 2);
    let columns_3 = column_weights(job, column, 3);

    var sums = mat4x4f();
    for (var member = first + thread / 16; member < job.members; member += THREADS / 16) {
        let span = pairs[job.member_spans + member];
        var gram = vec4f();
        for (var position = span.x; position < span.y; position++) {
            let entry = pairs[position];
            gram += bitcast<f32>(entry.y) * dense[(job.dense + entry.x * job.dense_stride + column) / 4];
        }
        // Rows below the diagonal block count for their mirror image too.
        let squares = gram * gram * select(2.0, 1.0, member < first + PANEL);
        let own = 4 * (job.weights + member);
        sums += mat4x4f(
            (columns_0 * squares) * weights[own],
            (columns_1 * squares) * weights[own + 1],
            (columns_2 * squares) * weights[own + 2],
            (columns_3 * squares) * weights[own + 3],
        );
    }
    for (var quad = 0u; quad < 4; quad++) {
        let sum = sum_over_threads(thread, sums[quad]);
        if thread == 0 {
            results[4 * (job.squares + block.x) + quad] = sum;
        }
    }
}
