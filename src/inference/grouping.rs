//! Which hits rest on the same evidence.

use std::collections::HashMap;

use crate::{
    data::{Feature, ids::IdMap},
    evidence::{Contribution, MOST_DRIVERS},
};

/// Two drivers belong together where, over the hits that rest on one, the other gives on average this much beside it.
const LEAST_LINK: f32 = 0.25;

/// The hits with one largest contributor.
struct Following {
    driver: Feature,
    hits: u32,
}

/// Clades are counted from 0, in the order of their strongest hits.
#[derive(Debug, Default)]
pub(crate) struct Grouping {
    /// Each hit's clade.
    pub of_hit: IdMap<Feature, u32>,
    /// Each clade's lead: the largest contributor to its strongest hit.
    pub leads: Vec<Feature>,
}

impl Grouping {
    /// From each hit's feature and drivers, the strongest hit first.
    ///
    /// A hit follows its largest contributor. That driver joins the earlier lead that it is most linked with, or else
    /// becomes a lead. It never joins through another member, so clades cannot chain along the tree.
    pub fn new<'a>(hits: impl Iterator<Item = (Feature, &'a [Contribution; MOST_DRIVERS])> + Clone) -> Self {
        let mut following_of = HashMap::with_hasher(foldhash::fast::FixedState::default());
        let (mut followings, mut of_hit) = (Vec::<Following>::new(), Vec::new());
        for (feature, [largest, ..]) in hits.clone() {
            let driver = if largest.share > 0.0 { largest.feature } else { feature };
            let index = *following_of.entry(driver).or_insert(followings.len());
            if index == followings.len() {
                followings.push(Following { driver, hits: 0 });
            }
            followings[index].hits += 1;
            of_hit.push(index);
        }

        // Keyed by the later following, the earlier one, and which of the two the hits belong to.
        let mut links: Vec<((usize, usize, usize), f32)> = Vec::new();
        for ((_, [largest, others @ ..]), &own) in hits.clone().zip(&of_hit) {
            for other in others.iter().filter(|other| other.share > 0.0) {
                let part = other.share / largest.share / followings[own].hits as f32;
                links.extend(following_of.get(&other.feature).map(|&to| ((own.max(to), own.min(to), own), part)));
            }
        }
        links.sort_by_key(|&(key, _)| key);

        let mut joins: Vec<Option<(usize, f32)>> = vec![None; followings.len()];
        for parts in links.chunk_by(|left, right| left.0 == right.0) {
            let ((later, earlier, _), link) = (parts[0].0, parts.iter().map(|&(_, part)| part).sum());
            if joins[earlier].is_none() && link > joins[later].map_or(LEAST_LINK, |(_, best)| best) {
                joins[later] = Some((earlier, link));
            }
        }

        let (mut leads, mut clade_of) = (Vec::new(), Vec::<u32>::new());
        for (following, join) in followings.iter().zip(joins) {
            clade_of.push(join.map_or(leads.len() as u32, |(lead, _)| clade_of[lead]));
            leads.extend(join.is_none().then_some(following.driver));
        }
        Self { of_hit: hits.zip(of_hit).map(|((hit, _), following)| (hit, clade_of[following])).collect(), leads }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(hits: &[(u32, [(u32, f32); 2])]) -> (Vec<u32>, Vec<usize>) {
        let drivers = |(_, given): &(u32, [(u32, f32); 2])| {
            [given[0], given[1], (0, 0.0)]
                .map(|(feature, share)| Contribution { feature: Feature::new(feature as usize), share })
        };
        let drivers: Vec<_> = hits.iter().map(drivers).collect();
        let features = hits.iter().map(|hit| Feature::new(hit.0 as usize));
        let Grouping { of_hit, leads } = Grouping::new(features.clone().zip(&drivers));
        (features.map(|hit| of_hit[&hit]).collect(), leads.into_iter().map(Feature::index).collect())
    }

    #[test]
    fn a_hit_by_itself_joins_the_clade_that_draws_on_it() {
        let alone = |feature| (feature, [(feature, 1.0), (0, 0.0)]);
        let grouping = group(&[alone(1), alone(7), alone(2), (3, [(1, 0.5), (2, 0.45)]), (8, [(7, 0.9), (1, 0.05)])]);
        assert_eq!(grouping, (vec![0, 1, 0, 0, 1], vec![1, 7]));
    }

    #[test]
    fn a_row_of_linked_drivers_does_not_chain() {
        let hits: Vec<_> = (0..6).map(|feature| (feature, [(feature, 0.5), (feature + 1, 0.4)])).collect();
        assert_eq!(group(&hits).0, [0, 0, 1, 1, 2, 2]);
    }
}
