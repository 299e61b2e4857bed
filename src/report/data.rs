//! What the page's script works from, as JSON, within the room that a page has.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    abundance::Canvas,
    untested::untested,
    view::{Entry, Kind, View, strongest_first},
};
use crate::{
    data::{ids::IdMap, lineage},
    evidence::Difference,
    numeric::{PValue, Significant},
    run::Clade,
};

/// A record is its words joined by spaces, which takes far less room than an array. A text is its place in [`Data::texts`].
/// A feature's `mark` is 2 if it differs, 1 if it is only one of POST's hits, and otherwise 0.
const FEATURE_WORDS: &str = "rank id mark clade prevalence ownP ownQ effect low high differsIn group \
                             p q singleP bestC ownShare driver driverShare permutationP permutationQ";
const CLADE_WORDS: &str = "number taxon direction size prevalence ownP ownQ effect low high differsIn group lead";
const UNTESTED_WORDS: &str = "id reason";
const TEXT_WORDS: &str = "id taxon direction differsIn group driver lead reason";
/// About what JSON adds to a string.
const PUNCTUATION: usize = 10;

#[derive(Default, Serialize)]
pub(super) struct Data<'a> {
    words: BTreeMap<&'static str, &'static str>,
    texts: Vec<String>,
    /// For the texts that are ids: the places of the lineage and of the label, where it has them.
    lineages: BTreeMap<usize, usize>,
    labels: BTreeMap<usize, usize>,
    /// For the texts that are lineages: the place of the lowest name.
    taxa: BTreeMap<usize, usize>,
    pub outcomes: Vec<OutcomeData<'a>>,
    #[serde(skip)]
    places: IdMap<String, usize>,
    /// The bytes that the current outcome may still take. It may fall below zero by one record.
    #[serde(skip)]
    room: isize,
}

#[derive(Serialize)]
pub(super) struct OutcomeData<'a> {
    canvas: &'a Canvas,
    clades: Vec<String>,
    /// For each clade that has room for them, the places of its members' ids.
    members: Vec<Vec<usize>>,
    features: Vec<String>,
    untested: Vec<String>,
    /// By the clade's number, and by the place of a feature's id.
    clade_drawings: BTreeMap<usize, String>,
    drawings: BTreeMap<usize, String>,
    /// How many features found no room, and how many of those that are tested and listed have no figure.
    #[serde(skip)]
    pub left_out: usize,
    #[serde(skip)]
    pub undrawn: usize,
}

impl<'a> Data<'a> {
    /// The `views` share about so many `bytes`.
    pub fn new(views: &[View<'_>], canvases: &'a [Canvas], bytes: usize) -> Self {
        let words =
            [("feature", FEATURE_WORDS), ("clade", CLADE_WORDS), ("untested", UNTESTED_WORDS), ("text", TEXT_WORDS)];
        let mut data = Self { words: words.into(), ..Self::default() };
        // The commonest text gets the shortest number.
        data.place("");
        for (view, canvas) in views.iter().zip(canvases) {
            data.room +=
                (bytes / views.len()) as isize - serde_json::to_string(canvas).map_or(0, |text| text.len()) as isize;
            let outcome = data.outcome(view, canvas);
            data.outcomes.push(outcome);
        }
        data
    }

    /// Text that is safe inside a `script` element.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("strings and numbers serialise").replace('<', "\\u003c")
    }

    /// The discoveries come first with their figures, then the other features, and then the figures of those.
    fn outcome(&mut self, view: &View<'_>, canvas: &'a Canvas) -> OutcomeData<'a> {
        let drawn = |percents: Vec<f64>| BASE64_STANDARD.encode(canvas.drawing(&percents).into_bytes());
        let of_clade = |clade: &Clade| drawn(view.percents(clade.members.iter().map(String::as_str)));
        let clades: Vec<String> = view.clades.iter().map(|clade| self.clade(view, clade)).collect();
        let clade_drawings = (1..).zip(self.affordable(view.clades, of_clade)).collect();

        let mut entries = strongest_first(&view.entries);
        entries.sort_by_key(|entry| match entry.kind {
            Kind::Own { .. } => 0,
            _ if view.explained.contains(&entry.rank) => 0,
            Kind::Borrowing => 1,
            Kind::NoHit => 2,
        });
        let first = entries
            .iter()
            .take_while(|entry| matches!(entry.kind, Kind::Own { .. }) || view.explained.contains(&entry.rank))
            .count();
        let mut features = self.while_room(&entries[..first], |data, entry| data.feature(view, entry));
        let mut ids: Vec<&str> = entries[..features.len()].iter().map(|entry| entry.id).collect();
        let mut drawings = self.affordable(&ids, |id| drawn(view.percents([*id])));
        let members = self.while_room(view.clades, |data, clade| {
            data.room -= (PUNCTUATION * clade.members.len()) as isize;
            clade.members.iter().map(|id| data.place(id)).collect()
        });
        features.extend(self.while_room(&entries[features.len()..], |data, entry| data.feature(view, entry)));

