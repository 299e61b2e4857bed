//! Why a feature has no row, in words.

use super::view::View;
use crate::numeric::Significant;

pub(super) struct Untested<'a> {
    pub id: &'a str,
    pub lineage: Option<&'a str>,
    /// What follows "It was not tested, since".
    pub reason: String,
}

/// Every feature of the run that has no p-value here.
pub(super) fn untested<'a>(view: &View<'a>) -> Vec<Untested<'a>> {
    let (analysis, options) = (view.analysis(), &view.run.options);
    let (census, study, features) = (&analysis.census, &analysis.study, &analysis.catalogue.features);
    let mut feature_at = vec![None; census.feature_ids.len()];
    study.census_rows.enumerate().for_each(|(feature, &row)| feature_at[row] = Some(feature));
    let mut lost = analysis.lost_in_thinning.iter().peekable();

    let mut reason = |id: &String| {
        let Some(&row) = view.census_rows.get(id.as_str()) else {
            let is_lost = lost.next_if_eq(&id).is_some();
            return Some(
                if is_lost { "it lost all its reads in thinning" } else { "no kept sample has it" }.to_owned(),
            );
        };
        let (carriers, samples) = (census.values.row(row).len(), census.depths.len());
        match feature_at[row] {
            Some(feature) => {
                view.entry_of(feature).is_none().then(|| "the covariates explain all its variation".to_owned())
            }
            None if study.filters.is_prevalent(carriers, samples) => {
                Some(format!("its mean abundance is under {}%", Significant(100.0 * options.min_abundance)))
            }
            None => Some(format!("it is in {carriers} of the {samples} samples, which is too few for the filter")),
        }
    };
    let dropped = features
        .iter()
        .filter_map(|(id, lineage)| Some(Untested { id, lineage: lineage.as_deref(), reason: reason(id)? }));
    let pooled = analysis.catalogue.pooled.iter().filter(|(id, taxon)| *id != features[*taxon].0).map(|(id, taxon)| {
        Untested { id, lineage: None, reason: format!("it was pooled into {}", features[*taxon].0) }
    });
    dropped.chain(pooled).collect()
}
