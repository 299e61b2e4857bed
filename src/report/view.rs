//! One outcome's results, arranged for drawing.

use std::collections::HashMap;

use super::{
    labels::Labels,
    plot::{Colour, Font, INK, Mark, Shape},
    taxon_bands::TaxonBands,
};
use crate::{
    data::{ByFeature, Feature, ids::IdMap, lineage},
    inference::Direction,
    model::Wording,
    neighbours::{Metric, Node},
    numeric::PValue,
    run::{Analysis, Clade, OutcomeResults, OutcomeSummary, OwnTest, Results, Row, Summary, Test},
};

/// The width of a figure that spans the page.
pub(super) const WIDE: f64 = 1040.0;
/// So many clades are named in the figures.
pub(super) const CLADES_NAMED: usize = 12;
/// A feature in fewer samples gets a file of its own only where it is asked for or differs itself.
const FEWEST_CARRIERS: usize = 5;

/// How a feature is marked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    NoHit,
    /// One of POST's hits that is not shown to differ itself. That test has no direction.
    Borrowing,
    /// It differs by its own test.
    Own {
        is_higher: bool,
    },
}

impl Kind {
    /// From the faintest, which is drawn first.
    pub const ALL: [Self; 4] =
        [Self::NoHit, Self::Borrowing, Self::Own { is_higher: false }, Self::Own { is_higher: true }];

    /// Vermilion against blue, and dark against light, survive every common kind of colour blindness.
    pub fn colour(self) -> Colour {
        match self {
            Self::NoHit => "#c3c8cd",
            Self::Borrowing => "#9c8fc4",
            Self::Own { is_higher: true } => "#c44e00",
            Self::Own { is_higher: false } => "#005a9c",
        }
    }

    /// `scale` is 1 where points have room.
    pub fn mark(self, scale: f64) -> Mark {
        let triangle = |is_higher| if is_higher { Shape::Up } else { Shape::Down };
        let (shape, radius) = match self {
            Self::NoHit => (Shape::Dot, 2.3),
            Self::Borrowing => (Shape::Square, 2.8),
            Self::Own { is_higher } => (triangle(is_higher), 4.4),
        };
        Mark { shape, colour: self.colour(), radius: radius * scale }
    }
}

/// A feature that has a p-value.
pub(super) struct Entry<'a> {
    /// Its row in the results, from 0.
    pub rank: usize,
    pub feature: Feature,
    pub id: &'a str,
    pub test: Test<'a>,
    pub own: Option<OwnTest<'a>>,
    pub kind: Kind,
}

pub(super) struct View<'a> {
    /// The outcome's place among the run's.
    pub index: usize,
    pub run: &'a Summary,
    pub summary: &'a OutcomeSummary,
    pub results: &'a OutcomeResults,
    /// By rank.
    pub entries: Vec<Entry<'a>>,
    pub rank_of: ByFeature<usize>,
    pub clades: &'a [Clade],
    /// Each clade's lead, unless that has no row.
    leads: Vec<Option<Feature>>,
    pub labels: Labels<'a>,
    pub census_rows: IdMap<&'a str, usize>,
    /// The features as they are laid out: by the tree, and by lineage where that has no place for them.
    pub layout: Vec<Feature>,
    pub position_of: ByFeature<usize>,
    pub bands: TaxonBands,
    /// The ranks whose neighbourhoods are drawn, and that get a file of their own.
    pub explained: Vec<usize>,
}

