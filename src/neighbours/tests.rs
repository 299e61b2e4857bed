//! Neighbourhoods against distances worked out by hand.

use super::{Bandwidth, Grid, Neighbours, Place, Proximity, Spread, Tile, TreeProximity};
use crate::{
    data::{ByFeature, Feature, Tree},
    model::{
        Projection, Space,
        tests::{SAMPLES, abundances},
    },
    numeric::sample_sd,
};

/// Between a, b, c, d and e of [`proximity`]'s tree.
const DISTANCES: [[f64; 5]; 5] = [
    [0., 3., 7., 9., 10.],
    [3., 0., 8., 10., 11.],
    [7., 8., 0., 6., 7.],
    [9., 10., 6., 0., 3.],
    [10., 11., 7., 3., 0.],
];

fn tree() -> Tree {
    Tree::from_newick("((a:1,b:2):3,(c:2,(d:1,e:2):3):1);").unwrap()
}

/// The table lacks the tip e, and the tree lacks the feature x.
fn proximity() -> TreeProximity {
    TreeProximity::new(&tree(), &["a", "b", "c", "d", "x"].map(String::from).into_iter().collect::<ByFeature<_>>())
        .unwrap()
}

#[test]
fn weights_follow_the_branches_and_s_counts_every_tip() {
    let (proximity, all) = (proximity(), DISTANCES.as_flattened());
    let sd = sample_sd(all.iter().sum(), all.iter().map(|distance| distance * distance).sum(), 25.0);
    assert!((Spread::of_tree(&tree(), Some(&[true, true, true, true, false])).sd - sd).abs() < 1e-12);
    assert_eq!(proximity.order(), [0, 1, 2, 3].map(Feature::new));
    for &target in proximity.order() {
        let weights = DISTANCES[target.index()][..4].iter().map(|distance| (-distance * distance / 20.0).exp());
        let expected: Vec<_> = (0..).map(Feature::new).zip(weights).filter(|&(_, weight)| weight > 0.05).collect();
        assert_eq!(Bandwidth(20.0).weights_around(&proximity, target, 0.05), expected);
    }
}

#[test]
fn a_tile_keeps_faint_neighbours_in_its_traces_but_not_in_its_kernels() {
    let (proximity, projection) = (proximity(), Projection::new(&abundances(5), &Space::centring(SAMPLES)));
    let bandwidths = [Bandwidth(4.0), Bandwidth(100.0)];
    let tile = Tile::new(&proximity, &bandwidths, &proximity.order()[..2], &projection);
    assert_eq!([tile.groups[0].size, tile.groups[1].size], [2, 4]);
    for (group, bandwidth) in tile.groups.iter().zip(bandwidths) {
        for (lane, distances) in DISTANCES[..2].iter().enumerate() {
            let parts = distances[..4].iter().zip(projection.square_norms.iter());
            let trace: f64 = parts.map(|(&distance, norm)| bandwidth.weight(distance) * norm).sum();
            assert!((f64::from(group.trace.0[lane]) / trace - 1.0).abs() < 1e-6);
        }
    }
    assert_eq!([tile.groups[0].notable.0[0], tile.groups[1].notable.0[0]], [1.0, 3.0]);
}

#[test]
fn a_grid_knows_each_place_and_can_go_twice_as_far() {
    let grid = Grid::new(&[0.01, 0.02], &[0.5]);
    assert_eq!((grid.kind_at(Place::ALONE), grid.kind_at(grid.last())), (None, Some(Neighbours::Coabundance)));
    assert_eq!(grid.places_of(Neighbours::Tree), [1, 2].map(Place::new));
    assert_eq!(**Grid::new(&[0.1, 0.2], &[]).doubled().values(), [0.0, 0.1, 0.2, 0.3, 0.4]);
}
