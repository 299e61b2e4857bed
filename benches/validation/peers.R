# Writes METHOD.tsv, with each feature's p-value, into folders made by `phylopost simulate`.
# Rscript peers.R linda|deseq2 FOLDER...

linda <- function(counts, samples) {
  fit <- MicrobiomeStat::linda(counts, samples, "~ y", feature.dat.type = "count", verbose = FALSE)$output[[1]]
  setNames(fit$pvalue, rownames(fit))
}

deseq2 <- function(counts, samples) {
  data <- DESeq2::DESeqDataSetFromMatrix(counts, samples, ~y)
  # The default size factors need a feature without zeros, which these tables often lack.
  fit <- DESeq2::results(DESeq2::DESeq(data, sfType = "poscounts", quiet = TRUE))
  setNames(fit$pvalue, rownames(fit))
}

arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
test <- list(linda = linda, deseq2 = deseq2)[[method]]
for (folder in arguments[-1]) {
  counts <- as.matrix(read.delim(file.path(folder, "table.tsv"), row.names = 1, check.names = FALSE))
  samples <- read.delim(file.path(folder, "metadata.tsv"), row.names = 1)
  samples$y <- if (is.null(samples$group)) as.numeric(scale(samples$score)) else factor(samples$group)
  p_values <- suppressWarnings(suppressMessages(test(counts[rowSums(counts) > 0, ], samples)))
  result <- data.frame(feature_id = names(p_values), p_value = p_values)
  write.table(result, file.path(folder, paste0(method, ".tsv")), sep = "\t", row.names = FALSE, quote = FALSE)
}
