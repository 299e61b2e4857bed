# R objects as files for the command. What they hold is checked there, not here.

# The path of each input that is given. Objects are written into `folder`.
as_files <- function(inputs, folder) {
  writers <- list(
    table = write_table, tree = write_tree, metadata = write_metadata, outcomes = write_metadata,
    distances = write_distances, taxonomy = write_taxonomy
  )
  as_file <- function(value, name) {
    if (is.character(value) && length(value) == 1 && is.null(dim(value))) {
      return(path.expand(value))
    }
    writers[[name]](value, file.path(folder, name))
    file.path(folder, name)
  }
  inputs <- Filter(Negate(is.null), inputs)
  Map(as_file, inputs, names(inputs))
}

# Values as text that reads back as the same values.
as_text <- function(values) {
  if (!is.numeric(values) || is.object(values)) {
    return(as.character(values))
  }
  text <- sprintf("%.15g", values)
  finite <- which(is.finite(values))
  rounded <- finite[as.double(text[finite]) != values[finite]]
  text[rounded] <- sprintf("%.17g", values[rounded])
  text
}

# Text as the cells of a file.
as_cells <- function(values) {
  text <- as_text(values)
  # With exactly three decimals, the point could be taken for a thousands separator.
  text <- if (is.numeric(values)) sub("^(-?[0-9]+\\.[0-9]{3})$", "\\10", text, perl = TRUE) else quoted(text, "\"")
  text[is.na(values)] <- if (is.factor(values)) "" else "NA"
  text
}

quoted <- function(text, mark) {
  paste0(mark, gsub(mark, strrep(mark, 2), enc2utf8(text), fixed = TRUE), mark)
}

write_text <- function(pieces, path, sep = "\n") {
  writeLines(pieces, path, sep = sep, useBytes = TRUE)
}

# A data frame or a matrix, with a QIIME 2 row that marks the factors if `types` is set.
write_frame <- function(frame, path, types = FALSE) {
  if (!is.data.frame(frame) && !is.matrix(frame)) {
    refuse(basename(path), " must be a data frame, a matrix or the path of a file")
  }
  if (is.matrix(frame) && is.null(rownames(frame))) {
    refuse(basename(path), " needs its ids as row names")
  }
  columns <- if (is.matrix(frame)) asplit(frame, 2) else as.list(frame)
  # Without row names, the first column has the ids.
  if (!has_row_numbers(frame)) {
    columns <- c(list(as_text(if (is.matrix(frame)) rownames(frame) else attr(frame, "row.names"))), columns)
  }
  # A column that is itself a table or a list has no place in a file.
  columns <- Filter(function(column) is.atomic(column) && length(column) == nrow(frame), columns)
  marks <- vapply(columns, column_type, "")
  lines <- c(
    paste(quoted(names(columns), "\""), collapse = "\t"),
    if (types && any(nzchar(marks[-1]))) directives(marks[-1]),
    do.call(paste, c(unname(lapply(columns, as_cells)), sep = "\t"))
  )
  write_text(lines, path)
}

# A factor's level may be called NA.
directives <- function(marks) {
  rows <- list(c("#q2:types", marks), c("#q2:missing", ifelse(nzchar(marks), "blank", "")))
  vapply(rows, paste, "", collapse = "\t")
}

column_type <- function(values) {
  if (is.ordered(values)) {
    paste("ordered", jsonlite::toJSON(levels(values)))
  } else if (is.factor(values)) {
    "categorical"
  } else {
    ""
  }
}

has_row_numbers <- function(frame) {
  is.data.frame(frame) && .row_names_info(frame) < 0
}

write_metadata <- function(frame, path) {
  # phyloseq's sample_data is a data frame with methods of its own.
  if (isS4(frame) && is.data.frame(frame)) {
    frame <- structure(frame@.Data, names = names(frame), row.names = rownames(frame), class = "data.frame")
  }
  write_frame(frame, path, types = TRUE)
}

