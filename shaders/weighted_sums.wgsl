// Σ_l r_l times row l of a table, over a group's members. Follows `tiled_product.wgsl`.

struct Job {
    members: u32,
    size: u32,
    weights: u32,
    table: u32,
    // Whether the table has a row for every feature of the study.
    is_by_feature: u32,
    // In quads: the length of its rows, and how much of each is wanted.
    stride: u32,
    width: u32,
    sums: u32,
}

struct Source {
    members: u32,
    is_by_feature: bool,
    stride: u32,
    column: u32,
}

fn place_of(source: Source, row: u32) -> u32 {
    let member = pairs[source.members + row];
    return select(member.y, member.x, source.is_by_feature) * source.stride;
}

fn term(source: Source, place: u32) -> vec4f {
    return quads[source.column + place];
}

fn run(job: Job, block: Block, thread: u32) {
    if block.deep * THREADS >= job.width {
        return;
    }
    let column = block.deep * THREADS + thread;
    let source = Source(job.members, job.is_by_feature != 0, job.stride, job.table + min(column, job.width - 1));
    var sums = Sums();
    add_rows(&sums, source, job.weights, job.size, thread);
    if column < job.width {
        store_sums(job.sums + 16 * column, sums);
    }
}
