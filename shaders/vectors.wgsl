// What the shaders between two products share. The shader that includes this supplies a `Job` with its group's `vectors`.
//
// A workgroup takes as many of a group's lanes as let it keep their vector in its registers. So a sweep of Gram-Schmidt
// reads each earlier vector once, and that reading is all that it waits for. Here a quad is not four lanes, but one
// lane's entries in each quarter of the rows. A thread holds four quads, its part of a page. Only a vector of over 4,096
// rows has more pages than one.

const THREADS: u32 = 256;
const LANES: u32 = 16;
const PAGE_QUADS: u32 = 1024;

const AMONG_MEMBERS: u32 = 0;
const AMONG_SAMPLES: u32 = 1;

alias Page = mat4x4f;

struct Vectors {
    form: u32,
    length: u32,
    // Among members, the products read zeros from `length` up to this.
    reach: u32,
    weights: u32,
    // The rows that the products read and write.
    source: u32,
    image: u32,
    // In `basis`: for each workgroup, room for `capacity` vectors.
    basis: u32,
    capacity: u32,
    // The binary logarithm of a workgroup's lanes.
    lane_bits: u32,
}

// A thread's share of its group's vectors.
struct Share {
    thread: u32,
    lane: u32,
    // Its place among the threads of that lane.
    slot: u32,
    // Where the workgroup's vectors start, and the size of each.
    start: u32,
    quads: u32,
    pages: u32,
}

@group(0) @binding(4) var<storage, read_write> floats: array<f32>;
// Lanczos vectors take most of a batch's memory, and may need more than one binding. This is the jobs' window on them.
@group(0) @binding(6) var<storage, read_write> basis: array<vec4f>;

var<workgroup> partial_sums: array<vec4f, THREADS>;
var<workgroup> lane_sums: array<vec4f, LANES>;

var<private> vectors: Vectors;
var<private> share: Share;
// The vector that is being made, and the page of it that is in hand. Its other pages lie in `basis`.
var<private> own_vector: u32;
var<private> own_page: u32;
var<private> own: Page;

fn hash(index: vec4u) -> vec4u {
    var bits = (index + 1) * 0x9e3779b1u;
    bits = (bits ^ (bits >> vec4u(15))) * 0x2c1b3c6du;
    return (bits ^ (bits >> vec4u(13))) * 0x297a2d39u;
}

// Returns whether the group has any lanes left for this workgroup.
fn take_share(of_group: Vectors, block: Block, thread: u32) -> bool {
    vectors = of_group;
    let first_lane = block.across << vectors.lane_bits;
    let lane = first_lane + thread % (1u << vectors.lane_bits);
    let size = ((vectors.length + 3) / 4) << vectors.lane_bits;
    let start = vectors.basis + block.across * vectors.capacity * size;
    share = Share(thread, lane, thread >> vectors.lane_bits, start, size, (size + PAGE_QUADS - 1) / PAGE_QUADS);
    return first_lane < LANES;
}

fn quad_at(page: u32, column: u32) -> u32 {
    return page * PAGE_QUADS + column * THREADS + share.thread;
}

// Those from `vectors.length` on do not exist, and their entries stay zero.
fn rows_at(page: u32, column: u32) -> vec4u {
    let quad = quad_at(page, column);
    let rows = (quad >> vectors.lane_bits) + vec4u(0, 1, 2, 3) * (share.quads >> vectors.lane_bits);
    return select(vec4u(vectors.length), rows, quad < share.quads);
}

fn where_rows_exist(rows: vec4u, entries: vec4f) -> vec4f {
    return select(vec4f(), entries, rows < vec4u(vectors.length));
}

fn load_page(vector: u32, page: u32) -> Page {
    var entries = Page();
    for (var column = 0u; column < 4; column++) {
        if quad_at(page, column) < share.quads {
            entries[column] = basis[share.start + vector * share.quads + quad_at(page, column)];
        }
    }
    return entries;
}

fn put_down() {
    for (var column = 0u; column < 4; column++) {
        if quad_at(own_page, column) < share.quads {
            basis[share.start + own_vector * share.quads + quad_at(own_page, column)] = own[column];
        }
    }
}

fn turn_to(page: u32) {
    if page != own_page {
        put_down();
        own_page = page;
        own = load_page(own_vector, page);
    }
}

// In `floats`: this thread's lane of one of the rows from `start`.
fn lane_at(start: u32, row: u32) -> u32 {
    return 4 * start + LANES * row + share.lane;
}

fn lanes_at(start: u32, rows: vec4u) -> vec4f {
    let at = lane_at(start, 0) + LANES * min(rows, vec4u(vectors.length - 1));
    return where_rows_exist(rows, vec4f(floats[at.x], floats[at.y], floats[at.z], floats[at.w]));
}

// Writes a value that all the threads of a lane have.
fn note(start: u32, row: u32, value: f32) {
    if share.slot == 0 {
        floats[lane_at(start, row)] = value;
    }
}

fn direction_at(column: u32, rows: vec4u) -> vec4f {
    let at = min(rows, vec4u(vectors.length - 1));
    let entries = vec4f(direction(column, at.x), direction(column, at.y), direction(column, at.z), direction(column, at.w));
    return where_rows_exist(rows, entries);
}

