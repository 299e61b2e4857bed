// (F'E)², a sparse matrix times a dense one. The columns of E are orthogonal to the design, and have -g'e in row n.
// They are permuted residuals, or features, which give G∘G. A workgroup takes a feature, and a thread four columns.

const THREADS: u32 = 128;

struct Job {
    members: u32,
    count: u32,
    // E and the squares both have rows of `width` quads.
    table: u32,
    width: u32,
    squares: u32,
    // If there is one, a row of factors for the squares.
    scales: u32,
    // If there are any, each member's tail guard: (|f|², df - 1.5, the least deviance, 0), then its tangents.
    caps: u32,
    tangent_count: u32,
}

fn part(position: u32, column: u32, width: u32) -> vec4f {
    let entry = study.pairs[position];
    return bitcast<f32>(entry.y) * quads[column + entry.x * width];
}

fn capped(job: Job, member: u32, products: vec4f, squares: vec4f) -> vec4f {
    let start = job.caps + member * (job.tangent_count + 1);
    let guard = quads[start];
    let is_guarded = products * products > vec4f(guard.z * guard.x);
    if !any(is_guarded) {
        return squares;
    }
    let above = max(products, vec4f());
    let below = max(-products, vec4f());
    var deviance = vec4f(guard.z);
    for (var index = 1u; index <= job.tangent_count; index++) {
        let tangents = quads[start + index];
        deviance = max(deviance, max(above * tangents.x + tangents.y, below * tangents.z + tangents.w));
    }
    return select(squares, min(squares, (1.0 - exp(-deviance / guard.y)) * guard.x), is_guarded);
}

fn run(job: Job, block: Block, thread: u32) {
    let column = block.deep * THREADS + thread;
    if block.across >= job.count || column >= job.width {
        return;
    }
    let entries = entries_of(pairs[job.members + block.across].x);
    let first = job.table + column;
    var products = vec4f();
    var position = entries.values;
    for (; position + 3 < entries.end; position += 4) {
        let near = part(position, first, job.width) + part(position + 1, first, job.width);
        products += near + part(position + 2, first, job.width) + part(position + 3, first, job.width);
    }
    for (; position < entries.end; position++) {
        products += part(position, first, job.width);
    }
    var squares = products * products;
    if job.scales != NONE {
        squares *= quads[job.scales + column];
    }
    if job.caps != NONE {
        squares = capped(job, block.across, products, squares);
    }
    quads[job.squares + block.across * job.width + column] = squares;
}
