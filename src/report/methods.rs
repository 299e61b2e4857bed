//! A paragraph for a manuscript's methods. Each function gives the sentences on one topic, or none.

use super::view::View;
use crate::{
    neighbours::{Metric, Neighbours},
    numeric::{Adjustment, Significant},
    study::Values,
};

pub(super) fn paragraph(view: &View<'_>) -> String {
    let topics = [
        program,
        model,
        thinning,
        pooling,
        filters,
        lists,
        post,
        transform,
        neighbours,
        coabundance,
        metric,
        permutations,
        safeguards,
        adjustment,
        meaning,
    ];
    topics.map(|topic| topic(view)).into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn program(view: &View<'_>) -> Option<String> {
    Some(format!("Associations with {} were tested with phylopost {}.", view.summary.samples.outcome, view.run.version))
}

fn pooling(view: &View<'_>) -> Option<String> {
    let rank = view.run.options.rank.filter(|_| !view.analysis().catalogue.pooled.is_empty())?.name();
    Some(format!("Features were pooled by {rank}, or by their lowest name where they had none at that rank."))
}

fn post(view: &View<'_>) -> Option<String> {
    let form = if view.borrows() { "" } else { "the single-feature form (c = 0) of " };
    Some(format!(
        "Features were also tested by {form}POST, the phylogeny-guided OTU-specific association test (Huang et al., \
         Microbiome, 2022)."
    ))
}

fn model(view: &View<'_>) -> Option<String> {
    let samples = &view.summary.samples;
    let outcome = &view.wording().description;
    let covariates = match &samples.covariates[..] {
        [] => "had no covariates".to_owned(),
        terms => format!("adjusted for {}", terms.join(", ")),
    };
    let subjects = samples.subject_column.as_ref().zip(samples.subjects).map(|(column, count)| {
        let groups = samples.group_sizes().map(|sizes| format!("; {sizes}")).unwrap_or_default();
        format!(" It allowed for dependence among samples with the same {column} ({count} in all{groups}).")
    });
    let (equal, others) = (view.run.model.only.iter(), view.run.model.conditions.iter().map(ToString::to_string));
    let only: Vec<String> = equal.map(|(column, value)| format!("{column} = {value}")).chain(others).collect();
    let only = if only.is_empty() { String::new() } else { format!(", selected by {}", only.join(", ")) };
    Some(format!(
        "The analysis used {} of the table's {} samples{only}. The outcome was {outcome}, and the model {covariates}. \
         The null model was {}.{}",
        samples.kept,
        samples.in_table,
        samples.fit(),
        subjects.unwrap_or_default()
    ))
}

fn thinning(view: &View<'_>) -> Option<String> {
    let (ratio, remedy) = view.summary.samples.matching()?;
    Some(format!("Since depth differed {ratio}-fold with the outcome, {remedy}."))
}

fn filters(view: &View<'_>) -> Option<String> {
    let (options, features) = (&view.run.options, &view.summary.features);
    let depth = (view.run.values == Values::Counts && options.min_depth > 1.0)
        .then(|| format!("Samples needed at least {} reads. ", options.min_depth));
    let present = match (features.lowered_prevalence, options.min_prevalence) {
        (Some(count), _) => format!("at least {count} samples, by the size of the smallest group,"),
        (_, 0.0) => "any sample".to_owned(),
        (_, share) => format!("at least {}% of the samples", Significant(100.0 * share)),
    };
    let abundant = (options.min_abundance > 0.0).then(|| {
        format!(" and had a mean relative abundance of at least {}%", Significant(100.0 * options.min_abundance))
    });
    let untested = (features.no_variation > 0).then(|| {
        format!(", of which {} had no variation beyond the covariates and were not tested", features.no_variation)
    });
    let [depth, abundant, untested] = [depth, abundant, untested].map(Option::unwrap_or_default);
    Some(format!(
        "{depth}Features that were present in {present}{abundant} were kept ({} of {}{untested}).",
        features.kept, features.in_table
    ))
}

fn transform(view: &View<'_>) -> Option<String> {
    let (options, kind) = (&view.run.options, view.run.values);
    let values = if kind == Values::Counts { "counts" } else { "proportions" };
    let pseudo_count = Significant(view.run.pseudo_count);
    Some(match options.as_published {
        true => {
            format!("For that, {values} were transformed to centred log ratios with a pseudo-count of {pseudo_count}.")
        }
        false => format!(
            "For that, {values} were log-transformed with a pseudo-count of {pseudo_count}, rescaled for each sample so that zeros \
             are comparable, and features present in at least 10% of the samples were expressed as centred log ratios."
        ),
    })
}

fn neighbours(view: &View<'_>) -> Option<String> {
    let sd = Significant(view.summary.distance_sd.filter(|_| view.borrows())?);
    let by_lineage = view.run.options.neighbours == Neighbours::Taxonomy;
    let distance = match view.tree() {
        Some(_) if by_lineage => "distance that is usual within two features' lowest common rank",
        Some(_) if !view.analysis().catalogue.pooled.is_empty() => {
            "branch-length distance between the taxa's most abundant members"
        }
        Some(_) => "branch-length distance",
        None => "supplied distance",
    };
    let is_fixed = by_lineage || view.run.options.distance_sd.is_some();
    let origin = match (is_fixed, view.analysis().catalogue.pooled.is_empty()) {
        (true, _) => "was fixed",
        (false, true) => "is the SD of all such distances",
        (false, false) => "is the SD of all the distances before pooling",
    };
    let grid = grid_without(view, Neighbours::Coabundance);
    let alone = match view.summary.features.not_in_tree {
        0 => String::new(),
        count => format!(" Features without distances ({count}) were tested alone."),
    };
    Some(format!(
        "Each feature was tested jointly with its neighbours, weighted by exp(−d²/(c·s)), where d is the {distance} and \
         s = {sd:.3} {origin}. The p-values at c = {} were joined by the Cauchy combination.{alone}",
        grid
    ))
}

fn grid_without(view: &View<'_>, kind: Neighbours) -> String {
    let sizes = view.summary.neighbourhoods.iter().filter(|size| size.kind != Some(kind));
    sizes.map(|size| Significant(size.c).to_string()).collect::<Vec<_>>().join(", ")
}

fn coabundance(view: &View<'_>) -> Option<String> {
    let (also, joined) = match view.run.options.neighbours {
        Neighbours::Tree | Neighbours::Taxonomy => return None,
        Neighbours::Coabundance => ("", "were joined by the Cauchy combination"),
        Neighbours::Both => ("also ", "entered the same combination"),
    };
    Some(format!(
        "Each feature present in 10% of the samples was {also}tested jointly with others whose log abundances had a correlation ρ over 0.2 with its own, \
         weighted by ((ρ − 0.2)/0.8)^(1/c). The p-values at c = {} {joined}.",
        grid_without(view, Neighbours::Tree)
    ))
}

fn metric(view: &View<'_>) -> Option<String> {
    let name = match view.run.options.metric {
        Metric::Aitchison => return None,
        Metric::BrayCurtis => "Bray–Curtis",
        Metric::WeightedUnifrac => "weighted UniFrac",
    };
    Some(format!(
        "Samples were compared by the local {name} distance on proportions, and POST's p-values came from permutation."
    ))
}

fn permutations(view: &View<'_>) -> Option<String> {
    let most = view.run.options.schedule()?.permutations;
    let role =
        if view.shows_permutations() { "A permutation p-value is given beside each of POST's. It" } else { "That" };
    Some(format!("{role} used up to {most} permutations of the null model's residuals, with sequential stopping."))
}

fn safeguards(view: &View<'_>) -> Option<String> {
    Some(match view.run.options.as_published {
        true => "The program's safeguards were off, so the test was as published.".to_owned(),
        false => "The program's safeguards against false discoveries on sparse data were on.".to_owned(),
    })
}

fn adjustment(view: &View<'_>) -> Option<String> {
    let (alpha, tests) = (Significant(view.run.options.alpha), view.entries.len());
    let method = match view.run.options.adjust {
        Adjustment::None => return Some(format!("Features with an unadjusted p below {alpha} were called hits.")),
        Adjustment::Bh => "Benjamini–Hochberg",
        Adjustment::Tsbh => "two-stage Benjamini–Hochberg",
        Adjustment::By => "Benjamini–Yekutieli",
        Adjustment::Holm => "Holm",
        Adjustment::Hochberg => "Hochberg",
        Adjustment::Hommel => "Hommel",
        Adjustment::Bonferroni => "Bonferroni",
    };
    let scope = if view.run.outcomes.len() > 1 { " of this outcome" } else { "" };
    Some(format!(
        "The {tests} p-values{scope} were adjusted by the {method} procedure, and features with q < {alpha} were called hits."
    ))
}

fn meaning(view: &View<'_>) -> Option<String> {
    view.borrows().then(|| {
        "Such a hit shows that a feature's neighbourhood is associated with the outcome, in no given direction."
            .to_owned()
    })
}

fn lists(view: &View<'_>) -> Option<String> {
    let clades = match (view.tree(), view.bands.is_empty()) {
        (None, true) => "",
        _ => " and the pooled reads of each clade",
    };
    let were = if clades.is_empty() { "was" } else { "were" };
    Some(format!(
        "Each feature{clades} {were} tested for a difference in presence and in log \
         abundance where present, relative to the most usual difference among the common features, by score tests with \
         saddlepoint p-values. Disjoint clades and single features were each reported at a false discovery rate of {}, by \
         weighted Benjamini–Hochberg procedures.",
        Significant(view.run.options.alpha)
    ))
}
