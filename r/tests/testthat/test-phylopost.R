test_that("real studies give the command's numbers", {
  models <- list(
    c(study = "bv", table = "table.tsv", outcome = "GC", case = "BV", covariates = "mRace"),
    c(study = "imsms", table = "table.tsv.gz", outcome = "disease", case = "MS", covariates = "age + sex + site")
  )
  for (model in lapply(models, as.list)) {
    study <- read_study(file.path("../shared/studies", model$study), model$table)
    results <- do.call(run, c(study[1:3], model[3:5], min_prevalence = 0))
    printed <- command_results(study$flags, paste0("--", names(model), "=", model)[3:5], "--min-prevalence=0")
    numbers <- names(Filter(is.numeric, printed))
    expect_identical(names(results), names(printed))
    expect_identical(results$feature_id, printed$feature_id)
    expect_equal(results[numbers], printed[numbers], tolerance = 0)
  }
})

test_that("each form of the inputs gives one result", {
  need(requireNamespace("Matrix", quietly = TRUE), "the package Matrix")
  study <- read_study()
  expected <- run(source_path("examples/study/table.tsv"), source_path("examples/study/tree.nwk"), study$metadata)
  tables <- with(study, list(
    table, t(table), table * 1, as.data.frame(table), Matrix::Matrix(table, sparse = TRUE),
    data.frame(id = rownames(table), table, row.names = NULL)
  ))
  for (table in tables) expect_identical(run(table, study$tree, study$metadata), expected)

  with_ids <- data.frame(sample_id = rownames(study$metadata), study$metadata, row.names = NULL)
  for (metadata in list(study$metadata[80:1, ], with_ids, with_ids[80:1, ])) {
    expect_identical(run(study$table, study$tree, metadata), expected)
  }
  by_id <- function(results) results$log10_p[order(results$feature_id)]
  reordered <- run(study$table, ape::reorder.phylo(study$tree, "postorder"), study$metadata)
  expect_equal(by_id(reordered), by_id(expected), tolerance = 1e-3)
  distances <- run(study$table, NULL, study$metadata, distances = as.dist(ape::cophenetic.phylo(study$tree)))
  expect_equal(by_id(distances), by_id(expected), tolerance = 1e-3)
})

test_that("a phyloseq object brings its tree, samples and lineages", {
  need(requireNamespace("phyloseq", quietly = TRUE), "the package phyloseq")
  study <- read_study()
  ranks <- cbind(Rank1 = "Bacteria", Rank2 = NA, Rank3 = toupper(rownames(study$table)))
  rownames(ranks) <- rownames(study$table)
  study$metadata$group <- factor(study$metadata$group)
  object <- phyloseq::phyloseq(
    phyloseq::otu_table(t(study$table), taxa_are_rows = FALSE), phyloseq::sample_data(study$metadata),
    phyloseq::tax_table(ranks), study$tree
  )
  results <- run(object, covariates = ~ age + sex)
  expected <- run(study$table, study$tree, study$metadata, covariates = c("age", "sex"))
  expect_equal(results$log10_p[match(expected$feature_id, results$feature_id)], expected$log10_p, tolerance = 1e-3)
  expect_identical(results$taxonomy, paste0("Bacteria; NA; ", toupper(results$feature_id)))
  colnames(ranks) <- c("Kingdom", "Family", "Genus")
  named <- run(object, taxonomy = ranks)
  expect_identical(named$taxonomy, paste0("k__Bacteria; NA; g__", toupper(named$feature_id)))
  expect_true(all(run(object, tree = NULL)$best_c == 0))
})

