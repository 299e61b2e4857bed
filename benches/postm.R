# Prints the core-seconds that an installed POSTm needs for one model. compare.py calls it.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- dirname(arguments[1])
counts <- t(read.delim(arguments[1], row.names = 1, check.names = FALSE))
metadata <- read.delim(file.path(folder, "metadata.tsv"), row.names = 1)
metadata <- metadata[rownames(counts), ]
counts <- counts[, colMeans(counts > 0) >= max(as.numeric(arguments[5]), 1e-9)]

outcome <- metadata[[arguments[2]]]
if (nzchar(arguments[3])) outcome <- as.numeric(outcome == arguments[3])
design <- model.matrix(reformulate(arguments[4]), metadata)[, -1, drop = FALSE]
tree <- ape::read.tree(file.path(folder, "tree.nwk"))

spent <- system.time(POSTm::post(outcome, counts, tree, design))
cat("\n", spent[["user.self"]] + spent[["sys.self"]], "\n")
