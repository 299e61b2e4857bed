// All of a Lanczos step but the product: it turns the kernel's image into the next vector, and hands that to the
// next product. Follows `vectors.wgsl`.
//
// Before any product the vector is random. Its image becomes the first Lanczos vector, since that starts nearer to the
// large eigenvalues.

// What is left after more cancellation than this is not yet orthogonal.
const MOST_CANCELLATION: f32 = 16.0;

struct Job {
    vectors: Vectors,
    // The products before this round. `stage.step` counts those since.
    products: u32,
    // A row for the length of the random vector's image, then a diagonal and an off-diagonal row for each step.
    tridiagonal: u32,
    restart_noise: f32,
}

var<workgroup> has_cancelled: u32;

// Of size 0.5 to 1, so that no feature is missed at the start. Each vector takes its noise one place further along.
fn noise(index: u32) -> f32 {
    let centred = f32(bitcast<i32>(hash(index))) / 4294967296.0;
    return centred + select(0.5, -0.5, centred < 0.0);
}

// The three-term recurrence, which is all that a step needs in exact arithmetic.
fn recur(job: Job, thread: u32, quad: u32, made: u32, vector: u32) {
    let length = job.vectors.length;
    let current = vector - length;
    let diagonal = inner_product(thread, length, current, vector);
    let previous = select(current - length, current, made == 1);
    let coupling = select(quads[job.tridiagonal + 8 * (made - 1) + quad], vec4f(), made == 1);
    // The random vector's image had a length near √(tr K²).
    let noise_size = quads[job.tridiagonal + quad] * job.restart_noise * inverseSqrt(f32(length));
    for (var row = thread; row < length; row += THREADS) {
        let rest = basis[vector + row] - diagonal * basis[current + row] - coupling * basis[previous + row];
        basis[vector + row] = rest + noise_size * noise(made + row);
    }
    if thread == 0 {
        quads[job.tridiagonal + 8 * made - 4 + quad] = diagonal;
    }
}

fn run(job: Job, block: Block, thread: u32) {
    let vectors = job.vectors;
    let quad = block.across;
    let products = job.products + stage.step;
    let made = max(products, 1u) - 1;
    let vector = vector_at(vectors, quad, made);

    for (var row = thread; row < vectors.length; row += THREADS) {
        basis[vector + row] = select(image_at(vectors, row, quad), vec4f(noise(row)), products == 0);
    }
    remove_design(vectors, thread, vector);
    if made > 0 {
        recur(job, thread, quad, made, vector);
    }
    var squares = inner_product(thread, vectors.length, vector, vector);
    for (var sweep = 0u; sweep < 2; sweep++) {
        let before = squares;
        remove_design(vectors, thread, vector);
        remove_earlier(vectors, thread, quad, made, vector);
        squares = inner_product(thread, vectors.length, vector, vector);
        if thread == 0 {
            has_cancelled = u32(any(squares * (MOST_CANCELLATION * MOST_CANCELLATION) < before));
        }
        if workgroupUniformLoad(&has_cancelled) == 0 {
            break;
        }
    }
    if thread == 0 {
        quads[job.tridiagonal + 8 * made + quad] = length_from(squares);
    }
    hand_on(vectors, thread, quad, vector, length_from(squares));
}