test_that("an experiment brings its tree, samples and lineages", {
  need(requireNamespace("SummarizedExperiment", quietly = TRUE), "the package SummarizedExperiment")
  study <- read_study()
  expected <- run(study$table, study$tree, study$metadata, covariates = ~age)
  plain <- SummarizedExperiment::SummarizedExperiment(
    list(logs = log1p(study$table), counts = study$table),
    rowData = data.frame(Kingdom = "Bacteria", Genus = toupper(rownames(study$table)), length = 250),
    colData = study$metadata, metadata = list(note = "a", phylogeny = study$tree)
  )
  results <- run(plain, covariates = ~age)
  expect_identical(results$log10_p, expected$log10_p)
  expect_identical(results$taxonomy, paste0("k__Bacteria; g__", toupper(results$feature_id)))
  expect_true(all(run(plain, tree = NULL)$best_c == 0))

  # The two slots of the package's own class, which Debian lacks. Its tips need not be named as the rows are.
  with_tree <- methods::setClass(
    "TreeSummarizedExperiment", contains = class(plain), slots = c(rowTree = "list", rowLinks = "ANY"),
    where = environment()
  )
  links <- SummarizedExperiment::rowData(plain)[0]
  links$nodeNum <- match(rownames(plain), study$tree$tip.label)
  links$isLeaf <- TRUE
  links$whichTree <- "phylo"
  study$tree$tip.label <- rev(study$tree$tip.label)
  linked <- with_tree(plain, rowTree = list(phylo = study$tree), rowLinks = links)
  expect_identical(run(linked, covariates = ~age)$log10_p, expected$log10_p)
  linked@rowLinks$isLeaf[1] <- FALSE
  expect_error(run(linked), "not tips")
  expect_true(all(run(linked, tree = NULL)$best_c == 0))
})

test_that("calibrate gives the command's tables", {
  study <- read_study()
  found <- calibrate(
    study$table, study$tree, study$metadata, outcome = "group", samples = c(40, 120), planted = 1, quiet = TRUE
  )
  flags <- c("calibrate", study$flags, "--outcome=group", "--samples=40,120", "--planted=1")
  printed <- system2(phylopost_command(), shQuote(flags), stdout = TRUE, stderr = FALSE)
  expect_identical(capture.output(print(found)), printed)
  expect_identical(found$power$samples, rep(c(40L, 120L), 3))
  expect_gt(found$power$feature_power.share[6], found$power$feature_power.share[1])
})

test_that("ids stay text, in the table and in the tree", {
  study <- read_study()
  ids <- c("001", "1", "1.0", "NA", "1e5", "=SUM(A1)", "it's \"b\" (c):d;", "\u00dcn\u00ef", "T")
  study$tree$tip.label[match(rownames(study$table)[seq_along(ids)], study$tree$tip.label)] <- ids
  rownames(study$table)[seq_along(ids)] <- ids
  results <- run(study$table, study$tree, study$metadata, min_prevalence = 0)
  expect_identical(results$status[match(ids, results$feature_id)], rep("ok", length(ids)))

  numbers <- 100000L * 1:80
  colnames(study$table) <- sprintf("%d", numbers)
  rownames(study$metadata) <- numbers
  expect_identical(run(study$table, study$tree, study$metadata, min_prevalence = 0), results)
})

test_that("columns keep their meaning", {
  study <- read_study()
  with_metadata <- function(..., covariates = NULL) {
    run(study$table, study$tree, transform(study$metadata, ...), covariates = covariates)
  }
  expect_identical(
    with_metadata(batch = factor(1:80 %% 3), covariates = ~batch),
    with_metadata(batch = 1:80 %% 3, covariates = "factor(batch)")
  )
  expect_equal(with_metadata(group = factor(group, c("unused", "ill", "healthy")))$effect, -with_metadata()$effect)
  expect_identical(with_metadata(group = group == "ill"), with_metadata())
  expect_s3_class(with_metadata(dose = c(1.204, 801:879), covariates = ~dose), "data.frame")
  expect_identical(
    with_metadata(age = replace(age, 1, NA), sex = replace(sex, 2, NA), covariates = ~ age + sex),
    run(study$table, study$tree, study$metadata[-(1:2), ], covariates = ~ age + sex)
  )
})

test_that("options reach the command, and its account comes back", {
  study <- read_study()
  report <- tempfile("a report's name", fileext = ".html")
  expect_message(
    results <- phylopost(
      study$table, study$tree, study$metadata, outcome = c("group", "score"), c = c(0.02, 0.04),
      where = list(sex = "female"), as_published = TRUE, exact = FALSE, per_c = TRUE, report = report,
      permutations = 99
    ),
    "POST hits"
  )
  printed <- command_results(
    study$flags, "--outcome=group,score", "--c=0.02,0.04", "--where=sex=female", "--as-published", "--per-c"
  )
  expect_identical(results$log10_p_c0.04, printed$log10_p_c0.04)
  expect_type(results$at_floor, "logical")
  expect_identical(attr(results, "summary")$samples$kept, sum(study$metadata$sex == "female"))
  expect_identical(readLines(report, 1), "<!doctype html>")
})

