# The test and its calibration, on a whole study or on its parts.

phylopost <- function(table, tree = NULL, metadata = NULL, ..., outcome = NULL, covariates = NULL, outcomes = NULL,
                      distances = NULL, taxonomy = NULL, quiet = FALSE) {
  folder <- new_folder()
  on.exit(unlink(folder, recursive = TRUE))
  inputs <- list(metadata = metadata, outcomes = outcomes, distances = distances)
  inputs <- c(inputs, list(tree = tree)[!missing(tree)], list(taxonomy = taxonomy)[!missing(taxonomy)])
  files <- list(output = "results", clades = "clades", summary = "summary")
  options <- c(study_options(table, inputs, outcome, covariates, list(...), folder), in_folder(files, folder))
  drawn <- intersect(c("report", "figures"), names(Filter(is.character, options)))
  options[drawn] <- lapply(options[drawn], path.expand)

  account <- run_command("test", options, folder)
  if (!quiet) message(account)
  summary <- jsonlite::read_json(options$summary, simplifyVector = TRUE)
  clades <- read_results(options$clades, summary$columns)
  structure(read_results(options$output, summary$columns), clades = clades, summary = summary)
}

calibrate <- function(table, tree = NULL, metadata = NULL, ..., outcome, covariates = NULL, distances = NULL,
                      taxonomy = NULL, quiet = FALSE) {
  folder <- new_folder()
  on.exit(unlink(folder, recursive = TRUE))
  inputs <- list(metadata = metadata, distances = distances)
  inputs <- c(inputs, list(tree = tree)[!missing(tree)], list(taxonomy = taxonomy)[!missing(taxonomy)])
  options <- study_options(table, inputs, outcome, covariates, list(...), folder)
  paths <- intersect(c("qq_plot", "power_plot", "feature_sets"), names(Filter(is.character, options)))
  options[paths] <- lapply(options[paths], path.expand)

  account <- run_command("calibrate", c(options, in_folder(list(summary = "summary"), folder)), folder)
  if (!quiet) message(account)
  summary <- jsonlite::read_json(file.path(folder, "summary"), simplifyVector = TRUE, flatten = TRUE)
  curves <- if (is.null(summary[["power_by_size"]])) summary[["power"]] else summary[["power_by_size"]]
  tables <- readLines(file.path(folder, "out"), encoding = "UTF-8")
  structure(list(power = curves$points, summary = summary, tables = tables), class = "phylopost_calibration")
}

print.phylopost_calibration <- function(x, ...) {
  writeLines(x$tables)
  invisible(x)
}

new_folder <- function() {
  folder <- tempfile("phylopost")
  dir.create(folder)
  folder
}

in_folder <- function(files, folder) {
  lapply(files, function(name) file.path(folder, name))
}

# The command's options for a study and a model. The `inputs` that are given take the place of the study's own.
study_options <- function(study, inputs, outcome, covariates, more, folder) {
  own <- parts_of(study, needs_tree = is.null(inputs$distances) && !"tree" %in% names(inputs))
  if (is.null(inputs$metadata)) inputs$metadata <- NULL
  own[names(inputs)] <- inputs
  options <- c(as_files(own, folder), list(outcome = outcome, covariates = as_formula(covariates)), more)
  if (is.null(options[["case"]]) && is.null(options[["reference"]])) {
    options$reference <- first_level(own$metadata, outcome)
  }
  options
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
