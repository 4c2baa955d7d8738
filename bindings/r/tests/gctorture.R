# Every routine that protects R values, with a collection at each allocation. This runs without
# testthat, whose own objects would make each collection several times slower.
library(cairs)
invisible(compiler::enableJIT(0))

variants <- data.frame(chromosome = 1, position = 1000, ref = "A", alt = "G")
weights <- data.frame(
  chr_name = 1, chr_position = 1000, effect_allele = "G", other_allele = "A", effect_weight = 0.5
)
pair <- dosages(rbind(a = 1, b = 2), variants)
patient <- list(
  age = quantity(55, "years"), sex = "male", race = "white", family_history = FALSE,
  endoscopy = FALSE, prior_crc = FALSE
)

work <- function() {
  sums <- score(pair, weights, match_report = TRUE, progress = function(stage, fraction) NULL)
  list(
    paste(sums$sample_id, sums$score, attachments(sums)$match_report$outcome),
    patient_risk("crc", patient),
    format_table(variants[1]),
    tryCatch(model_open("absent"), cairs_error = conditionMessage)
  )
}

expected <- work()
gctorture(TRUE)
found <- work()
gctorture(FALSE)
stopifnot(identical(found, expected), found[[2]]$clinical_risk > 0)
