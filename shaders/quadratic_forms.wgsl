// v'Kv for many contrasts v, over some rows of the kernels' lower triangle. Follows `tiled_product.wgsl`.

struct Job {
    kernels: u32,
    first_row: u32,
    end_row: u32,
    // A row of `width` quads for each sample.
    contrasts: u32,
    width: u32,
    sums: u32,
}

struct Source {
    width: u32,
    column: u32,
    // 2 v_i, since each entry below the diagonal counts for its mirror image too.
    twice_own: vec4f,
}

fn place_of(source: Source, row: u32) -> u32 {
    return row * source.width;
}

fn term(source: Source, place: u32) -> vec4f {
    return source.twice_own * quads[source.column + place];
}

fn run(job: Job, block: Block, thread: u32) {
    let column = block.deep * THREADS + thread;
    let first = job.contrasts + min(column, job.width - 1);
    var sums = Sums();
    for (var row = job.first_row; row < job.end_row; row++) {
        let own = quads[first + row * job.width];
        let entries = job.kernels + 4 * row * study.rows;
        add_rows(&sums, Source(job.width, first, 2.0 * own), entries, row, thread);
        add_row(&sums, load_row(entries + 4 * row), own * own);
    }
    if column < job.width {
        store_sums(job.sums + 16 * column, sums);
    }
}
