# Finding and running the command.

phylopost_command <- function() {
  unname(Sys.which(path.expand(Sys.getenv("PHYLOPOST", "phylopost"))))
}

# Runs a subcommand, and returns what it said. `folder` is left out of its messages, since users never saw it.
run_command <- function(subcommand, options, folder) {
  command <- phylopost_command()
  if (!nzchar(command)) {
    refuse("the phylopost command was not found; put it on the PATH, or its path in the variable PHYLOPOST")
  }
  log <- file.path(folder, "log")
  status <- system2(command, shQuote(c(subcommand, as_flags(options))), stdout = file.path(folder, "out"), stderr = log)
  said <- paste(readLines(log, encoding = "UTF-8", warn = FALSE), collapse = "\n")
  said <- gsub(file.path(folder, ""), "", said, fixed = TRUE)
  if (status != 0) {
    cause <- sub("\n\n(Usage:|For more information).*", "", sub("^error: ", "", said))
    refuse(if (nzchar(cause)) cause else paste("the phylopost command ended with status", status))
  }
  said
}

# list(min_depth = 10, exact = TRUE) becomes --min-depth=10 --exact. The command checks names and values.
as_flags <- function(options) {
  if (!all(nzchar(names(options)))) {
    refuse("every argument after the metadata needs a name")
  }
  flag <- function(name, value) {
    flag <- paste0("--", chartr("_.", "--", name))
    if (is.null(value)) {
      NULL
    } else if (length(value) == 0) {
      refuse(name, " is empty")
    } else if (name == "where" && !is.null(names(value))) {
      paste0(flag, "=", rep(names(value), lengths(value)), "=", unlist(lapply(value, as_text)))
    } else if (is.logical(value) && !anyNA(value) && !name %in% c("case", "reference")) {
      flag[value]
    } else {
      paste0(flag, "=", as_text(value))
    }
  }
  unlist(Map(flag, names(options), options), use.names = FALSE)
}

# `types` is the command's own list of what each column holds.
read_results <- function(path, types) {
  results <- utils::read.delim(
    path, colClasses = "character", na.strings = character(), check.names = FALSE, encoding = "UTF-8"
  )
  text <- function(cells, is_missing) {
    # The apostrophe that keeps a spreadsheet from running the text.
    sub("^'([-=+@\t\r])", "\\1", replace(cells, cells == "" | is_missing, NA))
  }
  read_column <- function(type, cells) {
    known <- replace(cells, cells == "NA", NA)
    switch(type,
      label = text(cells, FALSE),
      text = text(cells, cells == "NA"),
      # Never 0, however far below the range of a double.
      probability = pmax(as.double(known), .Machine$double.xmin),
      number = as.double(known),
      whole = as.integer(known),
      flag = as.logical(known),
      list = lapply(cells, jsonlite::parse_json, simplifyVector = TRUE)
    )
  }
  results[] <- Map(read_column, types[names(results)], results)
  results
}

refuse <- function(...) {
  stop(..., call. = FALSE)
}
