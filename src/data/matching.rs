//! Two sets of ids that name the same things in different spellings.

use std::borrow::Cow;

use super::ids::IdMap;

/// What is left of an id without what some program has added. It is `None` where the rule does not apply.
pub(crate) type Key = for<'a> fn(&'a str) -> Option<Cow<'a, str>>;

/// The positions of the ids that have been paired, each at most once.
pub(crate) struct Matching<'a> {
    ours: Vec<&'a str>,
    theirs: Vec<&'a str>,
    /// For each of ours, the position among theirs.
    partners: Vec<Option<usize>>,
    /// For each of theirs, whether it has a partner.
    pub is_taken: Vec<bool>,
}

impl<'a> Matching<'a> {
    /// Pairs the ids that are spelt alike.
    pub fn new(ours: impl Iterator<Item = &'a str>, theirs: impl Iterator<Item = &'a str>) -> Self {
        let (ours, theirs) = (Vec::from_iter(ours), Vec::from_iter(theirs));
        let mut matching = Self { partners: vec![None; ours.len()], is_taken: vec![false; theirs.len()], ours, theirs };
        matching.pair_by(|id| Some(id.into()));
        matching
    }

    pub fn count(&self) -> usize {
        self.partners.iter().flatten().count()
    }

    /// Pairs those that are left, where one on each side has the same `key`.
    pub fn pair_by(&mut self, key: Key) {
        self.pair(|id| Vec::from_iter(key(id)), |id| Vec::from_iter(key(id)));
    }

    /// Pairs those that are left, where the keys of each lead to the other alone.
    pub fn pair(
        &mut self,
        our_keys: impl Fn(&'a str) -> Vec<Cow<'a, str>>,
        their_keys: impl Fn(&'a str) -> Vec<Cow<'a, str>>,
    ) {
        let mut holders: IdMap<Cow<'a, str>, Vec<usize>> = IdMap::default();
        for (own, id) in self.ours.iter().enumerate().filter(|&(own, _)| self.partners[own].is_none()) {
            our_keys(id).into_iter().for_each(|key| holders.entry(key).or_default().push(own));
        }
        let mut links = Vec::new();
        for (other, id) in
            self.theirs.iter().enumerate().filter(|&(other, _)| !self.is_taken[other] && !holders.is_empty())
        {
            // Two are enough to show that a key is shared.
            let found =
                their_keys(id).into_iter().filter_map(|key| holders.get(&key)).flat_map(|owns| owns.iter().take(2));
            links.extend(found.map(|&own| (own, other)));
        }
        links.sort_unstable();
        links.dedup();
        let (mut our_links, mut their_links) = (vec![0; self.ours.len()], vec![0; self.theirs.len()]);
        for &(own, other) in &links {
            (our_links[own], their_links[other]) = (our_links[own] + 1, their_links[other] + 1);
        }
        for (own, other) in links.into_iter().filter(|&(own, other)| our_links[own] == 1 && their_links[other] == 1) {
            (self.partners[own], self.is_taken[other]) = (Some(other), true);
        }
    }

    /// The pairs whose spellings differ, each with the position of ours and of theirs.
    pub fn respelt(&self) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.partners.iter().enumerate().filter_map(|(own, other)| Some((own, (*other)?)));
        pairs.filter(|&(own, other)| self.ours[own] != self.theirs[other])
    }

    /// A sentence on those pairs, if there are any. `what` is ours, and `source` has theirs.
    pub fn note(&self, what: &str, source: &str) -> Option<String> {
        let (own, other) = self.respelt().next()?;
        let [own, other] = [self.ours[own], self.theirs[other]].map(|id| format!("\"{}\"", tail(id)));
        Some(format!(
            "matched {} {what} one to one with other spellings in {source}, such as {own} with {other}",
            self.respelt().count()
        ))
    }
}

/// Long ids differ at their ends.
fn tail(id: &str) -> String {
    let start = id.char_indices().rev().nth(49).map_or(0, |(start, _)| start);
    format!("{}{}", if start > 0 { "…" } else { "" }, id[start..].escape_debug())
}