test_that("a tiny p-value is not zero", {
  need(nzchar(phylopost_command()), "the phylopost command")
  set.seed(1)
  metadata <- data.frame(level = rnorm(2000), row.names = paste0("s", 1:2000))
  table <- matrix(rpois(30 * 2000, 1e4), 30, dimnames = list(paste0("f", 1:30), rownames(metadata)))
  table[1, ] <- round(1e4 * exp(metadata$level))
  top <- run(table, NULL, metadata, outcome = "level", as_published = TRUE)[1, ]
  expect_lt(top$log10_p, -1000)
  expect_identical(c(top$p_value, top$single_q_value), rep(.Machine$double.xmin, 2))
})

test_that("mistakes are errors that name their cause", {
  study <- read_study()
  with_table <- function(table, ...) run(table, study$tree, study$metadata, ...)
  expect_error(with_table(replace(study$table, 2, NA)), "^table: .*asv002")
  expect_error(with_table(-study$table), "negative")
  expect_error(with_table(stats::addmargins(study$table)), "totals")
  expect_error(with_table(unname(study$table)), "row names")
  expect_error(with_table(study$table, outcome = "grop"), "nearest names are \"group\"")
  expect_error(with_table(study$table, min_prevalance = 0), "min-prevalance")
  expect_error(with_table(study$table, covariates = group ~ age), "left of the ~")
})

test_that("the code in the docs runs", {
  pages <- vapply(c("README.md", "docs/r.md", "docs/tutorial.md"), source_path, "")
  study <- read_study()
  folder <- tempfile()
  dir.create(folder)
  file.copy(source_path("examples"), folder, recursive = TRUE)
  previous <- setwd(folder)
  on.exit(setwd(previous))
  # What DADA2 leaves in the session, for the tutorial.
  taxa <- matrix("Bacteria", nrow(study$table), dimnames = list(rownames(study$table), "Kingdom"))
  session <- list2env(list(seqtab = t(study$table), taxa = taxa, tree = study$tree, samples = study$metadata))
  for (page in pages) {
    lines <- readLines(page, encoding = "UTF-8")
    fences <- grep("^```", lines)
    in_r <- c("", lines[fences])[findInterval(seq_along(lines), fences) + 1] == "```r"
    suppressMessages(eval(parse(text = lines[in_r & !startsWith(lines, "```")]), new.env(parent = session)))
  }
  expect_true(all(file.exists(c("report.html", "seqtab.csv"))))
})

test_that("the clades are the command's, with their members as a list", {
  study <- read_study()
  path <- tempfile()
  command_results(study$flags, "--outcome=group", paste0("--clades=", path))
  printed <- utils::read.delim(path)
  clades <- attr(do.call(run, study[1:3]), "clades")
  expect_gt(nrow(clades), 1)
  expect_identical(names(clades), names(printed))
  expect_equal(clades[c("effect", "q_value", "lead")], printed[c("effect", "q_value", "lead")], tolerance = 0)
  expect_identical(lengths(clades$members), clades$features)
  expect_true(all(mapply(`%in%`, clades$lead, clades$members)))
  expect_identical(dim(attr(do.call(run, c(study[1:3], alpha = 1e-300)), "clades")), c(0L, ncol(printed)))
})

test_that("an ordered factor is a trend", {
  study <- read_study()
  steps <- seq_len(nrow(study$metadata)) %% 3
  grades <- factor(steps, labels = c("z \"low\"", "m", "a"), ordered = TRUE)
  trend <- run(study$table, study$tree, transform(study$metadata, group = grades))
  expect_equal(trend, run(study$table, study$tree, transform(study$metadata, group = steps)))
})

test_that("a level may be called NA", {
  study <- read_study()
  study$metadata$region <- factor(c(NA, rep_len(c("NA", "EU", "AS"), nrow(study$metadata) - 1)))
  results <- phylopost(study$table, NULL, study$metadata, outcome = "group", covariates = ~region, quiet = TRUE)
  expect_identical(attr(results, "summary")$samples$kept, nrow(study$metadata) - 1L)
})
