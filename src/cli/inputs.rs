//! The files and the model, as every subcommand that works on a study takes them.

use std::path::{Path, PathBuf};

use super::{
    flags::{OptionFlags, TableFlags},
    terminal::tell,
};
use crate::{
    cohort::{Model, Relation, find_outside_brackets},
    data::{DistanceMatrix, FeatureTable, Metadata, Taxonomy, Tree},
    error::{Error, Result},
    io::{TableOptions, is_workbook, read_table},
    run::{Options, Post},
};

#[derive(clap::Args)]
pub(crate) struct StudyArguments {
    /// Counts or proportions of each feature in each sample
    #[arg(long, help_heading = "Inputs", value_name = "FILE")]
    table: PathBuf,

    /// A tree of the features; without it or --distances, each feature is tested alone
    #[arg(long, help_heading = "Inputs", value_name = "FILE")]
    tree: Option<PathBuf>,

    /// A square matrix of distances between the features, in place of --tree
    #[arg(long, help_heading = "Inputs", value_name = "FILE", conflicts_with = "tree")]
    distances: Option<PathBuf>,

    /// A row for each sample, with its outcome and covariates
    #[arg(long, help_heading = "Inputs", value_name = "FILE", required = true)]
    metadata: Option<PathBuf>,

    /// Lineages, which name the results and give the clades where there is no tree (default: the table's own, if it has them)
    #[arg(long, help_heading = "Inputs", value_name = "FILE")]
    taxonomy: Option<PathBuf>,

    #[command(flatten)]
    pub table_options: TableFlags,

    /// The metadata's sheet in a workbook
    #[arg(long, help_heading = "Inputs", value_name = "NAME")]
    metadata_sheet: Option<String>,

    /// The taxonomy's sheet in a workbook
    #[arg(long, help_heading = "Inputs", value_name = "NAME", requires = "taxonomy")]
    taxonomy_sheet: Option<String>,

    /// The metadata column to test, or a term such as 'a:b', 'ns(x, 3)' or 'Surv(days, event)'; several are joined by commas
    #[arg(long, help_heading = "Model", value_name = "COLUMN", required_unless_present = "outcomes")]
    outcome: Vec<String>,

    /// A table with a row for each sample, every column of which is an outcome
    #[arg(long, help_heading = "Model", value_name = "FILE", conflicts_with = "outcome")]
    outcomes: Option<PathBuf>,

    /// The outcome's level coded 1; every other level is coded 0
    #[arg(long, help_heading = "Model", value_name = "LEVEL", allow_hyphen_values = true)]
    case: Option<String>,

    /// The outcome's level that the others are compared with
    #[arg(long, help_heading = "Model", value_name = "LEVEL", allow_hyphen_values = true)]
    reference: Option<String>,

    /// What to adjust for, as an R formula such as 'age + sex'
    #[arg(long, help_heading = "Model", value_name = "FORMULA")]
    covariates: Option<String>,

    /// The column that says which samples share a subject, cage, household or pair
    #[arg(long, help_heading = "Model", value_name = "COLUMN")]
    subject: Option<String>,

    /// Keep only the samples with this value, or with !=, <, <=, > or >= for the =; may be repeated
    #[arg(long = "where", help_heading = "Model", value_name = "COLUMN=VALUE", value_parser = condition)]
    conditions: Vec<Where>,

    #[command(flatten)]
    pub options: OptionFlags,
}

#[derive(Clone)]
struct Where {
    column: String,
    /// `None` for `=`.
    relation: Option<Relation>,
    value: String,
}

/// The first `=` is part of the sign, so that a column may be called `age>50` and a value `<5`.
fn condition(text: &str) -> Result<Where, &'static str> {
    let end = 1 + text.find('=').or(text.find(['<', '>'])).ok_or("write it as column=value, or with !=, < or >")?;
    let (start, value) = text.split_at(end);
    let relation = Relation::ALL.into_iter().find(|relation| start.ends_with(relation.symbol()));
    let column = &start[..end - relation.map_or(1, |relation| relation.symbol().len())];
    Ok(Where { column: column.trim().to_owned(), relation, value: value.trim().to_owned() })
}

/// The items of a `list`, which the commas within brackets do not part.
fn split_outcomes(mut list: &str) -> Vec<String> {
    let mut names = Vec::new();
    while let Some(comma) = find_outside_brackets(list, ',') {
        names.push(list[..comma].trim().to_owned());
        list = &list[comma + 1..];
    }
    names.push(list.trim().to_owned());
    names
}

/// A study's files in memory.
pub(crate) struct StudyFiles {
    pub table: FeatureTable,
    pub tree: Option<Tree>,
    pub distances: Option<DistanceMatrix>,
    metadata: Metadata,
    pub taxonomy: Option<Taxonomy>,
    outcomes: Vec<String>,
    /// The choices made in reading the table.
    pub notes: Vec<String>,
}

/// What the caller already has, to be used in place of the file that the arguments name.
#[derive(Default)]
pub(crate) struct InMemory {
    pub table: Option<(FeatureTable, Vec<String>)>,
    pub metadata: Option<Metadata>,
    pub outcomes: Option<Metadata>,
}

