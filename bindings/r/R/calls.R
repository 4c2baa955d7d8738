# Scores, ancestry, risk, reports, validation and fitting.

score <- function(genotypes, weights, ..., progress = NULL) {
  options <- as_options("score", list(weights = weights, ...))
  to_frame(.Call(C_score, as_genotypes(genotypes), options, progress), "cairs_score")
}

ancestry <- function(model, genotypes, ..., progress = NULL) {
  options <- as_options("ancestry", list(...))
  result <- .Call(C_ancestry, as_model(model), as_genotypes(genotypes), options, progress)
  to_frame(result, "cairs_ancestry")
}

risk <- function(model, patients, genotypes = NULL, ..., progress = NULL) {
  inputs <- as_inputs("risk", patients, list(...), progress)
  on.exit(.Call(C_release, inputs$table))
  genotypes <- as_genotypes(genotypes)
  result <- .Call(C_risk, as_model(model), inputs$table, genotypes, inputs$options, progress)
  to_frame(result, "cairs_risk")
}

patient_risk <- function(model, patient, genotypes = NULL, ...) {
  options <- as_options("risk", list(...))
  genotypes <- as_genotypes(genotypes)
  .Call(C_table_row, .Call(C_risk, as_model(model), from_row(patient), genotypes, options, NULL))
}

quantity <- function(value, unit) structure(value, unit = unit)

read_fhir <- function(bundle, ...) {
  if (!is.raw(bundle)) bundle <- charToRaw(paste(bundle, collapse = "\n"))
  to_frame(.Call(C_fhir_read, bundle, as_options("fhir_read", list(...)), NULL))
}

report <- function(model, patients, risks, row = 1, ...) {
  if (length(row) != 1 || !is.numeric(row) || !row %in% seq_len(nrow(risks))) {
    refuse("row must be a number from 1 to ", nrow(risks))
  }
  options <- list(...)
  if (is.null(options[["fhir_inputs"]]) && NROW(patients) == 1) {
    options[["fhir_inputs"]] <- attachments(patients)[["inputs"]]
  }
  inputs <- as_inputs("report", patients, options)
  .Call(C_report, as_model(model), inputs$table, from_frame(risks), row, inputs$options)
}

self_test <- function() to_frame(.Call(C_self_test))

validate <- function(cohort, model = NULL, ..., progress = NULL) {
  inputs <- as_inputs("validate", cohort, list(...), progress)
  on.exit(.Call(C_release, inputs$table))
  result <- .Call(C_validate, inputs$table, as_model(model), inputs$options, progress)
  to_frame(result, "cairs_validation")
}

calibrate <- function(model, cohort, genotypes = NULL, ..., progress = NULL) {
  inputs <- as_inputs("calibrate", cohort, list(...), progress)
  on.exit(.Call(C_release, inputs$table))
  genotypes <- as_genotypes(genotypes)
  made_model(.Call(C_calibrate, as_model(model), inputs$table, genotypes, inputs$options, progress))
}

fit <- function(cohort, genotypes = NULL, ..., panel_genotypes = NULL, progress = NULL) {
  inputs <- as_inputs("fit", cohort, list(...), progress)
  on.exit(.Call(C_release, inputs$table))
  panel <- as_genotypes(panel_genotypes)
  made_model(.Call(C_fit, inputs$table, as_genotypes(genotypes), panel, inputs$options, progress))
}

# ---- Models ----

new_model <- function(handle) structure(list(handle = handle), class = "cairs_model")

as_model <- function(model) {
  if (inherits(model, "cairs_model")) {
    return(model$handle)
  }
  if (!is.null(model)) model_open(model)$handle
}

made_model <- function(handles) {
  list(model = new_model(handles[[1]]), summary = to_frame(handles[[2]]))
}

model_open <- function(source, ...) {
  new_model(.Call(C_model_open, source, as_options("model_open", list(...))))
}

model_build <- function(genotypes = NULL, ..., progress = NULL) {
  options <- as_options("model_build", list(...))
  made_model(.Call(C_model_build, as_genotypes(genotypes), options, progress))
}

model_describe <- function(model) to_frame(.Call(C_model_describe, as_model(model)))

model_check <- function(model) to_frame(.Call(C_model_check, as_model(model)))

model_sites <- function(model, ...) {
  to_frame(.Call(C_model_sites, as_model(model), as_options("model_sites", list(...)), NULL))
}

model_pack <- function(model, path) invisible(.Call(C_model_pack, as_model(model), path))

model_unpack <- function(model, folder) invisible(.Call(C_model_unpack, as_model(model), folder))

# ---- Tables ----

read_table <- function(path, ..., progress = NULL) {
  to_frame(.Call(C_table_read, path, as_options("table_read", list(...)), progress))
}

write_table <- function(x, path, ..., progress = NULL) {
  inputs <- as_inputs("table_write", as.data.frame(x), list(...))
  on.exit(.Call(C_release, inputs$table))
  invisible(.Call(C_table_write, inputs$table, path, inputs$options, progress))
}

format_table <- function(x, ...) {
  collected <- rawConnection(raw(), "wb")
  on.exit(close(collected))
  receive <- function(bytes) writeBin(bytes, collected)
  .Call(C_table_stream, from_frame(x), receive, as_options("table_stream", list(...)))
  text <- rawToChar(rawConnectionValue(collected))
  Encoding(text) <- "UTF-8"
  text
}

notes <- function(x) as.character(attr(x, "notes", exact = TRUE))

attachments <- function(x) as.list(attr(x, "attachments", exact = TRUE))

call_options <- function(call) {
  options <- to_frame(.Call(C_options_describe, call))
  options$name <- chartr("-", "_", options$name)
  options$repeats <- options$repeats > 0
  options
}

library_version <- function() .Call(C_version)