impl<'a> View<'a> {
    /// Explains up to `most_explained` features: the leads of the top clades, the features that differ, then the top hits.
    pub fn new(run: &'a Results, index: usize, most_explained: usize) -> Self {
        let (results, summary) = (&run.outcomes()[index], &run.summary().outcomes[index]);
        let entry = |(rank, row): (usize, Row<'a>)| {
            let test = row.test?;
            let (feature, own) = (results.discoveries.order[rank], row.own);
            let kind = match own.filter(|_| results.answers.features.is_hit(feature)) {
                Some(own) => Kind::Own { is_higher: own.difference.effect > 0.0 },
                None if results.discoveries.post.is_hit(feature) => Kind::Borrowing,
                None => Kind::NoHit,
            };
            Some(Entry { rank, feature, id: row.feature_id, test, own, kind })
        };
        let entries: Vec<Entry<'a>> = results.rows().enumerate().map_while(entry).collect();
        let rank_of = inverse(&results.discoveries.order);

        let (layout, lineages) = (layout(results), &results.shared.lineages);
        let bands = TaxonBands::new(layout.iter().map(|&feature| lineages[feature].as_deref()));

        let features: HashMap<&str, Feature> = entries.iter().map(|entry| (entry.id, entry.feature)).collect();
        let clades = &results.answers.clades[..];
        let leads: Vec<_> = clades.iter().map(|clade| features.get(clade.lead_id.as_str()).copied()).collect();
        let (analysis, study) = (&results.shared.analysis, results.study());
        let top_leads = leads.iter().take(CLADES_NAMED).flatten().map(|&lead| &entries[rank_of[lead]]);
        let by_own_test = strongest_first(&entries).into_iter().filter(|entry| matches!(entry.kind, Kind::Own { .. }));
        let is_seen = |entry: &&Entry<'_>| study.values.row(entry.feature).len() >= FEWEST_CARRIERS;
        let borrowing = entries.iter().filter(|entry| entry.kind == Kind::Borrowing);
        let mut explained = Vec::new();
        for entry in top_leads.filter(is_seen).chain(by_own_test).chain(borrowing.filter(is_seen)) {
            if explained.len() < most_explained && !explained.contains(&entry.rank) {
                explained.push(entry.rank);
            }
        }
        let labels = Labels::new(&analysis.catalogue);
        let census_rows = analysis.census.feature_ids.iter().map(String::as_str).zip(0..).collect();
        let position_of = inverse(&layout);
        let run = run.summary();
        Self {
            index,
            run,
            summary,
            results,
            entries,
            rank_of,
            clades,
            leads,
            labels,
            census_rows,
            layout,
            position_of,
            bands,
            explained,
        }
    }

    /// `None` if the feature has no p-value here.
    pub fn explain(&mut self, id: &str) -> Option<()> {
        let rank = self.entries.iter().position(|entry| entry.id == id)?;
        if !self.explained.contains(&rank) {
            self.explained.push(rank);
        }
        Some(())
    }

    pub fn analysis(&self) -> &'a Analysis {
        &self.results.shared.analysis
    }

    pub fn tree(&self) -> Option<&'a [Node]> {
        self.analysis().neighbourhoods.tree()
    }

    /// Whether features could borrow at all.
    pub fn borrows(&self) -> bool {
        self.results.grid().len() > 1
    }

    /// Whether there are shares to show.
    pub fn has_shares(&self) -> bool {
        self.borrows() && self.run.options.metric == Metric::Aitchison
    }

    /// Whether permutations stand beside POST's p-values. Under another metric they are those p-values.
    pub fn shows_permutations(&self) -> bool {
        self.run.options.permutations.is_some() && self.run.options.metric == Metric::Aitchison
    }

    /// The features that differ, and POST's hits.
    pub fn marked(&self) -> impl Iterator<Item = &Entry<'a>> + Clone {
        self.entries.iter().filter(|entry| entry.kind != Kind::NoHit)
    }

    pub fn entry_of(&self, feature: Feature) -> Option<&Entry<'a>> {
        self.entries.get(self.rank_of[feature])
    }

    pub fn taxon(&self, feature: Feature) -> Option<String> {
        lineage::lowest_name(self.results.shared.lineages[feature].as_deref()?)
    }

    /// The clade that this feature is the lead of.
    pub fn led_by(&self, entry: &Entry<'_>) -> Option<&Clade> {
        self.clades.iter().find(|clade| clade.lead_id == entry.id)
    }

    pub fn lead_of(&self, clade: &Clade) -> Option<&Entry<'a>> {
        self.entry_of(self.leads[clade.number - 1]?)
    }

    /// A clade's number and its taxon, or else its lead.
    pub fn clade_name(&self, clade: &Clade) -> String {
        format!("{}. {}", clade.number, clade.taxon.as_deref().unwrap_or(self.labels.of(&clade.lead_id)))
    }

    /// A feature's label, and its taxon if that says more.
    pub fn feature_name(&self, feature: Feature) -> String {
        let label = self.labels.of(&self.analysis().study.feature_ids[feature]);
        let taxon = self.taxon(feature).filter(|taxon| !label.replace('_', " ").contains(taxon));
        taxon.map_or_else(|| label.to_owned(), |taxon| format!("{label} {taxon}"))
    }

    /// The top clades' leads, each with its clade's label of at most `width`.
    pub fn named_leads(&self, width: f64) -> impl Iterator<Item = (&Entry<'a>, String)> {
        let named =
            move |clade| Some((self.lead_of(clade)?, Font::SMALL.fit(&self.clade_name(clade), width).into_owned()));
        self.clades.iter().take(CLADES_NAMED).filter_map(named)
    }

    /// The share of each sample that the features with these `ids` have together.
    pub fn percents<'i>(&self, ids: impl IntoIterator<Item = &'i str>) -> Vec<f64> {
        let census = &self.analysis().census;
        let mut percents = vec![0.0; census.depths.len()];
        for &row in ids.into_iter().filter_map(|id| self.census_rows.get(id)) {
            census
                .values
                .row(row)
                .iter()
                .for_each(|(sample, value)| percents[sample] += 100.0 * value / census.depths[sample]);
        }
        percents
    }

    pub fn wording(&self) -> &'a Wording {
        &self.summary.wording
    }

    /// The kinds that occur, the strongest first, each with its text for a legend.
    pub fn kinds(&self) -> Vec<(Kind, String)> {
        let hit = if self.borrows() { "Neighbourhood hit" } else { "POST hit only" };
        let describe = |kind: Kind| match kind {
            Kind::NoHit => "No hit".to_owned(),
            Kind::Borrowing => hit.to_owned(),
            Kind::Own { is_higher } => format!("Differs itself, {}", direction(is_higher)),
        };
        let occurs = |kind: &Kind| self.entries.iter().any(|entry| entry.kind == *kind);
        let mut kinds: Vec<_> = Kind::ALL.into_iter().rev().filter(occurs).map(|kind| (kind, describe(kind))).collect();
        if let Some((_, first)) = kinds.first_mut().filter(|(kind, _)| matches!(kind, Kind::Own { .. })) {
            *first = format!("{first} {}", self.wording().contrast);
        }
        kinds
    }

    /// A −log₁₀ p just under the weakest hit and over all the rest, if there are hits. `of` gives a test's p and q.
    pub fn threshold(&self, of: impl Fn(&Test<'_>) -> (PValue, PValue)) -> Option<f64> {
        let level = PValue::new(self.run.options.alpha);
        let tests = || self.entries.iter().map(|entry| of(&entry.test));
        let weakest_hit = tests().filter(|&(_, q)| q < level).map(|(p, _)| -p.log10()).reduce(f64::min)?;
        let strongest_other = tests().filter(|&(_, q)| q >= level).map(|(p, _)| -p.log10()).fold(0.0, f64::max);
        Some(weakest_hit.midpoint(strongest_other).max(0.93 * weakest_hit))
    }

    pub fn file_name(&self, ending: &str) -> String {
        match self.run.outcomes.len() {
            1 => ending.to_owned(),
            _ => format!("{}_{}_{ending}", self.index + 1, for_file_name(self.results.name())),
        }
    }
}

