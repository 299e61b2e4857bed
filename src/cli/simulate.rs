//! `phylopost simulate`.

use std::path::PathBuf;

use anyhow::Context;

use super::{
    flags::{CommunityFlags, SimulationFlags},
    output::Outputs,
    tell,
};
use crate::{
    data::{FeatureTable, Tree},
    error::Result,
    numeric::Significant,
    simulate::{Community, Simulation, Simulator},
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to write the study into; it is made if need be
    #[arg(long, short, help_heading = "Outputs", value_name = "FOLDER")]
    output: PathBuf,

    /// Write table.biom, which is sparse, in place of table.tsv
    #[arg(long, help_heading = "Outputs")]
    biom: bool,

    /// Replace the files of an earlier study in that folder
    #[arg(long, help_heading = "Outputs")]
    overwrite: bool,

    /// Fit the community to these counts, rather than invent one
    #[arg(long, help_heading = "Community", value_name = "FILE", requires = "tree", conflicts_with = "CommunityFlags")]
    table: Option<PathBuf>,

    /// The tree of that table's features
    #[arg(long, help_heading = "Community", value_name = "FILE", requires = "table")]
    tree: Option<PathBuf>,

    /// Fit only so many of the table's features (default: all)
    #[arg(long, help_heading = "Community", value_name = "N", requires = "table")]
    most_abundant: Option<usize>,

    #[command(flatten)]
    shape: CommunityFlags,

    /// θ, the over-dispersion (default: fitted, or 4 over the number of features)
    #[arg(long, help_heading = "Community", value_name = "X")]
    dispersion: Option<f64>,

    /// Choose θ so that this share of the counts is not zero
    #[arg(long, help_heading = "Community", value_name = "X", conflicts_with = "dispersion")]
    density: Option<f64>,

    #[command(flatten)]
    simulation: SimulationFlags,

    /// Which of the seed's studies to draw; all share the community and tree
    #[arg(long, help_heading = "Study", value_name = "N", default_value_t = 0)]
    replicate: u32,
}

impl Arguments {
    fn community(&self, simulation: &Simulation) -> Result<Community> {
        let community = match (&self.table, &self.tree) {
            (Some(table), Some(tree)) => {
                Community::fit(&FeatureTable::read(table)?, Tree::read(tree)?, self.most_abundant)
            }
            _ => Community::synthetic(&self.shape.get(), simulation.seed),
        }?;
        match (self.dispersion, self.density) {
            (Some(dispersion), _) => community.with_dispersion(dispersion),
            (_, Some(density)) => community.with_density(density, simulation.depth),
            _ => Ok(community),
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { output: folder, biom, overwrite, simulation, replicate, .. } = arguments;
    let simulation = simulation.get();
    simulation.check()?;
    let names =
        [if *biom { "table.biom" } else { "table.tsv" }, "tree.nwk", "metadata.tsv", "truth.tsv", "taxonomy.tsv"];
    let paths = names.map(|name| folder.join(name));
    // Real studies have files of the same names.
    if let Some(taken) = paths.iter().find(|path| !overwrite && path.exists()) {
        anyhow::bail!("{} exists; choose another folder, or add --overwrite", taken.display());
    }
    let community = arguments.community(&simulation)?;
    let simulator = Simulator::new(&community, simulation.clone())?;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let inputs = [&arguments.table, &arguments.tree].into_iter().flatten();
    Outputs::check(paths.iter().map(|path| Some(path.as_path())), inputs.map(PathBuf::as_path))?;

    let study = simulator.draw(*replicate)?;
    let [table, tree, metadata, truth, taxonomy] = &paths;
    let mut outputs = Outputs::default();
    outputs.write(Some(table), |out| if *biom { study.write_biom(out) } else { study.write_table(out) })?;
    outputs.write(Some(tree), |out| community.write_tree(out))?;
    outputs.write(Some(metadata), |out| study.write_metadata(out))?;
    outputs.write(Some(truth), |out| study.write_truth(out))?;
    outputs.write(Some(taxonomy), |out| community.write_taxonomy(out))?;
    outputs.commit()?;

    let (features, samples) = (study.effects.len(), simulation.samples);
    tell(format_args!(
        "{samples} samples × {features} features, {:.3}% of the counts not zero, θ = {:.5}; {} features are causal",
        Significant(100.0 * study.table.values().entry_count() as f64 / (features as f64 * samples as f64)),
        Significant(community.dispersion()),
        study.causal_features().count()
    ));
    Ok(())
}
