//! `phylopost test`.

use std::{path::PathBuf, time::Instant};

use super::{
    inputs::StudyArguments,
    output::{Outputs, is_csv},
    progress, tell,
};
use crate::{Seconds, TableFormat};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    study: StudyArguments,

    /// The results: tab-separated, or CSV by its ending (default: standard output)
    #[arg(long, short, help_heading = "Outputs", value_name = "FILE")]
    output: Option<PathBuf>,

    /// Add a column with log10 p at each c
    #[arg(long, help_heading = "Outputs")]
    per_c: bool,

    /// An account of the run as JSON
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    summary: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { study, output, per_c, summary: summary_path } = arguments;
    let start = Instant::now();
    study.start()?;
    Outputs::check([output, summary_path].into_iter().flatten().map(PathBuf::as_path), study.paths())?;

    let files = study.read()?;
    let mut seconds = Seconds::default();
    seconds.add("reading", start.elapsed().as_secs_f64());
    let results = study.post(&files)?.on_progress(progress::bar()).run()?;
    let mut summary = results.summary().clone();
    summary.seconds.iter().for_each(|(stage, spent)| seconds.add(stage, spent));

    let (writing, mut outputs) = (Instant::now(), Outputs::default());
    let format = TableFormat { csv: is_csv(output.as_deref()), per_c: *per_c };
    let written = outputs.write(output.as_deref(), |out| results.write_table(out, format));
    // A reader that closes standard output early must not cost the run its other files.
    let closed = if output.is_some() { written.map(|()| None)? } else { written.err() };
    seconds.add("writing", writing.elapsed().as_secs_f64());
    seconds.add("total", start.elapsed().as_secs_f64());
    summary.seconds = seconds;
    if let Some(path) = summary_path {
        outputs.write(Some(path), |out| {
            serde_json::to_writer_pretty(&mut *out, &summary).map_err(Into::into).and_then(|()| writeln!(out))
        })?;
    }
    outputs.commit()?;
    tell(&summary);
    closed.map_or(Ok(()), Err)
}
