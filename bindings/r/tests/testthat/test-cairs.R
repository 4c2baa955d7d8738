variants <- data.frame(chromosome = 1, position = c(1000, 2000), ref = "A", alt = c("G", "C"))
weights <- data.frame(
  chr_name = 1, chr_position = c(1000, 2000), effect_allele = c("G", "A"),
  other_allele = c("A", "C"), effect_weight = c(0.5, 0.25)
)
copies <- rbind(`007` = c(0, 1), other = c(2, 2))
pair <- dosages(copies, variants)
demo_patients <- system.file("extdata", "patients.csv", package = "cairs")
demo_genotypes <- system.file("extdata", "cohort.vcf.gz", package = "cairs")

# The example in Table A of Goff et al. 2014. Its unrounded ten-year risk is 5.4%.
patient <- list(
  sample_id = "007", age = 55, sex = "male", race = "white", total_cholesterol = 213,
  hdl_cholesterol = 50, systolic_bp = 120, bp_treated = FALSE, smoker = FALSE, diabetes = FALSE,
  prior_ascvd = FALSE
)

test_that("matrices of either type, files and bytes give the same results", {
  expect_identical(score(pair, weights)[[2]], c(0.25, 1))
  storage.mode(copies) <- "integer"
  expect_identical(score(dosages(copies, variants), as.matrix(weights))[[2]], c(0.25, 1))
  copies[1, 1] <- NA
  expect_identical(score(dosages(copies, variants), weights)[[2]], c(NA, 1))
  bytes <- readBin(demo_genotypes, "raw", file.size(demo_genotypes))
  expect_identical(ancestry("cad", bytes)$pc1, ancestry("cad", demo_genotypes)$pc1)
})

test_that("dosages of the wrong shape are refused", {
  expect_error(dosages(copies, variants[1, ]), "2 samples and 1 variants")
  expect_error(score(copies, weights), "dosages\\(", class = "cairs_argument_error")
  pair$values <- copies[1, , drop = FALSE]
  expect_error(score(pair, weights), "1 rows")
})

test_that("factors, NA and every other type keep their values", {
  frame <- data.frame(
    group = factor(c(NA, "b"), c("a", "b")), explicit = addNA(factor(c("x", NA))),
    whole = c(100000L, NA), flag = c(NA, TRUE), day = as.Date(c("2025-01-02", NA)),
    text = c(iconv("Zo\u00eb", "UTF-8", "latin1"), NA), number = c(NA, 0.1 + 0.2)
  )
  expect_identical(strsplit(format_table(frame), "\n")[[1]][-1], c(
    "NA\tx\t100000\tNA\t2025-01-02\tZo\u00eb\tNA",
    "b\tNA\tNA\t1\tNA\tNA\t0.30000000000000004"
  ))
  path <- tempfile()
  write_table(frame, path, format = "csv")
  expect_identical(read_table(path)$text, c("Zo\u00eb", NA))
  frame$nested <- list(1, 2:3)
  expect_error(format_table(frame), "nested")
})

test_that("one patient is the same in each form", {
  expected <- patient_risk("cad", patient)$clinical_risk
  expect_lt(abs(expected - 0.054), 0.0005)
  frame <- as.data.frame(patient, stringsAsFactors = TRUE)
  expect_identical(risk("cad", frame)$clinical_risk, expected)
  names(frame)[2] <- "Alter"
  frame$smoker <- NULL
  renamed <- risk("cad", frame, column = c(age = "Alter"), set = list(smoker = FALSE))
  expect_identical(renamed$clinical_risk, expected)
  patient$total_cholesterol <- quantity(213 / 38.67, "mmol/L")
  expect_equal(patient_risk("cad", patient)$clinical_risk, expected, tolerance = 1e-3)
})

test_that("a column's unit is used or refused, never dropped", {
  frame <- as.data.frame(patient)
  expected <- risk("cad", frame)$clinical_risk
  frame$hdl_cholesterol <- quantity(50 / 38.67, "mmol/L")
  expect_equal(risk("cad", frame)$clinical_risk, expected, tolerance = 1e-3)
  frame$age <- as.difftime(55, units = "weeks")
  expect_match(risk("cad", frame)$reason, "unit")
})

