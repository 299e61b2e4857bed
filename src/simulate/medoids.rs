//! Partitioning around medoids (PAM).

/// The `count` points that leave the least total distance from each point to the nearest of them: chosen greedily,
/// then improved by the best single swap until none helps.
pub(super) fn medoids(distances: &[Vec<f64>], count: usize) -> Vec<usize> {
    let mut medoids = Vec::new();
    let mut nearest = vec![f64::INFINITY; distances.len()];
    for _ in 0..count {
        let cost = |point: usize| distances[point].iter().zip(&nearest).map(|(new, old)| new.min(*old)).sum::<f64>();
        let candidates = (0..distances.len()).filter(|point| !medoids.contains(point));
        let costs = candidates.map(|point| (cost(point), point));
        let Some((_, best)) = costs.min_by(|left, right| left.0.total_cmp(&right.0)) else { break };
        nearest.iter_mut().zip(&distances[best]).for_each(|(old, new)| *old = old.min(*new));
        medoids.push(best);
    }
    while let Some((place, point)) = best_swap(distances, &medoids) {
        medoids[place] = point;
    }
    medoids
}

/// The place in `medoids`, and the point to put there, that lower the total distance most.
fn best_swap(distances: &[Vec<f64>], medoids: &[usize]) -> Option<(usize, usize)> {
    let two_nearest = |point: usize| {
        let mut found = (0, f64::INFINITY, f64::INFINITY);
        for (place, distance) in medoids.iter().map(|&medoid| distances[medoid][point]).enumerate() {
            found =
                if distance < found.1 { (place, distance, found.1) } else { (found.0, found.1, found.2.min(distance)) };
        }
        found
    };
    let served: Vec<(usize, f64, f64)> = (0..distances.len()).map(two_nearest).collect();
    let rounding = 1e-9 * served.iter().map(|(_, first, _)| first.abs()).sum::<f64>();
    let (mut best, mut best_change) = (None, -rounding);
    for (point, row) in distances.iter().enumerate() {
        // What adding the point gains, and what removing each medoid then loses.
        let (mut gain, mut losses) = (0.0, vec![0.0; medoids.len()]);
        for (&distance, &(place, first, second)) in row.iter().zip(&served) {
            gain += first - distance.min(first);
            losses[place] += distance.min(second) - distance.min(first);
        }
        for (place, loss) in losses.into_iter().enumerate() {
            if loss - gain < best_change {
                (best, best_change) = (Some((place, point)), loss - gain);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_corrects_the_greedy_start() {
        // The greedy start takes the overall median, 4, and keeps it.
        let points: [f64; 7] = [0.0, 1.0, 2.0, 4.0, 10.0, 11.0, 12.0];
        let distances: Vec<Vec<f64>> = points.iter().map(|a| points.iter().map(|b| (a - b).abs()).collect()).collect();
        let mut found = medoids(&distances, 2);
        found.sort_unstable();
        assert!(found == [1, 5] || found == [2, 5], "{found:?}");
    }
}
