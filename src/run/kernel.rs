//! One feature's local distances or kernel, for ordination elsewhere.

use std::io;

use super::Analysis;
use crate::{
    engine::{Building, Compute, CpuEngine, Job, Load, Matrices, defer},
    error::{Result, quoted, refuse},
    io::{as_text, delimited},
    model::{Factors, Projection, Space},
    neighbours::Metric,
    numeric::Significant,
};

/// The engines build sixteen matrices at a time, in 64 n² bytes.
const MOST_SAMPLES: usize = 8_000;

/// Which of a feature's matrices is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MatrixKind {
    /// The local distances A between samples
    #[default]
    Distance,
    /// The Gower-centred kernel, -½ H A² H
    Gower,
}

/// A symmetric matrix with a row and a column for each sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SampleMatrix {
    /// The samples, in the table's order.
    pub sample_ids: Vec<String>,
    /// The rows, one after another.
    pub values: Vec<f32>,
}

impl SampleMatrix {
    /// Writes it with the ids along both sides, with commas or tabs, as QIIME 2 and scikit-bio read it.
    pub fn write_table(&self, out: impl io::Write, csv: bool) -> io::Result<()> {
        let mut writer = delimited(out, csv);
        writer
            .write_record(["".into()].into_iter().chain(self.sample_ids.iter().map(|id| as_text(id).into_owned())))?;
        for (id, row) in self.sample_ids.iter().zip(self.values.chunks(self.sample_ids.len())) {
            writer.write_field(as_text(id).as_bytes())?;
            writer.write_record(row.iter().map(|&value| format!("{:.7}", Significant(value.into()))))?;
        }
        writer.flush()
    }
}

/// The matrix at the last place of the grid.
pub(super) fn sample_matrix(
    Analysis { study, neighbourhoods, .. }: &Analysis,
    feature_id: &str,
    wanted: MatrixKind,
    compute: &Compute<'_>,
) -> Result<SampleMatrix> {
    let (samples, metric) = (study.sample_ids.len(), neighbourhoods.metric());
    let Some(target) = study.feature_named(feature_id) else {
        refuse!(
            "{} is not among the features that pass the filters; check its id, or lower Options::min_prevalence",
            quoted(feature_id)
        );
    };
    if samples > MOST_SAMPLES {
        refuse!("a matrix can have at most {MOST_SAMPLES} samples, not {samples}; choose some with Model::only");
    }
    let factors = match metric {
        Metric::Aitchison => Projection::new(&study.abundances, &Space::centring(samples)).factors().clone(),
        Metric::BrayCurtis | Metric::WeightedUnifrac => Factors::of_proportions(study),
    };
    let kind = neighbourhoods.kinds().pop().filter(|kind| kind.proximity.order().contains(&target));
    let tile = neighbourhoods.whole_tile(kind.as_ref(), &[target]);

    let (is_centred, mut values) = (wanted == MatrixKind::Gower, Vec::new());
    let task = Building::new(tile, |_, _, entries| {
        // Rounding may leave the two halves unequal, which readers of such matrices refuse.
        let entry = |index: usize| entries[index.min(index % samples * samples + index / samples)].0[0];
        values = (0..entries.len()).map(entry).map(|entry| if is_centred { entry } else { entry.sqrt() }).collect();
        Ok(())
    });
    let matrices = Matrices { metric, is_centred, contrasts: None };
    let load = |_: CpuEngine<'_>| Load { job: Job::Metric, ..Load::default() };
    compute.run(&factors, load, |engine| engine.build(matrices, vec![defer(|| task)]))?;
    Ok(SampleMatrix { sample_ids: study.sample_ids.to_vec(), values })
}
