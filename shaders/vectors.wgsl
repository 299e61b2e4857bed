// What the shaders between two products share. A workgroup takes one quad of a group's lanes, and its vectors have one
// quad for each row. The shader that includes this supplies a `Job` with the `vectors` of its group.

const THREADS: u32 = 256;
// So many vectors are taken out at a time, with a team of threads for the component along each.
const TEAMS: u32 = 8;
const TEAM: u32 = THREADS / TEAMS;

const AMONG_MEMBERS: u32 = 0;
const AMONG_SAMPLES: u32 = 1;

struct Vectors {
    form: u32,
    length: u32,
    // Among members, the products read zeros from `length` up to this.
    reach: u32,
    weights: u32,
    // The rows that the products read and write.
    source: u32,
    image: u32,
    // In `basis`: for each quad, room for `capacity` vectors.
    basis: u32,
    capacity: u32,
    // In `quads`: the design's basis Q as vectors of the same kind. Vectors over the samples stay orthogonal to it.
    design: u32,
}

// Lanczos vectors take most of a batch's memory, and may need more than one binding. This is the jobs' window on them.
@group(0) @binding(6) var<storage, read_write> basis: array<vec4f>;

var<workgroup> partial_sums: array<vec4f, THREADS>;
var<workgroup> team_sums: array<vec4f, TEAMS>;

fn hash(index: u32) -> u32 {
    var bits = (index + 1) * 0x9e3779b1u;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    return (bits ^ (bits >> 13)) * 0x297a2d39u;
}

fn vector_at(vectors: Vectors, quad: u32, index: u32) -> u32 {
    return vectors.basis + (quad * vectors.capacity + index) * vectors.length;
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
        sum += basis[left + row] * basis[right + row];
    }
    return sum_over_threads(thread, sum);
}

// An entry of a vector that others are made orthogonal to.
fn other(is_design: bool, index: u32) -> vec4f {
    if is_design {
        return quads[index];
    }
    return basis[index];
}

fn four_products(is_design: bool, along: u32, vector: u32) -> vec4f {
    let a = other(is_design, along) * basis[vector];
    let b = other(is_design, along + TEAM) * basis[vector + TEAM];
    let c = other(is_design, along + 2 * TEAM) * basis[vector + 2 * TEAM];
    return a + b + c + other(is_design, along + 3 * TEAM) * basis[vector + 3 * TEAM];
}

fn part_of_component(is_design: bool, first: u32, length: u32, along: u32, vector: u32) -> vec4f {
    var sum = vec4f();
    var row = first;
    for (; row + 7 * TEAM < length; row += 8 * TEAM) {
        let near = four_products(is_design, along + row, vector + row);
        sum += near + four_products(is_design, along + row + 4 * TEAM, vector + row + 4 * TEAM);
    }
    for (; row < length; row += TEAM) {
        sum += other(is_design, along + row) * basis[vector + row];
    }
    return sum;
}

// The parts of one row along four vectors, from team `first` on.
fn four_parts(is_design: bool, entries: vec4u, first: u32) -> vec4f {
    let near = team_sums[first] * other(is_design, entries.x) + team_sums[first + 1] * other(is_design, entries.y);
    let far = team_sums[first + 2] * other(is_design, entries.z) + team_sums[first + 3] * other(is_design, entries.w);
    return near + far;
}

// Gram-Schmidt: takes `count` consecutive `others` out of `vector`.
fn remove_components(is_design: bool, thread: u32, length: u32, others: u32, count: u32, vector: u32) {
    for (var first = 0u; first < count; first += TEAMS) {
        storageBarrier();
        let own = first + thread / TEAM;
        var part = vec4f();
        if own < count {
            part = part_of_component(is_design, thread % TEAM, length, others + own * length, vector);
        }
        sum_by_team(thread, part);
        // Past the last vector the components are zero, so it can stand in.
        let lower = others + length * min(first + vec4u(0, 1, 2, 3), vec4u(count - 1));
        let upper = others + length * min(first + vec4u(4, 5, 6, 7), vec4u(count - 1));
        for (var row = thread; row < length; row += THREADS) {
            basis[vector + row] -= four_parts(is_design, lower + row, 0) + four_parts(is_design, upper + row, 4);
        }
    }
}

fn remove_design(vectors: Vectors, thread: u32, vector: u32) {
    let rank = select(study.design_rank, 0u, vectors.form == AMONG_MEMBERS);
    remove_components(true, thread, vectors.length, vectors.design, rank, vector);
}

fn remove_earlier(vectors: Vectors, thread: u32, quad: u32, count: u32, vector: u32) {
    remove_components(false, thread, vectors.length, vector_at(vectors, quad, 0), count, vector);
}

fn length_from(squares: vec4f) -> vec4f {
    return sqrt(max(squares, vec4f(1e-36)));
}

fn image_at(vectors: Vectors, row: u32, quad: u32) -> vec4f {
    let entry = quads[vectors.image + 4 * row + quad];
    if vectors.form == AMONG_MEMBERS {
        return entry * sqrt(quads[vectors.weights + 4 * row + quad]);
    }
    if vectors.form == AMONG_SAMPLES {
        return entry - direction(study.design_rank, row) * quads[vectors.image + 4 * study.rows + quad];
    }
    return entry;
}

// Scales the `vector` to length 1, and writes it as the next product reads it.
fn hand_on(vectors: Vectors, thread: u32, quad: u32, vector: u32, size: vec4f) {
    var along_centre = vec4f();
    for (var row = thread; row < max(vectors.length, vectors.reach); row += THREADS) {
        var entry = vec4f();
        if row < vectors.length {
            // WGSL's division need not be exact even by 1, and a vector that is handed on again must keep its bits.
            entry = basis[vector + row] * select(1.0 / size, size, size == vec4f(1.0));
            basis[vector + row] = entry;
        }
        if vectors.form == AMONG_MEMBERS {
            entry *= sqrt(quads[vectors.weights + 4 * row + quad]);
        } else {
            along_centre += entry * direction(study.design_rank, row);
        }
        quads[vectors.source + 4 * row + quad] = entry;
    }
    if vectors.form == AMONG_SAMPLES {
        along_centre = sum_over_threads(thread, along_centre);
        if thread == 0 {
            quads[vectors.source + 4 * study.rows + quad] = -along_centre;
        }
    }
}
