\name{phylopost}
\alias{phylopost}
\alias{phylopost_command}
\title{Test every feature for association with an outcome}
\description{
  Finds the clades and features that differ, and runs POST, on a whole study or on a table,
  a tree and sample metadata. Samples are joined by id. Any input may
  be the path of a file that the \command{phylopost} command reads.
}
\usage{
phylopost(table, tree = NULL, metadata = NULL, ..., outcome = NULL,
          covariates = NULL, outcomes = NULL, distances = NULL,
          taxonomy = NULL, quiet = FALSE)

phylopost_command()
}
\arguments{
  \item{table}{A phyloseq object, a TreeSummarizedExperiment, or a SummarizedExperiment with any tree among its
    metadata. Of its assays, \code{counts} or else the first is used. Or counts or proportions as a matrix, a sparse matrix or a data frame, with ids on
    both sides. Samples may be rows or columns.}
  \item{tree}{A tree of class \code{phylo}. With neither it nor \code{distances}, each feature is tested alone.}
  \item{metadata}{A data frame with the sample ids as row names or, without row names, in its first column.}
  \item{...}{Options of \command{phylopost test --help}, with \code{_} for \code{-}: for instance \code{case = "ill"},
    \code{min_prevalence = 0}, \code{where = list(site = "Bern")} or \code{report = "report.html"}.}
  \item{outcome}{The name of the column to test, or several. The first level of a single factor is the reference.}
  \item{covariates}{A formula such as \code{~ age + sex}, the same as text, or several column names.}
  \item{outcomes}{In place of \code{outcome}, a data frame by sample whose every column is an outcome.}
  \item{distances}{In place of \code{tree}, a matrix or \code{dist} object of distances between the features.}
  \item{taxonomy}{Lineages: a named vector, a matrix of ranks, or a data frame.}
  \item{quiet}{Whether to leave out the message that gives an account of the run.}
}
\value{
  \code{phylopost} returns a data frame with the command's columns, the smallest p-value first. A p-value or q-value
  below \code{.Machine$double.xmin} is raised to that, and \code{log10_p} has the true size. The attribute
  \code{clades} is a data frame of the clades that differ, whose column \code{members} is a list. The attribute
  \code{summary} is a list that says what went in, and what was dropped and why.

  \code{phylopost_command} returns the path of the command, or \code{""} if there is none. It is looked for at the path
  in the environment variable \env{PHYLOPOST} if that is set, and otherwise on the \env{PATH}.
}
\seealso{\code{\link{calibrate}}; and \code{\link{post}}, for scripts that were written for POSTm.}
\examples{
tree <- ape::rcoal(20)
counts <- matrix(rpois(20 * 30, 40), 20,
                 dimnames = list(tree$tip.label, paste0("sample", 1:30)))
samples <- data.frame(group = rep(c("healthy", "ill"), 15), age = 21:50,
                      row.names = colnames(counts))

if (nzchar(phylopost_command())) {
  results <- phylopost(counts, tree, samples, outcome = "group", covariates = ~age)
  head(results[c("feature_id", "p_value", "q_value", "effect")])
}
}
