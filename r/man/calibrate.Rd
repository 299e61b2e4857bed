\name{calibrate}
\alias{calibrate}
\alias{print.phylopost_calibration}
\title{Check the error rates and the power on your own study}
\description{
  Tests made-up outcomes that are like the real one: some that are unrelated to the features, and some with planted
  effects.
}
\usage{
calibrate(table, tree = NULL, metadata = NULL, ..., outcome,
          covariates = NULL, distances = NULL, taxonomy = NULL, quiet = FALSE)
}
\arguments{
  \item{table, tree, metadata, outcome, covariates, distances, taxonomy, quiet}{As for \code{\link{phylopost}}.}
  \item{...}{Options of \command{phylopost calibrate --help}, with \code{_} for \code{-}: for instance
    \code{samples = c(50, 100, 200)} for the power at those numbers of samples, or \code{power_plot = "power.svg"}.}
}
\value{
  A list that prints as the command's tables. Its \code{power} is a data frame with a row for each effect and number of
  \code{samples}, or without those for each scenario and largest c. Its \code{summary} has all the figures.
}