        let all_untested = untested(view);
        let untested = self.while_room(&all_untested, |data, feature| {
            let record = format!("{} {}", data.id(view, feature.id, feature.lineage), data.place(&feature.reason));
            data.charged(record)
        });
        ids = entries[..features.len()].iter().map(|entry| entry.id).collect();
        ids.extend(
            all_untested[..untested.len()]
                .iter()
                .map(|feature| feature.id)
                .filter(|id| view.census_rows.contains_key(id)),
        );
        drawings.extend(self.affordable(&ids[drawings.len()..], |id| drawn(view.percents([*id]))));
        OutcomeData {
            canvas,
            left_out: entries.len() + all_untested.len() - features.len() - untested.len(),
            undrawn: features.len().saturating_sub(drawings.len()),
            drawings: ids.iter().map(|id| self.place(id)).zip(drawings).collect(),
            clades,
            members,
            features,
            untested,
            clade_drawings,
        }
    }

    /// What `make` gives for as many of the first `items` as there is room for.
    fn while_room<T, R>(&mut self, items: &[T], mut make: impl FnMut(&mut Self, &T) -> R) -> Vec<R> {
        items.iter().map_while(|item| (self.room > 0).then(|| make(self, item))).collect()
    }

    /// The same for drawings, which are made side by side.
    fn affordable<T: Sync>(&mut self, items: &[T], draw: impl Fn(&T) -> String + Sync) -> Vec<String> {
        let mut drawings = Vec::new();
        for items in items.chunks(1024) {
            if self.room > 0 {
                let drawn: Vec<String> = items.par_iter().map(&draw).collect();
                drawings.extend(self.while_room(&drawn, |data, drawing| data.charged(drawing.clone())));
            }
        }
        drawings
    }

    fn charged(&mut self, record: String) -> String {
        self.room -= (record.len() + PUNCTUATION) as isize;
        record
    }

    fn place(&mut self, text: &str) -> usize {
        if let Some(&place) = self.places.get(text) {
            return place;
        }
        let text = self.charged(text.to_owned());
        self.places.insert(text.clone(), self.texts.len());
        self.texts.push(text);
        self.texts.len() - 1
    }

    fn id(&mut self, view: &View<'_>, id: &str, lineage: Option<&str>) -> usize {
        let (place, label) = (self.place(id), view.labels.of(id));
        if label != id && !self.labels.contains_key(&place) {
            let label = self.place(label);
            self.labels.insert(place, label);
            self.room -= PUNCTUATION as isize;
        }
        if let Some(lineage) = lineage.filter(|_| !self.lineages.contains_key(&place)) {
            let own = self.place(lineage);
            self.lineages.insert(place, own);
            self.room -= PUNCTUATION as isize;
            if !self.taxa.contains_key(&own) {
                let taxon = self.place(&lineage::lowest_name(lineage).unwrap_or_default());
                self.taxa.insert(own, taxon);
            }
        }
        place
    }

    /// The words from `ownP` to `group`.
    fn own_test(&mut self, difference: Difference, q_value: PValue, group: Option<&str>) -> String {
        let Difference { p_value, differs_in, effect, effect_low, effect_high } = difference;
        let [effect, low, high] = [effect, effect_low, effect_high].map(Significant);
        let [differs_in, group] = [differs_in.name(), group.unwrap_or_default()].map(|text| self.place(text));
        format!("{p_value:.2} {q_value:.2} {effect:.3} {low:.3} {high:.3} {differs_in} {group}")
    }

    fn clade(&mut self, view: &View<'_>, clade: &Clade) -> String {
        let [taxon, direction] =
            [clade.taxon.as_deref().unwrap_or_default(), clade.direction.name()].map(|text| self.place(text));
        let (own, lead) = (
            self.own_test(clade.difference, clade.q_value, clade.group.as_deref()),
            self.id(view, &clade.lead_id, None),
        );
        self.charged(format!(
            "{} {taxon} {direction} {} {:.3} {own} {lead}",
            clade.number,
            clade.features,
            Significant(clade.prevalence)
        ))
    }

    fn feature(&mut self, view: &View<'_>, entry: &Entry<'_>) -> String {
        let (test, id) = (&entry.test, self.id(view, entry.id, view.results.shared.lineages[entry.feature].as_deref()));
        let mark = match entry.kind {
            Kind::NoHit => 0,
            Kind::Borrowing => 1,
            Kind::Own { .. } => 2,
        };
        let own = entry.own.map_or_else(
            || "NA NA NA NA NA 0 0".to_owned(),
            |own| self.own_test(own.difference, own.q_value, own.group),
        );
        let driver = test.drivers.iter().find(|driver| driver.feature_id != entry.id && entry.kind != Kind::NoHit);
        let (driver, share) = driver.map_or((0, 0.0), |driver| (self.id(view, driver.feature_id, None), driver.share));
        let permuted = test.permutation.zip(test.permutation_q_value).filter(|_| view.shows_permutations());
        self.charged(format!(
            "{} {id} {mark} {} {:.3} {own} {:.2} {:.2} {:.2} {} {:.0} {driver} {:.0}{}",
            entry.rank,
            test.clade.unwrap_or(0),
            Significant(view.analysis().study.prevalence(entry.feature)),
            test.p_value,
            test.q_value,
            test.single_p_value,
            Significant(test.best_c),
            100.0 * test.own_share,
            100.0 * share,
            permuted.map(|(test, q_value)| format!(" {:.2} {q_value:.2}", test.p_value)).unwrap_or_default(),
        ))
    }
}
