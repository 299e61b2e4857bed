//! `phylopost test`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Context;

use super::{
    destination::Target,
    flags::RowFlags,
    inputs::StudyArguments,
    output::{Output, Outputs, is_csv},
    progress, tell,
};
use crate::{
    error::{Error, Result},
    monitor::{Seconds, Stage},
    report::Report,
    run::{OutcomeResults, Results, Sink, TableFormat, TableWriter},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("drawn").multiple(true))]
pub(super) struct Arguments {
    #[command(flatten)]
    study: StudyArguments,

    /// A row for each feature: tab-separated, or CSV by its ending; .gz compresses any output (default, or -: standard output)
    #[arg(long, short, help_heading = "Outputs", value_name = "FILE")]
    output: Option<PathBuf>,

    /// The clades that differ, a row for each: tab-separated, or CSV by its ending
    #[arg(long, help_heading = "Outputs", value_name = "FILE")]
    clades: Option<PathBuf>,

    #[command(flatten)]
    rows: RowFlags,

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
    let Arguments { study, output, clades, rows, summary: summary_path, report, figures, .. } = arguments;
    let (start, is_drawn) = (Instant::now(), report.is_some() || figures.is_some());
    rows.check()?;
    study.start()?;
    if let Some(folder) = figures {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        Outputs::check([Some(folder.join("figure").as_path())], [])
            .with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    Outputs::check([output.as_deref()].into_iter().chain(arguments.other_outputs().map(Some)), study.paths())?;

    let files = study.read()?;
    study.post(&files).check_features(&arguments.explain)?;
    let mut seconds = Seconds::default();
    seconds.add(Stage::Reading.name(), start.elapsed().as_secs_f64());
    let format = TableFormat { csv: is_csv(output.as_deref()), per_c: rows.per_c };
    let is_printed = Target::of(output.as_deref()) == Target::StandardOutput;
    let mut sink = Destinations {
        table: TableWriter::new(Output::new(output.as_deref()), format).max_q(rows.max_q),
        written: Ok(()),
        clades: clades.as_deref().map(|path| {
            (TableWriter::new(Output::new(Some(path)), TableFormat { csv: is_csv(Some(path)), ..format }), Ok(()))
        }),
        seconds: 0.0,
        goes_on_unwritten: is_printed && (is_drawn || summary_path.is_some() || clades.is_some()),
        kept: is_drawn.then(Vec::new),
    };
    let run = study.post(&files).on_progress(progress::bar()).run_into(&mut sink);

    let mut outputs = Outputs::default();
    let mut summary = match run {
        Err(error) if sink.written.is_ok() => return Err(error.into()),
        Err(_) => return outputs.finish(sink.table.into_inner(), sink.written),
        Ok(summary) => summary,
    };
    let written = outputs.finish(sink.table.into_inner(), sink.written);
    let closed = if is_printed { written.err() } else { written.map(|()| None)? };
    summary.seconds.iter().for_each(|(stage, spent)| seconds.add(stage, spent));
    seconds.add(Stage::Writing.name(), sink.seconds);
    // Another file that fails must not cost the run its results.
    let listed = sink.clades.map_or(Ok(()), |(table, written)| outputs.finish(table.into_inner(), written));
    let mut drawn = Ok(());
    if let Some(outcomes) = sink.kept {
        let drawing = Instant::now();
        drawn = arguments.draw(&Results::new(outcomes, summary.clone()), &mut outputs);
        seconds.add(Stage::Report.name(), drawing.elapsed().as_secs_f64());
    }
    seconds.add(Stage::Total.name(), start.elapsed().as_secs_f64());
    summary.seconds = seconds;
    let summarised = summary_path.as_deref().map_or(Ok(()), |path| {
        outputs.write(Some(path), |out| {
            serde_json::to_writer_pretty(&mut *out, &summary).map_err(Into::into).and_then(|()| writeln!(out))
        })
    });
    outputs.commit()?;
    tell(&summary);
    listed.and(drawn).and(summarised).and(closed.map_or(Ok(()), Err))
}

/// Writes each outcome as it comes, and keeps it only for a report.
struct Destinations<'a> {
    table: TableWriter<Output<'a>>,
    written: io::Result<()>,
    clades: Option<(TableWriter<Output<'a>>, io::Result<()>)>,
    seconds: f64,
    /// A reader that closes standard output early must not cost the run its other files.
    goes_on_unwritten: bool,
    kept: Option<Vec<OutcomeResults>>,
}

impl Sink for Destinations<'_> {
    fn take(&mut self, outcome: OutcomeResults) -> Result<()> {
        let start = Instant::now();
        if self.written.is_ok() {
            self.written = self.table.write(&outcome);
        }
        if let Some((table, written @ Ok(()))) = &mut self.clades {
            *written = table.write_clades(&outcome);
        }
        self.seconds += start.elapsed().as_secs_f64();
        if let Some(kept) = &mut self.kept {
            kept.push(outcome);
        }
        if self.written.is_ok() || self.goes_on_unwritten { Ok(()) } else { Err(Error::Cancelled) }
    }
}

impl Arguments {
    fn other_outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.clades, &self.summary, &self.report].into_iter().flatten().map(PathBuf::as_path)
    }

    fn draw(&self, results: &Results, outputs: &mut Outputs) -> anyhow::Result<()> {
        let report = self.explain.iter().try_fold(Report::new(results), |report, id| report.explain(id))?;
        if let Some(path) = &self.report {
            outputs.write(Some(path), |out| out.write_all(report.html().as_bytes()))?;
        }
        let Some(folder) = &self.figures else { return Ok(()) };
        let files = [report.figures(), report.annotations()].concat();
        let paths: Vec<PathBuf> = files.iter().map(|file| folder.join(&file.name)).collect();
        let taken = self.study.paths().chain(self.output.as_deref()).chain(self.other_outputs());
        Outputs::check(paths.iter().map(|path| Some(path.as_path())), taken)?;
        // One at a time, since there may be more than a process can hold open.
        for (path, file) in paths.iter().zip(files) {
            let mut single = Outputs::default();
            single.write(Some(path), |out| out.write_all(file.text.as_bytes()))?;
            single.commit()?;
        }
        Ok(())
    }
}
