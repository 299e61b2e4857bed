// Writes features with all their zeros, a workgroup for each.

const THREADS: u32 = 256;

struct Job {
    members: u32,
    count: u32,
    // 1 for D⁻¹f as a row, padded with zeros. 0 for f as a column, with -g'f in row n, as `scores.wgsl` reads it.
    is_for_distances: u32,
    table: u32,
    // In floats.
    member_stride: u32,
    row_stride: u32,
}

@group(0) @binding(4) var<storage, read_write> floats: array<f32>;

fn scale_of(job: Job, row: u32) -> f32 {
    return select(1.0, row_weight(row), job.is_for_distances != 0);
}

fn write_member(job: Job, member: u32, thread: u32) {
    let entries = entries_of(pairs[job.members + member].x);
    let start = 4 * job.table + member * job.member_stride;
    var along_centre = 0.0;
    for (var row = thread; row < study.rows; row += THREADS) {
        var explained = 0.0;
        along_centre = 0.0;
        for (var position = entries.loadings; position < entries.values; position++) {
            let column = study.pairs[position].x - study.rows - 1;
            let loading = bitcast<f32>(study.pairs[position].y);
            if column <= study.design_rank {
                explained += loading * direction(column, row);
            } else {
                along_centre = loading;
            }
        }
        floats[start + row * job.row_stride] = -explained / scale_of(job, row);
    }
    storageBarrier();
    for (var position = entries.values + thread; position < entries.centre; position += THREADS) {
        let entry = study.pairs[position];
        floats[start + entry.x * job.row_stride] += bitcast<f32>(entry.y) / scale_of(job, entry.x);
    }
    if job.is_for_distances != 0 && study.rows + thread < job.member_stride {
        floats[start + study.rows + thread] = 0.0;
    }
    if thread == 0 && job.is_for_distances == 0 {
        // The last loading is g's - c |g|² / 2.
        let centred = f32(entries.end - entries.centre);
        floats[start + study.rows * job.row_stride] = 0.5 * centred * study.centre_square_norm - along_centre;
    }
}

fn run(job: Job, block: Block, thread: u32) {
    if block.across < job.count {
        write_member(job, block.across, thread);
    }
}
