// A tile's entries by row, each row in the order of the members, so that a narrower group reads a prefix of it.
//
// For each row and each 32 members there is a mark: a bit for each member that has an entry there, and where those
// entries start. The marks start as zeros. One more line of them holds where the rows end.

const THREADS: u32 = 256;
const MEMBERS_IN_BLOCK: u32 = 8;
const MARK: u32 = 0;
const COUNT: u32 = 1;

struct Job {
    members: u32,
    size: u32,
    marks: u32,
    // A pair that starts as zeros, and counts the entries that have been given a place.
    cursor: u32,
    entries: u32,
}

@group(0) @binding(3) var<storage, read_write> words: array<atomic<u32>>;

fn mark_at(job: Job, line: u32, row: u32) -> u32 {
    return 2 * (job.marks + line * (study.rows + study.design_rank + 3) + row);
}

fn count_row(job: Job, row: u32) {
    let lines = (job.size + 31) / 32;
    var count = 0u;
    for (var line = 0u; line < lines; line++) {
        count += countOneBits(atomicLoad(&words[mark_at(job, line, row)]));
    }
    // The order of the rows in memory differs from run to run, but no sum depends on it.
    var start = job.entries + atomicAdd(&words[2 * job.cursor], count);
    for (var line = 0u; line <= lines; line++) {
        atomicStore(&words[mark_at(job, line, row) + 1], start);
        start += countOneBits(atomicLoad(&words[mark_at(job, line, row)]));
    }
}

fn mark_or_place(job: Job, member: u32, first: u32) {
    let entries = entries_of(atomicLoad(&words[2 * (job.members + member)]));
    let bit = 1u << (member % 32);
    for (var position = entries.loadings + first; position < entries.end; position += THREADS / MEMBERS_IN_BLOCK) {
        let entry = study.pairs[position];
        let mark = mark_at(job, member / 32, entry.x);
        if stage.step == MARK {
            atomicOr(&words[mark], bit);
        } else {
            let place = atomicLoad(&words[mark + 1]) + countOneBits(atomicLoad(&words[mark]) & (bit - 1));
            atomicStore(&words[2 * place], member);
            atomicStore(&words[2 * place + 1], entry.y);
        }
    }
}

fn run(job: Job, block: Block, thread: u32) {
    if stage.step == COUNT {
        let rows = study.rows + study.design_rank + 3;
        for (var row = block.across * THREADS + thread; row < rows; row += block.stride * THREADS) {
            count_row(job, row);
        }
        return;
    }
    let team = THREADS / MEMBERS_IN_BLOCK;
    let first = block.across * MEMBERS_IN_BLOCK + thread / team;
    for (var member = first; member < job.size; member += block.stride * MEMBERS_IN_BLOCK) {
        mark_or_place(job, member, thread % team);
    }
}
