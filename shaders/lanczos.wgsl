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

var<workgroup> has_cancelled: atomic<u32>;

// Of size 0.5 to 1, so that no feature is missed at the start. Each vector takes its noise one place further along.
fn noise(shift: u32, page: u32) -> Page {
    var entries = Page();
    for (var column = 0u; column < 4; column++) {
        let rows = rows_at(page, column);
        let centred = vec4f(bitcast<vec4i>(hash(rows + shift))) / 4294967296.0;
        entries[column] = where_rows_exist(rows, centred + select(vec4f(0.5), vec4f(-0.5), centred < vec4f()));
    }
    return entries;
}

// The three-term recurrence, which is all that a step needs in exact arithmetic.
fn recur(job: Job, made: u32) {
    let coupling = select(floats[lane_at(job.tridiagonal, 2 * made - 2)], 0.0, made == 1);
    // The random vector's image had a length near √(tr K²).
    let noise_size = floats[lane_at(job.tridiagonal, 0)] * job.restart_noise * inverseSqrt(f32(vectors.length));
    let diagonal = component_along(made - 1);
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        let rest = own - diagonal * load_page(made - 1, page) - coupling * load_page(max(made, 2u) - 2, page);
        own = rest + noise_size * noise(made, page);
    }
    note(job.tridiagonal, 2 * made - 1, diagonal);
}

fn run(job: Job, block: Block, thread: u32) {
    if !take_share(job.vectors, block, thread) {
        return;
    }
    let products = job.products + stage.step;
    let made = max(products, 1u) - 1;
    own_vector = made;
    if thread == 0 {
        atomicStore(&has_cancelled, 0u);
    }

    if products > 0 {
        take_image();
    } else {
        for (var page = 0u; page < share.pages; page++) {
            turn_to(page);
            own = noise(0, page);
        }
    }
    remove_design();
    if made > 0 {
        recur(job, made);
    }
    var squares = square_length();
    for (var sweep = 0u; sweep < 2; sweep++) {
        let before = squares;
        remove_design();
        remove_earlier(made);
        squares = square_length();
        if share.slot == 0 && squares * (MOST_CANCELLATION * MOST_CANCELLATION) < before {
            atomicStore(&has_cancelled, 1u);
        }
        if workgroupUniformLoad(&has_cancelled) == 0 {
            break;
        }
    }
    note(job.tridiagonal, 2 * made, length_from(squares));
    hand_on(1.0 / length_from(squares));
}
