test_that("as published, post gives POSTm's numbers and the paper's seven hits", {
  need(requireNamespace("multtest", quietly = TRUE), "the package multtest")
  study <- read_study("../shared/studies/bv")
  postm <- utils::read.delim(source_path("../shared/studies/bv/expected/postm_GC_by_row.tsv"), row.names = 1)
  samples <- study$metadata[colnames(study$table), ]
  result <- post(
    y = as.integer(samples$GC_by_row == "BV"), OTU = t(study$table), tree = study$tree, X = samples$mRace_by_row,
    as_published = TRUE, exact = TRUE, quiet = TRUE
  )
  expect_identical(colnames(result), c("POST_pvalue", "SO_pvalue", "Best_C"))
  expect_setequal(rownames(result), rownames(study$table))
  expect_false(is.unsorted(result[, "POST_pvalue"], na.rm = TRUE))
  strong <- rownames(postm)[postm$POST_pvalue < 0.001]
  expect_gt(length(strong), 2)
  expect_lt(max(abs(result[strong, 1:2] - as.matrix(postm[strong, 1:2]))), 1e-6)

  adjusted <- p.adjust(result, method = c("BH", "TSBH"))$adjPOST
  expect_identical(sum(adjusted[, "TSBH"] < 0.05), 7L)
  expect_identical(order(adjusted[, "TSBH"], adjusted[, "raw"]), order(adjusted[, "raw"]))
  results <- attr(result, "results")
  expect_equal(unname(adjusted[results$feature_id, "BH"]), results$q_value, tolerance = 1e-6)
})

test_that("post takes each form of X and of the tree", {
  study <- read_study()
  quietly <- function(...) post(study$metadata$score, t(study$table), ..., quiet = TRUE)
  expected <- with(study, run(table, tree, metadata, outcome = "score", covariates = ~ age + sex, min_prevalence = 0))
  for (covariates in with(study$metadata, list(data.frame(y = age, factor(sex)), cbind(age, sex == "male")))) {
    result <- quietly(study$tree, covariates)
    expect_equal(unname(result[expected$feature_id, "POST_pvalue"]), expected$p_value, tolerance = 1e-4)
  }
  by_distance <- quietly(ape::cophenetic.phylo(study$tree), cValues = 0.03)
  expect_setequal(by_distance[expected$feature_id, "Best_C"], c(0, 0.03))
  clusters <- stats::hclust(stats::as.dist(ape::cophenetic.phylo(study$tree)), "average")
  expect_identical(quietly(clusters)[, 1], quietly(ape::as.phylo(clusters))[, 1])
  expect_identical(colnames(quietly()), "SO_pvalue")
  expect_named(p.adjust(quietly()), "adjSO")
})

test_that("the methods print, plot and adjust, and an absent feature gets NA", {
  study <- read_study()
  study$table["asv002", ] <- 0
  result <- post(study$metadata$group == "ill", t(study$table), study$tree, quiet = TRUE)
  expect_true(all(is.na(result["asv002", ])))
  expect_length(capture.output(print(result)), nrow(result) + 1)
  small <- which(pmin(result[, 1], result[, 2]) <= 1e-3)
  expect_length(capture.output(print(result, siglevel = 1e-3)), length(small) + 1)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  results <- attr(result, "results")
  expect_setequal(plot(result, method = "BH", cex = 1), results$feature_id[which(results$q_value <= 0.05)])
  expect_identical(p.adjust(c(0.01, 0.04), "holm"), c(0.02, 0.04))
})

test_that("post takes a missing count as 0", {
  study <- read_study()
  with_gaps <- replace(t(study$table), t(study$table) == 0, NA)
  expect_message(result <- post(study$metadata$score, with_gaps, quiet = TRUE), "missing counts")
  expect_identical(result[, 1], post(study$metadata$score, t(study$table), quiet = TRUE)[, 1])
})

test_that("samples in another order are refused", {
  study <- read_study()
  y <- stats::setNames(study$metadata$score, rownames(study$metadata))
  expect_error(post(rev(y), t(study$table)), "another order")
  expect_error(post(y, t(study$table), X = study$metadata[80:1, c("age", "sex")]), "another order")
  expect_error(post(y, study$table), "for each row of OTU")
})

test_that("post thins the reads as phylopost does", {
  study <- read_study()
  is_ill <- study$metadata$group == "ill"
  study$table[, is_ill] <- 3 * study$table[, is_ill]
  results <- attr(post(is_ill, t(study$table), study$tree, quiet = TRUE), "results")
  expect_gt(attr(results, "summary")$samples$matched_depth_ratio, 2)
  expect_identical(results$p_value, with(study, run(table, tree, metadata, min_prevalence = 0))$p_value)
})
