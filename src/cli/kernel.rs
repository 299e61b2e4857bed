//! `phylopost kernel`.

use std::path::PathBuf;

use super::{
    inputs::StudyArguments,
    output::{Outputs, is_csv},
};
use crate::{error::Error, run::MatrixKind};

/// The study's flags that mean nothing for one matrix.
const HIDDEN: [&str; 13] = [
    "taxonomy",
    "outcomes",
    "subject",
    "coabundance_c",
    "adjust",
    "alpha",
    "permutations",
    "family_wise_permutations",
    "seed",
    "exact",
    "route",
    "gpus",
    "gpu_memory",
];

#[derive(clap::Args)]
#[command(
    mut_arg("metadata", |flag| flag.required(false).help("Keep only the samples that this file lists")),
    mut_arg("outcome", |flag| flag.required_unless_present("feature").requires("metadata").help("Keep only the samples that a test of this column would")),
    mut_arg("c", |flag| flag.required(true).value_name("C").help("The neighbourhood's width")),
    mut_args(|flag| if HIDDEN.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }),
)]
pub(super) struct Arguments {
    /// The target feature
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    feature: String,

    /// Which matrix to write
    #[arg(long, value_enum, default_value_t)]
    matrix: MatrixKind,

    /// The matrix: tab-separated, or CSV by its ending (default: standard output)
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    study: StudyArguments,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { feature, matrix, output, study } = arguments;
    let Some(&[c]) = study.options.get().c.as_deref() else {
        return Err(Error::Option("--c takes one value here".into()).into());
    };
    study.start()?;
    Outputs::check([output.as_deref()], study.paths())?;
    let files = study.read_with_feature(feature)?;
    let matrix = study.post(&files).kernel(feature, c, *matrix)?;
    let mut outputs = Outputs::default();
    outputs.write(output.as_deref(), |out| matrix.write_table(out, is_csv(output.as_deref())))?;
    outputs.commit()
}