impl StudyArguments {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let optional = [&self.metadata, &self.tree, &self.distances, &self.taxonomy, &self.outcomes];
        [&self.table].into_iter().chain(optional.into_iter().flatten()).map(PathBuf::as_path)
    }

    /// Checks what can be checked without the files.
    pub fn check(&self) -> Result<()> {
        self.options.get().check()?;
        self.model(None).check()
    }

    /// Checks the arguments, and sets the number of threads for the whole process.
    pub fn start(&self) -> anyhow::Result<()> {
        self.check()?;
        // This fails only where the program that embeds the command has already started the threads.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(self.options.get().threads.unwrap_or(0)).build_global();
        Ok(())
    }

    /// Reads the files, and tells the user of any choice made.
    pub fn read(&self) -> Result<StudyFiles> {
        self.read_beside(InMemory::default()).inspect(|files| files.notes.iter().for_each(tell))
    }

    /// A tree's tips may lie below the rank, so its taxa need their members to find a place in it.
    pub fn table_options(&self) -> TableOptions {
        TableOptions { splits_rank: self.tree.is_some() || self.distances.is_some(), ..self.table_options.get() }
    }

    /// Reads the remaining files side by side, while the GPU opens if it is sure to be used.
    pub fn read_beside(&self, InMemory { table, metadata, outcomes }: InMemory) -> Result<StudyFiles> {
        let (mut options, mut metadata_sheet) = (self.table_options(), self.metadata_sheet.clone());
        if options.sheet.is_some() && metadata_sheet.is_none() && (table.is_some() || !is_workbook(&self.table)) {
            metadata_sheet = options.sheet.take();
        }
        let table = || table.map_or_else(|| read_table(&self.table, &options), Ok);
        let read_others = || {
            let (metadata, outcomes) = self.read_metadata(metadata, metadata_sheet.as_deref(), outcomes)?;
            let tree = self.tree.as_ref().map(Tree::read).transpose()?;
            let distances = self.distances.as_ref().map(DistanceMatrix::read).transpose()?;
            Ok::<_, Error>((
                metadata,
                outcomes,
                tree,
                distances,
                self.taxonomy
                    .as_ref()
                    .map(|path| Taxonomy::read_sheet(path, self.taxonomy_sheet.as_deref()))
                    .transpose()?,
            ))
        };
        let (table, others) = std::thread::scope(|scope| {
            // The run reports a failure, when it asks for the device again.
            scope.spawn(|| drop(self.options.get().hardware().prepare()));
            rayon::join(table, read_others)
        });
        let ((table, notes), (metadata, outcomes, tree, distances, taxonomy)) = (table?, others?);
        let metadata = metadata.map_or_else(|| Metadata::new(table.sample_ids()), Ok)?;
        Ok(StudyFiles { table, tree, distances, metadata, taxonomy, outcomes, notes })
    }

    /// The same where metadata and outcome are optional. Without metadata, the axis that has this feature is the features'.
    pub fn read_with_feature(&self, feature_id: &String) -> Result<StudyFiles> {
        let mut files = self.read()?;
        if self.metadata.is_none()
            && !files.table.feature_ids().contains(feature_id)
            && files.table.sample_ids().contains(feature_id)
        {
            files.table = files.table.transposed();
            files.metadata = Metadata::new(files.table.sample_ids())?;
        }
        files.outcomes.truncate(1);
        Ok(files)
    }

    /// The metadata with any table of outcomes joined to it, and the outcomes' names.
    fn read_metadata(
        &self,
        metadata: Option<Metadata>,
        sheet: Option<&str>,
        outcomes: Option<Metadata>,
    ) -> Result<(Option<Metadata>, Vec<String>)> {
        let Some(path) = &self.metadata else { return Ok((None, Vec::new())) };
        let metadata = metadata.map_or_else(|| Metadata::read_sheet(path, sheet), Ok)?;
        if let Some(path) = &self.outcomes {
            let outcomes = outcomes.map_or_else(|| Metadata::read(path), Ok)?;
            let names: Vec<String> = outcomes.column_names().into_iter().map(str::to_owned).collect();
            if names.is_empty() {
                return Err(Error::Invalid("the table of outcomes has no column besides the ids".into()));
            }
            return Ok((Some(metadata.join(&outcomes).map_err(|error| error.in_file(path))?), names));
        }
        let columns = metadata.column_names();
        let split = |list: &String| match columns.contains(&list.as_str()) {
            true => vec![list.clone()],
            false => split_outcomes(list),
        };
        let names = self.outcome.iter().flat_map(split).collect();
        Ok((Some(metadata), names))
    }

    fn model(&self, outcome: Option<&String>) -> Model {
        let Self { case, reference, covariates, subject, conditions, .. } = self;
        let [case, reference, covariates, subject] = [case, reference, covariates, subject].map(Option::clone);
        let model =
            Model { outcome: outcome.cloned(), case, reference, covariates, subject, ..Model::without_outcome() };
        conditions.iter().fold(model, |model, Where { column, relation, value }| match relation {
            Some(relation) => model.only_where(column, *relation, value),
            None => model.only(column, value),
        })
    }

    /// The run that these arguments describe.
    pub fn post<'a>(&self, files: &'a StudyFiles) -> Post<'a> {
        let mut post = Post::new(&files.table, &files.metadata, self.model(files.outcomes.first()))
            .more_outcomes(files.outcomes.iter().skip(1))
            .options(Options { rank: self.table_options.rank, ..self.options.get() });
        if let Some(tree) = &files.tree {
            post = post.tree(tree);
        }
        if let Some(distances) = &files.distances {
            post = post.distances(distances);
        }
        if let Some(taxonomy) = &files.taxonomy {
            post = post.taxonomy(taxonomy);
        }
        post
    }
}
