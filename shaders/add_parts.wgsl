// Adds up arrays of one length that lie one after another.

const THREADS: u32 = 256;

struct Job {
    parts: u32,
    part_count: u32,
    length: u32,
    total: u32,
}

fn run(job: Job, block: Block, thread: u32) {
    let index = block.across * THREADS + thread;
    if index >= job.length {
        return;
    }
    var sum = vec4f();
    for (var part = 0u; part < job.part_count; part++) {
        sum += quads[job.parts + part * job.length + index];
    }
    quads[job.total + index] = sum;
}
