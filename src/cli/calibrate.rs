//! `phylopost calibrate`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::{
    flags::{NullCheckFlags, NullFlags, PowerFlags},
    inputs::StudyArguments,
    output::Outputs,
    progress, tell,
};
use crate::{
    calibrate::{Calibration, NullErrors, PowerCheck, PowerCurves},
    data::Metadata,
    error::{Error, Result, invalid},
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    study: StudyArguments,

    #[command(flatten)]
    null_check: NullCheckFlags,

    #[command(flatten)]
    nulls: NullFlags,

    #[command(flatten)]
    power_check: PowerFlags,

    /// Draw the hubs from these sets and not from the tree: a table of feature ids and their sets, with a heading
    #[arg(long, help_heading = "Planted effects", value_name = "FILE")]
    feature_sets: Option<PathBuf>,

    /// All the figures, as JSON
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    summary: Option<PathBuf>,

    /// The Q-Q plot under null outcomes, as SVG
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    qq_plot: Option<PathBuf>,

    /// Pseudo-F against the largest c, as SVG
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    power_plot: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { study, null_check, nulls, power_check, feature_sets, summary, qq_plot, power_plot } = arguments;
    let (null_check, nulls, power_check) = (null_check.get(), nulls.get(), power_check.get());
    let (with_nulls, with_effects) = (null_check.replicates > 0, power_check.planted > 0);
    if !with_nulls && !with_effects {
        return Err(Error::Option("--replicates and --planted are both 0, so there is nothing to check".into()).into());
    }
    if qq_plot.is_some() && !with_nulls || power_plot.is_some() && !with_effects {
        return Err(Error::Option("a plot was asked of a check that has 0 replicates".into()).into());
    }
    study.start()?;
    nulls.check()?;
    with_effects.then(|| power_check.check()).transpose()?;
    let paths = [summary, qq_plot, power_plot].into_iter().flatten().map(PathBuf::as_path);
    Outputs::check([None].into_iter().chain(paths.map(Some)), study.paths().chain(feature_sets.as_deref()))?;

    let power_check = PowerCheck { feature_sets: feature_sets.as_deref().map(read_sets).transpose()?, ..power_check };
    let files = study.read()?;
    let post = study.post(&files).on_progress(progress::bar());
    let calibration = Calibration::new(&post, nulls.clone())?;
    let (samples, features) = (calibration.samples(), calibration.features());
    tell(format_args!("{samples}\nFeatures: kept {} of the table's {}", features.kept, features.in_table));
    let errors = with_nulls.then(|| calibration.null_errors(&null_check)).transpose()?;
    let curves = with_effects.then(|| calibration.power(&power_check)).transpose()?;

    let mut outputs = Outputs::default();
    if let Some(path) = summary {
        let summary = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "model": post.model,
            "options": post.options,
            "nulls": nulls,
            "planting": power_check,
            "samples": samples,
            "features": features,
            "null_errors": errors,
            "power": curves,
        });
        outputs.write(Some(path), |out| writeln!(out, "{summary:#}"))?;
    }
    let plots = [errors.as_ref().map(NullErrors::qq_plot), curves.as_ref().map(PowerCurves::pseudo_f_plot)];
    for (path, plot) in [qq_plot, power_plot].into_iter().zip(plots) {
        if let (Some(path), Some(plot)) = (path, plot) {
            outputs.write(Some(path), |out| writeln!(out, "{plot}"))?;
        }
    }
    outputs.commit()?;
    let tables = [errors.map(|errors| errors.to_string()), curves.map(|curves| curves.to_string())];
    Outputs::default()
        .write(None, |out| writeln!(out, "{}", tables.into_iter().flatten().collect::<Vec<_>>().join("\n\n")))
}

/// The ids that share each value of the file's second column.
fn read_sets(path: &Path) -> Result<Vec<Vec<String>>> {
    let table = Metadata::read(path)?;
    let column =
        table.columns().next().ok_or_else(|| invalid!("a second column must name each feature's set").in_file(path))?;
    let mut sets = BTreeMap::<_, Vec<String>>::new();
    for (row, id) in table.sample_ids().iter().enumerate().filter(|&(row, _)| !column.is_missing(row)) {
        sets.entry(column.text(row)).or_default().push(id.clone());
    }
    Ok(sets.into_values().collect())
}
