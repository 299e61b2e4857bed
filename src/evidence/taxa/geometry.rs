//! The lengths of the rows under one weighting of the samples, and how each feature stands to its relatives.
//!
//! A feature's relatives lie in rings: those that join it as its clade grows to at most 2, 4, 8, … features. A ring's
//! row is the weighted sum of its features' rows. Whatever of that follows the feature's own row is taken out, so under
//! the null the ring's score says nothing of the feature's.

use std::ops::Range;

use rayon::prelude::*;

use super::{ByTaxon, Taxa, Taxon, Trait};
use crate::{
    data::{ByFeature, Feature},
    model::{Image, Projector},
    neighbours::largest_groups,
    numeric::dot,
};

const RING_SIZES: [usize; 8] = [2, 4, 8, 16, 32, 64, 128, 256];
/// A ring is lost in rounding if it has under this share of its clade's variance.
const FAINTEST_RING: f64 = 1e-8;

/// For one trait.
pub(super) struct Geometry {
    /// |f|, which is 0 for a row that cannot be tested.
    pub lengths: ByTaxon<f64>,
    /// From the inside out.
    pub rings: ByFeature<Vec<RingShape>>,
}

#[derive(Clone)]
pub(super) struct RingShape {
    /// The clade that the ring completes. The ring is that less the clade of the ring before, or less the feature.
    pub clade: Range<u32>,
    /// The ring's regression on the feature.
    pub own_slope: f32,
    /// The null SD of what that leaves of its score.
    pub sd: f32,
    /// As [`Taxa::sensitivity`], for an effect that all its features share.
    pub sensitivity: f32,
}

impl Geometry {
    /// One for each of [`Trait::ALL`].
    pub fn of_each_trait(taxa: &Taxa, projector: &Projector<'_>) -> [Self; 3] {
        let images = |taxon: usize| {
            let taxon = Taxon::new(taxon);
            let [abundance, presence] =
                [Trait::Abundance, Trait::Presence].map(|of| projector.image(taxa.row(taxon, of)));
            let both = abundance.plus(taxa.worth_of_presence(taxon), &presence);
            [abundance, presence, both]
        };
        let lengths_of = |images: &[Image; 3]| images.each_ref().map(|image| image.square_norm.sqrt());

        let has_feature =
            |groups: &&[Range<usize>]| groups[0].clone().any(|taxon| taxa.facts[Taxon::new(taxon)].feature.is_some());
        let families: Vec<&[Range<usize>]> =
            largest_groups(&taxa.groups, RING_SIZES[RING_SIZES.len() - 1]).filter(has_feature).collect();
        let of_family = |sums: &mut Vec<f64>, groups: &&[Range<usize>]| {
            let (mut members, mut lengths): ([Vec<Member>; 3], Vec<[f64; 3]>) = Default::default();
            for taxon in groups[0].clone() {
                let images = images(taxon);
                lengths.push(lengths_of(&images));
                for (of, image) in Trait::ALL.into_iter().zip(images) {
                    members[of as usize].push(Member::new(taxa, Taxon::new(taxon), of, image));
                }
            }
            (lengths, members.map(|members| rings(members, groups, sums)))
        };
        let found: Vec<_> = families.par_iter().map_init(|| vec![0.0; projector.rows()], of_family).collect();

        let mut known = vec![None; taxa.facts.len()];
        for (groups, (lengths, _)) in families.iter().zip(&found) {
            groups[0].clone().zip(lengths).for_each(|(taxon, &lengths)| known[taxon] = Some(lengths));
        }
        let complete = |(taxon, known): (usize, Option<[f64; 3]>)| known.unwrap_or_else(|| lengths_of(&images(taxon)));
        let lengths: Vec<[f64; 3]> = known.into_par_iter().enumerate().map(complete).collect();

        let mut geometries = Trait::ALL.map(|of| Self {
            lengths: lengths.iter().map(|lengths| lengths[of as usize]).collect(),
            rings: ByFeature::filled(Vec::new(), taxa.of_feature.len()),
        });
        for (_, of_family) in found {
            for (geometry, found) in geometries.iter_mut().zip(of_family) {
                found.into_iter().for_each(|(feature, rings)| geometry.rings[feature] = rings);
            }
        }
        geometries
    }
}

