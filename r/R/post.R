# The functions of the package POSTm, whose names they keep.
# nolint start: object_name_linter.

post <- function(y, OTU, tree = NULL, X = NULL, cValues = seq(0, 0.05, by = 0.01), ..., min_prevalence = 0) {
  counts <- as.matrix(OTU)
  if (anyNA(counts)) {
    message("OTU has missing counts, which are taken as 0")
    counts[is.na(counts)] <- 0
  }
  if (inherits(tree, c("hclust", "phylog"))) tree <- ape::as.phylo(tree)
  metadata <- paired_by_row(y, X, counts)
  rownames(counts) <- rownames(metadata)
  if (is.null(colnames(counts))) colnames(counts) <- paste0("OTU", seq_len(ncol(counts)))

  is_tree <- inherits(tree, "phylo")
  results <- phylopost(
    t(counts), if (is_tree) tree, metadata,
    outcome = "y", covariates = names(metadata)[-1], distances = if (!is_tree) tree,
    c = if (!missing(cValues)) cValues, min_prevalence = min_prevalence, ...
  )
  if (!is.null(results$outcome)) {
    refuse("y must be binary or continuous; phylopost() tests outcomes with more groups")
  }
  rows <- results[match(colnames(counts), results$feature_id), ]
  values <- cbind(POST_pvalue = rows$p_value, SO_pvalue = rows$single_p_value, Best_C = rows$best_c)
  rownames(values) <- colnames(counts)
  if (is.null(tree)) values <- values[, "SO_pvalue", drop = FALSE]
  values <- values[order(if (is.null(tree)) rows$single_p_value else rows$log10_p), , drop = FALSE]
  structure(values, tree = tree, results = results, class = c("POST", class(values)))
}

# The outcome and the covariates as metadata, with an id for each row.
paired_by_row <- function(y, X, counts) {
  covariates <- if (is.null(X)) data.frame(row.names = seq_len(nrow(counts))) else as.data.frame(X)
  if (NCOL(y) != 1 || NROW(y) != nrow(counts) || nrow(covariates) != nrow(counts)) {
    refuse("y needs one value, and X one row, for each row of OTU")
  }
  check_order("y", if (is.null(dim(y))) names(y) else rownames(y), rownames(counts))
  check_order("X", if (!has_row_numbers(covariates)) rownames(covariates), rownames(counts))
  data.frame(y = unname(if (is.null(dim(y))) y else y[, 1]), covariates, row.names = sample_ids(counts))
}

# The row names where they can serve as ids, so that messages name the samples as the user does.
sample_ids <- function(counts) {
  ids <- setdiff(rownames(counts), c(NA, "", colnames(counts)))
  if (length(ids) == nrow(counts)) ids else paste("row", seq_len(nrow(counts)))
}

# Samples are paired by position, so names that show another order are a mistake.
check_order <- function(argument, ids, sample_ids) {
  if (length(ids) > 0 && setequal(ids, sample_ids) && !identical(ids, sample_ids)) {
    refuse(argument, " has the samples of OTU in another order; put y, X and OTU in one order")
  }
}

# Without the class and the attributes.
as_plain <- function(x) {
  matrix(as.vector(x), nrow(x), dimnames = dimnames(x))
}

print.POST <- function(x, ..., siglevel = 1) {
  values <- as_plain(x)
  p_values <- values[, colnames(values) != "Best_C", drop = FALSE]
  print(values[siglevel >= 1 | rowSums(p_values <= siglevel, na.rm = TRUE) > 0, , drop = FALSE], ...)
  invisible(x)
}

p.adjust <- function(p, ...) {
  UseMethod("p.adjust")
}

p.adjust.default <- function(p, ...) {
  stats::p.adjust(p, ...)
}

p.adjust.POST <- function(p, ..., method = stats::p.adjust.methods, n = NULL, alpha = 0.05) {
  methods <- setdiff(method, "none")
  if (missing(method) && requireNamespace("multtest", quietly = TRUE)) methods <- c(methods, "TSBH")
  columns <- c(adjPOST = "POST_pvalue", adjSO = "SO_pvalue")
  lapply(columns[columns %in% colnames(p)], function(column) {
    raw <- as_plain(p)[, column]
    values <- c(raw, unlist(lapply(methods, adjusted, p_values = raw, n = n, alpha = alpha)))
    matrix(values, nrow(p), dimnames = list(rownames(p), c("raw", methods)))
  })
}

adjusted <- function(method, p_values, n, alpha) {
  tested <- !is.na(p_values)
  p_values[tested] <- if (method == "TSBH") {
    sorted <- multtest::mt.rawp2adjp(p_values[tested], "TSBH", alpha[1])
    sorted$adjp[order(sorted$index), 2]
  } else {
    stats::p.adjust(p_values[tested], method, if (is.null(n)) sum(tested) else n)
  }
  p_values
}

plot.POST <- function(x, ..., siglevel = 0.05, method = "none", alpha = 0.05, subTree = TRUE) {
  tree <- attr(x, "tree")
  if (!inherits(tree, "phylo")) refuse("there is no tree to plot, since post() was given none")
  if (subTree) tree <- ape::keep.tip(tree, intersect(tree$tip.label, rownames(x)))
  hits <- rownames(x)[which(adjusted(method, as_plain(x)[, "POST_pvalue"], NULL, alpha) <= siglevel)]
  defaults <- list(x = tree, tip.color = ifelse(tree$tip.label %in% hits, "red", "grey40"), cex = 0.6)
  do.call(ape::plot.phylo, c(defaults[!names(defaults) %in% ...names()], list(...)))
  invisible(hits)
}
# nolint end
