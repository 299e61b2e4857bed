//! Sparse matrices that all lanes share, laid out for the inner loop of the factored route.

use fearless_simd::{f32x16, prelude::*};

use crate::{
    data::Feature,
    numeric::{SparseRows, simd::Lanes},
};

/// Rows that are multiplied side by side.
const BLOCK: usize = 4;

/// Rows in blocks of four, each padded with zeros to its longest row. Four sums are then in flight, and a loop that
/// ends where the processor does not expect it costs a quarter as much. Rows of like length should stand together.
pub(super) struct BlockRows {
    /// Where each block's steps start.
    starts: Vec<usize>,
    /// For each of a block's rows: where its column is in a vector, in bytes, and the value.
    steps: Vec<[(u32, f32); BLOCK]>,
    /// Every column is below this.
    width: usize,
}

impl BlockRows {
    /// These `rows` of a matrix, in this order.
    pub fn new(matrix: &SparseRows<f32>, rows: &[Feature]) -> Self {
        let mut packed = Self { starts: vec![0], steps: Vec::new(), width: 1 };
        for block in rows.chunks(BLOCK) {
            let start = packed.steps.len();
            let longest = block.iter().map(|&row| matrix.row(row).len()).max().unwrap_or(0);
            packed.steps.resize(start + longest, [(0, 0.0); BLOCK]);
            for (place, &row) in block.iter().enumerate() {
                for (step, (column, value)) in packed.steps[start..].iter_mut().zip(matrix.row(row).iter()) {
                    step[place] = (byte_offset(column), value);
                    packed.width = packed.width.max(column + 1);
                }
            }
            packed.starts.push(packed.steps.len());
        }
        packed
    }

    /// Sets `image` to the rows from `first`, a multiple of four, times `vector`.
    #[inline(always)]
    #[expect(unsafe_code, reason = "bounds checks here made a whole run on imsms 4 to 7% slower")]
    pub fn multiply<S: Simd>(&self, simd: S, first: usize, vector: &[Lanes], image: &mut [Lanes]) {
        assert!(vector.len() >= self.width);
        for (image, span) in image.chunks_mut(BLOCK).zip(self.starts[first / BLOCK..].windows(2)) {
            let mut sums = [f32x16::splat(simd, 0.0); BLOCK];
            for step in &self.steps[span[0]..span[1]] {
                for (sum, &(offset, value)) in sums.iter_mut().zip(step) {
                    // SAFETY: each offset is 0, or the `byte_offset` of an index below `width`.
                    let entry = unsafe { &*vector.as_ptr().byte_add(offset as usize) };
                    *sum = entry.load(simd).mul_add(value, *sum);
                }
            }
            match image.first_chunk_mut::<BLOCK>() {
                Some(image) => (0..BLOCK).for_each(|place| image[place].store(sums[place])),
                None => image.copy_from_slice(&sums.map(Lanes::from)[..image.len()]),
            }
        }
    }
}

/// The transpose of some rows of a matrix, without its empty rows and with the others sorted by length.
pub(super) struct Transposed {
    pub rows: BlockRows,
    /// The original column behind each row.
    pub columns: Vec<u32>,
}

impl Transposed {
    pub fn new(matrix: &SparseRows<f32>, rows: &[Feature], width: usize) -> Self {
        let mut lengths = vec![0_u32; width];
        for &row in rows {
            matrix.row(row).columns.iter().for_each(|&column| lengths[column as usize] += 1);
        }
        let mut by_length: Vec<u64> = (0..)
            .zip(&lengths)
            .filter(|entry| *entry.1 > 0)
            .map(|(column, &length)| u64::from(length) << 32 | column)
            .collect();
        by_length.sort_unstable();
        let columns: Vec<u32> = by_length.into_iter().map(|key| key as u32).collect();

        // Where each column's next entry goes, among the flattened steps.
        let (mut next, mut starts, mut end) = (vec![0; width], vec![0], 0);
        for block in columns.chunks(BLOCK) {
            block.iter().enumerate().for_each(|(place, &column)| next[column as usize] = end * BLOCK + place);
            end += lengths[block[block.len() - 1] as usize] as usize;
            starts.push(end);
        }
        let mut steps = vec![[(0, 0.0); BLOCK]; end];
        let entries = steps.as_flattened_mut();
        for (position, &row) in rows.iter().enumerate() {
            for (column, value) in matrix.row(row).iter() {
                entries[next[column]] = (byte_offset(position), value);
                next[column] += BLOCK;
            }
        }
        Self { rows: BlockRows { starts, steps, width: rows.len().max(1) }, columns }
    }
}

/// Should this wrap, it is still a multiple of a vector's size, and smaller.
fn byte_offset(index: usize) -> u32 {
    (index * size_of::<Lanes>()) as u32
}
