// A sparse matrix times a dense block of sixteen tests. Two of these apply a group's kernels.
//
// Among samples, a gather makes r ∘ F'v and a spread takes that back to the samples. Among members, a spread makes
// S v and the loadings' products with v, and a gather completes F'F v.

const THREADS: u32 = 256;
// Four threads make a slot, one for each quad. A row has a power of two of slots, which take its entries in turn.
const SLOTS: u32 = 64;
const SLOT_BITS: u32 = 6;

struct Job {
    is_spread: u32,
    is_among_samples: u32,
    members: u32,
    reach: u32,
    // For a gather, the list of blocks: each one's first member, and its count of them times 8 plus its slot bits.
    blocks: u32,
    block_count: u32,
    // For a spread, the marks of `transpose.wgsl`, and the slot bits of a sample's row.
    marks: u32,
    slot_bits: u32,
    weights: u32,
    source: u32,
    image: u32,
}

struct Rows {
    first: u32,
    end: u32,
    slot_bits: u32,
}

var<workgroup> partial_sums: array<vec4f, THREADS>;

fn rows_of(job: Job, index: u32) -> Rows {
    if job.is_spread == 0 {
        let block = pairs[job.blocks + index];
        return Rows(block.x, min(block.x + (block.y >> 3), job.reach), block.y & 7);
    }
    let height = SLOTS >> job.slot_bits;
    let sample_blocks = (study.rows + height - 1) >> (SLOT_BITS - job.slot_bits);
    if index < sample_blocks {
        return Rows(index * height, min(index * height + height, study.rows), job.slot_bits);
    }
    // The rows after the samples' are dense, so each has a workgroup.
    let row = study.rows + index - sample_blocks;
    return Rows(row, row + 1, SLOT_BITS);
}

fn entry_at(is_spread: bool, position: u32) -> vec2u {
    if is_spread {
        return pairs[position];
    }
    return study.pairs[position];
}

// Four entries at a time, so that their loads are in flight together.
fn sum_entries(is_spread: bool, start: u32, end: u32, stride: u32, source: u32) -> vec4f {
    var sum = vec4f();
    var position = start;
    for (; position + 3 * stride < end; position += 4 * stride) {
        let a = entry_at(is_spread, position);
        let b = entry_at(is_spread, position + stride);
        let c = entry_at(is_spread, position + 2 * stride);
        let d = entry_at(is_spread, position + 3 * stride);
        sum = fma(quads[source + 4 * a.x], vec4f(bitcast<f32>(a.y)), sum);
        sum = fma(quads[source + 4 * b.x], vec4f(bitcast<f32>(b.y)), sum);
        sum = fma(quads[source + 4 * c.x], vec4f(bitcast<f32>(c.y)), sum);
        sum = fma(quads[source + 4 * d.x], vec4f(bitcast<f32>(d.y)), sum);
    }
    for (; position < end; position += stride) {
        let entry = entry_at(is_spread, position);
        sum = fma(quads[source + 4 * entry.x], vec4f(bitcast<f32>(entry.y)), sum);
    }
    return sum;
}

fn sum_row(job: Job, row: u32, slice: u32, slices: u32, quad: u32) -> vec4f {
    if job.is_spread != 0 {
        let last_line = (job.reach + 31) / 32 * (study.rows + study.design_rank + 3);
        let start = pairs[job.marks + row].y;
        return sum_entries(true, start + slice, pairs[job.marks + last_line + row].y, slices, job.source + quad);
    }
    let entries = entries_of(pairs[job.members + row].x);
    let among_members = vec2u(entries.loadings, entries.centre);
    let span = select(among_members, vec2u(entries.values, entries.end), job.is_among_samples != 0);
    return sum_entries(false, span.x + slice, span.y, slices, job.source + quad);
}

fn store_row(job: Job, row: u32, quad: u32, sum: vec4f) {
    if job.is_spread != 0 && row > study.rows {
        // F'F is S'S less the loadings times their partners. The last two are each other's, and the rest their own.
        let centre = study.rows + 1 + study.design_rank;
        let partner = select(2 * centre + 1 - row, row, row < centre);
        quads[job.image + 4 * partner + quad] = -sum;
    } else if job.is_spread == 0 && job.is_among_samples != 0 {
        quads[job.image + 4 * row + quad] = sum * quads[job.weights + 4 * row + quad];
    } else {
        quads[job.image + 4 * row + quad] = sum;
    }
}

fn run(job: Job, block: Block, thread: u32) {
    for (var index = block.across; index < job.block_count; index += block.stride) {
        let rows = rows_of(job, index);
        let slices = 1u << rows.slot_bits;
        let slice = (thread / 4) & (slices - 1);
        let row = rows.first + ((thread / 4) >> rows.slot_bits);
        var sum = vec4f();
        if row < rows.end {
            sum = sum_row(job, row, slice, slices, thread % 4);
        }
        workgroupBarrier();
        partial_sums[thread] = sum;
        workgroupBarrier();
        if slice == 0 && row < rows.end {
            for (var other = 1u; other < slices; other++) {
                sum += partial_sums[thread + 4 * other];
            }
            store_row(job, row, thread % 4, sum);
        }
    }
}
