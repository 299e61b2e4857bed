// A set of probes of the remainder, each a random vector and two products. Follows `vectors.wgsl`.
// `stage.step` counts the products. After the last, the Lanczos vector is handed on again.

const PROBES: u32 = 8;

struct Job {
    vectors: Vectors,
    // The step at which the probes are wanted, and how many there already are.
    steps: u32,
    first_probe: u32,
    // The steps that have been taken, which may be more.
    taken: u32,
    // For each probe: a row for its length, then for each image its component along the vector before, and its length.
    results: u32,
}

fn store(job: Job, thread: u32, probe: u32, row: u32, quad: u32, value: vec4f) {
    if thread == 0 {
        quads[job.results + 4 * (5 * probe + row) + quad] = value;
    }
}

fn run(job: Job, block: Block, thread: u32) {
    let vectors = job.vectors;
    let quad = block.across;
    // The last two vectors are kept for this.
    let spare = vec2u(vector_at(vectors, quad, vectors.capacity - 2), vector_at(vectors, quad, vectors.capacity - 1));
    let is_first_image = stage.step % 2 == 1;
    var vector = select(spare.x, spare.y, is_first_image);
    var size = vec4f(1.0);

    if stage.step > 0 {
        for (var row = thread; row < vectors.length; row += THREADS) {
            basis[vector + row] = image_at(vectors, row, quad);
        }
        remove_design(vectors, thread, vector);
        let along = inner_product(thread, vectors.length, spare.x, spare.y);
        size = length_from(inner_product(thread, vectors.length, vector, vector));
        let row = select(3u, 1u, is_first_image);
        store(job, thread, (stage.step - 1) / 2, row, quad, along);
        store(job, thread, (stage.step - 1) / 2, row + 1, quad, size);
    }
    if stage.step == 2 * PROBES {
        vector = vector_at(vectors, quad, job.taken);
        size = vec4f(1.0);
    } else if !is_first_image {
        let stream = hash((job.steps << 16) | (job.first_probe + stage.step / 2));
        for (var row = thread; row < vectors.length; row += THREADS) {
            basis[vector + row] = vec4f(select(-1.0, 1.0, (hash(stream ^ row) >> 31) == 0));
        }
        remove_design(vectors, thread, vector);
        remove_earlier(vectors, thread, quad, job.steps - 1, vector);
        size = length_from(inner_product(thread, vectors.length, vector, vector));
        store(job, thread, stage.step / 2, 0, quad, size);
    }
    hand_on(vectors, thread, quad, vector, size);
}
