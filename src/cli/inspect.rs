//! `phylopost inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::flags::TableFlags;
use crate::{
    error::some_of,
    io::inspect,
    io::{Contents, FileKind},
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A table, tree, metadata, taxonomy or distance file
    file: PathBuf,

    /// Write JSON
    #[arg(long)]
    json: bool,

    /// Read the file as this kind (default: told from its content)
    #[arg(long = "as", value_name = "KIND")]
    kind: Option<FileKind>,

    #[command(flatten)]
    table: TableFlags,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let contents = inspect(&arguments.file, arguments.kind, &arguments.table.get())?;
    let text = if arguments.json { serde_json::to_string_pretty(&contents)? } else { describe(&contents).join("\n") };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn describe(contents: &Contents) -> Vec<String> {
    let counted = |what: &str, count: usize, first: &[String]| {
        format!("{what}: {count} ({}{})", some_of(first, first.len()), if count > first.len() { ", …" } else { "" })
    };
    match contents {
        Contents::Table {
            samples,
            features,
            total_count,
            non_zero,
            has_taxonomy,
            first_samples,
            first_features,
            notes,
        } => {
            let share = 100.0 * *non_zero as f64 / (*samples as f64 * *features as f64);
            let lines = [
                format!("A feature table{}", if *has_taxonomy { " with lineages" } else { "" }),
                counted("Samples", *samples, first_samples),
                counted("Features", *features, first_features),
                format!(
                    "Total count: {}, in {non_zero} non-zero cells ({share:.1}%)",
                    (total_count * 1e6).round() / 1e6
                ),
            ];
            [&lines[..], notes].concat()
        }
        Contents::Tree { tips, total_branch_length, first_tips, notes } => {
            let length = format!("Total branch length: {total_branch_length:.6}");
            [&["A tree".to_owned(), counted("Tips", *tips, first_tips), length], &notes[..]].concat()
        }
        Contents::Metadata { samples, first_samples, columns } => vec![
            "Sample metadata".to_owned(),
            counted("Samples", *samples, first_samples),
            counted("Columns", columns.len(), columns),
        ],
        Contents::Taxonomy { features } => vec!["A taxonomy".to_owned(), format!("Features: {features}")],
        Contents::Distances { features, first_features } => {
            vec!["A distance matrix".to_owned(), counted("Features", *features, first_features)]
        }
    }
}
