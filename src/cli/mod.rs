//! The command line: a module for each subcommand.

mod benchmark;
mod calibrate;
mod completions;
mod destination;
mod devices;
mod flags;
mod inputs;
mod inspect;
mod kernel;
mod output;
mod progress;
mod simulate;
mod terminal;
mod test;

use std::{ffi::OsString, io};

use clap::{CommandFactory, Parser, Subcommand};
pub(crate) use flags::with_flags;
#[cfg(feature = "python")]
pub(crate) use inputs::{InMemory, StudyArguments, StudyFiles};
#[cfg(feature = "python")]
pub(crate) use terminal::printable;
use terminal::tell;
#[cfg(feature = "python")]
pub(crate) use {
    calibrate::Findings,
    flags::{CalibrationFlags, RowFlags},
};

use crate::error::Error;

/// POST, the phylogeny-guided association test for microbiome features
#[derive(Parser)]
#[command(name = "phylopost", bin_name = "phylopost", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Test every feature for association with an outcome
    Test(Box<test::Arguments>),
    /// Check the test on your own study, with null outcomes and planted effects
    Calibrate(Box<calibrate::Arguments>),
    /// Write one feature's local distances or kernel, for ordination elsewhere
    Kernel(Box<kernel::Arguments>),
    /// Write a simulated study with known effects
    Simulate(simulate::Arguments),
    /// Say what an input file holds
    Inspect(inspect::Arguments),
    /// List the CPU and the GPUs that a run can use, or compare their speeds
    Devices(devices::Arguments),
    /// Print a script that completes the commands and options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Man {
        /// Where to put them, such as ~/.local/share/man/man1; it is made if need be
        folder: std::path::PathBuf,
    },
}

/// Runs the command and returns its exit status: 0, 2 for a wrong call, or 1 for anything else.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let Err(error) = run(command) else { return 0 };
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    tell(with_flags(&format!("error: {error:#}")));
    if matches!(error.downcast_ref(), Some(Error::Option(_))) { 2 } else { 1 }
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Test(arguments) => test::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments),
        Command::Kernel(arguments) => kernel::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Completions { shell } => completions::print_script(Arguments::command(), shell),
        Command::Man { folder } => completions::write_man_pages(Arguments::command(), &folder),
    }
}
