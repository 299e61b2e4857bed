//! `phylopost._native`, the extension module behind the Python package.
//!
//! Keyword arguments arrive as the command's flags, so that both are parsed and checked by one definition.

mod frame;
mod inputs;
mod worker;

use std::{collections::BTreeMap, ffi::OsString, io, sync::Arc};

use clap::{CommandFactory, Parser};
use pyo3::{
    exceptions::{PyRuntimeError, PyValueError},
    prelude::*,
};

use crate::{
    cli::{CalibrationFlags, Findings, RowFlags, StudyArguments, printable, with_flags},
    error::Error,
    report::Report,
    run::Results,
};

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Run, calibrate, keywords, main, test};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Call {
    #[command(flatten)]
    study: StudyArguments,

    #[command(flatten)]
    rows: RowFlags,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct CalibrationCall {
    #[command(flatten)]
    study: StudyArguments,

    #[command(flatten)]
    checks: CalibrationFlags,
}

/// A finished run.
#[pyclass(frozen, module = "phylopost._native")]
struct Run {
    results: Arc<Results>,
    /// The lines that the command ends with.
    #[pyo3(get)]
    account: String,
}

#[pymethods]
impl Run {
    /// The JSON of `--summary`.
    fn summary(&self) -> PyResult<String> {
        serde_json::to_string(self.results.summary()).map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }

    /// The columns of the table of clades.
    fn clades(&self) -> Vec<frame::Column> {
        frame::clade_columns(&self.results)
    }

    fn report(&self, py: Python<'_>, explain: Vec<String>) -> PyResult<String> {
        self.draw(py, explain, |report| report.html())
    }

    fn figures(&self, py: Python<'_>, explain: Vec<String>) -> PyResult<BTreeMap<String, String>> {
        self.draw(py, explain, |report| {
            report.figures().into_iter().chain(report.annotations()).map(|file| (file.name, file.text)).collect()
        })
    }
}

impl Run {
    fn draw<T: Send + 'static>(&self, py: Python<'_>, explain: Vec<String>, draw: fn(&Report<'_>) -> T) -> PyResult<T> {
        let results = Arc::clone(&self.results);
        worker::run(py, results.summary().options.threads, move |_| {
            Ok(draw(&explain.iter().try_fold(Report::new(&results), |report, id| report.explain(id))?))
        })
    }
}

/// Each flag of the function `test` or `calibrate`, and whether it takes a value.
#[pyfunction]
fn keywords(function: &str) -> BTreeMap<String, bool> {
    let keyword = |flag: &clap::Arg| Some((flag.get_long()?.replace('-', "_"), flag.get_action().takes_values()));
    let command = if function == "calibrate" { CalibrationCall::command() } else { Call::command() };
    command.get_arguments().filter_map(keyword).collect()
}

/// Runs the checks, and returns the account, the tables, the summary's JSON and any plots by those names.
#[pyfunction]
fn calibrate(
    py: Python<'_>,
    flags: Vec<OsString>,
    objects: inputs::Objects,
) -> PyResult<BTreeMap<&'static str, String>> {
    let CalibrationCall { study, checks } = CalibrationCall::try_parse_from(flags).map_err(wrong_call)?;
    checks.get()?;
    study.check()?;
    worker::run(py, study.options.get().threads, move |cancellation| {
        let files = objects.complete(&study)?;
        let mut account = files.notes.clone();
        let post = study.post(&files).on_progress(|_| cancellation.check());
        let Findings { summary, tables, qq_plot, power_plot } =
            Findings::new(&post, &checks, |lines| account.push(lines))?;
        let texts = [("account", printable(account.join("\n"))), ("tables", tables), ("summary", summary.to_string())];
        let plots = [("qq_plot", qq_plot), ("power_plot", power_plot)].map(|(name, plot)| Some((name, plot?)));
        Ok(texts.into_iter().chain(plots.into_iter().flatten()).collect())
    })
}

/// Runs the test, and returns the run with its columns.
#[pyfunction]
fn test(py: Python<'_>, flags: Vec<OsString>, objects: inputs::Objects) -> PyResult<(Run, Vec<frame::Column>)> {
    let Call { study, rows } = Call::try_parse_from(flags).map_err(wrong_call)?;
    rows.check()?;
    study.check()?;
    worker::run(py, study.options.get().threads, move |cancellation| {
        let files = objects.complete(&study)?;
        let results = study.post(&files).on_progress(|_| cancellation.check()).run()?;
        let account = [&files.notes[..], &[results.summary().to_string()]].concat().join("\n");
        let (columns, account) = (frame::columns(&results, rows), printable(account));
        Ok((Run { results: results.into(), account }, columns))
    })
}

/// Runs the command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::main(arguments))
}

/// The cause alone, without the command's usage.
fn wrong_call(error: clap::Error) -> PyErr {
    let message = error.render().to_string();
    let cause = message.split("\n\n").next().unwrap_or_default();
    PyValueError::new_err(cause.trim_start_matches("error: ").trim_end().to_owned())
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = with_flags(&error.to_string());
        match error {
            Error::Io { error, .. } => io::Error::new(error.kind(), message).into(),
            Error::Content { .. } | Error::Invalid(_) | Error::Option(_) => PyValueError::new_err(message),
            Error::Device(_) | Error::Cancelled => PyRuntimeError::new_err(message),
        }
    }
}