test_that("a vector names the people to keep, and an empty one names nobody", {
  three <- dosages(rbind(copies, 1), variants, c(100000, 200000, 300000))
  expect_identical(score(three, weights, keep = c(1e5, 3e5))$sample_id, c("100000", "300000"))
  expect_identical(score(three, weights, remove = c("100000", "200000"))$sample_id, "300000")
  expect_error(score(three, weights, keep = character()), "nobody")
})

test_that("text columns are ordinary character vectors", {
  fresh <- function() score(pair, weights)$sample_id
  kept <- fresh()
  gc()
  expect_identical(unserialize(serialize(kept, NULL)), c("007", "other"))
  changed <- kept
  changed[2] <- NA
  expect_identical(list(kept, changed), list(c("007", "other"), c("007", NA)))
  expect_identical(order(fresh(), decreasing = TRUE, method = "radix"), 2:1)
  expect_identical(risk("cad", as.data.frame(patient)[0, ])$status, character())
})

test_that("NA is not read as no", {
  patient$smoker <- NA
  expect_match(patient_risk("cad", patient)$reason, "smoker")
  expect_identical(risk("cad", as.data.frame(patient))$clinical_risk, NA_real_)
})

test_that("errors come by kind", {
  expect_error(score(pair, weights, treads = 2), "treads", class = "cairs_argument_error")
  expect_error(score(pair, weights, 2), "by name", class = "cairs_argument_error")
  expect_error(score("absent.vcf", weights), "absent.vcf", class = "cairs_file_error")
  expect_error(model_open(as.raw(1:100)), class = "cairs_format_error")
})

test_that("progress is reported, and its error or an interrupt stops the work", {
  stages <- character()
  score(pair, weights, progress = function(stage, fraction) stages <<- c(stages, stage))
  expect_gt(length(stages), 0)

  piece <- tempfile()
  save <- function(progress) {
    score(pair, weights, piece = "1/1", save_piece = piece, progress = progress)
  }
  expect_error(save(function(...) stop("enough")), "enough")
  interrupt <- function(...) {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(1)
  }
  outcome <- tryCatch(save(interrupt), interrupt = function(condition) "interrupted")
  expect_identical(outcome, "interrupted")
  expect_false(file.exists(piece))
})

test_that("a model is the same however it is kept", {
  model <- model_open("cad")
  packed <- tempfile()
  folder <- tempfile()
  model_pack(model, packed)
  model_unpack(model, folder)
  expect_identical(model_sites(readBin(packed, "raw", file.size(packed))), model_sites(folder))
  expect_false("fail" %in% c(model_check(model)$status, self_test()$status))
  expect_error(model_describe(unserialize(serialize(model, NULL))), "another R session")
})

test_that("a bundle is read and a report is written", {
  read <- read_fhir(as_of = "2025-01-02", c(
    '{"resourceType": "Bundle", "type": "collection", "entry": [{"resource":',
    '{"resourceType": "Patient", "id": "007", "gender": "male", "birthDate": "1970-01-01"}}]}'
  ))
  expect_identical(floor(as.double(read$age)), 55)
  expect_true("inputs" %in% names(attachments(read)))
  expect_match(report("cad", read, risk("cad", read), format = "fhir"), "Patient/007")
  risks <- risk("cad", demo_patients, demo_genotypes)
  expect_match(report("cad", demo_patients, risks, 3, format = "html"), risks$sample_id[3])
  expect_error(report("cad", demo_patients, risks, 0), "from 1 to 40")
})

test_that("results print and plot", {
  risks <- risk("cad", demo_patients, demo_genotypes)
  expect_output(print(risks, rows = 2), paste(nrow(risks) - 2, "more rows"))
  expect_output(print(model_open("cad")), "checksum")
  expect_output(print(pair), "2 people at 2 variants")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(risks, xlim = c(1, 100), xaxs = "i")
  expect_equal(graphics::par("usr")[1:2], c(0, 2))
  expect_invisible(plot(risk("cad", demo_patients)))
  expect_invisible(plot(score(pair, weights)))
})
