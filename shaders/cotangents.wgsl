// A tile's combined statistic in each permutation: the mean over c of cot(π p_c), with each p_c from its curve.

const THREADS: u32 = 256;
const TERMS: u32 = 24;
// A curve's rows: its share of the mean, the smallest and the largest statistic, the middle and the scale of its
// range, and Chebyshev's coefficients.
const CURVE_ROWS: u32 = 5 + TERMS;
const PI: f32 = 3.14159265358979;

struct Job {
    // For each c, a row for each of `draws`.
    statistics: u32,
    draws: u32,
    curves: u32,
    curve_count: u32,
    least_complement: f32,
    combined: u32,
}

// ln(-ln p).
fn curve_at(curve: u32, statistic: vec4f) -> vec4f {
    let above = max(statistic - quads[curve + 4], vec4f(1e-30));
    let below = max(quads[curve + 8] - statistic, vec4f(1e-30));
    let position = (log(above / below) - quads[curve + 12]) * quads[curve + 16];
    let within = clamp(position, vec4f(-1.0), vec4f(1.0));
    let coefficients = curve + 20;
    var next = vec4f();
    var after = vec4f();
    for (var order = TERMS - 1; order > 0; order--) {
        let sum = 2.0 * within * next + quads[coefficients + 4 * order] - after;
        after = next;
        next = sum;
    }
    return within * next + quads[coefficients] - after + (position - within) * quads[coefficients + 4];
}

// For angles up to π/2, by Lambert's continued fraction. WGSL's own sine may have no right digit near 0.
fn cotangent(angle: vec4f) -> vec4f {
    let square = angle * angle;
    let above = 135135.0 - square * (62370.0 - square * (3150.0 - 28.0 * square));
    return above / (135135.0 - square * (17325.0 - square * (378.0 - square))) / angle;
}

fn cauchy_term(curve: u32, statistic: vec4f, least_complement: f32) -> vec4f {
    // p stays above e^-80, so that the sum fits a float32.
    let surprise = exp(min(curve_at(curve, statistic), vec4f(log(80.0))));
    let p = exp(-surprise);
    let series = surprise * (1.0 - surprise * (0.5 - surprise / 6.0));
    let complement = max(select(1.0 - p, series, surprise < vec4f(0.02)), vec4f(least_complement));
    let size = cotangent(PI * min(p, complement));
    return select(size, -size, complement < p);
}

fn run(job: Job, block: Block, thread: u32) {
    let index = block.across * THREADS + thread;
    if index >= 4 * job.draws {
        return;
    }
    var mean = vec4f();
    for (var place = 0u; place < job.curve_count; place++) {
        let curve = job.curves + 4 * CURVE_ROWS * place + thread % 4;
        let statistic = quads[job.statistics + 4 * job.draws * place + index];
        mean += quads[curve] * cauchy_term(curve, statistic, job.least_complement);
    }
    quads[job.combined + index] = mean;
}
