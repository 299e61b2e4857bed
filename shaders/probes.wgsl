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

fn take_random_signs(stream: u32) {
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        for (var column = 0u; column < 4; column++) {
            let rows = rows_at(page, column);
            let is_positive = (hash(hash(vec4u(stream)) ^ rows) >> vec4u(31)) == vec4u();
            own[column] = where_rows_exist(rows, select(vec4f(-1.0), vec4f(1.0), is_positive));
        }
    }
}

fn run(job: Job, block: Block, thread: u32) {
    if !take_share(job.vectors, block, thread) {
        return;
    }
    // The last two vectors are kept for this.
    let parity = stage.step % 2;
    own_vector = vectors.capacity - 2 + parity;
    var scale = 1.0;

    if stage.step > 0 {
        take_image();
        remove_design();
        let row = 5 * ((stage.step - 1) / 2) + 3 - 2 * parity;
        note(job.results, row, component_along(vectors.capacity - 1 - parity));
        let size = length_from(square_length());
        note(job.results, row + 1, size);
        scale = 1.0 / size;
    }
    if stage.step == 2 * PROBES {
        own_vector = job.taken;
        own = load_page(own_vector, own_page);
        scale = 1.0;
    } else if parity == 0 {
        take_random_signs((job.steps << 16) | (job.first_probe + stage.step / 2));
        remove_design();
        remove_earlier(job.steps - 1);
        let size = length_from(square_length());
        note(job.results, 5 * (stage.step / 2), size);
        scale = 1.0 / size;
    }
    hand_on(scale);
}
