//! `phylopost completions` and `phylopost man`, both made from the definition that gives the help.

use std::{fs, path::Path};

use anyhow::Context;
use clap::Command;
use clap_complete::Shell;

use super::output::Outputs;

pub(super) fn print_script(mut command: Command, shell: Shell) -> anyhow::Result<()> {
    // Into memory first, since the generator panics at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "phylopost", &mut script);
    Outputs::default().write(None, |out| out.write_all(&script))
}

/// Writes `phylopost.1`, `phylopost-test.1` and so on.
pub(super) fn write_man_pages(command: Command, folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .with_context(|| format!("cannot write the man pages into {}", folder.display()))
}