pub(super) fn direction(is_higher: bool) -> &'static str {
    if is_higher { "higher" } else { "lower" }
}

pub(super) fn colour_of(direction: Direction) -> Colour {
    if direction == Direction::Mixed { INK } else { Kind::Own { is_higher: direction == Direction::Higher }.colour() }
}

/// By their own tests: those that differ, and then the others, each from the smallest p-value.
pub(super) fn strongest_first<'v, 'a>(entries: &'v [Entry<'a>]) -> Vec<&'v Entry<'a>> {
    let mut sorted: Vec<&Entry<'a>> = entries.iter().collect();
    let p_value = |entry: &Entry<'_>| entry.own.map_or(PValue::ONE, |own| own.difference.p_value);
    let differs = |entry: &Entry<'_>| matches!(entry.kind, Kind::Own { .. });
    sorted.sort_by(|left, right| differs(right).cmp(&differs(left)).then(p_value(left).total_cmp(&p_value(right))));
    sorted
}

pub(super) fn for_file_name(text: &str) -> String {
    text.chars().take(40).map(|character| if character.is_ascii_alphanumeric() { character } else { '-' }).collect()
}

fn layout(results: &OutcomeResults) -> Vec<Feature> {
    let lineages = &results.shared.lineages;
    let tips = results.shared.analysis.neighbourhoods.tree().unwrap_or_default().iter();
    let mut layout: Vec<Feature> = tips.filter_map(|node| node.feature).collect();
    let mut is_placed = ByFeature::filled(false, lineages.len());
    layout.iter().for_each(|&feature| is_placed[feature] = true);
    let mut others: Vec<Feature> = lineages.positions().filter(|&feature| !is_placed[feature]).collect();
    others.sort_by_key(|&feature| &lineages[feature]);
    layout.append(&mut others);
    layout
}

fn inverse(permutation: &[Feature]) -> ByFeature<usize> {
    let mut inverse = ByFeature::filled(0, permutation.len());
    permutation.iter().enumerate().for_each(|(index, &value)| inverse[value] = index);
    inverse
}
