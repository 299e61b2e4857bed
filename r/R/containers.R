# The objects that hold a whole study.

# Its table, and its tree, metadata and taxonomy where it has them.
parts_of <- function(study, needs_tree) {
  if (inherits(study, "phyloseq")) {
    tree <- if (needs_tree) study@phy_tree
    list(table = study@otu_table, tree = tree, metadata = study@sam_data, taxonomy = study@tax_table)
  } else if (inherits(study, "SummarizedExperiment")) {
    parts_of_experiment(study, needs_tree)
  } else {
    list(table = study)
  }
}

parts_of_experiment <- function(study, needs_tree) {
  has_counts <- "counts" %in% SummarizedExperiment::assayNames(study)
  table <- SummarizedExperiment::assay(study, if (has_counts) "counts" else 1)
  features <- plain_frame(SummarizedExperiment::rowData(study))
  is_lineage <- grepl(
    "^(domain|superkingdom|kingdom|phylum|class|order|family|genus|species|taxon|taxonomy|lineage)$", names(features),
    ignore.case = TRUE
  )
  list(
    table = if (inherits(table, "Matrix")) table else as.matrix(table),
    tree = if (needs_tree) tree_of_experiment(study),
    metadata = plain_frame(SummarizedExperiment::colData(study)),
    taxonomy = if (any(is_lineage)) features[is_lineage]
  )
}

# as.data.frame would change the columns' names.
plain_frame <- function(frame) {
  columns <- Filter(is.atomic, frame@listData)
  structure(columns, row.names = rownames(frame), class = "data.frame")
}

# A TreeSummarizedExperiment links each row to a node. Any other may keep a tree among its metadata.
tree_of_experiment <- function(study) {
  if (!inherits(study, "TreeSummarizedExperiment") || length(study@rowTree) == 0) {
    trees <- Filter(function(item) inherits(item, "phylo"), study@metadata)
    if (length(trees) > 1) refuse("the experiment's metadata hold several trees; give one as tree")
    return(if (length(trees) == 1) trees[[1]])
  }
  links <- plain_frame(study@rowLinks)
  name <- unique(stats::na.omit(links$whichTree))
  if (length(name) > 1) refuse("the experiment's rows lie in several trees; give one as tree")
  tree <- study@rowTree[[if (length(name) == 1) name else 1]]
  if (!all(links$isLeaf, na.rm = TRUE) || anyDuplicated(stats::na.omit(links$nodeNum))) {
    refuse("the experiment's rows are not tips of its tree; give the unpooled one with rank, or tree = NULL")
  }
  is_linked <- !is.na(links$nodeNum)
  others <- !seq_along(tree$tip.label) %in% links$nodeNum & tree$tip.label %in% rownames(study)
  tree$tip.label[others] <- paste(tree$tip.label[others], "(a tip)")
  tree$tip.label[links$nodeNum[is_linked]] <- rownames(study)[is_linked]
  tree
}