fn sum_in_lane(value: vec4f) -> vec4f {
    partial_sums[share.thread] = value;
    workgroupBarrier();
    if share.thread < LANES {
        var sum = vec4f();
        for (var first = 0u; first < THREADS; first += 2 * LANES) {
            sum += partial_sums[first + share.thread] + partial_sums[first + LANES + share.thread];
        }
        lane_sums[share.thread] = sum;
    }
    workgroupBarrier();
    var sum = vec4f();
    let lanes = 1u << vectors.lane_bits;
    for (var index = share.thread & (lanes - 1); index < LANES; index += lanes) {
        sum += lane_sums[index];
    }
    return sum;
}

fn product_with_own(other: Page) -> f32 {
    return (dot(own[0], other[0]) + dot(own[1], other[1])) + (dot(own[2], other[2]) + dot(own[3], other[3]));
}

fn component_along(vector: u32) -> f32 {
    var sum = 0.0;
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        sum += product_with_own(load_page(vector, page));
    }
    return sum_in_lane(vec4f(sum)).x;
}

fn square_length() -> f32 {
    var sum = 0.0;
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        sum += product_with_own(own);
    }
    return sum_in_lane(vec4f(sum)).x;
}

fn length_from(squares: f32) -> f32 {
    return sqrt(max(squares, 1e-36));
}

// One of the earlier vectors, or a column of the design's basis Q.
fn other(is_design: bool, index: u32, page: u32) -> Page {
    if !is_design {
        return load_page(index, page);
    }
    var entries = Page();
    for (var column = 0u; column < 4; column++) {
        entries[column] = direction_at(index, rows_at(page, column));
    }
    return entries;
}

fn four_others(is_design: bool, indices: vec4u, page: u32) -> array<Page, 4> {
    return array(
        other(is_design, indices.x, page),
        other(is_design, indices.y, page),
        other(is_design, indices.z, page),
        other(is_design, indices.w, page),
    );
}

// Gram-Schmidt, against four at a time of the first `count` others.
fn remove_components(is_design: bool, count: u32) {
    for (var first = 0u; first < count; first += 4) {
        let wanted = first + vec4u(0, 1, 2, 3);
        // The last stands in for those past it, whose components count as zero.
        let indices = min(wanted, vec4u(count - 1));
        var held: array<Page, 4>;
        var parts = vec4f();
        for (var page = 0u; page < share.pages; page++) {
            turn_to(page);
            held = four_others(is_design, indices, page);
            parts += vec4f(
                product_with_own(held[0]),
                product_with_own(held[1]),
                product_with_own(held[2]),
                product_with_own(held[3]),
            );
        }
        let components = select(vec4f(), sum_in_lane(parts), wanted == indices);
        loop {
            own -= (components.x * held[0] + components.y * held[1]) + (components.z * held[2] + components.w * held[3]);
            if own_page == 0 {
                break;
            }
            turn_to(own_page - 1);
            held = four_others(is_design, indices, own_page);
        }
    }
}

fn remove_design() {
    remove_components(true, select(study.design_rank, 0u, vectors.form == AMONG_MEMBERS));
}

fn remove_earlier(count: u32) {
    remove_components(false, count);
}

fn image_at(rows: vec4u) -> vec4f {
    let entries = lanes_at(vectors.image, rows);
    if vectors.form == AMONG_MEMBERS {
        return entries * sqrt(lanes_at(vectors.weights, rows));
    }
    if vectors.form == AMONG_SAMPLES {
        return entries - direction_at(study.design_rank, rows) * floats[lane_at(vectors.image, study.rows)];
    }
    return entries;
}

fn take_image() {
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        own = Page(image_at(rows_at(page, 0)), image_at(rows_at(page, 1)), image_at(rows_at(page, 2)), image_at(rows_at(page, 3)));
    }
}

fn write_source(rows: vec4u, entries: vec4f) {
    for (var index = 0u; index < 4; index++) {
        if rows[index] < vectors.length {
            floats[lane_at(vectors.source, rows[index])] = entries[index];
        }
    }
}

// Keeps the vector times a `scale`, and writes that as the next product reads it.
fn hand_on(scale: f32) {
    var along_centre = 0.0;
    for (var page = 0u; page < share.pages; page++) {
        turn_to(page);
        own *= scale;
        var source = own;
        for (var column = 0u; column < 4; column++) {
            if vectors.form == AMONG_MEMBERS {
                source[column] *= sqrt(lanes_at(vectors.weights, rows_at(page, column)));
            } else {
                along_centre += dot(own[column], direction_at(study.design_rank, rows_at(page, column)));
            }
        }
        for (var column = 0u; column < 4; column++) {
            write_source(rows_at(page, column), source[column]);
        }
    }
    put_down();
    for (var row = vectors.length + share.slot; row < vectors.reach; row += THREADS >> vectors.lane_bits) {
        floats[lane_at(vectors.source, row)] = 0.0;
    }
    if vectors.form == AMONG_SAMPLES {
        note(vectors.source, study.rows, -sum_in_lane(vec4f(along_centre)).x);
    }
}
