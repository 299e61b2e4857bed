//! `phylopost test`.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Context;

use super::{
    inputs::StudyArguments,
    output::{Outputs, is_csv},
    progress, tell,
};
use crate::{Report, Results, Seconds, TableFormat};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("drawn").multiple(true))]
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

    /// One HTML page that explains the hits
    #[arg(long, help_heading = "Outputs", value_name = "FILE", group = "drawn")]
    report: Option<PathBuf>,

    /// A folder for the report's figures as SVG, and annotation for iTOL and Empress
    #[arg(long, help_heading = "Outputs", value_name = "FOLDER", group = "drawn")]
    figures: Option<PathBuf>,

    /// Give this feature a figure, as the top hits have; may be repeated
    #[arg(long, help_heading = "Outputs", value_name = "ID", requires = "drawn")]
    explain: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { study, output, per_c, summary: summary_path, report, figures, .. } = arguments;
    let start = Instant::now();
    study.start()?;
    if let Some(folder) = figures {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    Outputs::check(arguments.named_outputs(), study.paths())?;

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
    // Nor must a report that fails cost it the results.
    let mut drawn = Ok(());
    if report.is_some() || figures.is_some() {
        let drawing = Instant::now();
        drawn = arguments.draw(&results, &mut outputs);
        seconds.add("report", drawing.elapsed().as_secs_f64());
    }
    seconds.add("total", start.elapsed().as_secs_f64());
    summary.seconds = seconds;
    if let Some(path) = summary_path {
        outputs.write(Some(path), |out| {
            serde_json::to_writer_pretty(&mut *out, &summary).map_err(Into::into).and_then(|()| writeln!(out))
        })?;
    }
    outputs.commit()?;
    tell(&summary);
    drawn.and(closed.map_or(Ok(()), Err))
}

impl Arguments {
    fn named_outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.output, &self.summary, &self.report].into_iter().flatten().map(PathBuf::as_path)
    }

    fn draw(&self, results: &Results, outputs: &mut Outputs) -> anyhow::Result<()> {
        let report = self.explain.iter().try_fold(Report::new(results), |report, id| report.explain(id))?;
        if let Some(path) = &self.report {
            outputs.write(Some(path), |out| out.write_all(report.html().as_bytes()))?;
        }
        let Some(folder) = &self.figures else { return Ok(()) };
        let files = [report.figures(), report.annotations()].concat();
        let paths: Vec<PathBuf> = files.iter().map(|file| folder.join(&file.name)).collect();
        Outputs::check(paths.iter().map(PathBuf::as_path), self.study.paths().chain(self.named_outputs()))?;
        // One at a time, since there may be more than a process can hold open.
        for (path, file) in paths.iter().zip(files) {
            let mut single = Outputs::default();
            single.write(Some(path), |out| out.write_all(file.text.as_bytes()))?;
            single.commit()?;
        }
        Ok(())
    }
}
