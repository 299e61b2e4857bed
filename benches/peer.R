# Prints the core-seconds that an installed peer needs for one model, once the files are read. compare.py calls it.
arguments <- setNames(
  as.list(commandArgs(trailingOnly = TRUE)), c("peer", "table", "outcome", "case", "covariates", "min_prevalence")
)
folder <- dirname(arguments$table)
counts <- t(read.delim(arguments$table, row.names = 1, check.names = FALSE))
metadata <- read.delim(file.path(folder, "metadata.tsv"), row.names = 1, stringsAsFactors = TRUE)
variables <- c(arguments$outcome, all.vars(reformulate(arguments$covariates)))
metadata <- droplevels(na.omit(metadata[rownames(counts), variables]))
counts <- counts[rownames(metadata), ]
counts <- counts[, colMeans(counts > 0) >= max(as.numeric(arguments$min_prevalence), 1e-9)]
if (nzchar(arguments$case)) metadata[[1]] <- as.numeric(metadata[[1]] == arguments$case)
tree <- ape::read.tree(file.path(folder, "tree.nwk"))
formula <- paste("~", paste(variables, collapse = " + "))

invisible(loadNamespace(arguments$peer))
spent <- system.time(switch(arguments$peer,
  POSTm = POSTm::post(
    metadata[[1]], counts, tree, model.matrix(reformulate(arguments$covariates), metadata)[, -1, drop = FALSE]
  ),
  LinDA = LinDA::linda(t(counts), metadata, formula),
  maaslin3 = maaslin3::maaslin3(
    as.data.frame(counts), metadata, tempfile(),
    formula = formula, plot_summary_plot = FALSE, plot_associations = FALSE, verbosity = "ERROR"
  )
))
cat("\n", spent[["user.self"]] + spent[["sys.self"]], "\n")
