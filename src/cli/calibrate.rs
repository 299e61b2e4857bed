//! `phylopost calibrate`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::{
    flags::{CalibrationFlags, Checks},
    inputs::StudyArguments,
    output::Outputs,
    progress, tell,
};
use crate::{
    calibrate::{Calibration, PowerCheck},
    data::Metadata,
    error::{Error, Result, invalid},
    run::Post,
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    study: StudyArguments,

    #[command(flatten)]
    checks: CalibrationFlags,

    /// All the figures, as JSON
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    summary: Option<PathBuf>,

    /// The Q-Q plot under null outcomes, as SVG
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    qq_plot: Option<PathBuf>,

    /// Power against --samples, or else pseudo-F against the largest c, as SVG
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    power_plot: Option<PathBuf>,
}

/// All that the checks found.
pub(crate) struct Findings {
    pub summary: serde_json::Value,
    /// As they are printed.
    pub tables: String,
    pub qq_plot: Option<String>,
    pub power_plot: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { study, checks: flags, summary, qq_plot, power_plot } = arguments;
    let checks = flags.get()?;
    if qq_plot.is_some() && checks.null_check.is_none() || power_plot.is_some() && checks.power_check.planted == 0 {
        return Err(Error::Option("a plot was asked of a check that has 0 replicates".into()).into());
    }
    study.start()?;
    let paths = [summary, qq_plot, power_plot].into_iter().flatten().map(PathBuf::as_path);
    Outputs::check([None].into_iter().chain(paths.map(Some)), study.paths().chain(flags.feature_sets.as_deref()))?;

    let files = study.read()?;
    let found = Findings::new(&study.post(&files).on_progress(progress::bar()), flags, tell)?;
    let mut outputs = Outputs::default();
    let texts = [Some(format!("{:#}", found.summary)), found.qq_plot, found.power_plot];
    for (path, text) in [summary, qq_plot, power_plot].into_iter().zip(texts) {
        if let (Some(path), Some(text)) = (path, text) {
            outputs.write(Some(path), |out| writeln!(out, "{text}"))?;
        }
    }
    outputs.commit()?;
    Outputs::default().write(None, |out| writeln!(out, "{}", found.tables))
}

impl Findings {
    /// Runs the checks, after it has given `tell` the account of the study.
    pub fn new(post: &Post<'_>, flags: &CalibrationFlags, tell: impl FnOnce(String)) -> Result<Self> {
        let Checks { nulls, null_check, power_check, sizes } = flags.get()?;
        let power_check =
            PowerCheck { feature_sets: flags.feature_sets.as_deref().map(read_sets).transpose()?, ..power_check };
        let calibration = Calibration::new(post, nulls.clone())?;
        let (samples, features) = (calibration.samples(), calibration.features());
        tell(format!("{samples}\nFeatures: kept {} of the table's {}", features.kept, features.in_table));

        let errors = null_check.map(|check| calibration.null_errors(&check)).transpose()?;
        let by_size = sizes.map(|sizes| calibration.power_by_size(&power_check, &sizes)).transpose()?;
        let by_c =
            (power_check.planted > 0 && by_size.is_none()).then(|| calibration.power(&power_check)).transpose()?;
        let tables = [
            errors.as_ref().map(ToString::to_string),
            by_size.as_ref().map(ToString::to_string),
            by_c.as_ref().map(ToString::to_string),
        ];
        Ok(Self {
            tables: tables.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            qq_plot: errors.as_ref().map(|errors| errors.qq_plot()),
            power_plot: by_size
                .as_ref()
                .map(|curves| curves.plot())
                .or(by_c.as_ref().map(|curves| curves.pseudo_f_plot())),
            summary: json!({
                "version": env!("CARGO_PKG_VERSION"),
                "model": post.model,
                "options": post.options,
                "nulls": nulls,
                "planting": power_check,
                "samples": samples,
                "features": features,
                "null_errors": errors,
                "power": by_c,
                "power_by_size": by_size,
            }),
        })
    }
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