/// The rings of the `members` of the first of the `groups`, which holds the others.
fn rings(mut members: Vec<Member>, groups: &[Range<usize>], sums: &mut [f64]) -> Vec<(Feature, Vec<RingShape>)> {
    for clade in RING_SIZES.into_iter().flat_map(|size| largest_groups(groups, size)).map(|within| &within[0]) {
        add_ring(&mut members[clade.start - groups[0].start..][..clade.len()], clade, sums);
    }
    members.into_iter().filter_map(|member| Some((member.feature?, member.rings))).collect()
}

/// A feature, on its way out through its rings.
struct Member {
    feature: Option<Feature>,
    image: Image,
    weight: f64,
    /// The mean of its weighted score for a unit effect.
    signal: f64,
    /// The clade so far, with its row's squared length and that row's product with the feature's.
    inner: Range<usize>,
    inner_variance: f64,
    inner_product: f64,
    rings: Vec<RingShape>,
}

impl Member {
    fn new(taxa: &Taxa, taxon: Taxon, of: Trait, image: Image) -> Self {
        let (variance, facts) = (image.square_norm, &taxa.facts[taxon]);
        let weight = if variance > 0.0 { taxa.variance(taxon, of).recip() } else { 0.0 };
        Self {
            feature: facts.feature.filter(|_| variance > 0.0),
            image,
            weight,
            signal: weight * taxa.sensitivity(taxon, of) * variance.sqrt(),
            inner: facts.span(),
            inner_variance: weight * weight * variance,
            inner_product: weight * variance,
            rings: Vec::new(),
        }
    }
}

/// Takes the `members` of a `clade` out to its edge. `sums` is all zeros.
fn add_ring(members: &mut [Member], clade: &Range<usize>, sums: &mut [f64]) {
    if members[0].inner == *clade || members.iter().all(|member| member.feature.is_none()) {
        return;
    }
    let products = products_with_sum(members, sums);
    // Running totals of the members' parts in the clade's variance and signal.
    let mut totals = vec![[0.0; 2]];
    for (index, (member, product)) in members.iter().zip(&products).enumerate() {
        totals.push([totals[index][0] + member.weight * product, totals[index][1] + member.signal]);
    }
    let [variance, signal] = totals[members.len()];
    for (member, product) in members.iter_mut().zip(products) {
        let [with_inner, inner_signal] = [0, 1].map(|total| {
            totals[member.inner.end - clade.start][total] - totals[member.inner.start - clade.start][total]
        });
        let with_own = product - member.inner_product;
        let own_slope = with_own / member.image.square_norm;
        let left = variance - 2.0 * with_inner + member.inner_variance - own_slope * with_own;
        if member.feature.is_some() {
            let sd =
                if left > FAINTEST_RING * variance.max(member.inner_variance) { left.sqrt() } else { f64::INFINITY };
            member.rings.push(RingShape {
                clade: clade.start as u32..clade.end as u32,
                own_slope: own_slope as f32,
                sd: sd as f32,
                sensitivity: ((signal - inner_signal) / sd) as f32,
            });
        }
        (member.inner, member.inner_variance, member.inner_product) = (clade.clone(), variance, product);
    }
}

/// Each member's f times the weighted sum of them all.
fn products_with_sum(members: &[Member], sums: &mut [f64]) -> Vec<f64> {
    let mut loadings = vec![0.0; members[0].image.loadings.len()];
    for Member { image, weight, .. } in members {
        image.entries.iter().for_each(|&(row, value)| sums[row] += weight * value);
        loadings.iter_mut().zip(&image.loadings).for_each(|(sum, loading)| *sum += weight * loading);
    }
    let product = |Member { image, .. }: &Member| {
        image.entries.iter().map(|&(row, value)| value * sums[row]).sum::<f64>() - dot(&image.loadings, &loadings)
    };
    let products = members.iter().map(product).collect();
    members.iter().flat_map(|member| &member.image.entries).for_each(|&(row, _)| sums[row] = 0.0);
    products
}
