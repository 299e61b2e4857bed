//! Some directions, laid out for finding a sparse vector's components along them.

use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

/// Up to so many fours of sums take their turns in registers. More would make a row's reading too scattered.
const MOST_TURNS: usize = 4;

/// Row by row, each padded with zeros to whole fours.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Packed {
    fours: Vec<[f64; 4]>,
    count: usize,
}

impl Packed {
    pub fn new(directions: &DMatrix<f64>) -> Self {
        let count = directions.ncols();
        let mut fours = Vec::with_capacity(directions.nrows() * count.div_ceil(4));
        for row in 0..directions.nrows() {
            let four = |first: usize| std::array::from_fn(|lane| *directions.get((row, first + lane)).unwrap_or(&0.0));
            fours.extend((0..count).step_by(4).map(four));
        }
        Self { fours, count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each direction's entry in a `row`.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.fours[row * self.count.div_ceil(4)..].as_flattened()[..self.count]
    }

    /// Writes the components of the `entries`, one for each direction.
    pub fn write_loadings(&self, entries: &[(usize, f64)], loadings: &mut [f64]) {
        let (loadings, width) = (&mut loadings[..self.count], self.count.div_ceil(4));
        if width > MOST_TURNS {
            loadings.fill(0.0);
            return dispatch!(Level::new(), _simd => {
                for &(row, value) in entries {
                    loadings.iter_mut().zip(self.row(row)).for_each(|(sum, direction)| *sum += value * direction);
                }
            });
        }
        for (turn, loadings) in loadings.chunks_mut(4).enumerate() {
            let mut sums = [0.0; 4];
            for &(row, value) in entries {
                sums.iter_mut()
                    .zip(self.fours[row * width + turn])
                    .for_each(|(sum, direction)| *sum += value * direction);
            }
            loadings.iter_mut().zip(sums).for_each(|(loading, sum)| *loading = sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_directions_and_many_give_the_plain_products() {
        for count in [1, 4, 7, 16, 17, 41] {
            let directions = DMatrix::from_fn(9, count, |row, column| (row * row + 3 * column) as f64);
            let mut loadings = vec![f64::NAN; count];
            Packed::new(&directions).write_loadings(&[(2, 1.5), (8, -2.0)], &mut loadings);
            assert_eq!(loadings, (1.5 * directions.row(2) - 2.0 * directions.row(8)).as_slice());
        }
    }
}
