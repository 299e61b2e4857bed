// All of a Lanczos step but the product: it turns the kernel's image into the next vector, and hands that to the
// next product. A workgroup takes one quad of a group's lanes.
//
// `stage.step` counts the products so far. With none the vector is random, and its image becomes the first Lanczos
// vector, since that starts nearer to the large eigenvalues.

const THREADS: u32 = 256;
// So many vectors are taken out at a time, with a team of threads for the component along each.
const TEAMS: u32 = 8;
const TEAM: u32 = THREADS / TEAMS;
// What is left after more cancellation than this is not yet orthogonal.
const MOST_CANCELLATION: f32 = 16.0;

const AMONG_MEMBERS: u32 = 0;
const AMONG_SAMPLES: u32 = 1;

struct Job {
    form: u32,
    length: u32,
    // Among members, the products read zeros from `length` up to this.
    reach: u32,
    weights: u32,
    // The rows that the products read and write.
    source: u32,
    image: u32,
    // For each quad, room for `capacity` vectors of `length` quads.
    basis: u32,
    capacity: u32,
    // The design's basis Q as vectors of the same kind. Vectors over the samples stay orthogonal to it.
    design: u32,
    // A row for the length of the random vector's image, then a diagonal and an off-diagonal row for each step.
    tridiagonal: u32,
    restart_noise: f32,
}

var<workgroup> partial_sums: array<vec4f, THREADS>;
var<workgroup> team_sums: array<vec4f, TEAMS>;
var<workgroup> has_cancelled: u32;

// Of size 0.5 to 1, so that no feature is missed at the start. Each vector takes its noise one place further along.
fn noise(index: u32) -> f32 {
    var bits = (index + 1) * 0x9e3779b1u;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    bits = (bits ^ (bits >> 13)) * 0x297a2d39u;
    let centred = f32(bitcast<i32>(bits)) / 4294967296.0;
    return centred + select(0.5, -0.5, centred < 0.0);
}

fn sum_by_team(thread: u32, value: vec4f) {
    partial_sums[thread] = value;
    workgroupBarrier();
    if thread < TEAMS {
        var sum = vec4f();
        // Each starts at a place of its own, in another bank of the memory.
        for (var index = thread; index < thread + TEAM; index += 2) {
            sum += partial_sums[thread * TEAM + index % TEAM] + partial_sums[thread * TEAM + (index + 1) % TEAM];
        }
        team_sums[thread] = sum;
    }
    workgroupBarrier();
}

fn sum_over_threads(thread: u32, value: vec4f) -> vec4f {
    sum_by_team(thread, value);
    let first = (team_sums[0] + team_sums[1]) + (team_sums[2] + team_sums[3]);
    return first + (team_sums[4] + team_sums[5]) + (team_sums[6] + team_sums[7]);
}

// Each thread reads only the rows that it writes itself.
fn inner_product(thread: u32, length: u32, left: u32, right: u32) -> vec4f {
    var sum = vec4f();
    for (var row = thread; row < length; row += THREADS) {
        sum += quads[left + row] * quads[right + row];
    }
    return sum_over_threads(thread, sum);
}

fn four_products(left: u32, right: u32) -> vec4f {
    let first = quads[left] * quads[right] + quads[left + TEAM] * quads[right + TEAM];
    return first + quads[left + 2 * TEAM] * quads[right + 2 * TEAM] + quads[left + 3 * TEAM] * quads[right + 3 * TEAM];
}

fn part_of_component(first: u32, length: u32, along: u32, vector: u32) -> vec4f {
    var sum = vec4f();
    var row = first;
    for (; row + 7 * TEAM < length; row += 8 * TEAM) {
        sum += four_products(along + row, vector + row) + four_products(along + row + 4 * TEAM, vector + row + 4 * TEAM);
    }
    for (; row < length; row += TEAM) {
        sum += quads[along + row] * quads[vector + row];
    }
    return sum;
}

// The parts of one row along four vectors, from team `first` on.
fn four_parts(starts: vec4u, row: u32, first: u32) -> vec4f {
    let near = team_sums[first] * quads[starts.x + row] + team_sums[first + 1] * quads[starts.y + row];
    return near + team_sums[first + 2] * quads[starts.z + row] + team_sums[first + 3] * quads[starts.w + row];
}

