# Skips a test that lacks something, or fails it if CI is set.
need <- function(is_there, what) {
  if (!is_there && nzchar(Sys.getenv("CI"))) stop("CI needs ", what)
  testthat::skip_if_not(is_there, paste("needs", what))
}

# A path from the root of the repository, which PHYLOPOST_SOURCE names while the package is checked elsewhere.
source_path <- function(...) {
  path <- file.path(Sys.getenv("PHYLOPOST_SOURCE", "../../.."), ...)
  need(file.exists(path), file.path(...))
  need(nzchar(phylopost_command()), "the phylopost command")
  normalizePath(path)
}

read_study <- function(folder = "examples/study", table = "table.tsv") {
  files <- vapply(c(table = table, tree = "tree.nwk", metadata = "metadata.tsv"), \(name) source_path(folder, name), "")
  read <- function(path) utils::read.delim(path, row.names = 1, check.names = FALSE)
  list(
    table = as.matrix(read(files[["table"]])),
    tree = ape::read.tree(files[["tree"]]),
    metadata = read(files[["metadata"]]),
    flags = paste0("--", names(files), "=", files)
  )
}

command_results <- function(...) {
  lines <- system2(phylopost_command(), shQuote(c("test", ...)), stdout = TRUE, stderr = FALSE)
  utils::read.delim(text = lines, check.names = FALSE, colClasses = c(feature_id = "character"))
}

# Without the summary, whose timings differ from run to run.
run <- function(..., outcome = "group") {
  structure(phylopost(..., outcome = outcome, quiet = TRUE), summary = NULL)
}
