\name{post}
\alias{post}
\alias{p.adjust}
\alias{p.adjust.POST}
\alias{plot.POST}
\alias{print.POST}
\title{POST with the arguments of POSTm}
\description{
  Lets a script that was written for the package POSTm run on \code{\link{phylopost}}. Safeguards against false
  discoveries are on, so the p-values differ from POSTm's unless \code{as_published = TRUE} is given.
}
\usage{
post(y, OTU, tree = NULL, X = NULL, cValues = seq(0, 0.05, by = 0.01), ...,
     min_prevalence = 0)

p.adjust(p, ...)

\method{p.adjust}{POST}(p, ..., method = stats::p.adjust.methods, n = NULL, alpha = 0.05)

\method{print}{POST}(x, ..., siglevel = 1)

\method{plot}{POST}(x, ..., siglevel = 0.05, method = "none", alpha = 0.05, subTree = TRUE)
}
\arguments{
  \item{y}{A binary or continuous outcome, with a value for each row of \code{OTU}, in the same order.}
  \item{OTU}{Counts or proportions, with a row for each sample and a column for each feature.}
  \item{tree}{A tree of class \code{phylo}, a matrix of distances, or \code{NULL} to test each feature alone.}
  \item{X}{Covariates as a vector, a matrix or a data frame, in the order of \code{y}.}
  \item{cValues}{The grid of neighbourhood widths. 0 is always added.}
  \item{...}{Passed on: by \code{post} to \code{\link{phylopost}}, by \code{plot} to \code{\link[ape]{plot.phylo}}, and
    by \code{p.adjust}, for anything but a result of \code{post}, to \code{\link[stats]{p.adjust}}.}
  \item{min_prevalence}{Features in a smaller share of the samples are not tested.}
  \item{p, x}{A result of \code{post}.}
  \item{method}{Methods of \code{\link[stats]{p.adjust}}, or \code{"TSBH"}, which needs the package multtest.
    \code{plot} takes one.}
  \item{n}{The number of tests, by default that of the features with a p-value.}
  \item{alpha}{The level of the first stage of \code{"TSBH"}.}
  \item{siglevel}{The largest p-value that is printed, or drawn in red.}
  \item{subTree}{Whether to draw only the tips that are columns of \code{OTU}.}
}
\value{
  \code{post} returns a matrix of class \code{POST} with a row for each column of \code{OTU}, and the columns
  \code{POST_pvalue}, \code{SO_pvalue} and \code{Best_C}, or without a tree \code{SO_pvalue} alone. An untested feature
  has \code{NA}. The attribute \code{results} is the data frame of \code{\link{phylopost}}, which has \code{log10_p}.

  \code{p.adjust} returns a list of the matrices \code{adjPOST} and \code{adjSO}, each with the raw p-values and a
  column for each method. \code{plot} invisibly returns the ids of the features at or below \code{siglevel}.
}
\examples{
tree <- ape::rcoal(20)
counts <- matrix(rpois(30 * 20, 40), 30, dimnames = list(NULL, tree$tip.label))

if (nzchar(phylopost_command())) {
  result <- post(y = rep(0:1, 15), OTU = counts, tree = tree, X = 21:50)
  print(result, siglevel = 0.2)
  head(p.adjust(result, method = "BH")$adjPOST)
  plot(result)
}
}
