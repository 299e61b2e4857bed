// The last sum of tr K²: of r times the weighted sums of G∘G, or of an explicit kernel's entries times themselves.

const THREADS: u32 = 256;
const SLOTS: u32 = 64;
// Terms are added in runs of this many rows, so that the sum of a whole kernel keeps its digits.
const RUN: u32 = 64 * SLOTS;

struct Job {
    left: u32,
    count: u32,
    // If there is a list, a member's row of `right` is its row in the tables less `first_column`.
    members: u32,
    first_column: u32,
    right: u32,
    total: u32,
}

var<workgroup> partial_sums: array<vec4f, THREADS>;

fn run(job: Job, block: Block, thread: u32) {
    let quad = thread % 4;
    var total = vec4f();
    for (var first = 0u; first < job.count; first += RUN) {
        var sum = vec4f();
        for (var row = first + thread / 4; row < min(first + RUN, job.count); row += SLOTS) {
            var other = row;
            if job.members != NONE {
                other = pairs[job.members + row].y - job.first_column;
            }
            sum += quads[job.left + 4 * row + quad] * quads[job.right + 4 * other + quad];
        }
        total += sum;
    }
    partial_sums[thread] = total;
    for (var half = THREADS / 2; half >= 4; half /= 2) {
        workgroupBarrier();
        if thread < half {
            partial_sums[thread] += partial_sums[thread + half];
        }
    }
    if thread < 4 {
        quads[job.total + thread] = partial_sums[thread];
    }
}