write_taxonomy <- function(taxonomy, path) {
  if (is.character(taxonomy) && is.null(dim(taxonomy))) {
    taxonomy <- as.matrix(taxonomy)
  }
  if (is.matrix(taxonomy)) {
    ranks <- if (isS4(taxonomy)) taxonomy@.Data else taxonomy
    headings <- c("domain", "superkingdom", "kingdom", "phylum", "class", "order", "family", "genus", "species")
    has_headings <- !is.null(colnames(ranks)) && all(tolower(colnames(ranks)) %in% headings)
    # Other ranks, such as phyloseq's Rank1, are joined and later counted, so a gap keeps its place.
    join <- function(lineage) paste(lineage[seq_len(max(0, which(!is.na(lineage))))], collapse = "; ")
    taxonomy <- if (has_headings) ranks else cbind(Taxon = apply(ranks, 1, join))
  }
  write_frame(taxonomy, path)
}

write_distances <- function(distances, path) {
  write_frame(as.matrix(distances), path)
}

# As BIOM 1, which leaves out the zeros. Anything but plain numbers goes as text, where the command can name the cell.
write_table <- function(table, path) {
  if (is.data.frame(table)) {
    if (!all(vapply(table, is.numeric, NA))) {
      return(write_frame(table, path))
    }
    table <- as.matrix(table)
  }
  entries <- non_zero(table)
  if (!is.numeric(entries$x) || !all(is.finite(entries$x))) {
    return(write_frame(as.matrix(table), path))
  }
  data <- rbind(
    spelled(",[%d,", entries$i - 1L), spelled("%d,", entries$j - 1L), spelled("%.17g]", as.double(entries$x))
  )
  if (length(data)) data[1] <- substring(data[1], 2)
  axis <- function(ids) jsonlite::toJSON(data.frame(id = ifelse(is.na(ids), "", ids)))
  pieces <- c(
    "{\"matrix_type\":\"sparse\",\"shape\":", jsonlite::toJSON(dim(table)),
    ",\"rows\":", axis(rownames(table)), ",\"columns\":", axis(colnames(table)),
    ",\"data\":[", data, "]}"
  )
  write_text(pieces, path, sep = "")
}

# Making a string is slow in R, and most of a table's numbers repeat.
spelled <- function(format, values) {
  distinct <- unique(values)
  sprintf(format, distinct)[match(values, distinct)]
}

non_zero <- function(table) {
  if (!is.matrix(table) && !inherits(table, "Matrix")) {
    refuse("table must be a matrix, a data frame, a whole study or the path of a file")
  }
  if (is.null(rownames(table)) || is.null(colnames(table))) {
    refuse("table needs its ids as row names and column names")
  }
  if (inherits(table, "dgCMatrix")) {
    return(list(i = table@i + 1L, j = rep(seq_len(ncol(table)), diff(table@p)), x = table@x))
  }
  values <- if (isS4(table) && is.matrix(table)) table@.Data else as.matrix(table)
  if (anyNA(values)) {
    return(list(x = NA))
  }
  places <- which(values != 0)
  cells <- arrayInd(places, dim(values))
  list(i = cells[, 1], j = cells[, 2], x = values[places])
}

# As Newick. ape::write.tree would round the lengths and change spaces and brackets in the labels.
write_tree <- function(tree, path) {
  if (!inherits(tree, "phylo")) {
    refuse("tree must be of ape's class phylo, or the path of a file")
  }
  attr(tree, "order") <- NULL
  tree <- ape::reorder.phylo(tree, "cladewise")
  parents <- tree$edge[, 1]
  nodes <- tree$edge[, 2]
  places <- seq_along(nodes)
  is_tip <- nodes <= length(tree$tip.label)

  # The place of the last tip in each node's clade, after which its bracket closes.
  ends <- integer(max(tree$edge))
  ends[nodes[is_tip]] <- places[is_tip]
  for (place in rev(places)) {
    if (ends[parents[place]] == 0L) ends[parents[place]] <- ends[nodes[place]]
  }

  # ape keeps the quotes that a label had in its file.
  labels <- quoted(sub("^'(.*)'$", "\\1", tree$tip.label), "'")
  branch <- if (is.null(tree$edge.length)) NA else tree$edge.length
  branch <- rep_len(ifelse(is.na(branch), "", sprintf(":%.17g", as.double(branch))), length(nodes))
  comma <- ifelse(parents == c(parents[1], nodes[-length(nodes)]), "", ",")
  opening <- paste0(comma, ifelse(is_tip, paste0(labels[nodes], branch), "("))
  closing <- paste0(")", branch)[!is_tip]
  in_order <- order(c(places, ends[nodes[!is_tip]]), -c(places, places[!is_tip]))
  write_text(c("(", c(opening, closing)[in_order], ");\n"), path, sep = "")
}
