// The dense product behind tr K², the statistics, the local distances and their quadratic forms:
//
//     sums[column][lane] += Σ_row term(row)[column] · weights[row][lane]
//
// A workgroup holds the weights of 32 rows at a time, and a thread keeps 4 columns × 16 lanes in registers. The shader
// that includes this supplies a `Source`, `place_of` for where a row's values are, and `term` to read them.

const THREADS: u32 = 128;
const STAGED_ROWS: u32 = 32;

// One for each of a thread's columns, with a quad of lanes in each column of the matrix.
struct Sums {
    x: mat4x4f,
    y: mat4x4f,
    z: mat4x4f,
    w: mat4x4f,
}

var<workgroup> staged_weights: array<vec4f, THREADS>;
var<workgroup> staged_places: array<u32, STAGED_ROWS>;

fn load_row(start: u32) -> mat4x4f {
    return mat4x4f(quads[start], quads[start + 1], quads[start + 2], quads[start + 3]);
}

fn store_row(start: u32, row: mat4x4f) {
    quads[start] = row[0];
    quads[start + 1] = row[1];
    quads[start + 2] = row[2];
    quads[start + 3] = row[3];
}

fn store_sums(start: u32, sums: Sums) {
    store_row(start, sums.x);
    store_row(start + 4, sums.y);
    store_row(start + 8, sums.z);
    store_row(start + 12, sums.w);
}

fn add_row(sums: ptr<function, Sums>, weights: mat4x4f, terms: vec4f) {
    (*sums).x += weights * terms.x;
    (*sums).y += weights * terms.y;
    (*sums).z += weights * terms.z;
    (*sums).w += weights * terms.w;
}

fn staged_row(slot: u32) -> mat4x4f {
    let at = 4 * slot;
    return mat4x4f(staged_weights[at], staged_weights[at + 1], staged_weights[at + 2], staged_weights[at + 3]);
}

// From the last row to the first: the faint members come last, and would be lost in a sum that is already large.
fn add_rows(sums: ptr<function, Sums>, source: Source, weights: u32, count: u32, thread: u32) {
    for (var end = count; end > 0; end -= min(end, STAGED_ROWS)) {
        let row = end - 1 - min(thread / 4, end - 1);
        let weight = select(vec4f(), quads[weights + 4 * row + thread % 4], thread / 4 < end);
        let place = place_of(source, row);
        workgroupBarrier();
        staged_weights[thread] = weight;
        if thread % 4 == 0 {
            staged_places[thread / 4] = place;
        }
        workgroupBarrier();
        for (var slot = 0u; slot < min(end, STAGED_ROWS); slot += 4) {
            let a = term(source, staged_places[slot]);
            let b = term(source, staged_places[slot + 1]);
            let c = term(source, staged_places[slot + 2]);
            let d = term(source, staged_places[slot + 3]);
            add_row(sums, staged_row(slot), a);
            add_row(sums, staged_row(slot + 1), b);
            add_row(sums, staged_row(slot + 2), c);
            add_row(sums, staged_row(slot + 3), d);
        }
    }
}
