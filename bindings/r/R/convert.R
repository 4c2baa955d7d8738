# R values to the library's handles, and back.

error_classes <- paste0(
  "cairs_", c("memory", "argument", "file", "format", "data", "limit", "cancelled"), "_error"
)

raise <- function(code, message) {
  stop(errorCondition(message, class = c(error_classes[code], "cairs_error")))
}

refuse <- function(...) raise(2, paste0(...))

# 64-bit integers are identifiers, and go as text so that no digit is lost.
holds_numbers <- function(values) {
  is.logical(values) || (is.numeric(values) && !inherits(values, "integer64"))
}

# A unit goes into each cell, so that it is used or refused but never dropped.
with_units <- function(values) {
  is_span <- inherits(values, "difftime")
  unit <- if (is_span) units(values) else attr(values, "unit", exact = TRUE)
  if (is.null(unit)) {
    return(values)
  }
  ifelse(is.na(values), NA, paste(sprintf("%.17g", as.double(values)), unit))
}

add_column <- function(table, name, values, rows) {
  values <- if (inherits(values, "POSIXlt")) format(values) else with_units(values)
  if (!is.atomic(values) || length(values) != rows) {
    refuse("column ", name, " must hold one plain value for each row")
  }
  if (holds_numbers(values)) {
    .Call(C_table_add_numbers, table, name, as.double(values))
  } else if (is.factor(values)) {
    .Call(C_table_add_levels, table, name, values, levels(values))
  } else {
    values <- as.character(values)
    # Hashing a column of identifiers would find nothing to share.
    distinct <- !anyDuplicated(utils::head(values, 1000))
    levels <- if (distinct) values else unique(values)
    codes <- if (distinct) seq_along(values) else match(values, levels)
    .Call(C_table_add_levels, table, name, codes, levels)
  }
}

from_frame <- function(frame) {
  if (inherits(frame, "cairs_model")) refuse("a table is needed where a model was given")
  if (!is.data.frame(frame)) frame <- as.data.frame(frame, check.names = FALSE)
  table <- .Call(C_table_new, nrow(frame))
  for (i in seq_along(frame)) add_column(table, names(frame)[i], frame[[i]], nrow(frame))
  table
}

from_row <- function(values) {
  table <- .Call(C_table_new, 1)
  for (name in names(values)) {
    value <- values[[name]]
    if (is.null(value)) next
    if (inherits(value, "difftime")) value <- with_units(value)
    if (length(value) != 1) refuse(name, " must be a single value")
    unit <- attr(value, "unit", exact = TRUE)
    .Call(C_table_set, table, name, if (holds_numbers(value)) value else as.character(value), unit)
  }
  table
}

parts_to_frame <- function(parts, class = NULL) {
  structure(
    list2DF(parts$columns),
    notes = parts$notes,
    attachments = lapply(parts$attached, parts_to_frame),
    class = c(class, "cairs_table", "data.frame")
  )
}

to_frame <- function(table, class = NULL) parts_to_frame(.Call(C_table_to_list, table), class)

# ---- Options ----

declarations <- new.env()

declared <- function(call) {
  if (is.null(declarations[[call]])) declarations[[call]] <- unclass(call_options(call))
  declarations[[call]]
}

# Where one table is taken, anything but a single string is the table or the people in it.
table_values <- function(value, repeats) {
  if (!repeats && !is.null(value) && !(is.character(value) && length(value) == 1)) {
    value <- list(if (is.list(value)) value else list2DF(list(sample_id = value)))
  }
  lapply(value, function(item) if (is.character(item)) item else from_frame(item))
}

# Several values repeat an option that repeats, and are a comma-separated list for others.
plain_values <- function(value, kind, repeats) {
  if (kind != "number" || length(value) > 1) {
    texts <- vapply(value, option_text, "", USE.NAMES = FALSE)
    paired <- kind == "text" && repeats && !is.null(names(value))
    value <- if (paired) paste0(names(value), "=", texts) else texts
  }
  if (repeats || length(value) < 2) value else paste(value, collapse = ",")
}

option_values <- function(value, kind, repeats) {
  if (is.data.frame(value) || is.matrix(value)) {
    return(list(from_frame(value)))
  }
  if (kind == "table") table_values(value, repeats) else plain_values(value, kind, repeats)
}

option_text <- function(value) {
  if (is.na(value)) refuse("an option cannot be NA; NULL leaves it out")
  if (!is.double(value) || is.object(value)) {
    return(as.character(value))
  }
  short <- sprintf("%.15g", value)
  if (as.double(short) == value) short else sprintf("%.17g", value)
}

as_options <- function(call, given) {
  options <- .Call(C_options_new)
  if (length(given) && (is.null(names(given)) || !all(nzchar(names(given))))) {
    refuse("options must be given by name")
  }
  known <- declared(call)
  for (i in seq_along(given)) {
    name <- names(given)[i]
    row <- match(name, known$name)
    kind <- if (is.na(row)) "text" else known$kind[row]
    is_path <- kind == "table" || known$value[row] %in% c("FILE", "CHAIN", "MODEL", "PREFIX")
    for (value in option_values(given[[i]], kind, isTRUE(known$repeats[row]))) {
      .Call(C_options_set, options, name, value, is_path)
    }
  }
  options
}

# A call's table and its options. What only the reading of a file takes is not passed on.
as_inputs <- function(call, source, given, progress = NULL) {
  if (!is.character(source) || is.matrix(source)) {
    table <- if (!is.null(source)) from_frame(source)
    return(list(table = table, options = as_options(call, given)))
  }
  reading <- names(given) %in% declared("table_read")$name
  passed <- !reading | names(given) %in% declared(call)$name
  list(
    table = .Call(C_table_read, source, as_options("table_read", given[reading]), progress),
    options = as_options(call, if (any(reading)) given[passed] else given)
  )
}

# ---- Genotypes ----

dosages <- function(values, variants, samples = rownames(values)) {
  if (is.null(samples)) refuse("samples must name the rows of a matrix that has no row names")
  values <- as.matrix(values)
  if (!holds_numbers(values)) refuse("dosages must be numbers")
  if (!is.double(values)) storage.mode(values) <- "double"
  x <- list(values = values, variants = as.data.frame(variants), samples = samples)
  check_shape(structure(x, class = "cairs_dosages"))
}

check_shape <- function(x) {
  if (!identical(dim(x$values), c(length(x$samples), nrow(x$variants)))) {
    refuse(
      "the dosages have ", nrow(x$values), " rows and ", ncol(x$values), " columns, but there are ",
      length(x$samples), " samples and ", nrow(x$variants), " variants"
    )
  }
  x
}

as_genotypes <- function(sources) {
  if (is.null(sources)) {
    return(NULL)
  }
  if (is.matrix(sources) || is.data.frame(sources)) {
    refuse("give a matrix of genotypes as dosages(values, variants)")
  }
  if (is.raw(sources) || inherits(sources, "cairs_dosages")) sources <- list(sources)
  genotypes <- .Call(C_genotypes_new)
  for (source in sources) {
    if (inherits(source, "cairs_dosages")) {
      check_shape(source)
      samples <- from_frame(list2DF(list(sample_id = source$samples)))
      .Call(C_genotypes_add_dosages, genotypes, from_frame(source$variants), samples, source$values)
    } else {
      .Call(C_genotypes_add, genotypes, source)
    }
  }
  genotypes
}