// Gram-Schmidt: takes `count` consecutive `others` out of `vector`.
fn remove_components(thread: u32, length: u32, others: u32, count: u32, vector: u32) {
    for (var first = 0u; first < count; first += TEAMS) {
        storageBarrier();
        let own = first + thread / TEAM;
        var part = vec4f();
        if own < count {
            part = part_of_component(thread % TEAM, length, others + own * length, vector);
        }
        sum_by_team(thread, part);
        // Past the last vector the components are zero, so it can stand in.
        let lower = others + length * min(first + vec4u(0, 1, 2, 3), vec4u(count - 1));
        let upper = others + length * min(first + vec4u(4, 5, 6, 7), vec4u(count - 1));
        for (var row = thread; row < length; row += THREADS) {
            quads[vector + row] -= four_parts(lower, row, 0) + four_parts(upper, row, 4);
        }
    }
}

fn image_at(job: Job, row: u32, quad: u32) -> vec4f {
    let entry = quads[job.image + 4 * row + quad];
    if job.form == AMONG_MEMBERS {
        return entry * sqrt(quads[job.weights + 4 * row + quad]);
    }
    if job.form == AMONG_SAMPLES {
        return entry - direction(study.design_rank, row) * quads[job.image + 4 * study.rows + quad];
    }
    return entry;
}

// The three-term recurrence, which is all that a step needs in exact arithmetic.
fn recur(job: Job, thread: u32, quad: u32, made: u32, vector: u32) {
    let current = vector - job.length;
    let diagonal = inner_product(thread, job.length, current, vector);
    let previous = select(current - job.length, current, made == 1);
    let coupling = select(quads[job.tridiagonal + 8 * (made - 1) + quad], vec4f(), made == 1);
    // The random vector's image had a length near √(tr K²).
    let noise_size = quads[job.tridiagonal + quad] * job.restart_noise * inverseSqrt(f32(job.length));
    for (var row = thread; row < job.length; row += THREADS) {
        let rest = quads[vector + row] - diagonal * quads[current + row] - coupling * quads[previous + row];
        quads[vector + row] = rest + noise_size * noise(made + row);
    }
    if thread == 0 {
        quads[job.tridiagonal + 8 * made - 4 + quad] = diagonal;
    }
}

// Scales the `vector` to length 1, and writes it as the next product reads it.
fn hand_on(job: Job, thread: u32, quad: u32, vector: u32, size: vec4f) {
    var along_centre = vec4f();
    for (var row = thread; row < max(job.length, job.reach); row += THREADS) {
        var entry = vec4f();
        if row < job.length {
            entry = quads[vector + row] / size;
            quads[vector + row] = entry;
        }
        if job.form == AMONG_MEMBERS {
            entry *= sqrt(quads[job.weights + 4 * row + quad]);
        } else {
            along_centre += entry * direction(study.design_rank, row);
        }
        quads[job.source + 4 * row + quad] = entry;
    }
    if job.form == AMONG_SAMPLES {
        along_centre = sum_over_threads(thread, along_centre);
        if thread == 0 {
            quads[job.source + 4 * study.rows + quad] = -along_centre;
        }
    }
}

fn run(job: Job, block: Block, thread: u32) {
    let quad = block.across;
    let made = max(stage.step, 1u) - 1;
    let basis = job.basis + quad * job.capacity * job.length;
    let vector = basis + made * job.length;
    let design_rank = select(study.design_rank, 0u, job.form == AMONG_MEMBERS);

    for (var row = thread; row < job.length; row += THREADS) {
        quads[vector + row] = select(image_at(job, row, quad), vec4f(noise(row)), stage.step == 0);
    }
    remove_components(thread, job.length, job.design, design_rank, vector);
    if made > 0 {
        recur(job, thread, quad, made, vector);
    }
    var squares = inner_product(thread, job.length, vector, vector);
    for (var sweep = 0u; sweep < 2; sweep++) {
        let before = squares;
        remove_components(thread, job.length, job.design, design_rank, vector);
        remove_components(thread, job.length, basis, made, vector);
        squares = inner_product(thread, job.length, vector, vector);
        if thread == 0 {
            has_cancelled = u32(any(squares * (MOST_CANCELLATION * MOST_CANCELLATION) < before));
        }
        if workgroupUniformLoad(&has_cancelled) == 0 {
            break;
        }
    }
    let size = sqrt(max(squares, vec4f(1e-36)));
    if thread == 0 {
        quads[job.tridiagonal + 8 * made + quad] = size;
    }
    hand_on(job, thread, quad, vector, size);
}
