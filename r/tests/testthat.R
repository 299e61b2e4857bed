library(testthat)
library(phylopost)

test_check("phylopost")
