# The test, on a phyloseq object or on its parts.

phylopost <- function(table, tree = NULL, metadata = NULL, ..., outcome = NULL, covariates = NULL, outcomes = NULL,
                      distances = NULL, taxonomy = NULL, quiet = FALSE) {
  if (inherits(table, "phyloseq")) {
    if (missing(tree) && is.null(distances)) tree <- table@phy_tree
    if (is.null(metadata)) metadata <- table@sam_data
    if (missing(taxonomy)) taxonomy <- table@tax_table
    table <- table@otu_table
  }
  folder <- tempfile("phylopost")
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  inputs <- list(
    table = table, tree = tree, metadata = metadata, outcomes = outcomes, distances = distances, taxonomy = taxonomy
  )
  options <- c(as_files(inputs, folder), list(
    outcome = outcome, covariates = as_formula(covariates),
    output = file.path(folder, "results"), clades = file.path(folder, "clades"), summary = file.path(folder, "summary"),
    ...
  ))
  drawn <- intersect(c("report", "figures"), names(Filter(is.character, options)))
  options[drawn] <- lapply(options[drawn], path.expand)
  if (is.null(options[["case"]]) && is.null(options[["reference"]])) {
    options$reference <- first_level(metadata, outcome)
  }

  account <- run_test(options, folder)
  if (!quiet) message(account)
  summary <- jsonlite::read_json(options$summary, simplifyVector = TRUE)
  clades <- read_results(options$clades, summary$columns)
  structure(read_results(options$output, summary$columns), clades = clades, summary = summary)
}

as_formula <- function(covariates) {
  if (inherits(covariates, "formula")) {
    if (length(covariates) != 2) refuse("write the covariates with nothing left of the ~, as in ~ age + sex")
    deparse1(covariates[[2]], backtick = TRUE)
  } else if (length(covariates) > 1) {
    paste0("`", covariates, "`", collapse = " + ")
  } else if (length(covariates) == 1) {
    covariates
  }
}

# The first level in use, if the outcome is a factor without an order: the reference, as in glm.
first_level <- function(metadata, outcome) {
  values <- if (is.data.frame(metadata) && is.character(outcome) && length(outcome) == 1) metadata[[outcome]]
  if (is.factor(values) && !is.ordered(values) && !all(is.na(values))) levels(droplevels(values))[1]
}
