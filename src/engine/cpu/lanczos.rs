//! Lanczos' method with full reorthogonalisation, on sixteen kernels at once.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::{
    engine::{
        Reduction, Verdict,
        probes::{PROBES, sign},
        reduction::{MOST_STEPS, Probe, RESTART_NOISE, checkpoints, noise},
    },
    numeric::simd::Lanes,
};

/// A vector may keep components of this share of its length along the others. Ritz values move with their square.
const HARMLESS_COMPONENT: f32 = 1e-5;
/// So many rows of vectors fit in a second-level cache of 512 kB to 1 MB.
const CACHED_ROWS: usize = 10_000;

/// A symmetric matrix in each lane, with the kernel's eigenvalues.
pub(super) trait Operator {
    fn dimension(&self) -> usize;

    fn apply(&mut self, vector: &[Lanes], image: &mut [Lanes]);
}

/// Takes steps until the `judge` has had enough. `basis` is scratch space.
#[simd]
pub(super) fn reduce<S: Simd>(
    simd: S,
    operator: &mut dyn Operator,
    square_trace: Lanes,
    basis: &mut Vec<Lanes>,
    judge: &mut dyn FnMut(&Reduction) -> Verdict,
) {
    let dimension = operator.dimension();
    let mut reduction = Reduction { square_trace, dimension, ..Reduction::default() };
    // Each vector takes its noise one place further along.
    let noises: Vec<f32> = (0..=dimension + dimension.min(MOST_STEPS)).map(noise).collect();

    // The image of a random vector starts nearer to the large eigenvalues than the vector does.
    reserve(basis, 2 * dimension);
    let (start, random) = basis[..2 * dimension].split_at_mut(dimension);
    for (entry, &noise) in random.iter_mut().zip(&noises) {
        entry.store(f32x16::splat(simd, noise));
    }
    operator.apply(random, start);
    normalise(simd, start);

    let noise_size = square_trace.load(simd).sqrt() * (RESTART_NOISE / (dimension as f32).sqrt());
    let mut coupling = f32x16::splat(simd, 0.0);
    for steps in checkpoints(dimension) {
        reserve(basis, (steps + 1) * dimension);
        for step in reduction.diagonal.len()..steps {
            let (earlier, image) = basis[..(step + 2) * dimension].split_at_mut((step + 1) * dimension);
            let vector = &earlier[step * dimension..];
            let previous = &earlier[step.saturating_sub(1) * dimension..][..dimension];
            operator.apply(vector, image);

            let diagonal = dot(simd, vector, image);
            let mut squares = f32x16::splat(simd, 0.0);
            for (((entry, vector), previous), &noise) in
                image.iter_mut().zip(vector).zip(previous).zip(&noises[step + 1..])
            {
                let rest =
                    previous.load(simd).mul_add(-coupling, vector.load(simd).mul_add(-diagonal, entry.load(simd)));
                let rest = noise_size.mul_add(noise, rest);
                squares += rest * rest;
                entry.store(rest);
            }
            let before = squares.sqrt();
            orthogonalise(simd, earlier, image, before * HARMLESS_COMPONENT);
            coupling = normalise(simd, image);
            // What is left after heavy cancellation is not yet orthogonal.
            if step + 1 < dimension && coupling.simd_lt(before * (1.0 / 16.0)).any_true() {
                orthogonalise(simd, earlier, image, f32x16::splat(simd, 0.0));
                coupling *= normalise(simd, image);
            }
            reduction.diagonal.push(diagonal.into());
            reduction.off_diagonal.push(coupling.into());
        }
        loop {
            match judge(&reduction) {
                Verdict::Enough => return,
                Verdict::MoreSteps => break,
                Verdict::Probes => {
                    let (first, earlier) = (reduction.fresh_probes().len(), &basis[..(steps - 1) * dimension]);
                    reduction
                        .add_probes((first..first + PROBES).map(|index| probe(simd, operator, earlier, steps, index)));
                }
            }
        }
    }
}

#[simd]
fn probe<S: Simd>(simd: S, operator: &mut dyn Operator, earlier: &[Lanes], steps: usize, index: usize) -> Probe {
    let mut vector: Vec<Lanes> = (0..operator.dimension()).map(|row| Lanes([sign(steps, index, row); _])).collect();
    let mut image = vector.clone();
    orthogonalise(simd, earlier, &mut vector, f32x16::splat(simd, 0.0));
    let mut probe = Probe { length: normalise(simd, &mut vector).into(), images: Default::default() };
    for [along, length] in &mut probe.images {
        operator.apply(&vector, &mut image);
        *along = dot(simd, &vector, &image).into();
        *length = normalise(simd, &mut image).into();
        std::mem::swap(&mut vector, &mut image);
    }
    probe
}

fn reserve(basis: &mut Vec<Lanes>, length: usize) {
    basis.resize(length.max(basis.len()), Lanes::ZERO);
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, left: &[Lanes], right: &[Lanes]) -> f32x16<S> {
    let ((left_blocks, left_rest), (right_blocks, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        for index in 0..4 {
            sums[index] = left[index].load(simd).mul_add(right[index].load(simd), sums[index]);
        }
    }
    for (left, right) in left_rest.iter().zip(right_rest) {
        sums[0] = left.load(simd).mul_add(right.load(simd), sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// Scales `vector` to length 1 and returns its former length.
#[inline(always)]
fn normalise<S: Simd>(simd: S, vector: &mut [Lanes]) -> f32x16<S> {
    let length = dot(simd, vector, vector).max(1e-36).sqrt();
    let scale = length.recip();
    for entry in vector {
        entry.store(entry.load(simd) * scale);
    }
    length
}

/// Gram-Schmidt in blocks, each of which is still in the cache when it is subtracted. One whose components are all
/// `harmless` is not subtracted.
#[inline(always)]
fn orthogonalise<S: Simd>(simd: S, basis: &[Lanes], vector: &mut [Lanes], harmless: f32x16<S>) {
    let most = (CACHED_ROWS / vector.len()).max(2);
    let mut rest = basis;
    while !rest.is_empty() {
        rest = match (rest.len() / vector.len()).min(most) {
            8.. => remove_components::<S, 8>(simd, rest, vector, harmless),
            4.. => remove_components::<S, 4>(simd, rest, vector, harmless),
            3 => remove_components::<S, 3>(simd, rest, vector, harmless),
            2 => remove_components::<S, 2>(simd, rest, vector, harmless),
            _ => remove_components::<S, 1>(simd, rest, vector, harmless),
        };
    }
}

/// Takes the first `COUNT` vectors of `basis` out of `vector`, and returns the others.
#[inline(always)]
fn remove_components<'a, S: Simd, const COUNT: usize>(
    simd: S,
    basis: &'a [Lanes],
    vector: &mut [Lanes],
    harmless: f32x16<S>,
) -> &'a [Lanes] {
    let length = vector.len();
    let directions: [&[Lanes]; COUNT] = std::array::from_fn(|index| &basis[index * length..][..length]);
    let mut components = [f32x16::splat(simd, 0.0); COUNT];
    for row in 0..length {
        for index in 0..COUNT {
            components[index] = directions[index][row].load(simd).mul_add(-vector[row].load(simd), components[index]);
        }
    }
    if components.iter().all(|component| component.abs().simd_lt(harmless).all_true()) {
        return &basis[COUNT * length..];
    }
    for row in 0..length {
        let mut entry = vector[row].load(simd);
        for index in 0..COUNT {
            entry = directions[index][row].load(simd).mul_add(components[index], entry);
        }
        vector[row].store(entry);
    }
    &basis[COUNT * length..]
}
