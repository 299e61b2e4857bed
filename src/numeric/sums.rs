//! Summaries of a list of numbers.

/// The middle value, or the mean of the middle two; NaN if there is none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    use statrs::statistics::{Data, OrderStatistics};
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// The value that this `share` of the others are below; NaN if there is none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    let place = (share * (values.len() as f64 - 1.0)).round() as usize;
    if values.is_empty() { f64::NAN } else { *values.select_nth_unstable_by(place, f64::total_cmp).1 }
}

/// In eight running sums, which need not wait for each other.
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    let length = left.len().min(right.len());
    let [(left, left_rest), (right, right_rest)] = [left, right].map(|values| values[..length].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    sums.into_iter().chain(rest).sum()
}

/// The standard deviation of `count` values, from their sum and their sum of squares.
pub(crate) fn sample_sd(sum: f64, squares: f64, count: f64) -> f64 {
    ((squares - sum * sum / count).max(0.0) / (count - 1.0)).sqrt()
}

/// The values with mean 0 and mean square 1, unless they are constant.
pub(crate) fn standardised(mut values: Vec<f64>) -> Option<Vec<f64>> {
    // Shifting by one of the values is exact for timestamps, and scaling then keeps the squares finite.
    let origin = *values.first()?;
    let reach = values.iter().map(|value| (value - origin).abs()).fold(0.0, f64::max);
    if reach <= 4.0 * f64::EPSILON * origin.abs() {
        return None;
    }
    values.iter_mut().for_each(|value| *value = (*value - origin) / reach);
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let spread = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n).sqrt();
    values.iter_mut().for_each(|value| *value = (*value - mean) / spread);
    Some(values)
}
